include!("../../../../vec3a.rs");

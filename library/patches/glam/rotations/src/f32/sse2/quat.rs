include!("../../../../quat.rs");

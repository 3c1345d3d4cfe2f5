include!("../../../../rotate_towards.rs");

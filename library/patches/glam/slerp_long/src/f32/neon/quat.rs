include!("../../../../slerp_long.rs");

pub(crate) mod __models {
    use crate::{DQuat as Quat, DVec2 as Vec2, DVec3 as Vec3};

    type Real = f64;

    include!("../../models.rs");
}

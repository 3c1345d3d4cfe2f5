pub(crate) mod __models {
    use crate::{Quat, Vec2, Vec3};

    type Real = f32;

    include!("../../models.rs");
}

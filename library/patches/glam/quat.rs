// The same for each instruction set.

impl Quat {
    #[inline]
    #[must_use]
    pub fn from_scaled_axis(v: Vec3) -> Self {
        crate::f32::__models::from_scaled_axis(Self::plain_from_scaled_axis(v), v)
    }

    #[inline]
    #[must_use]
    pub fn to_scaled_axis(self) -> Vec3 {
        crate::f32::__models::to_scaled_axis(self.plain_to_scaled_axis(), self)
    }

    #[inline]
    #[must_use]
    pub fn from_rotation_arc(from: Vec3, to: Vec3) -> Self {
        crate::f32::__models::from_rotation_arc(Self::plain_from_rotation_arc(from, to), from, to)
    }

    #[inline]
    #[must_use]
    pub fn from_rotation_arc_2d(from: Vec2, to: Vec2) -> Self {
        let value = Self::plain_from_rotation_arc_2d(from, to);
        crate::f32::__models::from_rotation_arc(value, from.extend(0.0), to.extend(0.0))
    }

    #[inline]
    #[must_use]
    pub fn angle_between(self, rhs: Self) -> f32 {
        crate::f32::__models::angle_between(self.plain_angle_between(rhs), self, rhs)
    }

    #[inline]
    #[must_use]
    pub fn slerp(self, end: Self, s: f32) -> Self {
        crate::f32::__models::slerp(self.plain_slerp(end, s), self, end, s)
    }
}

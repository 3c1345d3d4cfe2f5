// The same for each instruction set.

impl Vec3A {
    #[inline]
    #[must_use]
    pub fn rotate_towards(self, rhs: Self, max_angle: f32) -> Self {
        let value = self.plain_rotate_towards(rhs, max_angle).into();
        crate::f32::__models::rotate_towards(value, self.into(), rhs.into(), max_angle).into()
    }
}

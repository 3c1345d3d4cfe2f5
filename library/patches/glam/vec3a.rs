// The same for each instruction set.

impl Vec3A {
    #[inline]
    #[must_use]
    pub fn slerp(self, rhs: Self, s: f32) -> Self {
        let value = self.plain_slerp(rhs, s).into();
        crate::f32::__models::vector_slerp(value, self.into(), rhs.into(), s).into()
    }
}

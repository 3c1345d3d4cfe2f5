impl Vec3 {
    #[inline]
    #[must_use]
    pub fn slerp(self, rhs: Self, s: f32) -> Self {
        crate::f32::__models::vector_slerp(self.plain_slerp(rhs, s), self, rhs, s)
    }
}

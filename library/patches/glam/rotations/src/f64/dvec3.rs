impl DVec3 {
    #[inline]
    #[must_use]
    pub fn slerp(self, rhs: Self, s: f64) -> Self {
        crate::f64::__models::vector_slerp(self.plain_slerp(rhs, s), self, rhs, s)
    }
}

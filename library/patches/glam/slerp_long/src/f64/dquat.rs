impl DQuat {
    #[inline]
    #[must_use]
    pub fn slerp_long(self, end: Self, s: f64) -> Self {
        crate::f64::__models::slerp_long(self.plain_slerp_long(end, s), self, end, s)
    }
}

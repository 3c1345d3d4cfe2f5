// The same for each instruction set.

impl Quat {
    #[inline]
    #[must_use]
    pub fn slerp_long(self, end: Self, s: f32) -> Self {
        crate::f32::__models::slerp_long(self.plain_slerp_long(end, s), self, end, s)
    }
}

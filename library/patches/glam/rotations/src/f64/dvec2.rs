impl DVec2 {
    #[inline]
    #[must_use]
    pub fn angle_to(self, rhs: Self) -> f64 {
        crate::f64::__models::angle_to(self.plain_angle_to(rhs), self, rhs)
    }
}

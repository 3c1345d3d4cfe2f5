impl Vec2 {
    #[inline]
    #[must_use]
    pub fn angle_to(self, rhs: Self) -> f32 {
        crate::f32::__models::angle_to(self.plain_angle_to(rhs), self, rhs)
    }
}

impl Vec3 {
    #[inline]
    #[must_use]
    pub fn rotate_towards(self, rhs: Self, max_angle: f32) -> Self {
        let value = self.plain_rotate_towards(rhs, max_angle);
        crate::f32::__models::rotate_towards(value, self, rhs, max_angle)
    }
}

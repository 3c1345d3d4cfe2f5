impl DQuat {
    #[inline]
    #[must_use]
    pub fn from_scaled_axis(v: DVec3) -> Self {
        crate::f64::__models::from_scaled_axis(Self::plain_from_scaled_axis(v), v)
    }

    #[inline]
    #[must_use]
    pub fn to_scaled_axis(self) -> DVec3 {
        crate::f64::__models::to_scaled_axis(self.plain_to_scaled_axis(), self)
    }

    #[inline]
    #[must_use]
    pub fn from_rotation_arc(from: DVec3, to: DVec3) -> Self {
        crate::f64::__models::from_rotation_arc(Self::plain_from_rotation_arc(from, to), from, to)
    }

    #[inline]
    #[must_use]
    pub fn from_rotation_arc_2d(from: DVec2, to: DVec2) -> Self {
        let value = Self::plain_from_rotation_arc_2d(from, to);
        crate::f64::__models::from_rotation_arc(value, from.extend(0.0), to.extend(0.0))
    }

    #[inline]
    #[must_use]
    pub fn angle_between(self, rhs: Self) -> f64 {
        crate::f64::__models::angle_between(self.plain_angle_between(rhs), self, rhs)
    }

    #[inline]
    #[must_use]
    pub fn slerp(self, end: Self, s: f64) -> Self {
        crate::f64::__models::slerp(self.plain_slerp(end, s), self, end, s)
    }
}

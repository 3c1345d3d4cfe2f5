//! What `#[instead_of]` tells the toolchain.

/// The toolchain finds these by the name of their static, and reads the addresses in this order.
#[repr(C)]
pub struct StandIn {
    /// Names the target, if it has no path.
    pub description: &'static str,
    /// The function or the static under the attribute.
    pub stand_in: *const (),
    /// The function that a path names, the static after `everywhere_if_used`, or null.
    pub target: *const (),
}

// SAFETY: the program never reads the pointers.
unsafe impl Sync for StandIn {}

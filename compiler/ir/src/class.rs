//! The alias classes of a derivative's accesses. Accesses of different classes never meet.

pub const TAPE: u32 = 0;

pub fn primal(class: u32) -> u32 {
    1 + 2 * class
}

pub fn shadow(region: u32) -> u32 {
    2 + 2 * region
}

pub fn is_shadow(class: u32) -> bool {
    class != TAPE && class.is_multiple_of(2)
}

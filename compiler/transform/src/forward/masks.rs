//! Which constant operands of integer instructions make sense for an address.

use autodiff_ir::IntOp;

/// A mask that keeps these bits of an address only aligns it or clears its tag.
const MIDDLE_OF_ADDRESS: u128 = 0x0000_ffff_ffff_0000;
/// An offset within a page has this many bits, too few to reach an `f32`'s exponent.
const PAGE_BITS: u32 = 12;

pub(super) fn aligns(mask: u128) -> bool {
    mask & MIDDLE_OF_ADDRESS == MIDDLE_OF_ADDRESS
}

/// If `mask` takes the low bytes of an aligned address: those bytes, as a mask.
///
/// The optimiser leaves out the bits that it knows to be zero, but a distance may have them set.
pub(super) fn low_bytes_of_address(mask: u128) -> Option<u128> {
    let bytes = mask | mask.checked_sub(1)?;
    let (start, end) = (mask.trailing_zeros(), bytes.trailing_ones());
    let is_run = bytes.count_ones() == end && end.is_multiple_of(8) && end < 64;
    // `0xff00` picks one byte out, whatever the byte below it holds.
    let picks_bytes = start.is_multiple_of(8) && (end < 32 || start > PAGE_BITS);
    (is_run && (1..32).contains(&start) && !picks_bytes).then_some(bytes)
}

/// The same for what may also be an `f32`, whose exponent a narrower mask would take.
pub(super) fn low_bytes(mask: u128) -> Option<u128> {
    low_bytes_of_address(mask).filter(|_| mask.trailing_zeros() <= PAGE_BITS)
}

/// Whether `op` with this constant could be meant for an address, or for its low half.
pub(super) fn suits_address(op: IntOp, constant: u128) -> bool {
    match op {
        IntOp::And => aligns(constant) || low_bytes(constant).is_some(),
        IntOp::Or | IntOp::Add => constant >> PAGE_BITS == 0,
        _ => false,
    }
}

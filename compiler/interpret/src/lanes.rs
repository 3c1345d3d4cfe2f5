//! A value as the bits of each of its lanes, and as bytes.

use autodiff_ir::{Scalar, Type, Width};
use smallvec::SmallVec;

/// Each lane is zero-extended.
pub type Lanes = SmallVec<[u128; 2]>;
pub type Bytes = SmallVec<[u8; 32]>;

const WIDEST_LANE: u64 = 128;

/// The type that a value is kept as. An integer too wide for a lane is kept as its bytes.
pub fn kept_as(ty: Type) -> Type {
    if ty.lane_bits() > WIDEST_LANE { Type::packed(Scalar::Int(8), ty.bytes()) } else { ty }
}

pub fn truncate(bits: u128, width: u64) -> u128 {
    if width < WIDEST_LANE { bits & ((1 << width) - 1) } else { bits }
}

pub fn signed(bits: u128, width: u64) -> i128 {
    (bits as i128) << (WIDEST_LANE - width) >> (WIDEST_LANE - width)
}

pub fn to_float(bits: u128, ty: Type) -> f64 {
    match ty.width() {
        Some(Width::F32) => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

pub fn from_float(number: f64, ty: Type) -> u128 {
    match ty.width() {
        Some(Width::F32) => (number as f32).to_bits().into(),
        _ => number.to_bits().into(),
    }
}

pub fn to_bytes(lanes: &[u128], ty: Type) -> Bytes {
    let ty = kept_as(ty);
    let width = ty.lane_bits() as usize;
    if width.is_multiple_of(8) {
        return lanes
            .iter()
            .flat_map(|lane| lane.to_le_bytes().into_iter().take(width / 8))
            .collect();
    }
    let mut bytes = Bytes::from_elem(0, ty.bytes() as usize);
    for at in 0..lanes.len() * width {
        bytes[at / 8] |= (lanes[at / width] >> (at % width) & 1).to_le_bytes()[0] << (at % 8);
    }
    bytes
}

pub fn from_bytes(bytes: &[u8], ty: Type) -> Lanes {
    let ty = kept_as(ty);
    let width = ty.lane_bits() as usize;
    if width.is_multiple_of(8) {
        let lane = |part: &[u8]| part.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte));
        return bytes.chunks(width / 8).map(lane).collect();
    }
    let mut lanes = Lanes::from_elem(0, ty.lane_count() as usize);
    for at in 0..lanes.len() * width {
        lanes[at / width] |= u128::from(bytes[at / 8] >> (at % 8) & 1) << (at % width);
    }
    lanes
}

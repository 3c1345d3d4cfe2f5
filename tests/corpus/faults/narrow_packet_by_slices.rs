//! Floats are appended to a byte packet that ends in a checksum, and read back.

pub const X: &[f64] = &[0.7, 1.1, -0.4];

pub fn f(x: &[f64]) -> f64 {
    let mut v = x.to_vec();
    let mut packet = vec![v.len() as u8; 0];
    for p in v.iter() {
        packet.extend_from_slice(&p.to_le_bytes());
    }
    let sum = packet.iter().fold(0, |sum, &byte| u8::wrapping_add(sum, byte));
    packet.extend_from_slice(&sum.to_le_bytes());
    for (slot, bytes) in v.iter_mut().zip(packet.chunks_exact(8)) {
        *slot = f64::from_le_bytes(bytes.try_into().unwrap());
    }
    v.iter().fold(0.0, |sum, next| sum * -0.75 + next)
}

//! Formatting and I/O that write: a sink that holds floats' bytes, a `Debug` that scales what it
//! shows, and a file that is read over active floats.
//! not on: wasm32 windows

use std::cell::Cell;
use std::fmt;
use std::io::{Read, Write};

pub const X: &[f64] = &[0.7, 1.1];

struct Halving<'a>(&'a Cell<f64>);

impl fmt::Debug for Halving<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Halving").field(&self.0.replace(self.0.get() / 2.0)).finish()
    }
}

fn float_at(bytes: &[u8], start: usize) -> f64 {
    f64::from_le_bytes(bytes[start..start + 8].try_into().unwrap())
}

pub fn f(x: &[f64]) -> f64 {
    let mut packet = x[0].to_le_bytes().to_vec();
    write!(packet, "{:>40.2}", x[1]).unwrap();
    packet.extend(x[1].to_le_bytes());

    let shown = Cell::new(x[0] * x[1]);
    let text = format!("{:?}", [Halving(&shown), Halving(&shown)]);

    let mut buffer: Vec<u8> = x.iter().flat_map(|v| v.to_le_bytes()).collect();
    std::fs::File::open("/dev/zero").unwrap().read_exact(&mut buffer[..8]).unwrap();

    let read = 5.0 * float_at(&buffer, 0) + float_at(&buffer, 8).sin();
    float_at(&packet, 0) * float_at(&packet, 48) + shown.get() * text.matches('H').count() as f64 + read
}

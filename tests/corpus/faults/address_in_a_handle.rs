//! Addresses are kept divided, shifted beside a tag, or without their lowest byte.
//! not on: armv7 i686 wasm32

use std::hint::black_box;
use std::ptr;

pub const X: &[f64] = &[0.7, 1.1];

#[repr(align(256))]
struct Block(f64);

fn through(value: &f64, pack: impl Fn(usize) -> usize, unpack: impl Fn(usize) -> usize) -> f64 {
    let handle = black_box(pack(ptr::from_ref(value).expose_provenance()));
    // SAFETY: unpacking gives the address of `value` again.
    unsafe { *ptr::with_exposed_provenance(unpack(handle)) }
}

pub fn f(x: &[f64]) -> f64 {
    let blocks: Vec<Box<Block>> = x.iter().map(|v| Box::new(Block(v.sin()))).collect();
    let local = x[0] * x[1];
    let all = |value: &f64| {
        through(value, |it| it / 8, |it| it * 8) * through(value, |it| it << 16 | 5, |it| it >> 16)
    };
    let paged = blocks.iter().map(|block| through(&block.0, |it| it >> 8, |it| it << 8));
    all(&local) + all(&blocks[0].0) + all(&x[1]) + paged.product::<f64>()
}

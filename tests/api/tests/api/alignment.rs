//! Addresses whose low bytes the optimiser drops, since their alignment makes them zero.

use std::hint::black_box;
use std::ptr;

use autodiff::{Differentiable, autodiff, grad, hvp, vjp};

use crate::meaning::assert_slope;

/// Does by itself what the optimiser may do to an address.
fn rejoined<T>(value: &T) -> &T {
    let shift = align_of::<T>().ilog2();
    let high = black_box(ptr::from_ref(value).expose_provenance() >> shift);
    // SAFETY: it is the same address.
    unsafe { &*ptr::with_exposed_provenance(high << shift) }
}

#[derive(Clone, Differentiable)]
#[repr(align(65536))]
struct Wide(f64);

#[test]
fn memory_of_every_kind_may_lose_two_bytes_of_its_address() {
    let square = |wide: &Wide| rejoined(wide).0 * wide.0;
    assert_slope(|x| square(&Box::new(Wide(x))), 3.0, 6.0);
    assert_slope(|x| square(&Wide(x)), 3.0, 6.0);
    let grown = |x: f64| {
        let mut all = Vec::new();
        (0..black_box(3)).for_each(|_| all.push(Wide(x)));
        all.iter().map(square).sum()
    };
    assert_slope(grown, 3.0, 18.0);
    assert_eq!(grad(|all: &Vec<Wide>| square(&all[0]), &vec![Wide(3.0)])[0].0, 6.0);
    assert_eq!(hvp(|x: &f64| square(&Box::new(Wide(*x))), &3.0, &1.0), 2.0);

    let (_, pullback) = vjp(|x: &f64| square(&Box::new(Wide(*x))), &3.0);
    assert_eq!([pullback(&1.0), pullback(&2.0)], [6.0, 12.0]);
}

#[test]
fn an_argument_of_a_batch_may_be_aligned_to_a_whole_byte() {
    #[derive(Clone, Copy, Differentiable)]
    #[repr(align(256))]
    struct Block([f64; 32]);

    #[autodiff(slopes, Forward, 3, Dual, DualOnly)]
    #[autodiff(gradients, Reverse, 3, Duplicated, ActiveOnly)]
    #[inline(never)]
    fn f(block: &Block) -> f64 {
        3.0 * rejoined(block).0[0] * block.0[31]
    }

    #[autodiff(slopes_of_first, Forward, 3, Dual, DualOnly)]
    #[allow(clippy::ptr_arg, reason = "a vector's buffer enters in a way of its own")]
    fn first(blocks: &Vec<Block>) -> f64 {
        f(&blocks[0])
    }

    let [x, a, b, c] = [2.0, 1.0, 2.0, 4.0].map(|it| Block([it; 32]));
    assert_eq!(slopes(&x, &a, &b, &c), [12.0, 24.0, 48.0]);
    assert_eq!(slopes_of_first(&vec![x], &vec![a], &vec![b], &vec![c]), [12.0, 24.0, 48.0]);
    let [mut a, mut b, mut c] = [x.zeroed(); 3];
    gradients(&x, &mut a, &mut b, &mut c, [1.0, 2.0, 4.0]);
    assert_eq!([a.0[0], b.0[31], c.0[0], c.0[1]], [6.0, 12.0, 24.0, 0.0]);
}

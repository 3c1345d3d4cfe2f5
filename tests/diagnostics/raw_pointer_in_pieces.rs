use autodiff::autodiff;

#[autodiff(d_halves, Reverse, Duplicated, Active)]
unsafe fn halves(x: *const f64) -> f64 {
    let [low, high] = [0, 1].map(|at| unsafe { x.cast::<u32>().add(at).read_volatile() });
    f64::from_bits(u64::from(high) << 32 | u64::from(low)).sin()
}

fn main() {
    let mut gradient = 0.0;
    unsafe { d_halves(&1.5, &mut gradient, 1.0) };
}

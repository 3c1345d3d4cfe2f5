//! Derivatives through boxes aligned to 65,536 bytes that share an enum's payload with narrow fields.

#[repr(align(65536))]
struct Block([f64; 2]);
#[repr(C, u8)]
enum Slot {
    Small(u8, u8, u16, f32),
    Big(Box<Block>),
}
fn make(x: &[f64], i: usize) -> Slot {
    if i % 2 == 0 {
        Slot::Big(Box::new(Block([x[0], x[1]])))
    } else {
        Slot::Small(i as u8, 2, 3, 0.5)
    }
}
fn f(x: &[f64]) -> f64 {
    let slots: Vec<Slot> = (0..std::hint::black_box(9)).map(|i| make(x, i)).collect();
    slots
        .iter()
        .map(|s| match s {
            Slot::Big(b) => b.0[0] * b.0[1],
            Slot::Small(a, b, c, d) => (*a + *b) as f64 * *c as f64 * *d as f64,
        })
        .sum()
}
pub fn main() {
    near(autodiff::grad(f, &[0.7, 1.1][..])[0], 5.5);
    near(autodiff::jvp(f, &[0.7, 1.1][..], &[1.0, 0.0]).1, 5.5);
    near(autodiff::hessian(f, &[0.7, 1.1])[0][1], 5.0)
}

#[track_caller]
fn near(got: f64, want: f64) {
    assert!((got - want).abs() <= 1e-5 * want.abs().max(1.0), "WRONG got {got}, expected {want}");
}

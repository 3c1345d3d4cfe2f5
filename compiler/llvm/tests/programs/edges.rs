//! What the corpus leaves out: C's maths, unwinding, ABIs, and what must survive optimisation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

unsafe extern "C" {
    fn sincos(x: f64, sine: &mut f64, cosine: &mut f64);
    fn frexp(x: f64, exponent: &mut i32) -> f64;
    fn modff(x: f32, whole: &mut f32) -> f32;
    fn remquo(x: f64, y: f64, quotient: &mut i32) -> f64;
    fn lgamma_r(x: f64, sign: &mut i32) -> f64;
    fn erf(x: f64) -> f64;
    #[link_name = "__autodiff_v1_detach_f64__build_with_cargo_+enzyme"]
    fn detach(floats: *mut f64, count: usize);
}

fn c_maths(x: f64) -> ([f64; 7], [i32; 3], [f32; 2]) {
    let (mut floats, mut integers, mut whole) = ([0.0; 7], [0; 3], 0.0);
    let [sine, cosine, ..] = &mut floats;
    unsafe {
        sincos(x, sine, cosine);
        floats[2] = frexp(x, &mut integers[0]);
        floats[3] = remquo(x, 0.7, &mut integers[1]);
        floats[4] = lgamma_r(x, &mut integers[2]);
        floats[5] = erf(x);
        floats[6] = x.powf(0.5);
        (floats, integers, [modff(x as f32, &mut whole), whole])
    }
}

fn integers((a, b): (u64, u64)) -> [u128; 8] {
    [
        a.rotate_left(13).into(),
        a.swap_bytes().into(),
        a.saturating_sub(b).into(),
        a.saturating_add(b).into(),
        (a as i64).wrapping_abs().min(b as i64) as u128,
        a.checked_mul(b).unwrap_or(7).into(),
        u128::from(a) * u128::from(b) ^ 1 << 100,
        (a.count_ones() + b.leading_zeros()).into(),
    ]
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Large([f64; 5]);

/// Recursion keeps it a call.
extern "C" fn by_value(mut large: Large, depth: u8) -> f64 {
    large.0[usize::from(depth)] += 1.0;
    let deeper = if depth == 0 { 0.0 } else { by_value(large, depth - 1) };
    deeper * large.0.iter().sum::<f64>()
}

/// A loop with two ways in, once the state machine is threaded.
fn two_entries(x: f64) -> f64 {
    let (mut state, mut value) = (u8::from(x > 1.0), x);
    loop {
        match state {
            0 if value > 500.0 => return value,
            0 => (state, value) = (1, black_box(value) * 1.5 + 1.0),
            _ if value > 400.0 => return -value,
            _ => (state, value) = (0, value.abs().sqrt() + black_box(value)),
        }
    }
}

thread_local!(static DROPPED: Cell<usize> = const { Cell::new(0) });

struct Guard(usize);

impl Drop for Guard {
    fn drop(&mut self) {
        DROPPED.set(DROPPED.get() + self.0);
    }
}

fn panics_at(step: usize) -> usize {
    let mut guard = Guard(1);
    assert!(step != 0, "first");
    guard.0 = 20;
    let _second = Box::new(Guard(300));
    assert!(step != 1, "second");
    guard.0 = 4000;
    step
}

fn catches(step: usize) -> (Option<usize>, usize) {
    (catch_unwind(|| panics_at(step)).ok(), DROPPED.take())
}

fn pinned(x: f64) -> f64 {
    assert!(x == 3.0);
    x * x
}

fn squeezed(x: f64) -> f64 {
    if x >= 3.0 && x <= 3.0 { x * x } else { 1.0 }
}

fn ordered(x: f64) -> f64 {
    if x.partial_cmp(&3.0) == Some(std::cmp::Ordering::Equal) { x * x } else { 1.0 }
}

fn nested(x: f64) -> f64 {
    lowered!(inner, |x: f64| x.tanh(), x, f64 => f64) * x
}

struct Forwarding;

unsafe impl GlobalAlloc for Forwarding {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        System.alloc(layout)
    }
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        System.dealloc(pointer, layout)
    }
}

#[global_allocator]
static ALLOCATOR: Forwarding = Forwarding;

fn allocates(count: usize) -> f64 {
    let mut numbers = vec![0.0; count];
    numbers.extend((0..count).map(|index| index as f64));
    numbers.iter().sum()
}

trait Shape {
    fn area(&self, scale: f64) -> f64;
    fn girth(&self, scale: f64) -> f64;
}

impl Shape for f64 {
    fn area(&self, scale: f64) -> f64 {
        self * self * scale
    }
    fn girth(&self, scale: f64) -> f64 {
        self + scale
    }
}

pub fn main() {
    for x in [0.3, -2.5, 7.0, -0.0, f64::INFINITY] {
        same!(c_maths, c_maths, x, f64 => ([f64; 7], [i32; 3], [f32; 2]));
    }
    for pair in [(3, 5), (u64::MAX - 9, 77), (1 << 63, 0)] {
        same!(integers, integers, pair, (u64, u64) => [u128; 8]);
    }
    same!(by_value, |large| by_value(large, black_box(3)), Large([0.5; 5]), Large => f64);
    for x in [0.5, 2.0] {
        same!(two_entries, two_entries, x, f64 => f64);
    }
    same!(pinned, pinned, 3.0, f64 => f64);
    same!(squeezed, squeezed, 3.0, f64 => f64);
    same!(ordered, ordered, 3.0, f64 => f64);
    same!(nested, nested, 0.4, f64 => f64);
    same!(allocates, allocates, 9, usize => f64);
    same!(virtual_call, |shape: &dyn Shape| shape.area(2.0), &1.5, &'static dyn Shape => f64);

    let mut number = black_box(1.5);
    unsafe { detach(&mut number, 1) };
    assert_eq!(number, 1.5);

    std::panic::set_hook(Box::new(|_| {}));
    let outcomes = [0, 1, 2].map(|step| {
        let run = AssertUnwindSafe(|| lowered!(panics, panics_at, step, usize => usize));
        let outcome = catch_unwind(run).map_err(|panic| *panic.downcast::<&str>().unwrap());
        (outcome, DROPPED.take(), lowered!(catches, catches, step, usize => (Option<usize>, usize)))
    });
    drop(std::panic::take_hook());
    assert_eq!(outcomes[0], (Err("first"), 1, (None, 1)));
    assert_eq!(outcomes[1], (Err("second"), 320, (None, 320)));
    assert_eq!(outcomes[2], (Ok(2), 4300, (Some(2), 4300)));
}

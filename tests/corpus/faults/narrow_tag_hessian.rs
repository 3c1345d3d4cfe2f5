//! A Hessian through pairs of a float and a short integer made from its bits.

fn sort(pairs: &mut [(f64, u16)]) {
    for next in 1..pairs.len() {
        let (held, mut at) = (pairs[next], next);
        while at > 0 && held.1 < pairs[at - 1].1 {
            pairs[at] = pairs[at - 1];
            at -= 1;
        }
        pairs[at] = held;
    }
}

fn f(x: &[f64]) -> f64 {
    let mut array = [0.25f64; 8];
    for v in x {
        array[0] = v * v;
        let tag = |p: f64| (((p.to_bits() >> 48) as u16) >> 2).wrapping_sub(15);
        let mut pairs: Vec<_> = array.iter().map(|&p| (p, tag(p))).collect();
        sort(&mut pairs);
        for (slot, pair) in array.iter_mut().zip(&pairs) {
            *slot = pair.0;
        }
    }
    array[5] * array[6] + array[7]
}

pub fn main() {
    assert_eq!(autodiff::hvp(f, &[1.0, 2.0, 3.0][..], &[1.0; 3]), [16.0, 10.0, 2.0]);
}

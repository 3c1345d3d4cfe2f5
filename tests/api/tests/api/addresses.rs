//! Addresses that are cut into pieces, and floats whose bytes could have been an address.

use std::hint::black_box;
use std::ptr;

use autodiff::{autodiff, grad};

use super::meaning::assert_slope;

/// The payloads overlap, so the optimiser keeps the box's address in halves.
enum Item {
    Count(usize),
    Double(f64),
    Pair(f32, f32),
    Boxed(Box<f64>),
}

impl Item {
    fn weight(&self) -> f64 {
        match self {
            Item::Count(count) => *count as f64,
            Item::Double(value) => *value,
            Item::Pair(low, high) => f64::from(low * high),
            Item::Boxed(value) => **value * **value,
        }
    }

    #[inline(never)]
    fn next(self) -> Item {
        match self {
            Item::Count(count) => Item::Double(count as f64),
            Item::Double(value) => Item::Pair(value as f32, 0.5),
            Item::Pair(low, high) => Item::Boxed(Box::new(f64::from(low - high))),
            Item::Boxed(value) => Item::Double(*value),
        }
    }
}

#[test]
fn a_box_that_shares_its_bytes_with_two_floats_is_followed() {
    let f = |x: f64| {
        let mut item = Item::Count(1);
        for i in 0..black_box(6) {
            item = if i < black_box(2) { Item::Count(i) } else { Item::Double(x) };
            item = item.next().next();
        }
        item.weight()
    };
    assert_slope(f, 2.0, 3.0);
}

#[test]
fn a_constant_may_share_its_bytes_with_active_floats_of_the_other_width() {
    let weigh = |x: f64, items: &[Item]| x * items.iter().map(Item::weight).sum::<f64>();
    let double = |x: f64| {
        let item = if x > 0.0 { Item::Double(0.1) } else { Item::Pair(x as f32, x as f32) };
        weigh(x, &Vec::from([item]))
    };
    assert_slope(double, 3.0, 0.1);
    assert_slope(double, -2.0, 12.0);

    let constants = |x: f64| {
        let items = black_box([Item::Pair(x as f32, 2.0), Item::Double(0.5)]);
        weigh(x, &black_box(Vec::from(items)))
    };
    assert_slope(constants, 3.0, 12.5);
    let singles = |x: f64| {
        let items = black_box([Item::Pair(0.5, 3.0), Item::Double(x)]);
        weigh(x, &black_box(Vec::from(items)))
    };
    assert_slope(singles, 3.0, 7.5);
}

enum Parameter<'a> {
    Free(f64),
    Borrowed(&'a f64),
    Boxed(Box<f64>),
}

impl Parameter<'_> {
    fn get(&self) -> &f64 {
        match self {
            Parameter::Free(value) => value,
            Parameter::Borrowed(value) => value,
            Parameter::Boxed(value) => value,
        }
    }
}

#[autodiff(slope_beside, Reverse, Active, Const, Active)]
#[autodiff(slopes_beside, Forward, 2, Dual, Const, Dual)]
fn beside_constants(x: f64, given: &f64) -> f64 {
    let parameters = black_box([
        Parameter::Free(x),
        Parameter::Borrowed(&0.5),
        Parameter::Borrowed(given),
        Parameter::Boxed(Box::new(3.0)),
        Parameter::Free(x + 1.0),
    ]);
    parameters.iter().map(Parameter::get).product()
}

#[test]
fn the_address_of_a_constant_may_share_its_bytes_with_an_active_float() {
    assert_eq!(slope_beside(2.0, &4.0, 1.0), (36.0, 30.0));
    assert_eq!(slopes_beside(2.0, 1.0, 2.0, &4.0), [36.0, 30.0, 60.0]);
}

#[test]
fn an_offset_may_share_its_bytes_with_an_active_float() {
    enum Entry {
        Value(f64),
        Offset(usize),
    }
    enum Wrapped {
        Boxed(Box<f64>),
        Entry(Entry),
    }
    let f = |x: f64| {
        let table = black_box([x, x * x]);
        let entries = black_box(vec![Entry::Value(x), Entry::Offset(8)]);
        let mut all = vec![Wrapped::Boxed(Box::new(x))];
        all.extend(entries.into_iter().map(Wrapped::Entry));
        let start = table.as_ptr().expose_provenance();
        let value = |wrapped: &Wrapped| match wrapped {
            Wrapped::Boxed(value) => **value,
            Wrapped::Entry(Entry::Value(value)) => *value,
            // SAFETY: the only offset is that of the table's second float.
            Wrapped::Entry(Entry::Offset(bytes)) => unsafe {
                *ptr::with_exposed_provenance(start + bytes)
            },
        };
        black_box(&all).iter().map(value).product::<f64>()
    };
    assert_slope(f, 2.0, 32.0);
}

/// Takes an address apart at byte `CUT` and joins it again, as the optimiser does: its mask leaves
/// out the bits that alignment makes zero.
fn rejoined<const CUT: u32, T>(pointer: &T) -> &T {
    let address = ptr::from_ref(pointer).expose_provenance();
    let low = black_box(address & ((1 << (8 * CUT)) - align_of::<T>()));
    let high = black_box(address >> (8 * CUT));
    // SAFETY: it is the same address.
    unsafe { &*ptr::with_exposed_provenance(high << (8 * CUT) | low) }
}

#[repr(align(64))]
struct Line(f64);

#[repr(align(4096))]
struct Page(f64);

fn through_cut<const CUT: u32>(x: f64) -> f64 {
    let (plain, line) = (Box::new(x), Box::new(Line(x)));
    rejoined::<CUT, _>(&*plain) * rejoined::<CUT, _>(&*line).0
}

#[test]
fn an_address_may_be_cut_at_any_byte() {
    assert_slope(through_cut::<1>, 3.0, 6.0);
    assert_slope(through_cut::<2>, 3.0, 6.0);
    assert_slope(through_cut::<3>, 3.0, 6.0);
    assert_slope(through_cut::<4>, 3.0, 6.0);
    assert_slope(through_cut::<5>, 3.0, 6.0);
    assert_slope(|x| x * rejoined::<2, _>(&*Box::new(Page(x))).0, 3.0, 6.0);
    assert_slope(|x| x * rejoined::<4, _>(&*Box::new(Page(x))).0, 3.0, 6.0);
}

/// Edits the bits of floats that were read from where an address may also be.
fn edited(x: f64, edit: impl Fn(u32) -> u32) -> f64 {
    let items = black_box(vec![Item::Pair(x as f32, x as f32), Item::Boxed(Box::new(x))]);
    let change = |item| match item {
        Item::Pair(low, high) => Item::Pair(low, f32::from_bits(edit(high.to_bits()))),
        other => other,
    };
    black_box(items.into_iter().map(change).collect::<Vec<_>>()).iter().map(Item::weight).sum()
}

#[test]
fn a_float_beside_an_address_has_its_bits_edited_as_a_float() {
    assert_slope(|x| edited(x, |bits| bits ^ 1 << 31), 3.0, 0.0);
    assert_slope(|x| edited(x, |bits| bits & !(1 << 31)), -3.0, 0.0);
    assert_slope(|x| edited(x, |bits| bits | black_box(1 << 31)), 3.0, 0.0);
    assert_slope(|x| edited(x, |bits| bits + (1 << 23)), 3.0, 18.0);
}

/// Two floats or an address, in one word.
fn words(x: f64, boxed: &f64) -> Vec<u64> {
    let single = u64::from((x as f32).to_bits());
    black_box(vec![single << 32 | single, ptr::from_ref(boxed).expose_provenance() as u64])
}

fn follow(address: u64) -> f64 {
    // SAFETY: every caller passes the address that it gave to `words`.
    unsafe { *ptr::with_exposed_provenance(address as usize) }
}

#[test]
fn an_address_beside_two_floats_may_be_cut_and_tagged() {
    let cut = |x: f64| {
        let address = words(x, &x)[black_box(1)];
        x * follow(black_box(address >> 32) << 32 | black_box(address & 0xffff_fff8))
    };
    assert_slope(cut, 3.0, 6.0);
    let tagged = |x: f64| {
        let tagged = black_box(words(x, &x)[black_box(1)] | 1 << 63 | 1);
        x * follow(tagged & !(1 << 63 | 1))
    };
    assert_slope(tagged, 3.0, 6.0);
}

#[test]
fn a_mask_for_two_floats_that_could_be_an_address_is_refused() {
    for sign in [1 << 31, 1 << 63] {
        let f = |x: &f64| {
            let words = words(*x, x);
            let pair = black_box(words[black_box(0)] ^ sign);
            let product = f32::from_bits(pair as u32) * f32::from_bits((pair >> 32) as u32);
            f64::from(product) + follow(words[1])
        };
        let message = super::panic_message(|| grad(f, &3.0));
        assert!(message.contains("integer arithmetic on the bits of a float"), "{message}");
    }
}

//! `VecDeque`, `BTreeMap` and `HashMap` at the boundary.

use std::collections::{BTreeMap, HashMap, VecDeque};

use autodiff::{Differentiable, autodiff, grad, jvp};

use crate::panic_message;

#[autodiff(d_shift, Reverse, Duplicated, Active)]
#[autodiff(shift_along, Forward, Dual, DualOnly)]
fn shift(window: &mut VecDeque<f64>) -> f64 {
    window.push_back(window[0] * window[1]);
    window.pop_front().unwrap()
}

/// A full deque whose first item lies at `head`.
fn wrapped(items: [f64; 4], head: usize) -> VecDeque<f64> {
    let mut deque = VecDeque::from(items);
    for _ in 0..head {
        deque.pop_front();
        deque.push_back(0.0);
    }
    deque.iter_mut().zip(items).for_each(|(slot, item)| *slot = item);
    deque
}

#[test]
fn deques_wrap_anywhere() {
    for (ours, theirs) in [(0, 0), (1, 3), (3, 2)] {
        let (window, shadow) = ([2.0, 3.0, 4.0, 5.0], [1.0, 10.0, 100.0, 1000.0]);
        let (mut seeds, mut tangent) = (wrapped(shadow, theirs), wrapped(shadow, theirs));
        assert_eq!(d_shift(&mut wrapped(window, ours), &mut seeds, 7.0), 2.0);
        assert_eq!(seeds, [3007.0, 2001.0, 10.0, 100.0]);
        assert_eq!(shift_along(&mut wrapped(window, ours), &mut tangent), 1.0);
        assert_eq!(tangent, [10.0, 100.0, 1000.0, 23.0]);
    }
}

macro_rules! map_tests {
    ($module:ident, $map:ident) => {
        mod $module {
            use super::*;

            #[autodiff(d_coupling, Reverse, Duplicated, Const, Active)]
            #[autodiff(coupling_along, Forward, 2, Dual, Const, DualOnly)]
            fn coupling(a: &$map<String, Vec<f64>>, b: &$map<String, Vec<f64>>) -> f64 {
                a.iter().map(|(key, row)| row[0] * b[key][0]).sum()
            }

            fn rows(keys: impl Iterator<Item = i32>, scale: f64) -> $map<String, Vec<f64>> {
                let mut map = $map::new();
                map.extend(keys.map(|key| (key.to_string(), vec![scale * f64::from(key)])));
                map
            }

            #[test]
            fn one_map_can_be_both_active_and_constant() {
                for count in [0, 3, 400] {
                    let (map, mut shadow) = (rows(0..count, 1.0), rows((0..count).rev(), 10.0));
                    let value = d_coupling(&map, &mut shadow, &map, 1.0);
                    assert_eq!((value, &shadow), (coupling(&map, &map), &rows(0..count, 11.0)));
                    assert_eq!(
                        coupling_along(&map, &shadow, &map.zeroed(), &map),
                        [11.0 * value, 0.0]
                    );
                }
            }

            #[test]
            fn the_keys_must_be_equal() {
                let (map, mut shadow) = (rows(1..2, 1.0), rows(2..3, 1.0));
                let message = panic_message(|| d_coupling(&map, &mut shadow, &map, 1.0));
                let expected = "`a` has a key at position 0, but its shadow lacks that key";
                assert!(message.ends_with(expected), "{message}");
            }

            #[autodiff(grow_along, Forward, Dual)]
            fn grow(map: &mut $map<u32, f32>) {
                let first = map.remove(&0).unwrap();
                for key in 100..200 {
                    map.insert(key, first * key as f32);
                }
            }

            #[test]
            fn a_map_can_grow() {
                let filled = |value| (0..30).map(|key| (key, value)).collect::<$map<_, _>>();
                let mut tangent = filled(3.0);
                grow_along(&mut filled(2.0), &mut tangent);
                assert_eq!((tangent.len(), tangent[&29], tangent[&150]), (129, 3.0, 450.0));
            }
        }
    };
}

map_tests!(ordered, BTreeMap);
map_tests!(hashed, HashMap);

#[test]
fn maps_as_fields_and_results() {
    #[derive(Clone, PartialEq, Eq, Hash)]
    enum Knob {
        Gain,
        Offset,
    }

    #[derive(Differentiable)]
    struct Model {
        knobs: HashMap<Knob, f64>,
    }

    let model = Model { knobs: [(Knob::Gain, 2.0), (Knob::Offset, 3.0)].into() };
    let gradient = grad(|m: &Model| m.knobs[&Knob::Gain].powi(2) + m.knobs[&Knob::Offset], &model);
    assert_eq!((gradient.knobs[&Knob::Gain], gradient.knobs[&Knob::Offset]), (4.0, 1.0));

    let named = |x: &f64| {
        let mut map = BTreeMap::new();
        map.insert("square", x * x);
        map
    };
    assert_eq!(jvp(named, &3.0, &1.0).1["square"], 6.0);
}

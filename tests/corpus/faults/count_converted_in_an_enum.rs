//! A count that is converted to a float, in an enum whose payload the optimiser keeps in halves. It
//! knows that the float is positive, and leaves the sign out of its mask.

pub const X: &[f64] = &[1.0, 0.4, 0.17, 1.3];

#[derive(Clone)]
enum Item {
    Count(usize),
    Double(f64),
    Pair(f32, f32),
    Boxed(Box<f64>),
    List(Vec<f64>),
    Text(String),
}

impl Item {
    fn weight(&self) -> f64 {
        match self {
            Item::Count(count) => *count as f64,
            Item::Double(value) => *value,
            Item::Pair(low, high) => (low * high) as f64,
            Item::Boxed(value) => **value * **value,
            Item::List(list) => list.iter().sum(),
            Item::Text(text) => text.len() as f64,
        }
    }

    #[inline(never)]
    fn next(self) -> Item {
        match self {
            Item::Count(count) => Item::Double(count as f64),
            Item::Double(value) => Item::Pair(value as f32, 0.5),
            Item::Pair(low, high) => Item::Boxed(Box::new((low - high) as f64)),
            Item::Boxed(value) => Item::Double(*value),
            Item::List(list) => Item::Text(format!("{} long", list.len())),
            Item::Text(text) => Item::List(vec![text.len() as f64; 2]),
        }
    }
}

pub fn f(x: &[f64]) -> f64 {
    let copy = x.to_vec();
    let mut item = Item::Count(3);
    let mut items = Vec::new();
    if copy[2] < -1.0 {
        item = Item::Double(x[1]);
    }
    items.push(item.clone());
    item = item.next();
    let factor = copy[3];
    item.weight() * factor
}

#[derive(Clone, Copy)]
pub struct Record {
    pub tag: u32,
    pub mass: f64,
    pub low: f32,
    pub high: f32,
}

pub const RECORD: Record = Record { tag: 1, mass: 0.5, low: 0.75, high: -1.25 };

impl Record {
    #[inline(never)]
    pub fn turned(self) -> Record {
        let mass = self.mass * self.low as f64;
        Record { tag: self.tag + 1, mass, low: self.high, high: self.low }
    }
}

#[derive(Clone)]
pub enum Item {
    Count(usize),
    Double(f64),
    Pair(f32, f32),
    Boxed(Box<f64>),
}

impl Item {
    pub fn weight(&self) -> f64 {
        match self {
            Item::Count(count) => *count as f64,
            Item::Double(value) => *value,
            Item::Pair(low, high) => (low * high) as f64,
            Item::Boxed(value) => **value * **value,
        }
    }

    #[inline(never)]
    pub fn next(self) -> Item {
        match self {
            Item::Count(count) => Item::Double(count as f64),
            Item::Double(value) => Item::Pair(value as f32, 0.5),
            Item::Pair(low, high) => Item::Boxed(Box::new((low - high) as f64)),
            Item::Boxed(value) => Item::Double(*value),
        }
    }
}

#[inline(never)]
pub fn pass<T>(value: T) -> T {
    value
}

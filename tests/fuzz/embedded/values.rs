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
    List(Vec<f64>),
    Text(String),
}

impl Item {
    pub fn weight(&self) -> f64 {
        match self {
            Item::Count(count) => *count as f64,
            Item::Double(value) => *value,
            Item::Pair(low, high) => (low * high) as f64,
            Item::Boxed(value) => **value * **value,
            Item::List(list) => list.iter().fold(0.0, |sum, next| sum * -0.75 + next),
            Item::Text(text) => text.len() as f64,
        }
    }

    pub fn grow(&mut self) {
        match self {
            Item::List(list) => list.push(0.5),
            Item::Text(text) => text.push('!'),
            _ => {}
        }
    }

    #[inline(never)]
    pub fn next(self) -> Item {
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

pub enum Flagged<T> {
    Positive(u8, T, u16),
    Other(i16, u32, T),
}

impl<T: Default + PartialOrd> Flagged<T> {
    pub fn new(value: T) -> Self {
        let code = std::hint::black_box(7u8);
        if value > T::default() {
            Flagged::Positive(code, value, 300)
        } else {
            Flagged::Other(-i16::from(code), 1 << 30, value)
        }
    }

    pub fn get(self) -> T {
        match self {
            Flagged::Positive(7, value, 300) | Flagged::Other(-7, 0x4000_0000, value) => value,
            _ => panic!("an integer beside a float changed"),
        }
    }
}

#[inline(never)]
pub fn apart<T>(make: impl FnOnce() -> T) -> T {
    make()
}

#[inline(never)]
pub fn pass<T>(value: T) -> T {
    value
}

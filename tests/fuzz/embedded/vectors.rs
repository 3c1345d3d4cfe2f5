pub struct Store {
    pub history: Vec<f64>,
    pub spare: Vec<f64>,
}

impl Store {
    pub fn new() -> Store {
        Store { history: reserved(&[0.75; 3], 8), spare: vec![0.5; 8] }
    }
}

thread_local! {
    pub static STORE: std::cell::RefCell<Store> = Store::new().into();
}

pub fn reserved(contents: &[f64], capacity: usize) -> Vec<f64> {
    let mut vector = Vec::with_capacity(capacity);
    vector.extend_from_slice(contents);
    vector
}

pub fn insertion_sort<T: Copy, Tag: Copy + Ord>(pairs: &mut [(T, Tag)]) {
    for next in 1..pairs.len() {
        let (held, mut at) = (pairs[next], next);
        while at > 0 && held.1 < pairs[at - 1].1 {
            pairs[at] = pairs[at - 1];
            at -= 1;
        }
        pairs[at] = held;
    }
}

/// Its `Display` impl computes, and changes nothing.
struct Length<'a>(&'a [f64]);

impl std::fmt::Display for Length<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:.2}", self.0.iter().map(|entry| entry * entry).sum::<f64>().sqrt())
    }
}

pub fn logged(value: f64) -> f64 {
    let pair = [value, 1.0];
    std::hint::black_box(format!("length {}", Length(&pair)));
    pair[0]
}

/// Its `Display` impl is the first to ask for the result.
struct Twice(f64, std::cell::OnceCell<f64>);

impl Twice {
    fn get(&self) -> f64 {
        *self.1.get_or_init(|| 2.0 * self.0)
    }
}

impl std::fmt::Display for Twice {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{:.2}", self.get())
    }
}

pub fn cached(value: f64) -> f64 {
    let twice = Twice(value, std::cell::OnceCell::new());
    std::hint::black_box(twice.to_string());
    0.5 * twice.get()
}

pub struct Block {
    pub taps: [f64; 8],
}

impl Block {
    #[inline(never)]
    pub fn new(fill: impl Fn(usize) -> f64) -> Block {
        Block { taps: std::array::from_fn(fill) }
    }

    #[inline(never)]
    fn update(&mut self, update: impl Fn(f64) -> f64) -> f64 {
        self.taps.iter_mut().for_each(|tap| *tap = update(*tap));
        self.taps.iter().fold(0.0, |sum, next| sum * -0.75 + next)
    }

    pub fn consume(mut self, update: impl Fn(f64) -> f64) -> f64 {
        self.update(update)
    }

    #[inline(never)]
    pub fn consume_apart(mut self, update: impl Fn(f64) -> f64) -> f64 {
        self.update(update)
    }

    /// Recursion keeps even the engine from inlining it. Only long inputs take that path.
    #[inline(never)]
    pub fn consume_deep(mut self, length: usize, update: impl Fn(f64) -> f64) -> f64 {
        if length > 7 {
            let copy = Block { taps: self.taps };
            return -std::hint::black_box(-1.0) * copy.consume_deep(length / 2, update);
        }
        self.update(update)
    }

    pub fn boxed(self) -> Box<dyn FnOnce(&dyn Fn(f64) -> f64) -> f64> {
        std::hint::black_box(Box::new(move |update| self.consume(update)))
    }
}

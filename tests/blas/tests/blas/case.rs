//! Random arguments for a routine. All its operands lie in one array, which starts with its scalars.

#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Routine {
    Dot, Nrm2, Asum, Axpy, Scal, Copy, Gemv, Ger, Symv, Trsv, Gemm, Symm, Syrk, Trmm, Trsm,
    Potrf, Potrs, Getrf, Getrs, Gesv,
}
use Routine::*;

#[rustfmt::skip]
pub const ROUTINES: [Routine; 20] = [
    Dot, Nrm2, Asum, Axpy, Scal, Copy, Gemv, Ger, Symv, Trsv, Gemm, Symm, Syrk, Trmm, Trsm,
    Potrf, Potrs, Getrf, Getrs, Gesv,
];

pub const ALPHA: usize = 0;
pub const BETA: usize = 1;

pub struct Random(pub u64);

impl Random {
    /// Between -1 and 1. An `f32` holds it exactly.
    pub fn number(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 40) as f64 / f64::from(1 << 23) - 1.0
    }

    pub fn numbers(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.number()).collect()
    }

    fn below(&mut self, limit: i32) -> i32 {
        ((self.number() + 1.0) / 2.0 * f64::from(limit)) as i32
    }

    fn pick<T: std::marker::Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i32) as usize]
    }
}

#[derive(Clone, Debug)]
pub struct Case {
    pub routine: Routine,
    pub is_row_major: bool,
    /// Whether LAPACKE is called by the name that ends in `_work`.
    pub is_work: bool,
    pub transa: u8,
    pub transb: u8,
    pub side: u8,
    pub uplo: u8,
    pub diag: u8,
    pub sizes: [i32; 3],
    /// Where the operands start, in the order of the routine's parameters.
    pub starts: [usize; 3],
    /// Their leading dimensions or increments.
    pub steps: [i32; 3],
    pub pivots: Vec<i32>,
}

#[derive(Clone, Copy)]
enum Operand {
    Vector(i32),
    Matrix(i32, i32),
}
use Operand::*;

impl Case {
    /// A case and its array. A large one is cut into blocks, and has products for the kernel.
    pub fn random(
        routine: Routine,
        is_row_major: bool,
        is_large: bool,
        random: &mut Random,
    ) -> (Case, Vec<f64>) {
        let size = |random: &mut Random| match is_large {
            true => 49 + random.below(8),
            false => random.pick(&[0, 1, 2, 2, 3, 3, 4, 4, 5, 6]),
        };
        let sizes = [size(random), size(random), size(random)];
        let mut case = Case {
            routine,
            is_row_major,
            is_work: random.below(2) == 0,
            transa: random.pick(b"NnTtNC"),
            transb: random.pick(b"NnTtNc"),
            side: random.pick(b"LlRr"),
            uplo: random.pick(b"UuLl"),
            diag: random.pick(b"NnUu"),
            sizes,
            starts: [0; 3],
            steps: [1; 3],
            pivots: (0..sizes[1]).map(|row| row + 1 + random.below(sizes[1] - row)).collect(),
        };
        let mut array: Vec<f64> =
            (0..2).map(|_| random.pick(&[0.0, 1.0, -1.0, 0.75, -1.5])).collect();
        for (at, operand) in case.operands().into_iter().enumerate() {
            let (step, length) = case.lay_out(operand, random);
            (case.starts[at], case.steps[at]) = (array.len(), step);
            let scale = if is_large { 0.125 } else { 0.5 };
            array.extend(random.numbers(length as usize + 1).iter().map(|it| scale * it));
        }
        case.condition(&mut array, random);
        if random.below(4) == 0 {
            case.alias(&mut array, random);
        }
        (case, array)
    }

    fn operands(&self) -> Vec<Operand> {
        let [m, n, k] = self.sizes;
        let is_plain = |trans: u8| trans.eq_ignore_ascii_case(&b'N');
        let turned = |trans, m, n| if is_plain(trans) { Matrix(m, n) } else { Matrix(n, m) };
        let side = if self.side.eq_ignore_ascii_case(&b'L') { m } else { n };
        match self.routine {
            Dot | Nrm2 | Asum | Axpy | Scal | Copy => vec![Vector(n); 3],
            Gemv if is_plain(self.transa) => vec![Matrix(m, n), Vector(n), Vector(m)],
            Gemv => vec![Matrix(m, n), Vector(m), Vector(n)],
            Ger => vec![Vector(m), Vector(n), Matrix(m, n)],
            Symv | Trsv => vec![Matrix(n, n), Vector(n), Vector(n)],
            Gemm => vec![turned(self.transa, m, k), turned(self.transb, k, n), Matrix(m, n)],
            Symm | Trmm | Trsm => vec![Matrix(side, side), Matrix(m, n), Matrix(m, n)],
            Syrk => vec![turned(self.transa, n, k), Matrix(n, n)],
            Getrf => vec![Matrix(m, n)],
            Potrf | Potrs | Getrs | Gesv => vec![Matrix(n, n), Matrix(n, k)],
        }
    }

    /// The leading dimension or increment, and how many floats the operand spans at most.
    fn lay_out(&self, operand: Operand, random: &mut Random) -> (i32, i32) {
        match operand {
            Vector(length) => {
                let allows_zero = matches!(self.routine, Dot | Nrm2 | Asum | Axpy | Scal | Copy);
                let step = random.pick(&[0, 1, 1, 1, 2, 3, -1, -2][usize::from(!allows_zero)..]);
                (step, length * step.abs())
            }
            Matrix(rows, columns) => {
                let (inner, outer) =
                    if self.is_row_major { (columns, rows) } else { (rows, columns) };
                let leading = inner.max(1) + random.pick(&[0, 0, 1, 3]);
                (leading, leading * outer)
            }
        }
    }

    /// Makes the first operand far from singular, and has an LU factorisation exchange rows.
    fn condition(&self, array: &mut [f64], random: &mut Random) {
        let Matrix(rows, columns) = self.operands()[0] else { return };
        let shift = if matches!(self.routine, Getrf | Gesv) { random.below(rows) } else { 0 };
        for column in 0..rows.min(columns) {
            let row = (column + shift) % rows;
            let (inner, outer) = if self.is_row_major { (column, row) } else { (row, column) };
            array[self.starts[0] + (inner + outer * self.steps[0]) as usize] = 4.0;
        }
    }

    /// Has the second operand start where the first does, if the routine allows that.
    fn alias(&mut self, array: &mut Vec<f64>, random: &mut Random) {
        match self.routine {
            Axpy | Copy if self.steps[0] != 0 => self.steps[1] = self.steps[0],
            Dot | Gemv | Ger | Symv | Gemm | Symm => {}
            _ => return,
        }
        // The output must not lie within either input, so both move to the end.
        let length = self.starts[2];
        self.starts[..2].fill(array.len());
        array.extend(random.numbers(length).iter().map(|it| 0.25 * it));
    }
}

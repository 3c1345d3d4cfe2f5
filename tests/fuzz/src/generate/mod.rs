//! Makes the program of a seed.
//!
//! A function grows by one piece at a time, and a piece that the oracle finds invalid is drawn
//! again. So indices need no `%` to stay in bounds, and hard shapes are as common as easy ones.

mod expressions;
mod generator;
mod kernels;
mod statements;
mod topics;

use crate::ast::{
    Buffer, CAPACITY, Expr, Fold, Home, Int, Modes, Nesting, Program, Reduction, Rules, Scalar,
    Slice, Statement, Work,
};
use crate::random::Random;
use crate::{oracle, print};
use generator::{Generator, Topic};

const ATTEMPTS: usize = 40;

#[derive(Clone, Copy)]
enum Piece {
    Kernel(usize),
    Statement(usize),
    Call,
    Recursion,
    Topic(Topic),
}

/// Most programs have one plain derivative, since more programs find more than more modes do.
fn modes(seed: u64, random: &mut Random) -> Modes {
    use Nesting::{ForwardOverForward, Hessian, Hvp, ReverseOverForward, ReverseOverReverse};
    let width = 2 + (seed / 20 % 3) as usize;
    let (reverse, forward) = match seed % 20 {
        1 | 11 => (width, 0),
        6 => (0, width),
        3 | 8 | 13 | 18 => (0, 1),
        4 => (1, 1),
        9 | 19 => {
            let (twice, over) = (ForwardOverForward, [ReverseOverForward, ReverseOverReverse]);
            return Modes::Second(
                random.pick(&[Hvp, Hvp, Hessian, twice, twice, over[0], over[1]]),
            );
        }
        _ => (1, 0),
    };
    Modes::First { reverse, forward }
}

/// The one rule that is enough for these derivatives, if there is one.
fn fewest_rules(modes: Modes) -> Rules {
    use Nesting::{ForwardOverForward, Hessian, Hvp, ReverseOverReverse};
    match modes {
        Modes::First { forward: 0, .. } | Modes::Second(Hvp | Hessian | ReverseOverReverse) => {
            Rules::Reverse
        }
        Modes::First { reverse: 0, .. } | Modes::Second(ForwardOverForward) => Rules::Forward,
        _ => Rules::Both,
    }
}

/// Programs from this seed on use rayon and threads. `build_system/fuzz.py` knows the number too.
const FIRST_PARALLEL: u64 = 1_000_000_000;

pub fn program(seed: u64) -> Program {
    let random = &mut Random(seed);
    let modes = modes(seed, random);
    let is_nested = matches!(modes, Modes::Second(_));
    let topics = topics::draw(random, modes);
    let seeks_zeros = topics.iter().any(|topic| matches!(topic, Topic::Kinks | Topic::Signs));
    let has_special_inputs = random.percent(if seeks_zeros { 90 } else { 12 });
    // In letters. Build time grows faster than the text, and fastest for second derivatives.
    let longest = match modes {
        _ if random.percent(10) => usize::MAX,
        Modes::First { reverse, forward } if reverse + forward == 1 => 1400,
        Modes::First { .. } => 1100,
        Modes::Second(_) => 800,
    };
    let mut attempts = 0;
    loop {
        attempts += 1;
        let mut program =
            Program::new(inputs(random, has_special_inputs), Expr::Literal(0.0), modes);
        program.is_thorough = seed.is_multiple_of(11);
        program.is_parallel = seed >= FIRST_PARALLEL;
        program.rules = if random.percent(60) { fewest_rules(modes) } else { Rules::Both };
        // The functions that nest derivatives take a closure of `x` alone.
        if !is_nested {
            program.work = match random.below(5) {
                0 => Work::ConstScratch,
                1 => Work::Differentiated,
                _ => Work::Local,
            };
            if random.percent(if topics.contains(&Topic::Growth) { 65 } else { 10 }) {
                program.home = random.pick(&[Home::ConstArgument, Home::Cell, Home::ThreadLocal]);
            }
        }
        let is_costly = is_nested || !topics.is_empty();
        let helpers: &[usize] =
            if is_costly { &[0, 0, 0, 0, 0, 0, 1] } else { &[0, 0, 0, 0, 1, 1, 2] };
        for _ in 0..random.pick(helpers) {
            grow(&mut program, random, &topics, true);
            program.helpers.push(program.entry.clone());
        }
        grow(&mut program, random, &topics, false);
        let is_telling =
            |gradient: &[f64]| gradient.iter().filter(|entry| entry.abs() > 1e-4).count() > 1;
        let forks = || {
            ["par_iter", ".join(", "::join("].iter().any(|it| print::program(&program).contains(it))
        };
        if !program.entry.body.is_empty()
            && (!program.is_parallel || forks())
            && (print::program(&program).len() <= longest || attempts > ATTEMPTS)
            && oracle::expect(&program).is_ok_and(|it| is_telling(&it.gradient))
        {
            return program;
        }
    }
}

/// Special inputs are zero, one, or equal to another.
fn inputs(random: &mut Random, are_special: bool) -> Vec<f64> {
    let mut x = Vec::new();
    for _ in 0..5 + random.below(CAPACITY - 4) {
        x.push(if random.percent(if are_special { 60 } else { 6 }) {
            let earlier = if x.is_empty() { 0.0 } else { random.pick(&x) };
            random.pick(&[0.0, 0.0, 0.0, 0.0, -0.0, 1.0, 1.0, 1.0, earlier, earlier])
        } else {
            (150 + random.below(1500)) as f64 / random.pick(&[1000.0, 1000.0, -1000.0])
        });
    }
    x
}

/// Replaces the program's entry with a new function.
fn grow(program: &mut Program, random: &mut Random, topics: &[Topic], is_helper: bool) {
    use Buffer::{Array, BoxedSlice, Lows, Masses, Rows, Singles, U, V, Z};
    use Scalar::{A, B, Boxed, C, D, High, Low, Mass, Single};
    let scalars = vec![
        random.pick(&[A, B, C, D]),
        random.pick(&[A, B, C, D, A, B, Single, Single, Mass, Low, High, Boxed]),
    ];
    let has_work = is_helper || program.work != Work::Local;
    let first = if has_work { Buffer::Work } else { random.pick(&[U, V, Z, Array]) };
    let mut buffers = vec![
        first,
        random.pick(&[first, U, V, Z, U, V, Array, BoxedSlice, Singles, Masses, Lows, Rows]),
    ];
    if program.home != Home::Local && !is_helper {
        buffers.pop();
        buffers.extend([Buffer::History, Buffer::Spare]);
    }
    let callees = program.helpers.len();
    let (written, counters, bound, hidden) = Default::default();
    let mut generator =
        Generator { random, scalars, buffers, written, counters, bound, hidden, callees, topics };

    let pieces = generator.plan(is_helper);
    program.entry.body.clear();
    program.entry.result = Expr::Scalar(A);
    program.entry.is_never_inlined = generator.random.percent(if is_helper { 60 } else { 15 });
    for piece in pieces {
        let before = (program.entry.clone(), generator.written.clone());
        for _ in 0..ATTEMPTS {
            program.entry.body.extend(generator.piece(piece));
            program.entry.result = generator.result();
            if oracle::expect(program).is_ok() {
                break;
            }
            (program.entry, generator.written) = before.clone();
        }
    }
}

impl Generator<'_> {
    fn plan(&mut self, is_helper: bool) -> Vec<Piece> {
        let is_crowded = is_helper || self.callees > 0 || !self.topics.is_empty();
        let is_numeric = self.random.percent(if is_crowded { 25 } else { 70 });
        let statements = match (is_numeric, is_crowded) {
            (true, _) => self.random.pick(&[0, 0, 1]),
            (false, _) if !self.topics.is_empty() => self.random.pick(&[0, 1, 1]),
            (false, true) => 1 + self.random.below(2),
            (false, false) => 2 + self.random.below(3),
        };
        let mut pieces: Vec<_> = (0..statements)
            .map(|_| Piece::Statement(self.random.below(statements::KINDS)))
            .collect();
        let extras = [
            (is_numeric, Piece::Kernel(self.random.below(kernels::KINDS))),
            (
                is_numeric && self.random.percent(15),
                Piece::Kernel(self.random.below(kernels::KINDS)),
            ),
            (self.callees > 0 && !is_helper, Piece::Call),
            (is_helper && self.random.percent(35), Piece::Recursion),
        ];
        let topical = self.topics.iter().map(|topic| {
            // A helper's topics are its caller's too.
            (!is_helper || self.random.percent(50), Piece::Topic(*topic))
        });
        let wanted: Vec<_> = extras.into_iter().chain(topical).filter(|it| it.0).collect();
        for (_, piece) in wanted {
            pieces.insert(self.random.below(pieces.len() + 1), piece);
        }
        pieces
    }

    fn piece(&mut self, piece: Piece) -> Vec<Statement> {
        match piece {
            Piece::Kernel(kind) => self.kernel(kind),
            Piece::Statement(kind) => self.statement(kind, 2),
            Piece::Call if self.random.percent(40) => {
                vec![self.some_loop(|this| vec![this.call(false)])]
            }
            Piece::Call => vec![self.call(false)],
            Piece::Recursion => vec![self.call(true)],
            Piece::Topic(topic) => self.topical_piece(topic),
        }
    }

    fn result(&mut self) -> Expr {
        let written = self.written.clone();
        let mut parts: Vec<Expr> = written.scalars.into_iter().map(Expr::Scalar).collect();
        parts.extend(written.item.then_some(Expr::ItemWeight));
        parts.extend(written.items.then_some(Expr::ItemsWeight));
        for buffer in written.buffers {
            parts.push(if buffer.is_slice_of_doubles() && self.random.percent(65) {
                let (over, term) = (Slice::Whole(buffer), Expr::Scalar(Scalar::P));
                let reduction = Reduction::Horner;
                Expr::Fold(Box::new(Fold {
                    over,
                    partner: None,
                    is_reversed: false,
                    filter: None,
                    term,
                    reduction,
                }))
            } else {
                let mut entry = || Expr::Load(buffer, Int::Literal(self.random.below(6)));
                entry() * entry() - entry()
            });
        }
        let result = parts.into_iter().reduce(|sum, part| sum * self.literal() + part);
        result.unwrap_or(Expr::Scalar(Scalar::A))
    }
}

#[cfg(test)]
mod tests {
    use crate::print;

    #[test]
    fn a_seed_names_one_program() {
        let text = |seed| print::program(&super::program(seed));
        assert_eq!(text(7), text(7));
        assert_ne!(text(7), text(8));
    }

    #[test]
    fn each_mode_has_every_batch_width() {
        let programs: Vec<_> = (0..60).map(super::program).collect();
        let text = print::batch(&programs.iter().collect::<Vec<_>>());
        for width in 2..=4 {
            assert!(text.contains(&format!("Reverse, {width}, Duplicated")));
            assert!(text.contains(&format!("Forward, {width}, Dual")));
        }
    }

    #[test]
    fn hard_constructs_survive_the_oracle() {
        let text: String = (0..600).map(|seed| print::program(&super::program(seed))).collect();
        let constructs = [
            "while ",
            "break",
            "continue",
            "return",
            "depth - 1",
            "dyn Fn",
            "split_at_mut",
            "mem::swap",
            "copy_within",
            ".insert(",
            ".pop()",
            "Item::Pair",
            "turned",
            "INDICES[",
            "f32",
            ".max(",
            ".parse::<f64>()",
            "Err(format!",
            "Item::Text",
            "logged(",
            "cached(",
            "shrink_to_fit",
            "store.history.push",
            "consume_deep",
            "tagged",
            "packet",
            "is_sign_negative",
            "from_bits(key)",
            "ln_1p",
            "reverse_rules",
            "ruled::advance",
            "checkpoint",
        ];
        for construct in constructs {
            assert!(text.contains(construct), "no program has `{construct}`");
        }
    }
}

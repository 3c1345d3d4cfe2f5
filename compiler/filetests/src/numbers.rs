//! Runs a thunk or its derivative at one point, and compares the numbers with those expected.

use autodiff_interpret::{Machine, Stop, Target};
use autodiff_ir::{Derivative, Listing, Symbol, Type};

use crate::mode::Mode;
use crate::point::{Argument, Expected, Point, rounded};
use crate::thunk::{ARGUMENTS, RESULT};

pub struct Thunk<'a> {
    pub listing: &'a Listing,
    pub symbol: Symbol,
    pub result: Type,
}

enum Failure {
    Stopped(Stop),
    Wrong(String),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Failure {
        Failure::Stopped(stop)
    }
}

fn bytes_of(numbers: impl IntoIterator<Item = f64>, ty: Type) -> Vec<u8> {
    let bits = |number: f64| match ty {
        Type::F32 => (number as f32).to_bits().into(),
        Type::F64 => number.to_bits(),
        _ => number as i64 as u64,
    };
    let bytes = |number| bits(number).to_le_bytes().into_iter().take(ty.bytes() as usize);
    numbers.into_iter().flat_map(bytes).collect()
}

/// Floats in the machine's memory.
#[derive(Clone, Copy)]
struct Run {
    address: u64,
    count: usize,
    ty: Type,
}

impl Run {
    fn zeros(machine: &Machine, count: usize, ty: Type) -> Result<Run, Stop> {
        Ok(Run { address: machine.place(&bytes_of(vec![0.0; count], ty), true)?, count, ty })
    }

    fn read(self, machine: &Machine) -> Result<Vec<f64>, Stop> {
        let bytes = machine.read(self.address, self.count as u64 * self.ty.bytes())?;
        Ok(match self.ty {
            Type::F32 => {
                bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it).into()).collect()
            }
            _ => bytes.as_chunks().0.iter().map(|&it| f64::from_le_bytes(it)).collect(),
        })
    }

    fn write(self, machine: &Machine, numbers: impl Iterator<Item = f64>) -> Result<(), Stop> {
        machine.write(self.address, &bytes_of(numbers.take(self.count), self.ty))
    }
}

/// The data of one call, with shadows that start as zeros.
struct Pack {
    data: u64,
    result: Run,
    seed: Run,
    /// Those of the active arguments, each with whether the function may write the argument.
    shadows: Vec<(Run, bool)>,
}

impl Pack {
    fn new(
        machine: &Machine,
        arguments: &[Argument],
        result: Type,
        width: usize,
    ) -> Result<Pack, Stop> {
        let (seed, mut shadows) = (Run::zeros(machine, width, result)?, Vec::new());
        let mut words = vec![0; ARGUMENTS as usize / 8 - 1];
        words.push(seed.address);
        for Argument { shape, numbers } in arguments {
            let bytes = bytes_of(numbers.iter().copied(), shape.ty);
            let first = match shape.is_list || shape.is_active {
                true => machine.place(&bytes, shape.is_writable)?,
                false => bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte)),
            };
            let shadow = Run::zeros(machine, numbers.len() * width, shape.ty)?;
            shadows.extend(shape.is_active.then_some((shadow, shape.is_writable)));
            words.extend([first, shadow.address, numbers.len() as u64]);
        }
        let data =
            machine.place(&Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes())), true)?;
        Ok(Pack {
            data,
            result: Run { address: data + RESULT, count: 1, ty: result },
            seed,
            shadows,
        })
    }
}

/// Each direction has a size of its own, so that one in another's place shows.
fn weight(direction: usize) -> f64 {
    [1.0, -0.5, 0.25][direction % 3]
}

fn largest(numbers: &[f64]) -> f64 {
    numbers.iter().filter(|it| it.is_finite()).fold(0.0, |most, it| it.abs().max(most))
}

fn is_near(got: f64, expected: f64, slack: f64) -> bool {
    got == expected
        || got.is_nan() && expected.is_nan()
        || expected.is_finite() && (got - expected).abs() <= slack
}

impl Thunk<'_> {
    fn is_single(&self, point: &Point) -> bool {
        self.result == Type::F32 || point.arguments.iter().any(|it| it.shape.ty == Type::F32)
    }

    fn tolerance(&self, point: &Point) -> f64 {
        point.tolerance.unwrap_or(if self.is_single(point) { 1e-5 } else { 1e-12 })
    }

    fn value(&self, arguments: &[Argument]) -> Result<f64, Stop> {
        let machine = Machine::new(self.listing, None);
        let pack = Pack::new(&machine, arguments, self.result, 1)?;
        machine.call(Target::Listed(self.symbol), &[pack.data])?;
        let value = pack.result.read(&machine)?[0];
        machine.finish().map(|()| value)
    }

    /// Checks the file itself, without the engine. Returns the function's exact value.
    pub fn check_function(&self, point: &Point) -> Result<f64, String> {
        let (expected, gradient, value) = match (&point.expected, self.value(&point.arguments)) {
            (Expected::Numbers { value, gradient }, Ok(got)) => (*value, gradient, got),
            (Expected::Panic(_), Ok(_) | Err(Stop::Panic(_))) => return Ok(f64::NAN),
            (_, Err(stop)) => return Err(format!("the function itself ends in {stop}")),
        };
        if !is_near(value, expected, self.tolerance(point) * expected.abs()) {
            return Err(format!("the function itself gives {value:?}, not {expected:?}"));
        }
        let active = point.arguments.iter().enumerate().filter(|it| it.1.shape.is_active);
        let inputs =
            active.flat_map(|(at, it)| (0..it.numbers.len()).map(move |index| (at, index)));
        let (steps, tolerance, floor) = match self.is_single(point) {
            true => ([1e-2, 1e-3, 1e-1], 1e-2, 1e-4),
            false => ([1e-5, 1e-7, 1e-3], 1e-5, 1e-9),
        };
        for (entry, (at, index)) in inputs.enumerate().filter(|_| point.is_smooth) {
            let (x, ty) = (point.arguments[at].numbers[index], point.arguments[at].shape.ty);
            let slope = |step: f64| {
                let [(a, left), (b, right)] = [x - step, x + step].map(|moved| {
                    let mut arguments = point.arguments.clone();
                    arguments[at].numbers[index] = moved;
                    (rounded(moved, ty), self.value(&arguments).unwrap_or(f64::NAN))
                });
                (right - left) / (b - a)
            };
            let slack = tolerance * gradient[entry].abs() + floor * largest(gradient).max(1.0);
            let mut slopes = steps.into_iter().flat_map(|it| [it, it * x.abs()]).map(slope);
            if !slopes.any(|slope| (slope - gradient[entry]).abs() <= slack) {
                return Err(format!(
                    "finite differences give {:?} for entry {entry} of the gradient, not {:?}; \
                     if they cannot find it, say `kink`",
                    slope(steps[0]),
                    gradient[entry]
                ));
            }
        }
        Ok(value)
    }

    /// `value` is the function's own, which a derivative must give to the bit. Returns the tape's size.
    pub fn check_derivative(
        &self,
        derivative: &Derivative,
        mode: Mode,
        point: &Point,
        value: f64,
    ) -> Result<u64, String> {
        let machine = Machine::new(self.listing, Some(derivative));
        let run = Trial { machine: &machine, thunk: self, derivative, mode, point, value };
        let (outcome, tape) = (run.all(), machine.tape_bytes());
        match (outcome, &point.expected) {
            (Ok(()), Expected::Numbers { .. }) => {}
            (Ok(()), Expected::Panic(text)) => return Err(format!("no panic says `{text}`")),
            (Err(Failure::Stopped(Stop::Panic(said))), Expected::Panic(text))
                if said.contains(text) => {}
            (Err(Failure::Stopped(stop)), _) => {
                return Err(format!("the derivative ends in {stop}"));
            }
            (Err(Failure::Wrong(why)), _) => return Err(why),
        }
        machine.finish().map(|()| tape).map_err(|stop| format!("the derivative ends in {stop}"))
    }
}

/// The calls of one derivative at one point. They share a machine, as calls on one thread do.
struct Trial<'a> {
    machine: &'a Machine<'a>,
    thunk: &'a Thunk<'a>,
    derivative: &'a Derivative,
    mode: Mode,
    point: &'a Point,
    value: f64,
}

impl Trial<'_> {
    fn width(&self) -> usize {
        self.mode.directions as usize
    }

    fn pack(&self) -> Result<Pack, Stop> {
        Pack::new(self.machine, &self.point.arguments, self.thunk.result, self.width())
    }

    fn call(&self, pack: &Pack) -> Result<(), Failure> {
        self.machine.call(Target::Derived(self.derivative.entry), &[pack.data])?;
        let (got, own) = (pack.result.read(self.machine)?[0], self.value);
        match self.point.expected {
            Expected::Numbers { .. }
                if got.to_bits() != own.to_bits() && !(got.is_nan() && own.is_nan()) =>
            {
                Err(Failure::Wrong(format!("the value is {got:?}, but the function's is {own:?}")))
            }
            _ => Ok(()),
        }
    }

    /// Compares the gradient, times `factor`, with what a direction gave.
    fn compare(&self, got: Vec<f64>, factor: f64, what: &str) -> Result<(), Failure> {
        let Expected::Numbers { gradient, .. } = &self.point.expected else { return Ok(()) };
        let (got, tolerance) =
            (Vec::from_iter(got.iter().map(|it| it / factor)), self.thunk.tolerance(self.point));
        // An entry that cancels is as exact as the others are.
        let floor =
            |expected: f64| if expected == 0.0 { largest(gradient) } else { expected.abs() };
        match got.iter().zip(gradient).all(|(&got, &it)| is_near(got, it, tolerance * floor(it))) {
            true => Ok(()),
            false => Err(Failure::Wrong(format!("{what} is {got:?}, not {gradient:?}"))),
        }
    }

    fn all(&self) -> Result<(), Failure> {
        if !self.mode.is_reverse {
            return self.forward();
        }
        let pack = self.pack()?;
        let outcome = self.reverse(&pack);
        if self.mode.is_split {
            self.machine.drop_pullback(pack.data)?;
        }
        outcome
    }

    /// Each direction of each call moves one input.
    fn forward(&self) -> Result<(), Failure> {
        let active = self.point.arguments.iter().filter(|it| it.shape.is_active);
        let (inputs, width) = (active.map(|it| it.numbers.len()).sum::<usize>(), self.width());
        let mut gradient = Vec::new();
        for first in (0..inputs.max(1)).step_by(width) {
            let pack = self.pack()?;
            let tangent =
                |at: usize| if at / width == first + at % width { weight(at % width) } else { 0.0 };
            let mut tangents = (0..).map(tangent);
            pack.shadows.iter().try_for_each(|it| it.0.write(self.machine, &mut tangents))?;
            pack.seed.write(self.machine, std::iter::repeat(f64::MAX))?;
            self.call(&pack)?;
            let slopes = pack.seed.read(self.machine)?.into_iter().enumerate();
            gradient.extend(slopes.map(|(direction, slope)| slope / weight(direction)));
        }
        gradient.truncate(inputs);
        self.compare(gradient, 1.0, "the gradient")
    }

    /// A second sweep finds the memory that the first has left, and must add to its gradient.
    fn reverse(&self, first: &Pack) -> Result<(), Failure> {
        let (machine, width) = (self.machine, self.width());
        let gradient = |pack: &Pack, direction: usize| -> Result<Vec<f64>, Stop> {
            let runs = pack.shadows.iter().map(|it| it.0.read(machine));
            let all = runs.collect::<Result<Vec<_>, _>>()?.concat();
            Ok(all.into_iter().skip(direction).step_by(width).collect())
        };
        let sweep = |pack: &Pack, factor: f64, what: &str| {
            pack.seed.write(machine, (0..).map(weight))?;
            if self.mode.is_split {
                machine.pull_back(pack.data)?
            } else {
                self.call(pack)?
            }
            (0..width)
                .try_for_each(|it| self.compare(gradient(pack, it)?, factor * weight(it), what))
        };
        if self.mode.is_split {
            self.call(first)?;
        }
        sweep(first, 1.0, "the gradient")?;
        // The shadow of what the function writes holds seeds, so it must start as zeros.
        let adds = first.shadows.iter().all(|shadow| !shadow.1);
        let fresh = (!self.mode.is_split).then(|| self.pack()).transpose()?;
        let second = fresh.as_ref().unwrap_or(first);
        for (old, new) in first.shadows.iter().zip(&second.shadows) {
            new.0.write(
                machine,
                old.0.read(machine)?.into_iter().map(|it| if adds { it } else { 0.0 }),
            )?;
        }
        sweep(second, if adds { 2.0 } else { 1.0 }, "the gradient of a second sweep")
    }
}

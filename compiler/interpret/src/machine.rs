//! Runs functions, one instruction at a time.

use std::cell::{Cell, RefCell};

use autodiff_ir::{
    Access, Block, Callee, Derivative, Effect, Function, Helper, Listing, Math, Op, Program, Role,
    Symbol, Template, Terminator, Type, Value, Variable,
};
use cranelift_entity::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use crate::addresses::{Addresses, Target, lasting};
use crate::claims::Apart;
use crate::heap::Kind;
use crate::lanes::{Lanes, from_bytes, to_bytes, truncate};
use crate::stop::{Outcome, Stop, fault};
use crate::{arithmetic, boundary, maths};

const FUEL: u64 = 2_000_000;
const DEEPEST_CALL: u32 = 128;

/// One run, with its own memory and globals. Making one ends the thread's last.
pub struct Machine<'p> {
    listing: &'p Listing,
    derivative: Option<&'p Derivative>,
    addresses: RefCell<Addresses>,
    /// The accesses that have an alias class.
    classes: RefCell<Apart>,
    fuel: Cell<u64>,
    depth: Cell<u32>,
    tape_bytes: Cell<u64>,
    has_panicked: Cell<bool>,
}

struct Frame<'p> {
    function: &'p Function,
    values: SecondaryMap<Value, Lanes>,
    results: SecondaryMap<Value, Vec<Lanes>>,
    variables: SecondaryMap<Variable, Lanes>,
    slots: Vec<u64>,
    /// The message of the panic that landed last.
    caught: Option<String>,
    /// In a parallel loop, the iteration and the accesses so far.
    parallel: Option<(u64, Apart)>,
}

fn word(lanes: &Lanes) -> u64 {
    lanes[0] as u64
}

fn one(word: u64) -> Lanes {
    smallvec![word.into()]
}

impl<'p> Machine<'p> {
    /// The functions must have been verified.
    pub fn new(listing: &'p Listing, derivative: Option<&'p Derivative>) -> Self {
        boundary::reset();
        Machine {
            listing,
            derivative,
            addresses: RefCell::default(),
            classes: RefCell::default(),
            fuel: Cell::new(FUEL),
            depth: Cell::new(0),
            tape_bytes: Cell::new(0),
            has_panicked: Cell::new(false),
        }
    }

    /// The address of new memory with these contents.
    pub fn place(&self, bytes: &[u8], is_writable: bool) -> Result<u64, Stop> {
        lasting(bytes, is_writable)
    }

    pub fn read(&self, address: u64, bytes: u64) -> Result<Vec<u8>, Stop> {
        boundary::read(address, bytes, <[u8]>::to_vec)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> Result<(), Stop> {
        boundary::write(address, bytes)
    }

    /// Calls a function of scalars on their bits. Words that it has no parameter for are left out.
    pub fn call(&self, target: Target, words: &[u64]) -> Result<Vec<u64>, Stop> {
        let function = self.body(target)?;
        let fit = |(&value, &word): (&Value, &u64)| {
            smallvec![truncate(word.into(), function[value].ty.lane_bits())]
        };
        let results = self.run(function, function.parameters.iter().zip(words).map(fit).collect());
        self.has_panicked.set(self.has_panicked.get() || results.is_err());
        Ok(results?.iter().map(word).collect())
    }

    /// Runs the reverse sweep that a split derivative has left at the start of its data.
    pub fn pull_back(&self, data: u64) -> Result<(), Stop> {
        self.classes.borrow_mut().forget();
        boundary::resume(data, true, &|index, words| self.call_back(index, words))
    }

    pub fn drop_pullback(&self, data: u64) -> Result<(), Stop> {
        boundary::resume(data, false, &|index, words| self.call_back(index, words))
    }

    /// The most that the tape has had to hold.
    pub fn tape_bytes(&self) -> u64 {
        self.tape_bytes.get()
    }

    /// Looks for leaks. A program need not clean up after a panic, but the runtime must.
    pub fn finish(self) -> Result<(), Stop> {
        autodiff::release_memory();
        let leak = boundary::allocations()?.into_iter().find(|it| match it.kind {
            Kind::Lasting { .. } => false,
            Kind::Rust { by_runtime: true } => it.is_live,
            _ => it.is_live && !self.has_panicked.get(),
        });
        leak.map_or(Ok(()), |it| fault(format!("a leak of {} bytes of {:?}", it.bytes, it.kind)))
    }

    fn call_back(&self, index: usize, words: [u64; 4]) -> Outcome<u64> {
        let target = self.addresses.borrow().functions[index];
        self.classes.borrow_mut().forget();
        Ok(self.call(target, &words)?.first().copied().unwrap_or(0))
    }

    fn body(&self, target: Target) -> Outcome<&'p Function> {
        let (body, name) = match target {
            Target::Listed(symbol) => (self.listing.body_of(symbol), self.listing.name(symbol)),
            Target::Derived(id) => {
                (self.derivative.and_then(|it| it.functions.get(id)), id.to_string())
            }
        };
        body.map_or_else(|| fault(format!("a call of `{name}`, which has no body")), Ok)
    }

    fn run(&self, function: &'p Function, args: Vec<Lanes>) -> Outcome<Vec<Lanes>> {
        let lanes = function.parameters.iter().map(|&it| function[it].ty.lane_count() as usize);
        if !lanes.eq(args.iter().map(Lanes::len)) {
            return fault(format!("a call of `{}` with other arguments", function.name));
        } else if self.depth.get() == DEEPEST_CALL {
            return fault(format!("more than {DEEPEST_CALL} calls within each other"));
        }
        let mut frame = Frame {
            function,
            values: SecondaryMap::with_capacity(function.values.len()),
            results: SecondaryMap::new(),
            variables: SecondaryMap::new(),
            slots: Vec::new(),
            caught: None,
            parallel: None,
        };
        function.parameters.iter().zip(args).for_each(|(&value, arg)| frame.values[value] = arg);
        for (variable, ty) in &function.variables {
            frame.variables[variable] = smallvec![0; ty.lane_count() as usize];
        }
        self.depth.update(|depth| depth + 1);
        let results = self.run_blocks(&mut frame);
        self.depth.update(|depth| depth - 1);
        frame.slots.iter().try_for_each(|&slot| boundary::free(slot, |_| true).map(drop))?;
        results
    }

    fn run_blocks(&self, frame: &mut Frame<'p>) -> Outcome<Vec<Lanes>> {
        let function = frame.function;
        let (mut previous, mut block) = (function.entry, function.entry);
        'blocks: loop {
            let data = &function[block];
            let Some(fuel) = self.fuel.get().checked_sub(data.body.len() as u64 + 1) else {
                return fault(format!("no end after {FUEL} instructions, in `{}`", function.name));
            };
            self.fuel.set(fuel);
            frame.parallel = match frame.parallel.take() {
                Some((count, accesses)) if previous == block => Some((count + 1, accesses)),
                _ => data.is_parallel.then(Default::default),
            };
            let phis = self.take_edge(frame, previous, block)?;
            previous = block;
            for &value in &data.body[phis..] {
                match (self.step(frame, value), function[value].op.unwind()) {
                    (Ok(lanes), _) => frame.values[value] = lanes,
                    (Err(Stop::Panic(message)), Some(landing)) => {
                        (frame.caught, block) = (Some(message), landing);
                        continue 'blocks;
                    }
                    (Err(Stop::Fault(why)), _) if why.lines().count() < 4 => {
                        let (instruction, name) = (function.display(value), &function.name);
                        return fault(format!("{why}\n  at `{instruction}` in `{name}`"));
                    }
                    (Err(stop), _) => return Err(stop),
                }
            }
            self.define_constants(frame, data.end.args())?;
            block = match &data.end {
                Terminator::Jump(next) => *next,
                Terminator::Branch(test, then, _) if frame.values[*test][0] == 1 => *then,
                Terminator::Branch(_, _, otherwise) => *otherwise,
                Terminator::Switch(value, cases, default) => {
                    let case = cases.iter().find(|case| case.0 == frame.values[*value][0]);
                    case.map_or(*default, |case| case.1)
                }
                Terminator::Return(values) => {
                    return Ok(values.iter().map(|&value| frame.values[value].clone()).collect());
                }
                Terminator::Resume(_) => {
                    return Err(Stop::Panic(
                        frame.caught.take().unwrap_or("explicit panic".into()),
                    ));
                }
                Terminator::Unreachable => {
                    return fault(format!("`unreachable` in {block} of `{}`", function.name));
                }
            };
        }
    }

    /// Sets all phis of a block at once, and counts them.
    fn take_edge(&self, frame: &mut Frame, from: Block, to: Block) -> Outcome<usize> {
        let (function, mut arrived) = (frame.function, SmallVec::<[_; 8]>::new());
        for phi in function.phis(to) {
            let value = function.incoming_from(phi, from).expect("a verified phi lists each edge");
            self.define_constants(frame, &[value])?;
            arrived.push((phi, frame.values[value].clone()));
        }
        let count = arrived.len();
        arrived.into_iter().for_each(|(phi, lanes)| frame.values[phi] = lanes);
        Ok(count)
    }

    fn define_constants(&self, frame: &mut Frame, values: &[Value]) -> Outcome<()> {
        for &value in values {
            let instruction = &frame.function[value];
            if let (Op::Constant(constant), []) = (&instruction.op, &frame.values[value][..]) {
                let addresses = &mut self.addresses.borrow_mut();
                frame.values[value] = addresses.constant(self.listing, constant, instruction.ty)?;
            }
        }
        Ok(())
    }

    fn step(&self, frame: &mut Frame<'p>, value: Value) -> Outcome<Lanes> {
        let function = frame.function;
        let (instruction, ty) = (&function[value], function[value].ty);
        self.define_constants(frame, &instruction.args)?;
        let args: SmallVec<[&Lanes; 4]> =
            instruction.args.iter().map(|&it| &frame.values[it]).collect();
        let type_of = |index: usize| function[instruction.args[index]].ty;
        let owned = || args.iter().map(|&arg| arg.clone()).collect::<Vec<_>>();
        let mut touch = |index: usize, bytes, access, is_write| {
            self.touch(&mut frame.parallel, word(args[index]), bytes, access, is_write)
        };
        match &instruction.op {
            Op::Result(index) => {
                return Ok(frame.results[instruction.args[0]][*index as usize].clone());
            }
            Op::Get(variable) => return Ok(frame.variables[*variable].clone()),
            Op::Set(variable) => frame.variables[*variable] = args[0].clone(),
            Op::Math(math, _, template) => {
                let types = instruction.args.iter().map(|&arg| function[arg].ty);
                return self.math(*math, *template, args.iter().copied().zip(types), ty);
            }
            Op::Stack { bytes, align } => {
                let Some(slot) = boundary::allocate(*bytes, *align, Kind::Stack) else {
                    return fault("the memory has run out");
                };
                frame.slots.push(slot);
                return Ok(one(slot));
            }
            Op::ThreadLocal(symbol) => {
                return self.addresses.borrow_mut().symbol(self.listing, *symbol).map(one);
            }
            Op::Load(access) => {
                let from = touch(0, ty.bytes(), access, false)?;
                return boundary::read(from, ty.bytes(), |bytes| from_bytes(bytes, ty));
            }
            Op::Store(access) => {
                let to = touch(0, type_of(1).bytes(), access, true)?;
                boundary::write(to, &to_bytes(args[1], type_of(1)))?;
            }
            Op::Copy { access, may_overlap } => {
                let bytes = word(args[2]);
                let (from, to) = (touch(1, bytes, access, false)?, touch(0, bytes, access, true)?);
                if !may_overlap && from != to && from.abs_diff(to) < bytes {
                    return fault("a copy between runs that overlap");
                }
                self.write(to, &self.read(from, bytes)?)?;
            }
            Op::Fill(access) => {
                let to = touch(0, word(args[2]), access, true)?;
                self.write(to, &vec![args[1][0] as u8; word(args[2]) as usize])?;
            }
            Op::Call(call) => {
                let results = self.call_any(call.callee, owned(), !call.results.is_empty())?;
                frame.results[value] = fitting(results, &call.results)?;
            }
            Op::Opaque { template, effect, results } => {
                let operand = instruction.args.last().map_or(Type::VOID, |&arg| function[arg].ty);
                let given = self.opaque(*template, *effect, owned(), operand, results)?;
                frame.results[value] = fitting(given, results)?;
            }
            op => return arithmetic::compute(op, &args, type_of(0), ty),
        }
        Ok(Lanes::new())
    }

    /// Checks an access and all that is claimed of it, and gives its address back.
    fn touch(
        &self,
        parallel: &mut Option<(u64, Apart)>,
        address: u64,
        bytes: u64,
        access: &Access,
        is_write: bool,
    ) -> Outcome<u64> {
        boundary::check(address, bytes, is_write)?;
        if bytes != 0 && !address.is_multiple_of(access.align) {
            return fault("a misaligned access");
        }
        if let Some((iteration, accesses)) = parallel
            && !accesses.allows(*iteration, address, bytes, is_write)
        {
            return fault("two iterations of a parallel loop meet in memory");
        }
        if let Some(class) = access.class
            && !self.classes.borrow_mut().allows(class.into(), address, bytes, is_write)
        {
            return fault("accesses of two alias classes meet in memory");
        }
        Ok(address)
    }

    fn meaning(&self, template: Template) -> Option<Target> {
        self.listing.templates.get(&template)?.meaning.map(Target::Listed)
    }

    fn math<'a>(
        &self,
        math: Math,
        template: Option<Template>,
        args: impl Iterator<Item = (&'a Lanes, Type)> + Clone,
        ty: Type,
    ) -> Outcome<Lanes> {
        let data = template.and_then(|template| self.listing.templates.get(&template));
        let lane = |index: usize| {
            let operands: SmallVec<[_; 3]> =
                args.clone().map(|(lanes, ty)| (lanes[index % lanes.len()], ty)).collect();
            let Some(meaning) = template.and_then(|template| self.meaning(template)) else {
                return Ok(maths::lane(math, data.map_or("", |it| &it.description), &operands, ty));
            };
            let operands = operands.iter().map(|operand| smallvec![operand.0]).collect();
            Ok(fitting(self.run(self.body(meaning)?, operands)?, &[ty.lane()])?[0][0])
        };
        (0..ty.lane_count() as usize).map(lane).collect()
    }

    fn opaque(
        &self,
        template: Template,
        effect: Effect,
        mut args: Vec<Lanes>,
        operand: Type,
        results: &[Type],
    ) -> Outcome<Vec<Lanes>> {
        let compute = |args| match self.meaning(template) {
            Some(meaning) => self.run(self.body(meaning)?, args),
            None => {
                fault(format!("no function says what {} does", self.listing.describe(template)))
            }
        };
        match effect {
            Effect::Barrier | Effect::Landing if self.meaning(template).is_none() => {
                return Ok(results
                    .iter()
                    .map(|ty| smallvec![0; ty.lane_count() as usize])
                    .collect());
            }
            Effect::Swap | Effect::Update | Effect::CompareSwap if args.len() > 1 => {}
            _ => return compute(args),
        }
        let (address, mut new) = (word(&args[0]), args.pop().expect("it has two operands"));
        let old = boundary::read(address, operand.bytes(), |bytes| from_bytes(bytes, operand))?;
        let succeeded = args.get(1).map(|expected| *expected == old);
        if effect == Effect::Update {
            new = fitting(compute(vec![old.clone(), new])?, &[operand])?.remove(0);
        }
        if succeeded != Some(false) {
            boundary::write(address, &to_bytes(&new, operand))?;
        }
        Ok([old].into_iter().chain(succeeded.map(|it| one(it.into()))).collect())
    }

    fn call_any(&self, callee: Callee, mut args: Vec<Lanes>, gives: bool) -> Outcome<Vec<Lanes>> {
        let target = match callee {
            Callee::Runtime(helper) => return self.call_helper(helper, &args),
            // This is a marker's meaning outside every derivative.
            Callee::Marker(_) => return Ok(args.into_iter().take(gives.into()).collect()),
            Callee::Derived(function) => Target::Derived(function),
            Callee::Direct(symbol, _) => Target::Listed(symbol),
            Callee::Indirect(_) => self.take_target(&mut args)?,
        };
        match target {
            Target::Listed(symbol) if self.listing.body_of(symbol).is_none() => {
                self.call_by_role(symbol, args)
            }
            _ => self.run(self.body(target)?, args),
        }
    }

    fn take_target(&self, args: &mut Vec<Lanes>) -> Outcome<Target> {
        let address = if args.is_empty() { 0 } else { word(&args.remove(0)) };
        self.addresses.borrow().function_at(address)
    }

    fn call_by_role(&self, symbol: Symbol, mut args: Vec<Lanes>) -> Outcome<Vec<Lanes>> {
        const C_ALIGN: u64 = 16;
        let allocate = |bytes, align, rust| {
            let kind = if rust { Kind::Rust { by_runtime: false } } else { Kind::C };
            boundary::allocate(bytes, align, kind).unwrap_or(0)
        };
        let free = |address, layout: &[u64]| {
            boundary::free(address, |it| match *layout {
                [bytes, align] => boundary::is_rusts(it, bytes, align),
                _ => it.kind == Kind::C,
            })
        };
        let words = Vec::from_iter(args.iter().map(word));
        let address = match (self.listing.role(symbol), &words[..]) {
            (Role::Allocate { zeroed, rust }, &[first, ref rest @ ..]) => {
                let (bytes, align) = match *rest {
                    [align, ..] if rust => (first, align),
                    [size] => (first.saturating_mul(size), C_ALIGN),
                    _ => (first, C_ALIGN),
                };
                let new = allocate(bytes, align, rust);
                if zeroed && new != 0 {
                    self.write(new, &vec![0; bytes as usize])?;
                }
                new
            }
            (Role::Reallocate { rust }, &[old, ref layout @ .., bytes]) => {
                let new = allocate(bytes, layout.get(1).copied().unwrap_or(C_ALIGN), rust);
                if new != 0 && old != 0 {
                    let kept = self.read(old, boundary::size_at(old).min(bytes))?;
                    free(old, layout)?;
                    self.write(new, &kept)?;
                }
                new
            }
            (Role::Free { rust: false }, [0]) => return Ok(Vec::new()),
            (Role::Free { .. }, [old, layout @ ..]) => {
                return free(*old, layout).map(|_| Vec::new());
            }
            (Role::Outside, _) => {
                let plain = self.take_target(&mut args)?;
                return self.run(self.body(plain)?, args);
            }
            _ => return self.run(self.body(Target::Listed(symbol))?, args),
        };
        Ok(vec![one(address)])
    }

    fn call_helper(&self, helper: Helper, args: &[Lanes]) -> Outcome<Vec<Lanes>> {
        let words = Vec::from_iter(args.iter().map(word));
        if words.len() != helper.parameters().len() {
            return fault(format!("a call of `{}` with other arguments", helper.name()));
        }
        // These would hand the real C library memory that is not its own.
        match (helper, &words[..]) {
            (Helper::UsableSize, &[memory]) => return Ok(vec![one(boundary::size_at(memory))]),
            (Helper::FreeCLater, &[_, 0, _]) => return Ok(Vec::new()),
            (Helper::FreeCLater, &[context, memory, _]) => {
                let Some(found) = boundary::take_from_c(memory) else {
                    return fault("a free of what `malloc` did not give");
                };
                let args = [context, memory, found.bytes, found.align].map(one);
                return self.call_helper(Helper::FreeLater, &args);
            }
            _ => {}
        }
        let (pointers, bytes) = extents(helper);
        for &pointer in pointers.iter().filter(|&&pointer| words[pointer] != 0) {
            boundary::check(words[pointer], words[bytes], false)?;
        }
        let result = boundary::call_helper(helper, &words, &|index, it| self.call_back(index, it))?;
        // The runtime may hand memory from one class to another.
        if helper.result().is_some_and(|kind| Type::from(kind).is_pointer()) {
            self.classes.borrow_mut().forget();
        }
        if helper == Helper::Reserve {
            // A context starts with the bottom of its tape.
            let bottom = word(&boundary::read(words[0], 8, |it| from_bytes(it, Type::POINTER))?);
            self.tape_bytes.update(|most| most.max(result.wrapping_sub(bottom) + words[2]));
        }
        Ok(Vec::from_iter(helper.result().map(|_| one(result))))
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        // The runtime would otherwise keep this run's memory for the next.
        autodiff::release_memory();
    }
}

/// The arguments of a helper that are null or lead to memory, and the one that says how much at
/// least. They are checked beforehand, since the runtime would crash on them.
fn extents(helper: Helper) -> (&'static [usize], usize) {
    use Helper::*;
    match helper {
        CopyShadow | CopySpans | MoveForeign => (&[1, 3], 5),
        MoveAdjoints32 | MoveAdjoints64 => (&[0, 1], 2),
        IssueRun => (&[3], 4),
        CollectRun | FillRun => (&[4], 5),
        RedeemRun | LookUpRun => (&[3, 4], 5),
        CheckRun => (&[2], 3),
        FreeLater | ReallocateLater | RetireTwin => (&[1], 2),
        Preserve => (&[1], 3),
        Enrol => (&[2], 3),
        ClearTwin => (&[1], 2),
        _ => (&[], 0),
    }
}

fn fitting(results: Vec<Lanes>, types: &[Type]) -> Outcome<Vec<Lanes>> {
    match results.iter().map(|it| it.len() as u64).eq(types.iter().map(|it| it.lane_count())) {
        true => Ok(results),
        false => fault("a call gives other results than its caller expects"),
    }
}

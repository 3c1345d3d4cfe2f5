//! The undefined functions through which the library talks to the engine.
//!
//! They have no bodies, so they survive every optimisation before the engine runs, and a build
//! without the toolchain fails to link on a name that says what to do.
//!
//! The engine knows nothing of arguments or results. It differentiates one *thunk*, which sees all
//! memory that existed before it as constant, and which uses these markers to say where derivatives
//! enter and leave. The same thunk serves both modes: reverse mode runs the transpose of each
//! marker, in the opposite order.
//!
//! A derivative follows a pointer, not an address. `adopt` and `lend` return the address they were
//! given, but only accesses through the *returned* pointer see derivatives.
//!
//! In a batch of `width()` directions, a `shadow` holds that many floats for each float of the run,
//! side by side: direction `k` of float `i` is at `i * width() + k`.
//!
//! Outside every derivative a marker does nothing, or returns its first argument.

use crate::helpers::Table;

/// A function that the engine differentiates, or runs outside a derivative.
pub type Thunk = unsafe extern "C-unwind" fn(data: *mut u8);

/// Frees a record. The runtime stores these pointers, so an enclosing derivative may have to follow
/// every function of their signature. The idle parameters keep that from being half the program.
pub type Discard = unsafe extern "C-unwind" fn(record: *mut u8, u16, f32);

/// The precision of a differentiable float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    F32,
    F64,
}

impl Width {
    pub fn bytes(self) -> u64 {
        match self {
            Width::F32 => 4,
            Width::F64 => 8,
        }
    }
}

/// What [`operate`] tells an operation.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// That of the running derivative.
    pub context: *mut u8,
    /// The user's line that leads here, as a text that lasts as long as the program.
    pub place: *const u8,
    pub length: usize,
    /// Not zero if the derivative takes this process's inputs for the whole problem.
    pub is_local: usize,
}

impl Surroundings {
    /// What the engine is given to fill in.
    pub const UNKNOWN: Surroundings = Surroundings {
        context: core::ptr::null_mut(),
        place: core::ptr::null(),
        length: 0,
        is_local: 0,
    };
}

/// Where [`compute_f64`] finds the shadow of some floats. Without a twin or pages, they are constant.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Found {
    pub twin: *mut u8,
    /// The floats' own address, if the pages stand in for a twin.
    pub paged: *const u8,
    /// Not zero if the shadow holds tickets, rather than the derivatives themselves.
    pub holds_tickets: usize,
}

/// A marker, as the engine knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Marker {
    Request,
    Outside,
    Backward,
    Replay,
    Describe,
    Choose,
    Directions,
    Inactive,
    DetachBytes,
    Trace,
    Graph,
    Adopt,
    Hold,
    Link,
    Constant,
    Conceal,
    Outermost,
    NeverWaits,
    Share,
    Lend(Width),
    LendRaw(Width),
    Seed(Width),
    Harvest(Width),
    Vacate,
    Detach(Width),
    Stop(Width),
    Overwritten,
    Operate,
    Compute(Width),
    Lasts,
    Communicate,
    /// Without a width, these two speak of bytes that are no floats.
    Export(Option<Width>),
    Import(Option<Width>),
    Pair,
    Reveal,
    Rehearse,
}

impl Marker {
    /// Whether it speaks to every enclosing derivative, not only to the innermost.
    pub fn is_for_every_level(self) -> bool {
        use Marker::*;
        matches!(self, Detach(_) | Stop(_) | DetachBytes | Choose | Inactive | Overwritten)
    }

    /// The position of a parameter.
    pub fn position(self, parameter: &str) -> usize {
        self.parameters().iter().position(|&it| it == parameter).expect("it has this parameter")
    }
}

/// Declares each marker for the library, and names it for the engine.
macro_rules! markers {
    ($(extern $abi:literal {$(
        $(#[$doc:meta])*
        $marker:ident $(($($width:tt)*))? => fn $name:ident($($parameter:ident: $ty:ty),* $(,)?) $(-> $result:ty)?;
    )*})*) => {
        $(unsafe extern $abi {$(
            $(#[$doc])*
            #[link_name = concat!("__autodiff_v1_", stringify!($name), "__build_with_cargo_+enzyme")]
            pub fn $name($($parameter: $ty),*) $(-> $result)?;
        )*})*

        impl Marker {
            pub const ALL: &[Marker] = &[$($(Marker::$marker $(($($width)*))?,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Marker::$marker $(($($width)*))? => stringify!($name),)*)*
                }
            }

            pub fn symbol(self) -> &'static str {
                match self {
                    $($(Marker::$marker $(($($width)*))? => {
                        concat!("__autodiff_v1_", stringify!($name), "__build_with_cargo_+enzyme")
                    })*)*
                }
            }

            pub fn parameters(self) -> &'static [&'static str] {
                match self {
                    $($(Marker::$marker $(($($width)*))? => &[$(stringify!($parameter)),*],)*)*
                }
            }

            /// The marker that a symbol names. Those of any version count, so that the description
            /// can say which protocol the library speaks.
            pub fn of_symbol(symbol: &str) -> Option<Marker> {
                let rest = symbol.strip_prefix("__autodiff_v")?;
                let (_version, name) = rest.strip_suffix("__build_with_cargo_+enzyme")?.split_once('_')?;
                Marker::ALL.iter().copied().find(|marker| marker.name() == name)
            }
        }
    };
}

markers! {
extern "C-unwind" {
    /// Runs the derivative of `thunk` on `data`. Nothing else may use `thunk`.
    Request => fn request(thunk: Thunk, data: *mut u8);

    /// Runs `plain` as ordinary code that the engine neither sees nor reverses. It may read
    /// anything, and may write only shadows, its own memory, and slots that hold nothing active and
    /// have not been read yet. To an enclosing derivative it is code like any other.
    Outside => fn outside(plain: Thunk, data: *mut u8);

    /// In reverse mode, has the reverse sweep run `plain` outside when it gets back to this point,
    /// which it may do any number of times. `discard` runs when it never will again.
    Backward => fn backward(plain: Thunk, data: *mut u8, discard: Discard);

    /// In reverse mode, has the reverse sweep run and reverse `step(closure, record)` for as long as
    /// `next(record, held)`, which runs outside, is true. `held` is the memory that the last step took,
    /// in bytes. What `closure` and `state` reach is then as it is now. The markers below work in `step`
    /// as they do in a thunk.
    Replay => fn replay(
        closure: *const u8,
        record: *mut u8,
        step: unsafe extern "C-unwind" fn(closure: *const u8, record: *mut u8),
        next: unsafe extern "C-unwind" fn(record: *mut u8, held: usize) -> bool,
        state: *const u8,
    );
}

extern "C" {
    /// Marks the function that holds this call as a thunk. `text` is an encoded
    /// `autodiff_request::Description`. The arguments must fold to constants.
    Describe => fn describe(text: *const u8, length: usize, runtime: *const Table);

    /// One of five functions of one signature: for ordinary code, for the mode of the innermost
    /// derivative, or for that mode if the library picked it. The result must be called at once. The
    /// markers below work in the chosen function as they do in a thunk.
    ///
    /// `plain` also takes the place of a function that the engine *declines*, having found that its
    /// `replay`, `conceal` or `outermost` would lose a derivative.
    Choose => fn choose(
        plain: *const (),
        forward: *const (),
        reverse: *const (),
        picked_forward: *const (),
        picked_reverse: *const (),
    ) -> *const ();

    /// The number of directions of the innermost derivative. `one` must be 1.
    Directions => fn width(one: usize) -> usize;

    /// Says that the function which holds this call, and all that it calls, computes only constants.
    /// The function must be `#[inline(never)]`.
    Inactive => fn inactive();

    /// Makes the floats in `bytes` of a value of any type constants, and those of what it owns. It
    /// owns what the function that holds this call frees. `borrows` is one of `codes::borrows`, and
    /// `cuts` is zero if no pointer in the value can lose its derivatives.
    DetachBytes => fn detach_bytes(value: *mut u8, bytes: usize, borrows: u8, cuts: u8);

    /// Has a forward derivative of one direction note in `trace`, a `runtime::Trace`, what it meets.
    Trace => fn trace(trace: *mut u8);

    /// Gives the address of the `runtime::Graph` that the innermost derivative fills, if that is
    /// structural, and otherwise `new`. Unless `new` is zero, it first becomes that address.
    Graph => fn graph(new: usize) -> usize;

    /// Gives `bytes` of existing memory a zeroed twin that the engine owns. The thunk may write,
    /// grow or free the memory. Each pointer inside it must be declared by `link` or `constant`.
    Adopt => fn adopt(memory: *const u8, bytes: usize) -> *mut u8;

    /// Gives back a `Const` reference to `bytes` of memory. Its `kind` is one of `codes::holding`. The engine
    /// may adopt the memory, and what `drop` would free, given a slot with the reference. That never runs.
    Hold => fn hold(memory: *const u8, bytes: usize, drop: Option<Thunk>, kind: u8) -> *mut u8;

    /// Says that the pointer in `cell`, inside adopted memory, leads where `target` does.
    /// `target` has the same address and comes from `adopt` or `lend`. Writes no primal byte.
    Link => fn link(cell: *const *const u8, target: *const u8);

    /// Says that `bytes` of adopted memory may hold pointers to constant data.
    Constant => fn constant(memory: *const u8, bytes: usize);

    /// Says that code outside will clone `bytes` of memory, and that the clone has no derivative. If
    /// they could have one, the engine declines the chosen function that holds this call. In a split
    /// thunk it says that the user may change what they lead to.
    Conceal => fn conceal(memory: *const u8, bytes: usize);

    /// Has the engine decline the chosen function that holds this call, if another derivative
    /// encloses the innermost.
    Outermost => fn outermost();

    /// Has the engine decline the chosen function that holds this call, if one thread of the derivative
    /// may wait for another, other than for a lock.
    NeverWaits => fn never_waits();

    /// Says that `bytes` of adopted memory may be a cell, which other pointers lead to as well.
    Share => fn share(memory: *const u8, bytes: usize);

    /// Makes `shadow` the twin of `count` floats, in place. The floats must not be moved or freed
    /// by the thunk. If the thunk may write them, it must `harvest` them into the same shadow.
    Lend(Width::F64) => fn lend_f64(floats: *const f64, shadow: *const f64, count: usize) -> *mut f64;
    /// As [`lend_f64`].
    Lend(Width::F32) => fn lend_f32(floats: *const f32, shadow: *const f32, count: usize) -> *mut f32;

    /// As [`lend_f64`] for a raw pointer, whose extent is unknown. It needs no `harvest`.
    LendRaw(Width::F64) => fn lend_raw_f64(floats: *const f64, shadow: *const f64) -> *mut f64;
    /// As [`lend_raw_f64`].
    LendRaw(Width::F32) => fn lend_raw_f32(floats: *const f32, shadow: *const f32) -> *mut f32;

    /// Makes `count` floats in adopted memory inputs. Forward mode reads their tangents from
    /// `shadow`; reverse mode adds their gradient to it.
    Seed(Width::F64) => fn seed_f64(floats: *const f64, shadow: *const f64, count: usize);
    /// As [`seed_f64`].
    Seed(Width::F32) => fn seed_f32(floats: *const f32, shadow: *const f32, count: usize);

    /// Makes `count` floats, anywhere, outputs. Forward mode writes their tangents to `shadow`;
    /// reverse mode takes their seeds from it and leaves zeros.
    Harvest(Width::F64) => fn harvest_f64(floats: *const f64, shadow: *mut f64, count: usize);
    /// As [`harvest_f64`].
    Harvest(Width::F32) => fn harvest_f32(floats: *const f32, shadow: *mut f32, count: usize);

    /// Says that nothing reads or writes the derivatives of `count` harvested floats again. Their twin can
    /// then be cleared for the next call while it is in the cache.
    Vacate => fn vacate(floats: *const f64, count: usize);

    /// Makes `count` floats that the thunk owns constants, in place.
    Detach(Width::F64) => fn detach_f64(floats: *mut f64, count: usize);
    /// As [`detach_f64`].
    Detach(Width::F32) => fn detach_f32(floats: *mut f32, count: usize);

    /// The same number, as a constant. Memory that was detached still counts as varied, but this does not.
    Stop(Width::F64) => fn stop_f64(float: f64) -> f64;
    /// As [`stop_f64`].
    Stop(Width::F32) => fn stop_f32(float: f32) -> f32;

    /// Says that code which the engine does not see puts constants in `bytes` of memory. The compiler
    /// writes it too, beside some calls of std. If `has_addresses` is zero, they are only numbers.
    Overwritten => fn overwritten(pointer: *mut u8, bytes: usize, has_addresses: usize);

    /// Says that what this function runs `outside` or `backward` touches only what `compute` and
    /// `overwritten` declare, and moves the derivatives of that itself. Fills in `surroundings`.
    Operate => fn operate(surroundings: *mut Surroundings);

    /// Says that code outside is about to compute floats among those at `to` from floats among those
    /// at `from`. If a derivative has to pass that way, it puts the shadow of `from` in `found`.
    Compute(Width::F64) => fn compute_f64(
        to: *mut f64, from: *const f64, found: *mut Found, from_bytes: usize, to_bytes: usize
    );
    /// As [`compute_f64`].
    Compute(Width::F32) => fn compute_f32(
        to: *mut f32, from: *const f32, found: *mut Found, from_bytes: usize, to_bytes: usize
    );

    /// Sets `answer` if `bytes` of memory will be just as they are now when the derivative needs them.
    Lasts => fn lasts(memory: *const u8, answer: *mut bool, bytes: usize);

    /// As [`operate`], for code that talks to other processes, and touches what the markers below
    /// declare. It must run exactly once, whether or not anything here is active.
    Communicate => fn communicate(surroundings: *mut Surroundings);

    /// Says that code outside will take floats from `memory` out of the derivative, and puts their
    /// shadow in `found`. They lie within `bytes`, or anywhere from there on if that is zero.
    Export(Some(Width::F64)) => fn export_f64(memory: *const u8, found: *mut Found, bytes: usize);
    /// As [`export_f64`].
    Export(Some(Width::F32)) => fn export_f32(memory: *const u8, found: *mut Found, bytes: usize);
    /// As [`export_f64`], for other data. Its shadow holds bytes, which are zero for a constant.
    Export(None) => fn export_bytes(memory: *const u8, found: *mut Found, bytes: usize);

    /// As [`export_f64`], for floats that code outside will put there, with their derivatives.
    Import(Some(Width::F64)) => fn import_f64(memory: *mut u8, found: *mut Found, bytes: usize);
    /// As [`import_f64`].
    Import(Some(Width::F32)) => fn import_f32(memory: *mut u8, found: *mut Found, bytes: usize);
    /// As [`import_f64`], for constants. Code outside must clear their shadow.
    Import(None) => fn import_bytes(memory: *mut u8, found: *mut Found, bytes: usize);

    /// Makes `replica` the shadow of all that `memory` leads to. It has the same structure, with
    /// derivatives for floats and with pointers to replicas. `is_alone` is 1 if nothing else leads
    /// to the bytes at `memory`. It serves one direction only.
    Pair => fn pair(memory: *const u8, replica: *mut u8, is_alone: u8) -> *mut u8;

    /// Puts in `answer` a replica of all that `memory` leads to. What this function runs `outside` or
    /// `backward` may read and write both, and both last until then.
    Reveal => fn reveal(memory: *mut u8, answer: *mut *mut u8);

    /// Unless `takes_back` is zero, has the derivative end by undoing its writes to the user's memory.
    /// It leaves those to replicas.
    Rehearse => fn rehearse(takes_back: usize);
}
}

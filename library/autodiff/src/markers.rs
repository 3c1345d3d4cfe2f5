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

use crate::runtime::Table;

/// A function that the engine differentiates, or runs outside a derivative.
pub type Thunk = unsafe extern "C-unwind" fn(data: *mut u8);

/// Frees a record. The runtime stores these pointers, so an enclosing derivative may have to follow
/// every function of their signature. The idle parameters keep that from being half the program.
pub type Discard = unsafe extern "C-unwind" fn(record: *mut u8, u16, f32);

unsafe extern "C-unwind" {
    /// Runs the derivative of `thunk` on `data`. Nothing else may use `thunk`.
    #[link_name = "__autodiff_v1_request__build_with_cargo_+enzyme"]
    pub fn request(thunk: Thunk, data: *mut u8);

    /// Runs `plain` as ordinary code that the engine neither sees nor reverses. It may read
    /// anything, and may write only shadows, its own memory, and slots that hold nothing active and
    /// have not been read yet. To an enclosing derivative it is code like any other.
    #[link_name = "__autodiff_v1_outside__build_with_cargo_+enzyme"]
    pub fn outside(plain: Thunk, data: *mut u8);

    /// In reverse mode, has the reverse sweep run `plain` outside when it gets back to this point,
    /// which it may do any number of times. `discard` runs when it never will again.
    #[link_name = "__autodiff_v1_backward__build_with_cargo_+enzyme"]
    pub fn backward(plain: Thunk, data: *mut u8, discard: Discard);

    /// In reverse mode, has the reverse sweep run and reverse `step(closure, record)` for as long as
    /// `next(record)`, which runs outside, is true. What `closure` and `state` reach is then as it
    /// is now. The markers below work in `step` as they do in a thunk.
    #[link_name = "__autodiff_v1_replay__build_with_cargo_+enzyme"]
    pub fn replay(
        closure: *const u8,
        record: *mut u8,
        step: unsafe extern "C-unwind" fn(closure: *const u8, record: *mut u8),
        next: unsafe extern "C-unwind" fn(record: *mut u8) -> bool,
        state: *const u8,
    );
}

unsafe extern "C" {
    /// Marks the function that holds this call as a thunk. `text` is an encoded
    /// `autodiff_request::Description`. The arguments must fold to constants.
    #[link_name = "__autodiff_v1_describe__build_with_cargo_+enzyme"]
    pub fn describe(text: *const u8, length: usize, runtime: *const Table);

    /// One of five functions of one signature: for ordinary code, for the mode of the innermost
    /// derivative, or for that mode if the library picked it. The result must be called at once. The
    /// markers below work in the chosen function as they do in a thunk.
    #[link_name = "__autodiff_v1_choose__build_with_cargo_+enzyme"]
    pub fn choose(
        plain: *const (),
        forward: *const (),
        reverse: *const (),
        picked_forward: *const (),
        picked_reverse: *const (),
    ) -> *const ();

    /// The number of directions of the innermost derivative. `one` must be 1.
    #[link_name = "__autodiff_v1_width__build_with_cargo_+enzyme"]
    pub fn width(one: usize) -> usize;

    /// Says that the function which holds this call, and all that it calls, computes only constants.
    /// The function must be `#[inline(never)]`.
    #[link_name = "__autodiff_v1_inactive__build_with_cargo_+enzyme"]
    pub fn inactive();

    /// Gives `bytes` of existing memory a zeroed twin that the engine owns. The thunk may write,
    /// grow or free the memory. Each pointer inside it must be declared by `link` or `constant`.
    #[link_name = "__autodiff_v1_adopt__build_with_cargo_+enzyme"]
    pub fn adopt(memory: *const u8, bytes: usize) -> *mut u8;

    /// Says that the pointer in `cell`, inside adopted memory, leads where `target` does.
    /// `target` has the same address and comes from `adopt` or `lend`. Writes no primal byte.
    #[link_name = "__autodiff_v1_link__build_with_cargo_+enzyme"]
    pub fn link(cell: *const *const u8, target: *const u8);

    /// Says that `bytes` of adopted memory may hold pointers to constant data.
    #[link_name = "__autodiff_v1_constant__build_with_cargo_+enzyme"]
    pub fn constant(memory: *const u8, bytes: usize);

    /// Makes `shadow` the twin of `count` floats, in place. The floats must not be moved or freed
    /// by the thunk. If the thunk may write them, it must `harvest` them into the same shadow.
    #[link_name = "__autodiff_v1_lend_f64__build_with_cargo_+enzyme"]
    pub fn lend_f64(floats: *const f64, shadow: *const f64, count: usize) -> *mut f64;
    /// As [`lend_f64`].
    #[link_name = "__autodiff_v1_lend_f32__build_with_cargo_+enzyme"]
    pub fn lend_f32(floats: *const f32, shadow: *const f32, count: usize) -> *mut f32;

    /// As [`lend_f64`] for a raw pointer, whose extent is unknown. It needs no `harvest`.
    #[link_name = "__autodiff_v1_lend_raw_f64__build_with_cargo_+enzyme"]
    pub fn lend_raw_f64(floats: *const f64, shadow: *const f64) -> *mut f64;
    /// As [`lend_raw_f64`].
    #[link_name = "__autodiff_v1_lend_raw_f32__build_with_cargo_+enzyme"]
    pub fn lend_raw_f32(floats: *const f32, shadow: *const f32) -> *mut f32;

    /// Makes `count` floats in adopted memory inputs. Forward mode reads their tangents from
    /// `shadow`; reverse mode adds their gradient to it.
    #[link_name = "__autodiff_v1_seed_f64__build_with_cargo_+enzyme"]
    pub fn seed_f64(floats: *const f64, shadow: *const f64, count: usize);
    /// As [`seed_f64`].
    #[link_name = "__autodiff_v1_seed_f32__build_with_cargo_+enzyme"]
    pub fn seed_f32(floats: *const f32, shadow: *const f32, count: usize);

    /// Makes `count` floats, anywhere, outputs. Forward mode writes their tangents to `shadow`;
    /// reverse mode takes their seeds from it and leaves zeros.
    #[link_name = "__autodiff_v1_harvest_f64__build_with_cargo_+enzyme"]
    pub fn harvest_f64(floats: *const f64, shadow: *mut f64, count: usize);
    /// As [`harvest_f64`].
    #[link_name = "__autodiff_v1_harvest_f32__build_with_cargo_+enzyme"]
    pub fn harvest_f32(floats: *const f32, shadow: *mut f32, count: usize);

    /// Makes `count` floats that the thunk owns constants, in place.
    #[link_name = "__autodiff_v1_detach_f64__build_with_cargo_+enzyme"]
    pub fn detach_f64(floats: *mut f64, count: usize);
    /// As [`detach_f64`].
    #[link_name = "__autodiff_v1_detach_f32__build_with_cargo_+enzyme"]
    pub fn detach_f32(floats: *mut f32, count: usize);
}

/// Calls the function that [`choose`] gives. Each pair is for forward and for reverse mode.
#[inline(always)]
pub fn call_chosen<I, R>(
    input: I,
    plain: fn(I) -> R,
    asked: [fn(I) -> R; 2],
    picked: [fn(I) -> R; 2],
) -> R {
    // SAFETY: the marker returns one of its arguments, and that is called at once.
    unsafe {
        let chosen =
            choose(plain as _, asked[0] as _, asked[1] as _, picked[0] as _, picked[1] as _);
        core::mem::transmute::<*const (), fn(I) -> R>(chosen)(input)
    }
}

/// Whether a derivative sees this code, even if it runs outside an inner one.
#[inline(always)]
pub fn is_differentiated() -> bool {
    // A chosen function without a marker or a derivative would give way to the plain one.
    fn within((): ()) -> bool {
        // SAFETY: the argument is 1.
        unsafe { width(1) > 0 }
    }

    call_chosen((), |()| false, [within; 2], [within; 2])
}

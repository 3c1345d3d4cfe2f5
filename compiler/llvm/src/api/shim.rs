//! The C++ shim: the plugin's entry, pass pipelines, cloning and inlining.

use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

use super::{BasicBlock, Metadata, Module, Node, copy_text, take_message};

unsafe extern "C" {
    fn autodiff_register(pass_builder: *mut c_void, hooks: *const RawHooks);
    fn autodiff_run_on_module(session: Session, text: *const u8, length: usize) -> bool;
    fn autodiff_run_on_function(
        session: Session,
        function: Node,
        text: *const u8,
        length: usize,
        fences: bool,
    ) -> bool;
    fn autodiff_target_allows_inlining(session: Session, caller: Node, callee: Node) -> bool;
    fn autodiff_clone_function(function: Node) -> Node;
    fn autodiff_start_block(instruction: Node);
    fn autodiff_inline_call(call: Node) -> bool;
    fn autodiff_mark_parallel(block: BasicBlock);
    fn autodiff_mark_unrolled(block: BasicBlock);
    fn autodiff_strip_offsets(module: Module, pointer: Node, offset: &mut i64) -> Node;
    fn autodiff_constant_bits(constant: Node, words: &mut [u64; 2]) -> bool;
    fn autodiff_scope_function(scope: Metadata, length: &mut usize) -> *const c_char;
    fn autodiff_print_function(function: Node) -> *mut c_char;
    fn autodiff_demangle(symbol: *const u8, length: usize) -> *mut c_char;
    fn autodiff_place_beside(
        function: Node,
        model: Metadata,
        name: *const u8,
        length: usize,
    ) -> Metadata;
}

/// The name of a C++ function or variable, without its parameters.
pub fn demangle_cxx(symbol: &str) -> Option<String> {
    // SAFETY: the text comes with its length, and the result is null or ours to free.
    let demangle = || unsafe { take_message(autodiff_demangle(symbol.as_ptr(), symbol.len())) };
    symbol.starts_with("_Z").then(demangle).filter(|name| !name.is_empty())
}

/// The points in the host's pipelines at which the plugin acts.
pub trait Hooks {
    /// Before any pass runs on a crate.
    fn start(module: Module, optimised: bool);
    /// Before the pass of this class name runs on code that the engine has yet to see.
    fn before_pass(function: Node, pass: &[u8]);
    /// When a module may go on to machine code. Says whether it does, with no fat link ahead.
    fn machine_code(module: Module) -> bool;
    /// On the whole program, before its final optimisation. Runs on a thread with a large stack.
    fn link(session: Session, module: Module, optimised: bool);
    /// After that optimisation.
    fn linked(module: Module);
    /// Whether to skip the pass of this class name.
    fn holds_back(pass: &[u8], is_before_link: bool) -> bool;
}

#[repr(C)]
struct RawHooks {
    start: extern "C" fn(Module, bool),
    before_pass: unsafe extern "C" fn(Node, *const u8, usize),
    machine_code: extern "C" fn(Module) -> bool,
    link: extern "C" fn(Session, Module, bool),
    linked: extern "C" fn(Module),
    holds_back: unsafe extern "C" fn(*const u8, usize, bool) -> bool,
}

/// What `llvmGetPassPluginInfo` returns.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(*mut c_void),
    before_codegen: *const c_void,
}

pub fn plugin_info<H: Hooks>() -> PluginInfo {
    PluginInfo {
        api_version: 2,
        name: c"autodiff".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: register::<H>,
        before_codegen: std::ptr::null(),
    }
}

unsafe extern "C" fn register<H: Hooks>(pass_builder: *mut c_void) {
    extern "C" fn start<H: Hooks>(module: Module, optimised: bool) {
        H::start(module, optimised);
    }
    unsafe extern "C" fn before_pass<H: Hooks>(function: Node, pass: *const u8, length: usize) {
        if length != 0 {
            // SAFETY: the shim passes a name with its length.
            H::before_pass(function, unsafe { std::slice::from_raw_parts(pass, length) });
        }
    }
    extern "C" fn machine_code<H: Hooks>(module: Module) -> bool {
        H::machine_code(module)
    }
    extern "C" fn linked<H: Hooks>(module: Module) {
        H::linked(module);
    }
    unsafe extern "C" fn holds_back<H: Hooks>(pass: *const u8, length: usize, early: bool) -> bool {
        // SAFETY: the shim passes a name with its length.
        length != 0 && H::holds_back(unsafe { std::slice::from_raw_parts(pass, length) }, early)
    }
    let hooks = RawHooks {
        start: start::<H>,
        before_pass: before_pass::<H>,
        machine_code: machine_code::<H>,
        link: link::<H>,
        linked: linked::<H>,
        holds_back: holds_back::<H>,
    };
    // SAFETY: LLVM passed its pass builder, and the shim copies the hooks.
    unsafe { autodiff_register(pass_builder, &hooks) }
}

/// Preparing and analysing recurse along the program's calls. Only touched pages cost memory.
const STACK_BYTES: usize = 512 << 20;

extern "C" fn link<H: Hooks>(session: Session, module: Module, optimised: bool) {
    #[derive(Clone, Copy)]
    struct Lent(Session, Module);
    // SAFETY: LLVM's objects may move between threads, and this one waits while the other works.
    unsafe impl Send for Lent {}

    let run = move |lent: Lent| H::link(lent.0, lent.1, optimised);
    let lent = Lent(session, module);
    let thread = std::thread::Builder::new().name("autodiff".into()).stack_size(STACK_BYTES);
    match thread.spawn(move || run(lent)) {
        Ok(thread) => thread.join().expect("the link hook catches its own panics"),
        Err(_) => run(lent),
    }
}

/// The host's pass builder and analyses, for as long as the link hook runs.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Session(NonNull<c_void>);

impl Session {
    pub fn run_on_module(self, passes: &str) {
        // SAFETY: the session is live, and the text comes with its length.
        let parsed = unsafe { autodiff_run_on_module(self, passes.as_ptr(), passes.len()) };
        assert!(parsed, "LLVM does not know the pipeline `{passes}`");
    }

    /// Optimises code that the engine has yet to see, with [`Hooks::before_pass`].
    pub fn run(self, function: Node, passes: &str) {
        self.run_on_function(function, passes, true);
    }

    /// Optimises code that the engine is done with.
    pub fn run_freely(self, function: Node, passes: &str) {
        self.run_on_function(function, passes, false);
    }

    fn run_on_function(self, function: Node, passes: &str, fences: bool) {
        let (text, length) = (passes.as_ptr(), passes.len());
        // SAFETY: the session and the function are live, and the text comes with its length.
        let parsed =
            unsafe { autodiff_run_on_function(self, function.with_body(), text, length, fences) };
        assert!(parsed, "LLVM does not know the pipeline `{passes}`");
    }

    /// Whether the caller may use every processor feature that the callee does.
    pub fn target_allows_inlining(self, caller: Node, callee: Node) -> bool {
        // SAFETY: the session and both functions are live.
        unsafe { autodiff_target_allows_inlining(self, caller, callee) }
    }
}

impl Node {
    pub fn print_function(self) -> String {
        assert!(self.is_function());
        // SAFETY: this is a function. The message is new, and ours to free.
        unsafe { take_message(autodiff_print_function(self)) }
    }

    pub fn clone_function(self) -> Node {
        // SAFETY: the function is live.
        unsafe { autodiff_clone_function(self.with_body()) }
    }

    /// Gives a function a new subprogram at the same place as `model`, and returns that.
    pub fn place_beside(self, model: Metadata, name: &str) -> Metadata {
        // SAFETY: both are live, and LLVM copies the name.
        unsafe { autodiff_place_beside(self, model, name.as_ptr(), name.len()) }
    }

    /// Moves this instruction, and those after it, to a block of their own.
    pub fn start_block(self) {
        // SAFETY: the instruction is live.
        unsafe { autodiff_start_block(self) }
    }

    /// Replaces a direct call by its callee's body, if LLVM can. The call is then erased.
    pub fn inline_call(self) -> bool {
        self.callee().with_body();
        // SAFETY: the call is live.
        unsafe { autodiff_inline_call(self) }
    }

    /// The bits of a scalar integer or float constant, if they fit.
    pub fn bits(self) -> Option<u128> {
        let mut words = [0; 2];
        // SAFETY: the value is live, and the shim tests its kind.
        let fits = unsafe { autodiff_constant_bits(self, &mut words) };
        fits.then(|| u128::from(words[1]) << 64 | u128::from(words[0]))
    }
}

impl Module {
    /// Splits a pointer into a base and a constant offset, looking through aliases.
    pub fn strip_offsets(self, pointer: Node) -> (Node, i64) {
        if !pointer.ty().is_pointer() {
            return (pointer, 0);
        }
        let mut offset = 0;
        // SAFETY: both are live, and the value is a pointer.
        (unsafe { autodiff_strip_offsets(self, pointer, &mut offset) }, offset)
    }
}

impl BasicBlock {
    /// Tells the vectoriser that this block, which is a whole loop, has independent iterations.
    pub fn mark_parallel(self) {
        // SAFETY: the block is live, and has its terminator.
        unsafe { autodiff_mark_parallel(self) }
    }

    /// Keeps the loop vectoriser from a loop of this one block.
    pub fn mark_unrolled(self) {
        // SAFETY: the block is live, and has its terminator.
        unsafe { autodiff_mark_unrolled(self) }
    }
}

impl Metadata {
    /// The symbol, or else the plain name, of the function around a scope.
    pub fn scope_function(self) -> String {
        let mut length = 0;
        // SAFETY: the scope is live, and the shim gives the name with its length.
        unsafe { copy_text(autodiff_scope_function(self, &mut length), length) }
    }
}

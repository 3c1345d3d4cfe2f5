//! The parts of a program that can be compiled apart.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;

use llvm_sys::prelude::LLVMMemoryBufferRef;

use super::{Module, Node, Session, take_buffer};

unsafe extern "C" {
    fn autodiff_find_parts(session: Session) -> NonNull<c_void>;
    fn autodiff_make_parts(
        session: Session,
        functions: *const Node,
        length: usize,
        count: usize,
    ) -> NonNull<c_void>;
    fn autodiff_part(parts: NonNull<c_void>, at: usize) -> Option<NonNull<c_void>>;
    fn autodiff_part_key(part: NonNull<c_void>) -> *const c_char;
    fn autodiff_compile_part(
        part: NonNull<c_void>,
        tidy: extern "C" fn(Module),
    ) -> LLVMMemoryBufferRef;
    fn autodiff_remove_parts(session: Session, parts: NonNull<c_void>, is_compiled: *const bool);
    fn autodiff_free_parts(parts: NonNull<c_void>);
    fn autodiff_before_linker(module: Module, action: extern "C" fn());
    fn autodiff_trim_debug_information(module: Module);
}

impl Module {
    /// Runs `action` once rustc has made the module's machine code, or at once if that cannot be seen.
    pub fn before_linker(self, action: extern "C" fn()) {
        // SAFETY: the module is live.
        unsafe { autodiff_before_linker(self, action) }
    }

    /// Forgets the variables that are gone, and the enumerations that nothing else describes.
    pub fn trim_debug_information(self) {
        // SAFETY: the module is live.
        unsafe { autodiff_trim_debug_information(self) }
    }
}

/// Some functions of one file of bitcode.
pub struct Part(NonNull<c_void>);

impl Part {
    /// Unchanged parts with the same key have the same machine code, under the same options.
    pub fn key(&self) -> String {
        // SAFETY: the part is live, and owns a C string.
        unsafe { CStr::from_ptr(autodiff_part_key(self.0)) }.to_string_lossy().into()
    }

    /// An object file, unless LLVM finds an error. `tidy` first gets the module that it is made of.
    pub fn compile(&self, tidy: extern "C" fn(Module)) -> Option<Vec<u8>> {
        // SAFETY: the part is live, and the buffer is null or ours.
        unsafe {
            NonNull::new(autodiff_compile_part(self.0, tidy)).map(|it| take_buffer(it.as_ptr()))
        }
    }
}

/// Functions of the module that can be compiled apart from it.
pub struct Parts {
    list: NonNull<c_void>,
    all: Vec<Part>,
}

// SAFETY: a part compiles in a context of its own. Only `remove_parts` looks at the module through
// them, and that needs its session.
unsafe impl Send for Parts {}
// SAFETY: as above.
unsafe impl Sync for Parts {}

impl Parts {
    /// # Safety
    ///
    /// The list must be new.
    unsafe fn new(list: NonNull<c_void>) -> Parts {
        // SAFETY: the list is live.
        let all = (0..).map_while(|at| unsafe { autodiff_part(list, at) }.map(Part));
        Parts { list, all: all.collect() }
    }

    pub fn all(&self) -> &[Part] {
        &self.all
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        // SAFETY: the list is ours, and no part outlives it.
        unsafe { autodiff_free_parts(self.list) }
    }
}

impl Session {
    /// The live functions that are still as their files have them, by file.
    pub fn unchanged_parts(self) -> Parts {
        // SAFETY: the session is live.
        unsafe { Parts::new(autodiff_find_parts(self)) }
    }

    /// Deals functions out to so many parts.
    pub fn make_parts(self, functions: &[Node], count: usize) -> Parts {
        // SAFETY: the session and that many functions are live.
        unsafe { Parts::new(autodiff_make_parts(self, functions.as_ptr(), functions.len(), count)) }
    }

    /// Removes from the module the parts, by their numbers, for which the linker will get an object.
    pub fn remove_parts(self, parts: &Parts, is_chosen: impl Fn(usize) -> bool) {
        let chosen = Vec::from_iter((0..parts.all.len()).map(is_chosen));
        // SAFETY: the session and the parts are live, and each has a flag.
        unsafe { autodiff_remove_parts(self, parts.list, chosen.as_ptr()) }
    }
}

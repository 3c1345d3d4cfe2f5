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
    fn autodiff_trim_debug_information(module: Module);
}

impl Module {
    /// Forgets the variables that are gone, and the enumerations that nothing else describes.
    pub fn trim_debug_information(self) {
        // SAFETY: the module is live.
        unsafe { autodiff_trim_debug_information(self) }
    }
}

/// Some functions of one file of bitcode.
pub struct Part(NonNull<c_void>);

// SAFETY: its methods only read it, and compile in a context of their own.
unsafe impl Sync for Part {}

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
pub struct Parts(Session, NonNull<c_void>);

impl Session {
    /// The live functions that are still as their files have them, by file.
    pub fn unchanged_parts(self) -> Parts {
        // SAFETY: the session is live.
        Parts(self, unsafe { autodiff_find_parts(self) })
    }

    /// Deals functions out to so many parts.
    pub fn make_parts(self, functions: &[Node], count: usize) -> Parts {
        // SAFETY: the session and that many functions are live.
        Parts(self, unsafe {
            autodiff_make_parts(self, functions.as_ptr(), functions.len(), count)
        })
    }
}

impl Parts {
    /// Removes from the module those for which `choose` says that the linker will get an object.
    pub fn remove(self, choose: impl FnOnce(&[Part]) -> Vec<bool>) {
        let Parts(session, list) = self;
        // SAFETY: the session is live, the parts last until they are removed, and each has a flag.
        unsafe {
            let parts = Vec::from_iter((0..).map_while(|at| autodiff_part(list, at).map(Part)));
            let mut chosen = choose(&parts);
            chosen.resize(parts.len(), false);
            autodiff_remove_parts(session, list, chosen.as_ptr());
        }
    }
}

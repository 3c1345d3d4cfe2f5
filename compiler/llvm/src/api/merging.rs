//! The shim's merging of bitcode, and all that must look behind the outlines which that leaves.
//!
//! An outline stands for a body that has not been read, and only lists the globals that it names.
//! Whatever asks for a body, or for the users of a global, has those read first.

use std::ffi::{CStr, c_char};
use std::iter::successors;

use llvm_sys::core::{LLVMGetFirstBasicBlock, LLVMGetNextUse, LLVMGetUser};
use llvm_sys::debuginfo::LLVMGetSubprogram;

use super::{BasicBlock, Metadata, Module, Node, Raw, Use, Wrap};

unsafe extern "C" {
    safe fn autodiff_is_merging() -> bool;
    fn autodiff_merge(module: Module, bitcode: *const u8, length: usize);
    safe fn autodiff_merging_fault() -> *const c_char;
    fn autodiff_read_body(function: Node);
    fn autodiff_is_outline(function: Node) -> bool;
    fn autodiff_read_users(value: Node, callers_too: bool);
}

impl Module {
    /// Whether the shim has merged the program, and so holds what that does not reach.
    pub fn is_merged_lazily(self) -> bool {
        autodiff_is_merging()
    }

    /// Adds a crate that exports nothing to such a program.
    pub fn merge(self, bitcode: &[u8]) {
        // SAFETY: the module is live, and the shim copies that many bytes.
        unsafe { autodiff_merge(self, bitcode.as_ptr(), bitcode.len()) }
    }

    /// Gives the first thing that has gone wrong in merging, or in reading a body since.
    pub fn check_merging(self) -> Result<(), String> {
        // SAFETY: the shim owns a C string.
        let fault = unsafe { CStr::from_ptr(autodiff_merging_fault()) };
        if fault.is_empty() { Ok(()) } else { Err(fault.to_string_lossy().into()) }
    }

    /// Leaves no outline.
    pub fn read_bodies(self) {
        self.functions().for_each(|function| _ = function.with_body());
    }
}

impl Node {
    pub(super) fn with_body(self) -> Node {
        // SAFETY: the value is live, and no handle leads into an outline.
        unsafe { autodiff_read_body(self) };
        self
    }

    pub fn first_block(self) -> Option<BasicBlock> {
        // SAFETY: the function is live.
        Wrap::wrap(unsafe { LLVMGetFirstBasicBlock(self.with_body().raw()) })
    }

    pub fn subprogram(self) -> Option<Metadata> {
        // SAFETY: the function is live.
        Wrap::wrap(unsafe { LLVMGetSubprogram(self.with_body().raw()) })
    }

    /// Each user once, in a list that later edits leave alone.
    pub fn users(self) -> Vec<Node> {
        // SAFETY: the value is live, and no handle leads into an outline.
        unsafe { autodiff_read_users(self, true) };
        self.users_as_they_are()
    }

    /// As `users`, but it may leave out calls of this function, and so has far less read.
    pub fn users_but_unread_calls(self) -> Vec<Node> {
        // SAFETY: as in `users`. An instruction's function is live.
        unsafe {
            autodiff_read_users(self, false);
            let mut users = self.users_as_they_are();
            users.retain(|it| !it.is_instruction() || !autodiff_is_outline(it.function()));
            users
        }
    }

    /// The functions and the constants that refer to a constant. Nothing is read for that.
    pub fn holders(self) -> impl Iterator<Item = Node> {
        let users = self.users_as_they_are().into_iter();
        users.map(|it| if it.is_instruction() { it.function() } else { it })
    }

    fn users_as_they_are(self) -> Vec<Node> {
        let mut seen = rustc_hash::FxHashSet::default();
        let uses = successors(self.first_use(), |at| at.next());
        uses.map(Use::user).filter(|&user| seen.insert(user)).collect()
    }
}

impl Use {
    bind! {
        fn next() -> Option<Use> = LLVMGetNextUse;
        fn user() -> Node = LLVMGetUser;
    }
}

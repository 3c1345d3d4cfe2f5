//! All that differs between the versions of LLVM that the engine serves, 22 and 23. The shim has its
//! part of that in `version.h`.
//!
//! The bindings are those of the newest, and no function that only it has is ever called.

use std::ffi::c_uint;

use llvm_sys::prelude::{LLVMTypeRef, LLVMValueRef};

use super::{Node, Opcode, Raw, Ty};

unsafe extern "C" {
    fn autodiff_type_bits(ty: LLVMTypeRef) -> c_uint;
    /// It gives a plain number here, since the bindings' enum lacks an opcode of LLVM 22.
    #[link_name = "LLVMGetInstructionOpcode"]
    fn opcode_number(instruction: LLVMValueRef) -> c_uint;
}

/// LLVM 22's one opcode for both kinds of branch.
const BRANCH: c_uint = 2;

impl Node {
    /// Of an instruction.
    pub fn opcode(self) -> Opcode {
        // SAFETY: the handle is a live instruction.
        match unsafe { opcode_number(self.raw()) } {
            BRANCH if self.successor_count() == 1 => Opcode::LLVMUncondBr,
            BRANCH => Opcode::LLVMCondBr,
            // SAFETY: the enum has every other opcode of both versions, by the same numbers.
            number => unsafe { std::mem::transmute::<c_uint, Opcode>(number) },
        }
    }
}

impl Ty {
    /// Of a byte type, which only LLVM 23 has.
    pub fn byte_bits(self) -> u32 {
        // SAFETY: the handle is a live type.
        unsafe { autodiff_type_bits(self.raw()) }
    }
}

/// The pass that removes redundant values, but no partial redundancies.
pub const GVN: &str = match cfg!(feature = "llvm-23") {
    true => "gvn<no-scalar-pre;no-load-pre>",
    false => "gvn<no-pre;no-load-pre>",
};

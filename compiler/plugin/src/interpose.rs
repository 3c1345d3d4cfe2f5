//! Takes the places of the functions of LLVM's with which rustc merges a program's bitcode.
//!
//! That needs the plugin to be preloaded. Otherwise rustc merges all of it, which only costs time.
//! The shim's `takeover.cpp` does the work, but only what Rust defines is exported. A jump passes on the
//! arguments of C++, which Rust cannot spell.

#![cfg(all(not(test), any(target_arch = "x86_64", target_arch = "aarch64")))]
#![allow(unsafe_code)]

use std::arch::naked_asm;

macro_rules! export {
    ($name:ident = $symbol:literal, $target:ident) => {
        unsafe extern "C" {
            fn $target();
        }

        #[unsafe(naked)]
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            naked_asm!("jmp {}", sym $target);
            #[cfg(target_arch = "aarch64")]
            naked_asm!("b {}", sym $target);
        }
    };
}

export!(
    parse_bitcode_file =
        "_ZN4llvm16parseBitcodeFileENS_15MemoryBufferRefERNS_11LLVMContextENS_15ParserCallbacksE",
    autodiff_read_first
);
export!(
    get_lazy_bitcode_module = "_ZN4llvm20getLazyBitcodeModuleENS_15MemoryBufferRefERNS_11LLVMContextEbbNS_15ParserCallbacksE",
    autodiff_read_next
);
export!(
    internalize_module = "_ZN4llvm15InternalizePass17internalizeModuleERNS_6ModuleE",
    autodiff_internalize
);
export!(dispose_context = "LLVMContextDispose", autodiff_dispose_context);

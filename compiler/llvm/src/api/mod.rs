//! Thin wrappers over LLVM's C API, and the only module that may use `unsafe`.
//!
//! A handle is a pointer into the module that a hook was given. Handles never leave this crate,
//! which keeps two rules that LLVM does not check: none is used after its object was erased or its
//! hook returned, and a method for one kind of object is called only after testing the kind.

#![allow(unsafe_code)]

use std::ffi::c_char;
use std::ptr::NonNull;

/// Defines methods that pass their arguments to one C function each.
macro_rules! bind {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)? = $c:ident $(+ $last:ident)?;
    )*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $arg: $ty)*) $(-> $result)? {
            // SAFETY: the handles are live and of the right kind, by the rules of this module.
            Wrap::wrap(unsafe { $c(self.raw() $(, $arg.raw())* $(, $last)?) })
        }
    )*};
}

mod attribute;
mod builder;
mod debug;
mod merging;
mod module;
mod node;
mod parts;
mod shim;
mod ty;
mod version;

pub use attribute::{PASSING, Place};
pub use builder::Cursor;
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate, LLVMTypeKind as TypeKind,
};
pub use parts::{Part, Parts};
pub use shim::{Hooks, PluginInfo, Session, demangle_cxx, plugin_info};
pub use version::GVN;

/// Converts to what a C function takes.
trait Raw<C> {
    fn raw(self) -> C;
}

/// Converts from what a C function returns.
trait Wrap<C> {
    fn wrap(raw: C) -> Self;
}

impl<T> Raw<T> for T {
    fn raw(self) -> T {
        self
    }
}

impl<T> Wrap<T> for T {
    fn wrap(raw: T) -> T {
        raw
    }
}

impl Raw<i32> for bool {
    fn raw(self) -> i32 {
        self.into()
    }
}

impl Wrap<i32> for bool {
    fn wrap(raw: i32) -> bool {
        raw != 0
    }
}

/// LLVM's `IsA` functions answer with the value or null.
impl Wrap<*mut llvm_sys::LLVMValue> for bool {
    fn wrap(raw: *mut llvm_sys::LLVMValue) -> bool {
        !raw.is_null()
    }
}

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($target:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(NonNull<$target>);

        impl Raw<*mut $target> for $name {
            fn raw(self) -> *mut $target {
                self.0.as_ptr()
            }
        }

        impl Raw<*mut $target> for Option<$name> {
            fn raw(self) -> *mut $target {
                self.map_or(std::ptr::null_mut(), |handle| handle.0.as_ptr())
            }
        }

        impl Wrap<*mut $target> for Option<$name> {
            fn wrap(raw: *mut $target) -> Self {
                NonNull::new(raw).map($name)
            }
        }

        impl Wrap<*mut $target> for $name {
            #[track_caller]
            fn wrap(raw: *mut $target) -> Self {
                $name(NonNull::new(raw).expect(concat!("LLVM gave no ", stringify!($name))))
            }
        }
    )*};
}

handles! {
    Context(llvm_sys::LLVMContext);
    Module(llvm_sys::LLVMModule);
    /// An LLVM value: an instruction, an argument, a constant or a global.
    Node(llvm_sys::LLVMValue);
    /// An LLVM type.
    Ty(llvm_sys::LLVMType);
    BasicBlock(llvm_sys::LLVMBasicBlock);
    Metadata(llvm_sys::LLVMOpaqueMetadata);
    Use(llvm_sys::LLVMUse);
    Target(llvm_sys::target::LLVMOpaqueTargetData);
}

const NO_NAME: *const c_char = c"".as_ptr();

/// A slice of handles as the array that a C function reads. They are transparent pointers.
fn array<Handle: Raw<*mut C>, C>(handles: &[Handle]) -> *mut *mut C {
    handles.as_ptr().cast_mut().cast()
}

/// Copies text that LLVM owns.
///
/// # Safety
///
/// `start` must be null or point to `length` bytes.
unsafe fn copy_text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller promises the bytes.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) }).into()
}

/// Takes over a message that LLVM allocated.
///
/// # Safety
///
/// `message` must be null or a C string that `LLVMDisposeMessage` frees.
unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    // SAFETY: the caller promises the string, and gives it up.
    unsafe {
        let text = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
        llvm_sys::core::LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
///
/// The buffer must be live, and the caller's to dispose of.
unsafe fn take_buffer(buffer: llvm_sys::prelude::LLVMMemoryBufferRef) -> Vec<u8> {
    use llvm_sys::core::{LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart};
    // SAFETY: the caller's promise. The bytes are copied first.
    unsafe {
        let (start, length) = (LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer));
        let bytes = std::slice::from_raw_parts(start, length).to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}

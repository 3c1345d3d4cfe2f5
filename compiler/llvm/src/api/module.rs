//! Modules and metadata nodes.

use std::iter::successors;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::target::LLVMGetModuleDataLayout;

use super::*;

impl Module {
    bind! {
        fn context() -> Context = LLVMGetModuleContext;
        fn target() -> Target = LLVMGetModuleDataLayout;
        fn first_function() -> Option<Node> = LLVMGetFirstFunction;
        fn first_variable() -> Option<Node> = LLVMGetFirstGlobal;
        fn add_variable(ty: Ty) -> Node = LLVMAddGlobal + NO_NAME;
    }

    pub fn functions(self) -> impl Iterator<Item = Node> {
        successors(self.first_function(), |function| function.next_function())
    }

    pub fn variables(self) -> impl Iterator<Item = Node> {
        successors(self.first_variable(), |variable| variable.next_variable())
    }

    pub fn function(self, name: &str) -> Option<Node> {
        // SAFETY: LLVM reads that many bytes.
        Wrap::wrap(unsafe {
            LLVMGetNamedFunctionWithLength(self.raw(), name.as_ptr().cast(), name.len())
        })
    }

    /// A function, a variable or an alias.
    pub fn global(self, name: &str) -> Option<Node> {
        let (module, text, length) = (self.raw(), name.as_ptr().cast(), name.len());
        // SAFETY: LLVM reads that many bytes.
        let others = unsafe {
            [LLVMGetNamedGlobalWithLength, LLVMGetNamedGlobalAlias]
                .map(|it| it(module, text, length))
        };
        self.function(name).or_else(|| others.into_iter().find_map(Wrap::wrap))
    }

    /// Links another module into this one, and destroys it. Says whether that worked.
    pub fn absorb(self, other: Module) -> bool {
        // SAFETY: both are live, and nothing uses the other's handles afterwards.
        unsafe {
            // rustc and clang spell one target differently, of which LLVM would warn.
            LLVMSetTarget(other.raw(), LLVMGetTarget(self.raw()));
            LLVMSetDataLayout(other.raw(), LLVMGetDataLayoutStr(self.raw()));
            llvm_sys::linker::LLVMLinkModules2(self.raw(), other.raw()) == 0
        }
    }

    pub fn bitcode(self) -> Vec<u8> {
        // SAFETY: the module is live, and the buffer is ours.
        unsafe { take_buffer(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.raw())) }
    }

    /// LLVM adds a number to a name that is taken.
    pub fn add_function(self, name: &str, signature: Ty) -> Node {
        // SAFETY: the handles are live, and the name is a C string.
        let function = Node::wrap(unsafe { LLVMAddFunction(self.raw(), NO_NAME, signature.raw()) });
        function.set_name(name);
        function
    }

    /// Declares an intrinsic, given exactly the types that it is overloaded on.
    pub fn intrinsic(self, name: &str, overloads: &[Ty]) -> Node {
        // SAFETY: LLVM reads that many bytes.
        let id = unsafe { LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()) };
        assert_ne!(id, 0, "LLVM has no intrinsic `{name}`");
        // SAFETY: the intrinsic exists, and the array has that many live types.
        Node::wrap(unsafe {
            LLVMGetIntrinsicDeclaration(self.raw(), id, array(overloads), overloads.len())
        })
    }

    pub fn triple(self) -> String {
        // SAFETY: the module owns a C string.
        unsafe { std::ffi::CStr::from_ptr(LLVMGetTarget(self.raw())) }.to_string_lossy().into()
    }

    pub fn strip_debug_information(self) {
        // SAFETY: the module is live.
        unsafe { llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.raw()) };
    }

    pub fn verify(self) -> Result<(), String> {
        let mut message = std::ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        // SAFETY: this action never aborts, and the message is ours to free.
        let (broken, message) = unsafe {
            (LLVMVerifyModule(self.raw(), action, &mut message) != 0, take_message(message))
        };
        if broken { Err(message) } else { Ok(()) }
    }
}

impl Node {
    /// The name of an intrinsic, without `llvm.` and the types that it is overloaded on.
    pub fn intrinsic_name(self) -> Option<String> {
        let id = if self.is_function() { self.intrinsic_id() } else { 0 };
        let mut length = 0;
        // SAFETY: the intrinsic exists, and LLVM gives its base name with the length.
        let name = (id != 0)
            .then(|| unsafe { copy_text(LLVMIntrinsicGetName(id, &mut length), length) })?;
        name.strip_prefix("llvm.").map(str::to_owned)
    }
}

impl Context {
    pub fn parse(self, bitcode: &[u8]) -> Option<Module> {
        let (start, mut module) = (bitcode.as_ptr().cast(), std::ptr::null_mut());
        // SAFETY: the buffer borrows the bytes until it is disposed of, and all is read before that.
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRange(start, bitcode.len(), NO_NAME, 0);
            llvm_sys::bit_reader::LLVMParseBitcodeInContext2(self.raw(), buffer, &mut module);
            LLVMDisposeMemoryBuffer(buffer);
        }
        Wrap::wrap(module)
    }

    bind! {
        fn metadata_value(metadata: Metadata) -> Node = LLVMMetadataAsValue;
    }

    pub fn metadata_kind(self, name: &str) -> u32 {
        // SAFETY: LLVM reads that many bytes.
        unsafe { LLVMGetMDKindIDInContext(self.raw(), name.as_ptr().cast(), name.len() as _) }
    }

    pub fn metadata_text(self, text: &str) -> Metadata {
        // SAFETY: LLVM copies that many bytes.
        Wrap::wrap(unsafe { LLVMMDStringInContext2(self.raw(), text.as_ptr().cast(), text.len()) })
    }

    pub fn metadata_tuple(self, members: &[Metadata]) -> Metadata {
        // SAFETY: the array has that many live nodes.
        Wrap::wrap(unsafe { LLVMMDNodeInContext2(self.raw(), array(members), members.len()) })
    }
}

//! Source locations.

use std::path::PathBuf;

use llvm_sys::debuginfo::*;

use super::{Context, Metadata, Node, Raw, Wrap, copy_text};

impl Node {
    bind! {
        fn location() -> Option<Metadata> = LLVMInstructionGetDebugLoc;
        fn set_location(location: Option<Metadata>) = LLVMInstructionSetDebugLoc;
    }
}

impl Context {
    bind! {
        fn location(line: u32, column: u32, scope: Metadata, inlined_at: Option<Metadata>)
            -> Metadata = LLVMDIBuilderCreateDebugLocation;
    }
}

impl Metadata {
    bind! {
        fn line() -> u32 = LLVMDILocationGetLine;
        fn column() -> u32 = LLVMDILocationGetColumn;
        fn scope() -> Metadata = LLVMDILocationGetScope;
        fn inlined_at() -> Option<Metadata> = LLVMDILocationGetInlinedAt;
        fn scope_file() -> Option<Metadata> = LLVMDIScopeGetFile;
        fn subprogram_line() -> u32 = LLVMDISubprogramGetLine;
    }

    /// The directory and the name of a file.
    pub fn path(self) -> (PathBuf, PathBuf) {
        let [directory, name] = [LLVMDIFileGetDirectory, LLVMDIFileGetFilename].map(|read| {
            let mut length = 0;
            // SAFETY: LLVM gives the text with its length.
            let text = unsafe { copy_text(read(self.raw(), &mut length), length as usize) };
            // The std of Windows was built there.
            text.replace('\\', "/")
        });
        (directory.into(), name.into())
    }
}

//! The LLVM pass plugin that rustc loads.

//! Moves code between LLVM and the engine's IR.

// What differs between the C++ interfaces of LLVM 22 and 23.

#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

static_assert(LLVM_VERSION_MAJOR == EXPECTED_MAJOR, "these are the headers of another LLVM");

#if LLVM_VERSION_MAJOR >= 23

inline void append_assembly(llvm::Module &to, llvm::Module &from) {
  for (const auto &fragment : from.getModuleInlineAsm())
    to.appendModuleInlineAsm(fragment);
}

// Null unless it is a constant of the byte type.
inline const llvm::APInt *bits_of_bytes(llvm::Value *constant) {
  auto *bytes = llvm::dyn_cast<llvm::ConstantByte>(constant);
  return bytes ? &bytes->getValue() : nullptr;
}

#else

inline void append_assembly(llvm::Module &to, llvm::Module &from) {
  to.appendModuleInlineAsm(from.getModuleInlineAsm());
}

inline const llvm::APInt *bits_of_bytes(llvm::Value *) { return nullptr; }

#endif

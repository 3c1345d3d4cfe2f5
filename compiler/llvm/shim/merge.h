// The merging of the program, and what is known of where the program's code came from.

#pragma once

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Support/MemoryBuffer.h"

// A symbol of the program, and where it came from.
struct Origin {
  // The definition in the file that has the best one. Both are null if no file has.
  llvm::GlobalValue *source = nullptr;
  const llvm::MemoryBuffer *file = nullptr;
  // Among the file's `global_values()`.
  unsigned position = 0;
  llvm::StringRef name;
  int strength = -1;
  bool was_local = false;
  // Whether any object may have a copy of its own.
  bool is_duplicable = false;
  // The global that was made for it, and whatever has taken over the uses of that.
  llvm::WeakVH made;
  llvm::WeakTrackingVH image;
  // Whether its body only lists the globals that the real one names.
  bool is_outline = false;
  // For a function that could be compiled from its file instead. Otherwise it is zero.
  uint64_t fingerprint = 0;
};

// Null for what is no definition, or was made after merging.
Origin *origin_of(const llvm::Value *global);

inline bool is_duplicable(const llvm::GlobalValue &global) {
  auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(&global);
  return variable && variable->isConstant() && variable->hasLocalLinkage() &&
         variable->hasGlobalUnnamedAddr() && !variable->hasSection() && !variable->hasComdat();
}

// Changes whenever a function's instructions do, or the globals that they lead to. It counts
// addresses, and so means nothing to another process.
class Fingerprinter {
  llvm::DenseMap<const llvm::Value *, uint64_t> constants;

  static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
  }

  uint64_t of_operands(uint64_t hash, const llvm::User &user) {
    for (const llvm::Value *operand : user.operand_values())
      hash = mix(hash, of_value(operand));
    return hash;
  }

  uint64_t of_value(const llvm::Value *value) {
    auto *constant = llvm::dyn_cast<llvm::Constant>(value);
    if (!constant || llvm::isa<llvm::ConstantData>(constant))
      return uintptr_t(value);
    if (auto [known, is_new] = constants.try_emplace(value, uintptr_t(value)); !is_new)
      return known->second;
    auto *global = llvm::dyn_cast<llvm::GlobalValue>(value);
    // LLVM makes an expression anew when an operand is replaced and then put back.
    uint64_t hash =
        mix(value->getValueID(), global ? uintptr_t(value) : uintptr_t(value->getType()));
    if (global)
      hash = mix(mix(hash, hash_value(global->getName())), global->isDeclaration());
    if (const Origin *origin = origin_of(value); !global || (origin && origin->is_duplicable))
      hash = of_operands(hash, *constant);
    return constants[value] = hash;
  }

public:
  uint64_t operator()(const llvm::Function &function) {
    uint64_t hash = of_operands(1, function);
    for (const llvm::BasicBlock &block : function)
      for (const llvm::Instruction &it : block)
        hash = of_operands(mix(mix(hash, uintptr_t(&it)), it.getOpcode()), it);
    return hash | 1;
  }
};

// Gives a global a name, and another to a local one that has it.
void take_name(llvm::GlobalValue &global, const std::string &name);

inline bool is_set(const char *variable) {
  const char *value = getenv(variable);
  return value && *value && llvm::StringRef(value) != "0";
}

using Reading = llvm::Expected<std::unique_ptr<llvm::Module>>;

// Bodies and metadata are read when they are asked for. The file must last as long as the module.
Reading read_lazily(llvm::MemoryBufferRef file, llvm::LLVMContext &context);

// Keeps a file of the program for merging, and gives an empty module to stand for it.
Reading keep_file(llvm::MemoryBufferRef bitcode, llvm::LLVMContext &context);

// Makes internal all of a module that the program does not export.
using Internalize = llvm::function_ref<void(llvm::Module &)>;

// Says whether any were waiting for that.
bool merge_kept_files(llvm::Module &program, Internalize internalize);

// Null until then.
llvm::Module *merged_program();

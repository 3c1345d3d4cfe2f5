// The host's pass builder and analyses, for as long as the link hook runs.

#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

namespace llvm {
class PassBuilder;
}

struct Session {
  llvm::PassBuilder &builder;
  llvm::ModuleAnalysisManager &analyses;
  llvm::Module &module;
  bool &fences;
  // By their text. Parsing one takes as long as running it on a small function.
  llvm::StringMap<llvm::FunctionPassManager> pipelines{};

  llvm::FunctionAnalysisManager &function_analyses() {
    return analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  }
};

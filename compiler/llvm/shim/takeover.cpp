// Takes over the calls of LLVM with which rustc merges a program.
//
// rustc would copy every function of every crate into one module, and then make internal all that
// is not exported. Here the calls that read a file keep it, and give rustc an empty module. The
// last has the list of exports, and brings in what those lead to.

#include "merge.h"

#include "llvm/Bitcode/BitcodeReader.h"

#include <dlfcn.h>

using namespace llvm;

namespace {

bool takes_over() { return is_set("AUTODIFF_FINAL_LTO") && !merged_program(); }

template <typename Signature> Signature *original(const char *symbol) {
  return reinterpret_cast<Signature *>(dlsym(RTLD_NEXT, symbol));
}

bool is_merged(LLVMContext &context) {
  return merged_program() && &merged_program()->getContext() == &context;
}

void (*last_action)();

} // namespace

// The plugin exports these functions under LLVM's names, which `interpose.rs` has too.

Reading read_first(MemoryBufferRef, LLVMContext &, ParserCallbacks) asm("autodiff_read_first");
Reading read_next(MemoryBufferRef, LLVMContext &, bool, bool,
                  ParserCallbacks) asm("autodiff_read_next");

Reading read_first(MemoryBufferRef bitcode, LLVMContext &context, ParserCallbacks callbacks) {
  if (takes_over())
    return keep_file(bitcode, context);
  return original<decltype(read_first)>(
      "_ZN4llvm16parseBitcodeFileENS_15MemoryBufferRefERNS_11LLVMContextENS_15ParserCallbacksE")(
      bitcode, context, std::move(callbacks));
}

Reading read_next(MemoryBufferRef bitcode, LLVMContext &context, bool is_lazy, bool is_importing,
                  ParserCallbacks callbacks) {
  if (takes_over())
    return keep_file(bitcode, context);
  return original<decltype(read_next)>("_ZN4llvm20getLazyBitcodeModuleENS_15MemoryBufferRefERNS_"
                                       "11LLVMContextEbbNS_15ParserCallbacksE")(
      bitcode, context, is_lazy, is_importing, std::move(callbacks));
}

extern "C" {

bool autodiff_internalize(void *pass, Module *program) {
  auto *run =
      original<bool(void *, Module *)>("_ZN4llvm15InternalizePass17internalizeModuleERNS_6ModuleE");
  auto internalize = [&](Module &module) { run(pass, &module); };
  return merge_kept_files(*program, internalize) || run(pass, program);
}

void autodiff_before_linker(Module *module, void (*action)()) {
  if (is_merged(module->getContext()))
    last_action = action;
  else
    action();
}

// rustc has the machine code and is about to link. Freeing the program would take a while.
void autodiff_dispose_context(LLVMContext *context) {
  if (!is_merged(*context))
    original<void(LLVMContext *)>("LLVMContextDispose")(context);
  else if (last_action)
    last_action();
}
}

// What LLVM's C API lacks. `src/api/shim.rs` declares these functions.
//
// Pipelines are parsed by the host's own PassBuilder and run on its analysis managers, so they see
// the real target and nothing large is laid out by these headers.

#include "merge.h"
#include "session.h"
#include "version.h"

#include "llvm-c/Core.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <memory>

using namespace llvm;

namespace {

struct Hooks {
  void (*start)(Module *, bool optimised);
  void (*before_pass)(Function *, const char *pass, size_t length);
  bool (*machine_code)(Module *);
  void (*link)(Session *, Module *, bool optimised);
  void (*linked)(Module *);
  bool (*holds_back)(const char *pass, size_t length, bool before_link);
};

struct ModuleHook : PassInfoMixin<ModuleHook> {
  std::function<void(Module &, ModuleAnalysisManager &)> body;

  template <typename Body> explicit ModuleHook(Body body) : body(body) {}
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    body(module, analyses);
    return PreservedAnalyses::none();
  }
};

#define AFTER_UNROLLING                                                                            \
  "sroa<preserve-cfg>,infer-alignment,instcombine<no-verify-fixpoint>,"                            \
  "loop-mssa(licm<allowspeculation>),loop-sink,instsimplify,simplifycfg"

// Null at the levels that do not unroll.
const char *late_unrolling(OptimizationLevel level) {
  if (level == OptimizationLevel::O2)
    return "function(loop-unroll<O2>," AFTER_UNROLLING ")";
  if (level == OptimizationLevel::O3)
    return "function(loop-unroll<O3>," AFTER_UNROLLING ")";
  return nullptr;
}

// The unit of the engine's own functions. It lists no types and no variables.
DICompileUnit *bare_unit(Module &module, DICompileUnit *model) {
  constexpr unsigned PRODUCER_OPERAND = 1;
  constexpr StringLiteral PRODUCER = "autodiff";
  NamedMDNode *units = module.getOrInsertNamedMetadata("llvm.dbg.cu");
  for (unsigned at = units->getNumOperands(); at-- > 0;)
    if (auto *unit = cast<DICompileUnit>(units->getOperand(at)); unit->getProducer() == PRODUCER)
      return unit;
  DICompileUnit *unit = MDNode::replaceWithDistinct(model->clone());
  unit->replaceOperandWith(PRODUCER_OPERAND, MDString::get(module.getContext(), PRODUCER));
  unit->replaceEnumTypes(nullptr);
  unit->replaceRetainedTypes(nullptr);
  unit->replaceGlobalVariables(nullptr);
  unit->replaceImportedEntities(nullptr);
  unit->replaceMacros(nullptr);
  units->addOperand(unit);
  return unit;
}

// Has only the names and the place of its model.
DISubprogram *bare_subprogram(Module &module, DISubprogram *model, StringRef name, StringRef symbol,
                              DINode::DIFlags flags) {
  LLVMContext &context = module.getContext();
  auto *type = DISubroutineType::get(context, DINode::FlagZero, 0, MDTuple::get(context, {}));
  DIScope *scope = dyn_cast_or_null<DINamespace>(model->getScope());
  return DISubprogram::getDistinct(
      context, scope && !symbol.empty() ? scope : model->getFile(), name, symbol, model->getFile(),
      model->getLine(), type, model->getLine(), nullptr, 0, 0, flags,
      DISubprogram::SPFlagDefinition | DISubprogram::SPFlagLocalToUnit,
      bare_unit(module, model->getUnit()));
}

// Takes the blocks and the types out of locations. Each `let` nests one deeper, and LLVM often
// walks them all, and all the types that a function names.
class Flattener {
  Module &module;
  DenseMap<DILocalScope *, DISubprogram *> functions;
  DenseMap<DILocation *, DILocation *> flat;

public:
  explicit Flattener(Module &module) : module(module) {}

  DISubprogram *function_of(DILocalScope *scope) {
    SmallVector<DILocalScope *> way;
    for (; !isa<DISubprogram>(scope) && !functions.count(scope);
         scope = cast<DILexicalBlockBase>(scope)->getScope())
      way.push_back(scope);
    DISubprogram *function = functions.lookup(scope);
    if (!function) {
      auto *model = cast<DISubprogram>(scope);
      function = bare_subprogram(module, model, model->getName(), model->getLinkageName(),
                                 model->getFlags() & DINode::FlagArtificial);
      way.push_back(model);
    }
    for (DILocalScope *block : way)
      functions[block] = function;
    return function;
  }

  DILocation *operator()(DILocation *old) {
    if (!old)
      return nullptr;
    if (DILocation *known = flat.lookup(old))
      return known;
    LLVMContext &context = old->getContext();
    DILocalScope *scope = function_of(old->getScope());
    if (scope->getFile() != old->getFile())
      scope = DILexicalBlockFile::get(context, scope, old->getFile(), 0);
    DILocation *caller = (*this)(old->getInlinedAt());
    return flat[old] = DILocation::get(context, old->getLine(), old->getColumn(), scope, caller);
  }
};

} // namespace

extern "C" {

unsigned autodiff_type_bits(Type *type) { return type->getScalarSizeInBits(); }

void autodiff_register(PassBuilder *builder, const Hooks *given) {
  Hooks hooks = *given;
  // Only pipelines that run before linking have a start.
  auto before_link = std::make_shared<bool>(false);
  // Whether the engine has yet to see the code that is being optimised.
  auto fences = std::make_shared<bool>(false);
  builder->registerPipelineStartEPCallback([=](ModulePassManager &passes, OptimizationLevel level) {
    *before_link = true;
    passes.addPass(ModuleHook([=](Module &module, auto &) {
      *fences = level != OptimizationLevel::O0;
      hooks.start(&module, *fences);
    }));
  });
  builder->registerOptimizerEarlyEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel, ThinOrFullLTOPhase phase) {
        if (phase == ThinOrFullLTOPhase::None || phase == ThinOrFullLTOPhase::ThinLTOPostLink)
          passes.addPass(ModuleHook([=](Module &module, auto &) {
            if (hooks.machine_code(&module))
              *fences = false;
          }));
      });
  // The link's pipeline unrolls before it packs scalars into vectors, which slows down chains of
  // dependent operations. Unrolling waits until the end, where a build without LTO has it.
  auto unrolling_waits = std::make_shared<bool>(false);
  builder->registerFullLinkTimeOptimizationEarlyEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level) {
        passes.addPass(ModuleHook([=](Module &module, ModuleAnalysisManager &analyses) {
          // In case rustc has handed over its files, and never said what it exports.
          merge_kept_files(module, [](Module &) {});
          Session session{*builder, analyses, module, *fences};
          hooks.link(&session, &module, level != OptimizationLevel::O0);
          *unrolling_waits = late_unrolling(level) != nullptr;
        }));
      });
  builder->registerFullLinkTimeOptimizationLastEPCallback(
      [=](ModulePassManager &passes, OptimizationLevel level) {
        if (const char *unrolling = late_unrolling(level)) {
          passes.addPass(ModuleHook([=](Module &, auto &) { *unrolling_waits = false; }));
          cantFail(builder->parsePassPipeline(passes, unrolling));
        }
        passes.addPass(ModuleHook([=](Module &module, auto &) { hooks.linked(&module); }));
      });
  auto *instrumentation = builder->getPassInstrumentationCallbacks();
  if (!instrumentation)
    return;
  instrumentation->registerShouldRunOptionalPassCallback([=](StringRef pass, Any) {
    if (*unrolling_waits && pass.ends_with("LoopUnrollPass"))
      return false;
    return !hooks.holds_back(pass.data(), pass.size(), *before_link);
  });
  // The hook adds only pure instructions, which no analysis has to hear of.
  instrumentation->registerBeforeNonSkippedPassCallback([=](StringRef pass, Any unit) {
    if (const auto *function = *fences ? any_cast<const Function *>(&unit) : nullptr)
      hooks.before_pass(const_cast<Function *>(*function), pass.data(), pass.size());
  });
}

bool autodiff_run_on_module(Session *session, const char *text, size_t length) {
  ModulePassManager passes;
  if (errorToBool(session->builder.parsePassPipeline(passes, StringRef(text, length))))
    return false;
  passes.run(session->module, session->analyses);
  session->function_analyses().clear();
  return true;
}

bool autodiff_run_on_function(Session *session, Function *function, const char *text, size_t length,
                              bool fences) {
  FunctionPassManager &passes = session->pipelines[StringRef(text, length)];
  if (passes.isEmpty() &&
      errorToBool(session->builder.parsePassPipeline(passes, StringRef(text, length))))
    return false;
  auto &analyses = session->function_analyses();
  session->fences = fences;
  passes.run(*function, analyses);
  session->fences = false;
  // The caller edits functions behind the manager's back.
  analyses.clear(*function, function->getName());
  return true;
}

bool autodiff_target_allows_inlining(Session *session, Function *caller, Function *callee) {
  auto &analyses = session->function_analyses();
  bool allowed = analyses.getResult<TargetIRAnalysis>(*callee).areInlineCompatible(caller, callee);
  analyses.clear(*callee, callee->getName());
  return allowed;
}

// The clone has no variable records or blocks, which would only slow every pass down.
Function *autodiff_clone_function(Function *function) {
  ValueToValueMapTy map;
  Function *clone = CloneFunction(function, map);
  clone->setComdat(nullptr);
  Flattener flatten(*clone->getParent());
  if (DISubprogram *subprogram = clone->getSubprogram())
    clone->setSubprogram(flatten.function_of(subprogram));
  auto flatten_any = [&](Metadata *node) -> Metadata * {
    return isa_and_nonnull<DILocation>(node) ? flatten(cast<DILocation>(node)) : node;
  };
  for (BasicBlock &block : *clone)
    for (Instruction &instruction : block) {
      instruction.dropDbgRecords();
      instruction.setDebugLoc(DebugLoc(flatten(instruction.getDebugLoc().get())));
      updateLoopMetadataDebugLocations(instruction, flatten_any);
    }
  return clone;
}

void autodiff_start_block(Instruction *instruction) {
  instruction->getParent()->splitBasicBlock(instruction->getIterator());
}

bool autodiff_inline_call(CallBase *call) {
  InlineFunctionInfo info;
  return InlineFunction(*call, info, /*MergeAttributes=*/true).isSuccess();
}

// Says that the block, which is a whole loop, carries no dependence through memory.
void autodiff_mark_parallel(BasicBlock *block) {
  LLVMContext &context = block->getContext();
  MDNode *group = MDNode::getDistinct(context, {});
  for (Instruction &instruction : *block)
    if (isa<LoadInst, StoreInst>(instruction))
      instruction.setMetadata(LLVMContext::MD_access_group, group);
  MDNode *parallel =
      MDNode::get(context, {MDString::get(context, "llvm.loop.parallel_accesses"), group});
  MDNode *loop = MDNode::getDistinct(context, {nullptr, parallel});
  loop->replaceOperandWith(0, loop);
  block->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
}

// Keeps the loop vectoriser from a loop of one block.
void autodiff_mark_unrolled(BasicBlock *block) {
  LLVMContext &context = block->getContext();
  Metadata *one = ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), 1));
  MDNode *done = MDNode::get(context, {MDString::get(context, "llvm.loop.isvectorized"), one});
  MDNode *loop = MDNode::getDistinct(context, {nullptr, done});
  loop->replaceOperandWith(0, loop);
  block->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
}

Value *autodiff_strip_offsets(Module *module, Value *pointer, int64_t *offset) {
  APInt bytes(64, 0);
  Value *base = pointer->stripAndAccumulateConstantOffsets(module->getDataLayout(), bytes, true);
  *offset = bytes.getSExtValue();
  return base;
}

// Gives the low and the high word of an integer or float constant of at most 128 bits.
bool autodiff_constant_bits(Value *constant, uint64_t *words) {
  APInt bits;
  // A vector of equal lanes may be of these classes too.
  if (constant->getType()->isVectorTy())
    return false;
  if (auto *integer = dyn_cast<ConstantInt>(constant))
    bits = integer->getValue();
  else if (auto *number = dyn_cast<ConstantFP>(constant))
    bits = number->getValueAPF().bitcastToAPInt();
  else if (const APInt *bytes = bits_of_bytes(constant))
    bits = *bytes;
  else
    return false;
  words[0] = bits.getRawData()[0];
  words[1] = bits.getNumWords() > 1 ? bits.getRawData()[1] : 0;
  return bits.getActiveBits() <= 128;
}

// The symbol of the function around a scope, or its plain name if it has none.
const char *autodiff_scope_function(DILocalScope *scope, size_t *length) {
  DISubprogram *function = scope->getSubprogram();
  StringRef name = function->getLinkageName();
  if (name.empty())
    name = function->getName();
  *length = name.size();
  return name.data();
}

// The C API would first number the metadata of every function in the module.
char *autodiff_print_function(Function *function) {
  std::string text;
  raw_string_ostream stream(text);
  function->print(stream);
  return LLVMCreateMessage(text.c_str());
}

char *autodiff_demangle(const char *symbol, size_t length) {
  return itaniumDemangle(std::string_view(symbol, length), /*ParseParams=*/false);
}

DISubprogram *autodiff_place_beside(Function *function, DISubprogram *model, const char *name,
                                    size_t length) {
  function->setSubprogram(bare_subprogram(*function->getParent(), model, StringRef(name, length),
                                          StringRef(), DINode::FlagArtificial));
  return function->getSubprogram();
}
}

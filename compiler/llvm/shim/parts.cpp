// Takes functions out of the module to be compiled apart: those that are too large to optimise, and
// in a dev build those that are still as their files have them.
//
// A *part* is some functions of one file. Its machine code is made from the file, and so depends
// only on the file and on which functions it has. Every variable stays in the module, and so exists
// once.

#include "merge.h"
#include "session.h"

#include "llvm-c/BitWriter.h"
#include "llvm-c/Core.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace {

// An explicit instantiation may name a private member.
TargetMachine *machine_of(PassBuilder &builder);
template <TargetMachine *PassBuilder::*member> struct Reveal {
  friend TargetMachine *machine_of(PassBuilder &builder) { return builder.*member; }
};
template struct Reveal<&PassBuilder::TM>;

std::unique_ptr<TargetMachine> copy_of(const TargetMachine &model) {
  return std::unique_ptr<TargetMachine>(model.getTarget().createTargetMachine(
      model.getTargetTriple(), model.getTargetCPU(), model.getTargetFeatureString(), model.Options,
      model.getRelocationModel(), model.getCodeModel(), model.getOptLevel()));
}

// Visits the globals that some code names, each once.
class References {
  SmallPtrSet<Constant *, 32> seen;
  SmallVector<Constant *> pending;

  void add_operands(User &user) {
    for (Value *operand : user.operand_values())
      if (auto *constant = dyn_cast<Constant>(operand))
        add(constant);
  }

public:
  // It starts with these functions, and what they name.
  explicit References(ArrayRef<Function *> functions = {}) {
    for (Function *function : functions) {
      add(function);
      add_within(*function);
    }
  }

  void add(Constant *constant) {
    if (!isa<ConstantData>(constant) && seen.insert(constant).second)
      pending.push_back(constant);
  }

  // Those in a body, an initial value or an alias.
  void add_within(GlobalValue &global) {
    add_operands(global);
    if (auto *function = dyn_cast<Function>(&global))
      for (BasicBlock &block : *function)
        for (Instruction &instruction : block)
          add_operands(instruction);
  }

  GlobalValue *next() {
    while (!pending.empty()) {
      Constant *constant = pending.pop_back_val();
      if (auto *global = dyn_cast<GlobalValue>(constant))
        return global;
      add_operands(*constant);
    }
    return nullptr;
  }
};

std::string digest(StringRef bytes) {
  XXH128_hash_t hash = xxh3_128bits(arrayRefFromStringRef(bytes));
  return utohexstr(hash.high64, false, 16) + utohexstr(hash.low64, false, 16);
}

struct Part {
  const MemoryBuffer *file;
  // Its own, since the host changes the options of its machine as it goes.
  std::shared_ptr<const TargetMachine> machine;
  std::vector<Function *> functions;
  std::vector<unsigned> positions;
  std::string file_digest, key;
  // Null if the file is one that was merged.
  std::shared_ptr<MemoryBuffer> own_file;

  // The symbol of a global that was local. Demanglers leave out such a suffix.
  std::string symbol(StringRef name, unsigned position) const {
    return (name + ".llvm." + file_digest.substr(0, 16) + utohexstr(position)).str();
  }
};

void hide(GlobalValue &global) {
  global.setLinkage(GlobalValue::ExternalLinkage);
  global.setVisibility(GlobalValue::HiddenVisibility);
  // A variable stays in its group, by which the linker keeps the records of coverage counters.
  if (auto *function = dyn_cast<Function>(&global))
    function->setComdat(nullptr);
}

// Puts a declaration in the place of a definition of any kind.
GlobalValue &declare(GlobalValue &global) {
  Module &module = *global.getParent();
  GlobalObject *object = dyn_cast<GlobalObject>(&global);
  if (auto *function = dyn_cast<Function>(&global)) {
    function->deleteBody();
  } else if (auto *variable = dyn_cast<GlobalVariable>(&global)) {
    variable->setInitializer(nullptr);
  } else {
    if (auto *type = dyn_cast<FunctionType>(global.getValueType()))
      object = Function::Create(type, GlobalValue::ExternalLinkage, "", module);
    else
      object =
          new GlobalVariable(module, global.getValueType(), false, GlobalValue::ExternalLinkage,
                             nullptr, "", nullptr, global.getThreadLocalMode());
    object->takeName(&global);
    global.replaceAllUsesWith(object);
    global.eraseFromParent();
  }
  object->setLinkage(GlobalValue::ExternalLinkage);
  object->setComdat(nullptr);
  object->clearMetadata();
  object->setDSOLocal(object->isImplicitDSOLocal());
  return *object;
}

// A unit lists variables and enumerations, which would all be described whether they are there or
// not.
void trim_debug_information(Module &module) {
  DenseSet<Metadata *> defined;
  for (GlobalVariable &variable : module.globals()) {
    SmallVector<DIGlobalVariableExpression *, 1> descriptions;
    variable.getDebugInfo(descriptions);
    defined.insert(descriptions.begin(), descriptions.end());
  }
  for (DICompileUnit *unit : module.debug_compile_units()) {
    SmallVector<Metadata *> kept;
    for (Metadata *description : unit->getGlobalVariables())
      if (defined.contains(description))
        kept.push_back(description);
    unit->replaceGlobalVariables(MDTuple::get(module.getContext(), kept));
    unit->replaceEnumTypes(nullptr);
  }
}

// Leaves of a file's module the part's functions, and the constants that they name.
Error cut_out(const Part &part, Module &module) {
  if (Error error = module.materializeMetadata())
    return error;
  std::vector<GlobalValue *> globals;
  for (GlobalValue &global : module.global_values())
    globals.push_back(&global);
  References references;
  DenseSet<GlobalValue *> defined, named;
  for (unsigned position : part.positions) {
    defined.insert(globals[position]);
    references.add(globals[position]);
  }
  while (GlobalValue *global = references.next()) {
    named.insert(global);
    if (!defined.contains(global) && !is_duplicable(*global))
      continue;
    if (Error error = global->materialize())
      return error;
    references.add_within(*global);
  }
  std::vector<GlobalValue *> unused;
  for (auto [position, global] : enumerate(globals)) {
    bool is_named = named.contains(global), is_local = global->hasLocalLinkage();
    if (is_named && (global->isDeclaration() || is_duplicable(*global)))
      continue;
    if (is_named && is_local)
      global->setName(part.symbol(global->getName(), position));
    bool is_defined = defined.contains(global);
    GlobalValue &kept = is_defined ? *global : declare(*global);
    if (!is_named)
      unused.push_back(&kept);
    else if (is_local || is_defined)
      hide(kept);
  }
  for (GlobalValue *global : unused) {
    global->removeDeadConstantUsers();
    global->eraseFromParent();
  }
  LLVMSetModuleInlineAsm2(wrap(&module), "", 0);
  trim_debug_information(module);
  return Error::success();
}

// Gives what the part of a merged file names the symbols that its object has for it.
void expose_symbols(const Part &part) {
  References references(part.functions);
  while (GlobalValue *global = references.next()) {
    const Origin *origin = origin_of(global);
    if (origin && origin->is_duplicable) {
      references.add_within(*global);
    } else if (origin && global->hasLocalLinkage()) {
      // Only its own file can name what was local.
      take_name(*global, origin->was_local ? part.symbol(origin->name, origin->position)
                                           : origin->name.str());
      hide(*global);
    }
  }
}

// rustc will meet the same error in the module, and can say where it is.
struct Silence : DiagnosticHandler {
  bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
};

} // namespace

extern "C" {

using Parts = std::vector<Part>;

// The module's dead code must be gone.
Parts *autodiff_find_parts(Session *session) {
  std::shared_ptr machine = copy_of(*machine_of(session->builder));
  DenseSet<const GlobalObject *> aliased;
  for (GlobalAlias &alias : session->module.aliases())
    aliased.insert(alias.getAliaseeObject());
  for (GlobalIFunc &choice : session->module.ifuncs())
    aliased.insert(choice.getResolverFunction());
  MapVector<const MemoryBuffer *, Part> by_file;
  Fingerprinter fingerprint;
  for (Function &function : session->module) {
    const Origin *origin = origin_of(&function);
    if (!origin || !origin->fingerprint || !function.hasLocalLinkage() ||
        aliased.contains(&function) || fingerprint(function) != origin->fingerprint)
      continue;
    by_file[origin->file].functions.push_back(&function);
    by_file[origin->file].positions.push_back(origin->position);
  }
  auto *parts = new Parts;
  for (auto &[file, part] : by_file) {
    part.file = file;
    part.machine = machine;
    part.file_digest = digest(file->getBuffer());
    llvm::sort(part.positions);
    std::string facts =
        (part.file_digest + machine->getTargetCPU() + machine->getTargetFeatureString()).str();
    for (unsigned position : part.positions)
      facts += " " + utohexstr(position);
    part.key = digest(facts);
    parts->push_back(std::move(part));
  }
  return parts;
}

// Deals the functions out to parts of about one size. Their file is the module as it is now.
Parts *autodiff_make_parts(Session *session, Function *const *functions, size_t count,
                           size_t parts) {
  Module &module = session->module;
  References references(ArrayRef(functions, count));
  while (GlobalValue *global = references.next()) {
    if (is_duplicable(*global)) {
      references.add_within(*global);
    } else if (global->hasLocalLinkage()) {
      // A native library may have a symbol of the plain name, but assembly may rely on that.
      if (module.getModuleInlineAsm().empty() || !global->hasName())
        global->setName(global->getName() + ".llvm.0");
      hide(*global);
    }
  }
  std::shared_ptr<MemoryBuffer> file(unwrap(LLVMWriteBitcodeToMemoryBuffer(wrap(&module))));
  DenseSet<const GlobalValue *> chosen(functions, functions + count);
  auto *all = new Parts(parts);
  std::vector<size_t> sizes(parts);
  for (auto [position, global] : enumerate(module.global_values())) {
    if (!chosen.contains(&global))
      continue;
    size_t at = min_element(sizes) - sizes.begin();
    sizes[at] += cast<Function>(global).getInstructionCount();
    (*all)[at].functions.push_back(cast<Function>(&global));
    (*all)[at].positions.push_back(position);
  }
  std::shared_ptr machine = copy_of(*machine_of(session->builder));
  for (auto [at, part] : enumerate(*all)) {
    part.own_file = file;
    part.file = file.get();
    part.machine = machine;
    part.key = std::to_string(at);
  }
  return all;
}

const Part *autodiff_part(const Parts *parts, size_t at) {
  return at < parts->size() ? &(*parts)[at] : nullptr;
}

const char *autodiff_part_key(const Part *part) { return part->key.c_str(); }

// Any thread may call this, since it has a context and a machine of its own. Gives null on an
// error.
MemoryBuffer *autodiff_compile_part(const Part *part, void (*tidy)(Module *)) {
  LLVMContext context;
  context.setDiagnosticHandler(std::make_unique<Silence>());
  context.setDiscardValueNames(true);
  auto module = read_lazily(*part->file, context);
  if (errorToBool(module ? cut_out(*part, **module) : module.takeError()))
    return nullptr;
  tidy(module->get());
  std::unique_ptr<TargetMachine> machine = copy_of(*part->machine);
  SmallString<0> object;
  raw_svector_ostream stream(object);
  legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile))
    return nullptr;
  passes.run(**module);
  return context.getDiagHandlerPtr()->HasErrors ? nullptr
                                                : MemoryBuffer::getMemBufferCopy(object).release();
}

// Leaves declarations of the parts that the linker will be given.
void autodiff_remove_parts(Session *session, Parts *parts, const bool *is_compiled) {
  for (auto [at, part] : enumerate(*parts))
    if (is_compiled[at] && !part.own_file)
      expose_symbols(part);
  for (auto [at, part] : enumerate(*parts)) {
    for (Function *function : is_compiled[at] ? ArrayRef(part.functions) : ArrayRef<Function *>()) {
      if (Origin *origin = origin_of(function))
        origin->is_outline = false;
      declare(*function);
    }
  }
  session->function_analyses().clear();
}

void autodiff_free_parts(Parts *parts) { delete parts; }

void autodiff_trim_debug_information(Module *module) { trim_debug_information(*module); }
}

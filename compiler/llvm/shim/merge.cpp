// Merges the program's bitcode in rustc's place, and reads only what is needed.
//
// If machine code is kept between builds, most bodies are never needed. A function then starts as
// an *outline*, made from its file's summary. That has one call with all that the function calls as
// its arguments, and one with the other globals that it names, but for plain data. So it keeps the
// same code alive.

#include "merge.h"
#include "version.h"

#include "llvm-c/Core.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/ModuleSummaryIndex.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

#include <deque>
#include <set>

using namespace llvm;

namespace {

// Of two globals with one name, the stronger is the program's.
enum Strength { Declared, Borrowed, Weak, Strong };

Strength strength(const GlobalValue &global) {
  if (global.isDeclarationForLinker())
    return global.isDeclaration() ? Declared : Borrowed;
  bool is_one_of_many =
      global.hasComdat() && global.getComdat()->getSelectionKind() != Comdat::NoDeduplicate;
  return global.isWeakForLinker() || is_one_of_many ? Weak : Strong;
}

// As the list of a call's possible targets does.
bool names_global(const MDNode &note) {
  return isa<MDTuple>(note) && any_of(note.operands(), [](const MDOperand &operand) {
           return mdconst::dyn_extract_or_null<GlobalValue>(operand);
         });
}

std::unique_ptr<Module> empty_like(Module &model) {
  LLVMModuleRef empty = LLVMModuleCreateWithNameInContext("", wrap(&model.getContext()));
  LLVMSetTarget(empty, LLVMGetTarget(wrap(&model)));
  unwrap(empty)->setSourceFileName(model.getSourceFileName());
  unwrap(empty)->setDataLayout(model.getDataLayout());
  return std::unique_ptr<Module>(unwrap(empty));
}

// A file of bitcode. Its module gives up the bodies that are read, and never refers to the program.
struct Input {
  std::unique_ptr<MemoryBuffer> file;
  std::unique_ptr<Module> module;
  bool is_listed = false, is_used = false, is_summarised = false;
  std::unique_ptr<ModuleSummaryIndex> index = nullptr;
  DenseMap<const GlobalValue *, const FunctionSummary *> summaries{};
  DenseMap<GlobalValue::GUID, GlobalValue *> by_number{};

  // Null if the file has none.
  const FunctionSummary *summary(const Function &function) {
    if (!std::exchange(is_summarised, true))
      index = expectedToOptional(getModuleSummaryIndex(*file)).value_or(nullptr), list_summaries();
    return summaries.lookup(&function);
  }

  void list_summaries() {
    if (!index)
      return;
    for (const auto &entry : *index) {
      ValueInfo info = index->getValueInfo(entry);
      GlobalValue *global = by_number[info.getGUID()] = module->getNamedValue(info.name());
      for (const auto &summary : info.getSummaryList())
        summaries[global] = dyn_cast<FunctionSummary>(summary.get());
    }
  }
};

class Merger final : ValueMaterializer {
  std::deque<Input> inputs;
  DenseMap<const Module *, Input *> input_of;
  StringMap<Origin> named;
  std::deque<Origin> locals;
  // By the definitions in the files, and by those that were made of them.
  DenseMap<const Value *, Origin *> by_source, by_value;
  // Those that were made and have yet to be filled, and the functions that were filled.
  std::vector<Origin *> pending, filled;
  Module *program = nullptr;
  bool keeps_objects = is_set("AUTODIFF_KEPT_OBJECTS");

  void fail(const Twine &message) { fault = fault.empty() ? message.str() : fault; }

  Origin &symbol(StringRef name) {
    auto &entry = *named.try_emplace(name).first;
    entry.second.name = entry.first();
    return entry.second;
  }

  // Notes what the program has that files may name. C may have been linked in since the last time.
  void list_own() {
    for (GlobalValue &global : program->global_values()) {
      if (global.hasLocalLinkage() || global.hasAppendingLinkage() || find(&global))
        continue;
      Origin &origin = symbol(global.getName());
      origin.image = &global;
      origin.strength = strength(global);
      if (!global.isDeclaration())
        origin.made = &global, by_value[&global] = &origin;
    }
  }

  void list(Input &input) {
    input_of[input.module.get()] = &input;
    for (auto [position, global] : enumerate(input.module->global_values())) {
      if (global.isDeclaration())
        continue;
      bool is_own = global.hasLocalLinkage() || global.hasAppendingLinkage();
      Origin &origin = is_own ? locals.emplace_back() : symbol(global.getName());
      by_source[&global] = &origin;
      if (origin.strength == Strong && strength(global) == Strong)
        fail("two crates define the symbol `" + global.getName() + "`; rename one of the two");
      if (strength(global) <= origin.strength || (origin.source && origin.made))
        continue;
      origin.source = &global;
      origin.file = input.file.get();
      origin.position = position;
      origin.name = global.getName();
      origin.strength = strength(global);
      origin.was_local = global.hasLocalLinkage();
      origin.is_duplicable = is_duplicable(global);
    }
  }

  // Takes over a file's metadata and assembly, before any of its code.
  void use(Input &input) {
    if (std::exchange(input.is_used, true))
      return;
    Module &module = *input.module;
    check(module.materializeMetadata());
    append_assembly(*program, module);
    for (NamedMDNode &notes : module.named_metadata()) {
      if (&notes == module.getModuleFlagsMetadata())
        continue;
      NamedMDNode *all = program->getOrInsertNamedMetadata(notes.getName());
      for (MDNode *note : notes.operands())
        if (note->isDistinct() || !is_contained(all->operands(), note))
          all->addOperand(note);
    }
  }

  // LLVM's linker has the rules for flags. Most files have the same ones.
  void merge_flags() {
    std::unique_ptr<Module> all = empty_like(*program);
    std::set<std::vector<MDNode *>> seen;
    auto add = [&](NamedMDNode *flags) {
      if (!flags || !seen.emplace(flags->op_begin(), flags->op_end()).second)
        return;
      std::unique_ptr<Module> holder = empty_like(*program);
      for (MDNode *flag : flags->operands())
        holder->getOrInsertModuleFlagsMetadata()->addOperand(flag);
      Linker::linkModules(*all, std::move(holder));
    };
    NamedMDNode *own = program->getOrInsertModuleFlagsMetadata();
    add(own);
    for (Input &input : inputs)
      add(input.is_used ? input.module->getModuleFlagsMetadata() : nullptr);
    own->clearOperands();
    for (MDNode *flag : all->getOrInsertModuleFlagsMetadata()->operands())
      own->addOperand(flag);
  }

  template <typename Kind> static Kind *like(Kind *made, Kind &source) {
    made->copyAttributesFrom(&source);
    return made;
  }

  // A global of the program that is like one of a file, but has no body or value yet.
  GlobalValue &make(GlobalValue &source) {
    auto linkage = source.getLinkage();
    unsigned space = source.getAddressSpace();
    Type *type = source.getValueType();
    GlobalValue *made;
    if (auto *function = dyn_cast<Function>(&source))
      made = like(Function::Create(function->getFunctionType(), linkage, space, "", program),
                  *function);
    else if (auto *variable = dyn_cast<GlobalVariable>(&source))
      made = like(new GlobalVariable(*program, type, variable->isConstant(), linkage, nullptr, "",
                                     nullptr, variable->getThreadLocalMode(), space),
                  *variable);
    else if (auto *alias = dyn_cast<GlobalAlias>(&source))
      made = like(GlobalAlias::create(type, space, linkage, "", program), *alias);
    else
      made = like(GlobalIFunc::create(type, space, linkage, "", nullptr, program),
                  cast<GlobalIFunc>(source));
    if (source.hasLocalLinkage())
      made->setName(source.getName());
    else
      take_name(*made, source.getName().str());
    return *made;
  }

  Constant *image(Origin &origin) {
    if (!origin.image) {
      origin.image = origin.made = &make(*origin.source);
      by_value[origin.made] = &origin;
      pending.push_back(&origin);
    }
    return cast<Constant>(origin.image);
  }

  // What stands in the program for a global of a file.
  Constant *image(GlobalValue &global) {
    Origin *&known = by_source[&global];
    Origin &origin = *(known = known ? known : &symbol(global.getName()));
    if (origin.source)
      return image(origin);
    if (!origin.image) {
      // The engine declares intrinsics and C functions too.
      GlobalValue *declared = program->getNamedValue(global.getName());
      origin.image = declared && !declared->hasLocalLinkage() ? declared : &make(global);
    }
    auto *found = dyn_cast<GlobalValue>(origin.image);
    if (found && found->hasExternalWeakLinkage() && !global.hasExternalWeakLinkage())
      found->setLinkage(GlobalValue::ExternalLinkage);
    return cast<Constant>(origin.image);
  }

  Value *materialize(Value *value) override {
    auto *global = dyn_cast<GlobalValue>(value);
    return global ? image(*global) : nullptr;
  }

  void map_operands(User &user) {
    for (Use &operand : user.operands()) {
      auto *constant = dyn_cast<Constant>(operand);
      if (constant && !isa<ConstantData>(constant))
        operand = map(*constant);
    }
  }

  Constant *map(Constant &constant) {
    if (auto *global = dyn_cast<GlobalValue>(&constant))
      return image(*global);
    ValueToValueMapTy parts;
    return MapValue(&constant, parts, RF_NoModuleLevelChanges, nullptr, this);
  }

  // Hints and debug records must neither bring a global in, nor go on naming a file's.
  void map_notes(Instruction &instruction) {
    instruction.eraseMetadataIf([](unsigned, MDNode *note) { return names_global(*note); });
    for (DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange())) {
      for (Value *value : to_vector(record.location_ops())) {
        const Origin *origin = by_source.lookup(value);
        if (origin && origin->image)
          record.replaceVariableLocationOp(value, origin->image, /*AllowEmpty=*/true);
        else if (isa<Constant>(value) && !isa<ConstantData>(value))
          record.replaceVariableLocationOp(value, PoisonValue::get(value->getType()), true);
      }
    }
  }

  void take_body(Function &function, Function &source) {
    use(*input_of[source.getParent()]);
    if (!source.isMaterializable())
      return fail("the body of `" + source.getName() + "` is needed twice");
    if (Error error = source.materialize())
      return check(std::move(error));
    function.copyMetadata(&source, 0);
    source.clearMetadata();
    for (auto [old, own] : zip(source.args(), function.args()))
      old.replaceAllUsesWith(&own);
    function.splice(function.end(), &source);
    for (BasicBlock &block : function)
      for (Instruction &instruction : block)
        map_operands(instruction);
    for (BasicBlock &block : function)
      for (Instruction &instruction : block)
        map_notes(instruction);
  }

  // Whether it leads to no function and no static, as a message or a source location does not.
  bool is_plain_data(const Value *value, unsigned depth = 4) const {
    const Origin *origin = by_source.lookup(value);
    if (isa<GlobalValue>(value) && !(origin && origin->is_duplicable))
      return false;
    return all_of(cast<User>(value)->operand_values(),
                  [&](const Value *part) { return depth > 0 && is_plain_data(part, depth - 1); });
  }

  // Says whether the file's summary was enough for that.
  bool outline(Function &function, Function &source) {
    Input &input = *input_of[source.getParent()];
    const FunctionSummary *summary = input.summary(source);
    if (!summary)
      return false;
    SmallVector<Value *> lists[2];
    for (const auto &call : summary->calls())
      lists[0].push_back(input.by_number.lookup(call.first.getGUID()));
    for (ValueInfo reference : summary->refs())
      lists[1].push_back(input.by_number.lookup(reference.getGUID()));
    // The function names that by itself.
    if (source.hasPersonalityFn())
      erase(lists[1], source.getPersonalityFn());
    if (is_contained(lists[0], nullptr) || is_contained(lists[1], nullptr))
      return false;
    erase_if(lists[1], [&](Value *global) { return is_plain_data(global); });
    LLVMContext &context = function.getContext();
    BasicBlock *block = BasicBlock::Create(context, "", &function);
    for (auto &list : lists) {
      for (Value *&global : list)
        global = image(*cast<GlobalValue>(global));
      CallInst::Create(FunctionType::get(Type::getVoidTy(context), true),
                       PoisonValue::get(function.getType()), list, "", block);
    }
    new UnreachableInst(context, block);
    return true;
  }

  // Joins a list such as `llvm.used` to the program's.
  void append(GlobalVariable &list) {
    SmallVector<Constant *> members;
    GlobalVariable *earlier = program->getNamedGlobal(list.getName());
    for (Constant *part :
         {earlier ? earlier->getInitializer() : nullptr, map(*list.getInitializer())})
      for (unsigned at = 0; part && at < part->getType()->getArrayNumElements(); at++)
        members.push_back(part->getAggregateElement(at));
    if (earlier)
      earlier->eraseFromParent();
    auto *type = ArrayType::get(list.getValueType()->getArrayElementType(), members.size());
    cast<GlobalVariable>(make(list)).replaceInitializer(ConstantArray::get(type, members));
  }

  void fill(Origin &origin) {
    GlobalValue &source = *origin.source, &made = *cast<GlobalValue>(origin.made);
    if (auto *function = dyn_cast<Function>(&made)) {
      map_operands(*function);
      // Assembly refers to local symbols by names that must not change.
      bool may_be_apart = keeps_objects && source.getParent()->getModuleInlineAsm().empty();
      origin.is_outline = may_be_apart && outline(*function, cast<Function>(source));
      if (!origin.is_outline)
        take_body(*function, cast<Function>(source));
      if (may_be_apart)
        filled.push_back(&origin);
    } else if (auto *variable = dyn_cast<GlobalVariable>(&made)) {
      use(*input_of[source.getParent()]);
      variable->setInitializer(map(*cast<GlobalVariable>(source).getInitializer()));
      variable->copyMetadata(cast<GlobalVariable>(&source), 0);
    } else {
      made.setOperand(0, map(*cast<Constant>(source.getOperand(0))));
    }
    Comdat *group = isa<GlobalObject>(source) ? source.getComdat() : nullptr;
    if (!group)
      return;
    cast<GlobalObject>(made).setComdat(program->getOrInsertComdat(group->getName()));
    made.getComdat()->setSelectionKind(group->getSelectionKind());
    if (group->getUsers().size() > 1)
      for (GlobalObject &member : source.getParent()->global_objects())
        if (member.getComdat() == group)
          image(member);
  }

  void fill_all() {
    for (size_t at = 0; at < pending.size(); at++)
      fill(*pending[at]);
    pending.clear();
    Fingerprinter fingerprint;
    for (Origin *origin : std::exchange(filled, {}))
      origin->fingerprint = fingerprint(*cast<Function>(origin->made));
  }

public:
  // The first thing that went wrong. rustc does not listen to LLVM while it merges.
  std::string fault;

  void check(Error error) {
    if (error)
      fail("cannot read bitcode: " + toString(std::move(error)));
  }

  Module *merged() const { return program; }
  bool has_inputs() const { return !inputs.empty(); }

  Origin *find(const Value *global) const {
    // A new global may have the address of one that was erased.
    Origin *origin = by_value.lookup(global);
    return origin && origin->made == global ? origin : nullptr;
  }

  bool is_outline(const Value *function) const {
    const Origin *origin = keeps_objects ? find(function) : nullptr;
    return origin && origin->is_outline;
  }

  // Gives an empty module to stand for the file.
  Reading add(MemoryBufferRef bitcode, LLVMContext &context) {
    auto file = MemoryBuffer::getMemBufferCopy(bitcode.getBuffer());
    Reading module = read_lazily(*file, context);
    if (!module)
      return module;
    inputs.push_back({std::move(file), std::move(*module)});
    return empty_like(*inputs.back().module);
  }

  // Brings in what the module refers to, and what the new files export.
  void merge(Module &module, Internalize internalize) {
    bool is_first = !std::exchange(program, &module);
    list_own();
    std::vector<Input *> added;
    for (Input &input : inputs)
      if (!std::exchange(input.is_listed, true))
        added.push_back(&input), list(input), internalize(*input.module);
    std::vector<std::pair<GlobalValue *, Origin *>> outdone;
    for (GlobalValue &global : module.global_values()) {
      Origin *origin = global.hasLocalLinkage() ? nullptr : &symbol(global.getName());
      if (origin && origin->source && origin->strength > strength(global))
        outdone.push_back({&global, origin});
    }
    for (auto [global, origin] : outdone) {
      global->setName("");
      origin->image = nullptr;
      global->replaceAllUsesWith(image(*origin));
      global->eraseFromParent();
    }
    if (is_first)
      internalize(module);
    for (Input *input : added) {
      // On WebAssembly a file may hold nothing but a custom section, as metadata.
      if (!input->module->getModuleInlineAsm().empty() || module.getTargetTriple().isWasm())
        use(*input);
      for (GlobalValue &global : input->module->global_values())
        if (global.hasAppendingLinkage())
          append(cast<GlobalVariable>(global));
        else if (!global.hasLocalLinkage() && !global.isDeclarationForLinker())
          image(global);
    }
    fill_all();
    if (is_first)
      merge_flags();
  }

  // Puts the real body in the place of an outline. It names whatever has replaced a global since.
  void read_body(Value *value) {
    if (!is_outline(value))
      return;
    Origin &origin = *find(value);
    Function &function = *cast<Function>(value);
    if (std::exchange(origin.fingerprint, 0) == Fingerprinter()(function))
      filled.push_back(&origin);
    origin.is_outline = false;
    function.front().eraseFromParent();
    take_body(function, *cast<Function>(origin.source));
    fill_all();
  }

  void read_users(Value &value, bool callers_too) {
    if (auto *parameter = dyn_cast<Argument>(&value))
      return read_body(parameter->getParent());
    if (!keeps_objects || !isa<GlobalValue>(value))
      return;
    SmallVector<Function *> holders;
    for (User *user : value.users()) {
      auto *list = dyn_cast<CallInst>(user);
      if (list && is_outline(list->getFunction()) && (callers_too || list->getPrevNode()))
        holders.push_back(list->getFunction());
    }
    for (Function *holder : holders)
      read_body(holder);
  }
};

// It is never destroyed, and neither is the program's context.
Merger &merger() {
  static Merger &only = *new Merger;
  return only;
}

} // namespace

Origin *origin_of(const Value *global) { return merger().find(global); }

Reading read_lazily(MemoryBufferRef file, LLVMContext &context) {
  auto modules = getBitcodeModuleList(file);
  if (!modules || modules->size() != 1)
    return modules ? createStringError("expected a single module") : modules.takeError();
  // Only a module that is imported from reads each node of metadata when it is first needed.
  return modules->front().getLazyModule(context, /*ShouldLazyLoadMetadata=*/true,
                                        /*IsImporting=*/is_set("AUTODIFF_KEPT_OBJECTS"));
}

void take_name(GlobalValue &global, const std::string &name) {
  GlobalValue *holder = global.getParent()->getNamedValue(name);
  if (!holder || holder == &global)
    return global.setName(name);
  global.takeName(holder);
  holder->setName(name);
}

Reading keep_file(MemoryBufferRef bitcode, LLVMContext &context) {
  return merger().add(bitcode, context);
}

bool merge_kept_files(Module &program, Internalize internalize) {
  bool has_any = !merged_program() && merger().has_inputs();
  if (has_any)
    merger().merge(program, internalize);
  return has_any;
}

Module *merged_program() { return merger().merged(); }

extern "C" {

const char *autodiff_merging_fault() { return merger().fault.c_str(); }

bool autodiff_is_merging() { return merged_program(); }

// Adds a crate that exports nothing. It may use what the program's files hold and the program does
// not.
void autodiff_merge(Module *program, const char *bitcode, size_t length) {
  MemoryBufferRef file(StringRef(bitcode, length), "");
  merger().check(merger().add(file, program->getContext()).takeError());
  merger().merge(*program, [](Module &module) {
    for (GlobalValue &global : module.global_values())
      if (!global.isDeclarationForLinker() && !global.hasAppendingLinkage())
        global.setLinkage(GlobalValue::InternalLinkage);
  });
}

void autodiff_read_body(Value *function) { merger().read_body(function); }

bool autodiff_is_outline(Value *function) { return merger().is_outline(function); }

void autodiff_read_users(Value *value, bool callers_too) {
  merger().read_users(*value, callers_too);
}
}

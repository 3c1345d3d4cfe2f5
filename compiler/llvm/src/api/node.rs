//! Values of every kind, and basic blocks.

use std::iter::successors;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyFunction};
use llvm_sys::core::*;
use llvm_sys::{LLVMUnnamedAddr, LLVMVisibility};

use super::*;

/// Any value.
impl Node {
    bind! {
        fn ty() -> Ty = LLVMTypeOf;
        fn context() -> Context = LLVMGetValueContext;
        fn is_instruction() -> bool = LLVMIsAInstruction;
        fn is_constant() -> bool = LLVMIsConstant;
        fn is_expression() -> bool = LLVMIsAConstantExpr;
        fn is_undefined() -> bool = LLVMIsAUndefValue;
        fn is_global() -> bool = LLVMIsAGlobalValue;
        fn is_function() -> bool = LLVMIsAFunction;
        fn is_variable() -> bool = LLVMIsAGlobalVariable;
        fn is_assembly() -> bool = LLVMIsAInlineAsm;
        fn is_data_array() -> bool = LLVMIsAConstantDataSequential;
        fn replace_uses(new: Node) = LLVMReplaceAllUsesWith;
        fn operand(index: u32) -> Node = LLVMGetOperand;
        fn set_operand(index: u32, new: Node) = LLVMSetOperand;
        fn operand_count() -> i32 = LLVMGetNumOperands;
        fn first_use() -> Option<Use> = LLVMGetFirstUse;
        fn as_metadata() -> Metadata = LLVMValueAsMetadata;
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM gives the name with its length.
        unsafe { copy_text(LLVMGetValueName2(self.raw(), &mut length), length) }
    }

    /// It copies nothing, and so is quick enough to ask of every global.
    pub fn name_contains(self, text: &str) -> bool {
        let mut length = 0;
        // SAFETY: LLVM gives the name with its length, and never null.
        let name = unsafe {
            let start = LLVMGetValueName2(self.raw(), &mut length);
            std::slice::from_raw_parts(start.cast(), length)
        };
        str::from_utf8(name).is_ok_and(|it| it.contains(text))
    }

    pub fn set_name(self, name: &str) {
        // SAFETY: LLVM copies that many bytes.
        unsafe { LLVMSetValueName2(self.raw(), name.as_ptr().cast(), name.len()) }
    }

    pub fn operands(self) -> impl Iterator<Item = Node> {
        (0..self.operand_count() as u32).map(move |index| self.operand(index))
    }

    /// Whether it is an instruction with this opcode.
    pub fn is(self, opcode: Opcode) -> bool {
        self.is_instruction() && self.opcode() == opcode
    }

    pub fn is_call(self) -> bool {
        self.is_instruction() && matches!(self.opcode(), Opcode::LLVMCall | Opcode::LLVMInvoke)
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> String {
        let mut length = 0;
        // SAFETY: LLVM gives the text with its length.
        unsafe { copy_text(LLVMGetInlineAsmAsmString(self.raw(), &mut length), length) }
    }
}

/// Constants.
impl Node {
    bind! {
        fn is_zero() -> bool = LLVMIsNull;
        fn expression_opcode() -> Opcode = LLVMGetConstOpcode;
        fn member(index: u32) -> Option<Node> = LLVMGetAggregateElement;
        fn constant_bits_as(ty: Ty) -> Node = LLVMConstBitCast;
        fn constant_to_pointer(ty: Ty) -> Node = LLVMConstIntToPtr;
        fn constant_to_int(ty: Ty) -> Node = LLVMConstPtrToInt;
    }

    pub fn constant_vector(lanes: &[Node]) -> Node {
        // SAFETY: the array has that many live constants.
        Node::wrap(unsafe { LLVMConstVector(array(lanes), lanes.len() as _) })
    }

    pub fn constant_offset(self, bytes: i64) -> Node {
        let context = self.context();
        let index = [context.int(64).constant((bytes as u64).into())];
        // SAFETY: the array has one live constant.
        Node::wrap(unsafe { LLVMConstGEP2(context.int(8).raw(), self.raw(), array(&index), 1) })
    }
}

/// Globals and functions.
impl Node {
    bind! {
        fn module() -> Module = LLVMGetGlobalParent;
        fn is_declaration() -> bool = LLVMIsDeclaration;
        fn linkage() -> Linkage = LLVMGetLinkage;
        fn set_linkage(linkage: Linkage) = LLVMSetLinkage;
        fn set_visibility(visibility: LLVMVisibility) = LLVMSetVisibility;
        fn set_unnamed_address(unnamed: LLVMUnnamedAddr) = LLVMSetUnnamedAddress;
        /// The signature of a function, or the type of what a variable holds.
        fn content_type() -> Ty = LLVMGlobalGetValueType;
        fn initializer() -> Option<Node> = LLVMGetInitializer;
        fn set_initializer(value: Node) = LLVMSetInitializer;
        fn is_read_only() -> bool = LLVMIsGlobalConstant;
        fn set_read_only(read_only: bool) = LLVMSetGlobalConstant;
        fn next_variable() -> Option<Node> = LLVMGetNextGlobal;
        fn next_function() -> Option<Node> = LLVMGetNextFunction;
        fn delete_function() = LLVMDeleteFunction;
        fn intrinsic_id() -> u32 = LLVMGetIntrinsicID;
        fn convention() -> u32 = LLVMGetFunctionCallConv;
        fn set_convention(convention: u32) = LLVMSetFunctionCallConv;
        fn has_personality() -> bool = LLVMHasPersonalityFn;
        fn personality() -> Node = LLVMGetPersonalityFn;
        fn set_personality(personality: Node) = LLVMSetPersonalityFn;
        fn parameter_count() -> u32 = LLVMCountParams;
        fn parameter(index: u32) -> Node = LLVMGetParam;
    }

    /// Whether no other module can name a global.
    pub fn is_private(self) -> bool {
        matches!(self.linkage(), Linkage::LLVMInternalLinkage | Linkage::LLVMPrivateLinkage)
    }

    /// Makes a global private to its module, with an address that does not matter.
    pub fn make_internal(self) {
        self.set_visibility(LLVMVisibility::LLVMDefaultVisibility);
        self.set_linkage(Linkage::LLVMInternalLinkage);
        self.set_unnamed_address(LLVMUnnamedAddr::LLVMGlobalUnnamedAddr);
    }

    pub fn parameters(self) -> impl Iterator<Item = Node> {
        (0..self.parameter_count()).map(move |index| self.parameter(index))
    }

    pub fn blocks(self) -> impl Iterator<Item = BasicBlock> {
        successors(self.first_block(), |block| block.next())
    }

    /// The one that was yielded last may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Node> {
        self.blocks().flat_map(BasicBlock::instructions)
    }

    pub fn add_block(self) -> BasicBlock {
        // SAFETY: the function is live, and the name is a C string.
        Wrap::wrap(unsafe {
            LLVMAppendBasicBlockInContext(self.context().raw(), self.raw(), NO_NAME)
        })
    }

    pub fn is_valid_function(self) -> bool {
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        // SAFETY: the function is live, and this action never aborts.
        unsafe { LLVMVerifyFunction(self.raw(), action) == 0 }
    }
}

/// Instructions.
impl Node {
    bind! {
        fn block() -> BasicBlock = LLVMGetInstructionParent;
        fn next_instruction() -> Option<Node> = LLVMGetNextInstruction;
        fn erase() = LLVMInstructionEraseFromParent;
        /// A copy that is in no block.
        fn duplicate() -> Node = LLVMInstructionClone;
        fn metadata(kind: u32) -> Option<Node> = LLVMGetMetadata;
        fn set_metadata(kind: u32, node: Option<Node>) = LLVMSetMetadata;

        fn int_predicate() -> LLVMIntPredicate = LLVMGetICmpPredicate;
        fn float_predicate() -> LLVMRealPredicate = LLVMGetFCmpPredicate;
        fn no_unsigned_wrap() -> bool = LLVMGetNUW;
        fn set_no_unsigned_wrap(flag: bool) = LLVMSetNUW;
        fn no_signed_wrap() -> bool = LLVMGetNSW;
        fn set_no_signed_wrap(flag: bool) = LLVMSetNSW;
        fn is_exact() -> bool = LLVMGetExact;
        fn set_exact(flag: bool) = LLVMSetExact;
        fn is_disjoint() -> bool = LLVMGetIsDisjoint;
        fn set_disjoint(flag: bool) = LLVMSetIsDisjoint;
        fn is_non_negative() -> bool = LLVMGetNNeg;
        fn set_non_negative(flag: bool) = LLVMSetNNeg;
        fn takes_fast_math() -> bool = LLVMCanValueUseFastMathFlags;
        fn fast_math() -> u32 = LLVMGetFastMathFlags;
        fn set_fast_math(flags: u32) = LLVMSetFastMathFlags;
        fn mask_length() -> u32 = LLVMGetNumMaskElements;
        /// Negative where the lane is undefined.
        fn mask(lane: u32) -> i32 = LLVMGetMaskValue;
        fn index_count() -> u32 = LLVMGetNumIndices;

        fn allocated_type() -> Ty = LLVMGetAllocatedType;
        fn indexed_type() -> Ty = LLVMGetGEPSourceElementType;
        fn offset_flags() -> u32 = LLVMGEPGetNoWrapFlags;
        fn set_offset_flags(flags: u32) = LLVMGEPSetNoWrapFlags;
        fn align() -> u32 = LLVMGetAlignment;
        fn set_align(align: u32) = LLVMSetAlignment;
        fn is_volatile() -> bool = LLVMGetVolatile;
        fn set_volatile(flag: bool) = LLVMSetVolatile;
        fn ordering() -> Ordering = LLVMGetOrdering;
        fn set_ordering(ordering: Ordering) = LLVMSetOrdering;
        fn atomic_op() -> AtomicOp = LLVMGetAtomicRMWBinOp;

        fn callee() -> Node = LLVMGetCalledValue;
        fn call_type() -> Ty = LLVMGetCalledFunctionType;
        fn argument_count() -> u32 = LLVMGetNumArgOperands;
        fn call_convention() -> u32 = LLVMGetInstructionCallConv;
        fn set_call_convention(convention: u32) = LLVMSetInstructionCallConv;
        fn normal_target() -> BasicBlock = LLVMGetNormalDest;
        fn unwind_target() -> BasicBlock = LLVMGetUnwindDest;
        fn set_cleanup(flag: bool) = LLVMSetCleanup;

        fn successor_count() -> u32 = LLVMGetNumSuccessors;
        fn successor(index: u32) -> BasicBlock = LLVMGetSuccessor;
        fn condition() -> Node = LLVMGetCondition;
        fn set_condition(condition: Node) = LLVMSetCondition;
        /// The value that leads to successor `index` of a switch, whose default is number zero.
        fn case_value(index: u32) -> Node = LLVMGetSwitchCaseValue;
        fn add_case(value: Node, target: BasicBlock) = LLVMAddCase;
        fn incoming_count() -> u32 = LLVMCountIncoming;
        fn incoming_value(index: u32) -> Node = LLVMGetIncomingValue;
        fn incoming_block(index: u32) -> BasicBlock = LLVMGetIncomingBlock;
    }

    /// The function that an instruction is in.
    pub fn function(self) -> Node {
        self.block().function()
    }

    pub fn arguments(self) -> impl Iterator<Item = Node> {
        (0..self.argument_count()).map(move |index| self.operand(index))
    }

    /// Whether it is a call whose first operand bundle has this tag.
    pub fn has_bundle(self, tag: &str) -> bool {
        // SAFETY: a call that has a bundle gives a copy of it, which is ours to free.
        unsafe {
            if !self.is_call() || LLVMGetNumOperandBundles(self.raw()) == 0 {
                return false;
            }
            let (bundle, mut length) = (LLVMGetOperandBundleAtIndex(self.raw(), 0), 0);
            let found = copy_text(LLVMGetOperandBundleTag(bundle, &mut length), length);
            LLVMDisposeOperandBundle(bundle);
            found == tag
        }
    }

    /// The function, if this is one's parameter.
    pub fn parameter_of(self) -> Option<Node> {
        // SAFETY: only a parameter is asked for its function.
        unsafe {
            let is_parameter = !LLVMIsAArgument(self.raw()).is_null();
            is_parameter.then(|| Node::wrap(LLVMGetParamParent(self.raw())))
        }
    }

    /// Calls another function of the same type.
    pub fn set_callee(self, callee: Node) {
        self.set_operand(self.operand_count() as u32 - 1, callee);
    }

    /// The path of an `extractvalue` or an `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let count = self.index_count() as usize;
        // SAFETY: the instruction owns that many indices, and at least one.
        unsafe { std::slice::from_raw_parts(LLVMGetIndices(self.raw()), count) }.to_vec()
    }

    pub fn incoming(self) -> impl Iterator<Item = (BasicBlock, Node)> {
        (0..self.incoming_count()).map(move |at| (self.incoming_block(at), self.incoming_value(at)))
    }

    pub fn add_incoming(self, block: BasicBlock, value: Node) {
        // SAFETY: both arrays have one live handle.
        unsafe { LLVMAddIncoming(self.raw(), array(&[value]), array(&[block]), 1) }
    }
}

impl BasicBlock {
    bind! {
        fn function() -> Node = LLVMGetBasicBlockParent;
        fn next() -> Option<BasicBlock> = LLVMGetNextBasicBlock;
        fn first_instruction() -> Option<Node> = LLVMGetFirstInstruction;
        fn terminator() -> Node = LLVMGetBasicBlockTerminator;
        fn as_node() -> Node = LLVMBasicBlockAsValue;
        fn move_after(other: BasicBlock) = LLVMMoveBasicBlockAfter;
    }

    /// The one that was yielded last may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Node> {
        successors(self.first_instruction(), |instruction| instruction.next_instruction())
    }

    pub fn phis(self) -> impl Iterator<Item = Node> {
        self.instructions().take_while(|instruction| instruction.opcode() == Opcode::LLVMPHI)
    }

    /// One for each edge.
    pub fn successors(self) -> impl Iterator<Item = BasicBlock> {
        let terminator = self.terminator();
        (0..terminator.successor_count()).map(move |index| terminator.successor(index))
    }

    pub fn is_landing(self) -> bool {
        let mut opcodes = self.instructions().map(Node::opcode);
        opcodes.find(|&opcode| opcode != Opcode::LLVMPHI) == Some(Opcode::LLVMLandingPad)
    }
}

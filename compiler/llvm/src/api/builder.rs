//! Makes instructions. Those with constant operands may come back as constants.

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMBuilderRef;

use super::*;

/// The place where new instructions go.
pub struct Cursor(LLVMBuilderRef);

impl Raw<LLVMBuilderRef> for &Cursor {
    fn raw(self) -> LLVMBuilderRef {
        self.0
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        // SAFETY: the cursor owns its builder.
        unsafe { LLVMDisposeBuilder(self.0) }
    }
}

/// As `bind!`, for a receiver that is borrowed.
macro_rules! build {
    ($(fn $name:ident($($arg:ident: $ty:ty),*) $(-> $result:ty)? = $c:ident $(+ $last:ident)?;)*) => {$(
        pub fn $name(&self $(, $arg: $ty)*) $(-> $result)? {
            // SAFETY: the handles are live, and the cursor was placed when it was made.
            Wrap::wrap(unsafe { $c(self.0 $(, $arg.raw())* $(, $last)?) })
        }
    )*};
}

impl Cursor {
    pub fn at_end(block: BasicBlock) -> Cursor {
        // SAFETY: the context is live.
        let cursor = Cursor(unsafe { LLVMCreateBuilderInContext(block.as_node().context().raw()) });
        cursor.move_to_end(block);
        cursor
    }

    /// New instructions take the location of `instruction`.
    pub fn before(instruction: Node) -> Cursor {
        let cursor = Cursor::at_end(instruction.block());
        cursor.move_before(instruction);
        cursor.set_location(instruction.location());
        cursor
    }

    build! {
        fn move_to_end(block: BasicBlock) = LLVMPositionBuilderAtEnd;
        fn move_before(instruction: Node) = LLVMPositionBuilderBefore;
        fn block() -> BasicBlock = LLVMGetInsertBlock;
        fn set_location(location: Option<Metadata>) = LLVMSetCurrentDebugLocation2;
        fn insert(instruction: Node) = LLVMInsertIntoBuilder;

        fn return_nothing() -> Node = LLVMBuildRetVoid;
        fn return_value(value: Node) -> Node = LLVMBuildRet;
        fn jump(target: BasicBlock) -> Node = LLVMBuildBr;
        fn branch(condition: Node, then: BasicBlock, otherwise: BasicBlock) -> Node = LLVMBuildCondBr;
        fn switch(value: Node, default: BasicBlock, cases: u32) -> Node = LLVMBuildSwitch;
        fn unreachable() -> Node = LLVMBuildUnreachable;
        fn resume(exception: Node) -> Node = LLVMBuildResume;
        fn landing(ty: Ty, personality: Option<Node>, clauses: u32) -> Node = LLVMBuildLandingPad + NO_NAME;

        fn phi(ty: Ty) -> Node = LLVMBuildPhi + NO_NAME;
        fn binary(opcode: Opcode, left: Node, right: Node) -> Node = LLVMBuildBinOp + NO_NAME;
        fn negate(value: Node) -> Node = LLVMBuildFNeg + NO_NAME;
        fn cast(opcode: Opcode, value: Node, ty: Ty) -> Node = LLVMBuildCast + NO_NAME;
        fn convert_float(value: Node, ty: Ty) -> Node = LLVMBuildFPCast + NO_NAME;
        fn convert_integer(value: Node, ty: Ty) -> Node = LLVMBuildIntCast + NO_NAME;
        fn compare(predicate: LLVMIntPredicate, left: Node, right: Node) -> Node = LLVMBuildICmp + NO_NAME;
        fn compare_floats(predicate: LLVMRealPredicate, left: Node, right: Node) -> Node = LLVMBuildFCmp + NO_NAME;
        fn select(condition: Node, then: Node, otherwise: Node) -> Node = LLVMBuildSelect + NO_NAME;
        fn freeze(value: Node) -> Node = LLVMBuildFreeze + NO_NAME;
        fn extract_lane(vector: Node, index: Node) -> Node = LLVMBuildExtractElement + NO_NAME;
        fn insert_lane(vector: Node, lane: Node, index: Node) -> Node = LLVMBuildInsertElement + NO_NAME;
        fn shuffle(left: Node, right: Node, mask: Node) -> Node = LLVMBuildShuffleVector + NO_NAME;
        fn extract_member(aggregate: Node, index: u32) -> Node = LLVMBuildExtractValue + NO_NAME;
        fn insert_member(aggregate: Node, member: Node, index: u32) -> Node = LLVMBuildInsertValue + NO_NAME;

        fn stack(ty: Ty) -> Node = LLVMBuildAlloca + NO_NAME;
        fn load(ty: Ty, pointer: Node) -> Node = LLVMBuildLoad2 + NO_NAME;
        fn store(value: Node, pointer: Node) -> Node = LLVMBuildStore;
    }

    pub fn offset(&self, pointer: Node, bytes: Node) -> Node {
        let byte = pointer.context().int(8);
        // SAFETY: the array has one live index.
        Node::wrap(unsafe {
            LLVMBuildGEP2(self.0, byte.raw(), pointer.raw(), array(&[bytes]), 1, NO_NAME)
        })
    }

    /// A call, or an invoke after which the cursor stands in a new block.
    pub fn call_as(
        &self,
        signature: Ty,
        callee: Node,
        args: &[Node],
        unwind: Option<BasicBlock>,
    ) -> Node {
        let Some(unwind) = unwind else {
            let (signature, callee, count) = (signature.raw(), callee.raw(), args.len() as u32);
            // SAFETY: the array has that many live arguments.
            return Node::wrap(unsafe {
                LLVMBuildCall2(self.0, signature, callee, array(args), count, NO_NAME)
            });
        };
        let next = self.block().function().add_block();
        next.move_after(self.block());
        let invoke = self.invoke(signature, callee, args, [next, unwind]);
        self.move_to_end(next);
        invoke
    }

    /// `targets` are where it returns and where it unwinds.
    pub fn invoke(
        &self,
        signature: Ty,
        callee: Node,
        args: &[Node],
        targets: [BasicBlock; 2],
    ) -> Node {
        let (signature, callee, count) = (signature.raw(), callee.raw(), args.len() as u32);
        let [next, unwind] = targets.map(Raw::raw);
        // SAFETY: the array has that many live arguments.
        Node::wrap(unsafe {
            LLVMBuildInvoke2(self.0, signature, callee, array(args), count, next, unwind, NO_NAME)
        })
    }

    /// An assumption that consists of one operand bundle.
    pub fn assume(&self, tag: &str, values: &[Node]) {
        let callee = self.block().function().module().intrinsic("llvm.assume", &[]);
        let (signature, holds) =
            (callee.content_type().raw(), [callee.context().int(1).constant(1)]);
        // SAFETY: the arrays have that many live values, and the call copies the bundle.
        unsafe {
            let (text, count) = (tag.as_ptr().cast(), values.len() as u32);
            let mut bundle = LLVMCreateOperandBundle(text, tag.len(), array(values), count);
            let (callee, args) = (callee.raw(), array(&holds));
            LLVMBuildCallWithOperandBundles(
                self.0,
                signature,
                callee,
                args,
                1,
                &mut bundle,
                1,
                NO_NAME,
            );
            LLVMDisposeOperandBundle(bundle);
        }
    }

    /// Calls a function by its own signature and convention.
    pub fn call(&self, function: Node, args: &[Node], unwind: Option<BasicBlock>) -> Node {
        let call = self.call_as(function.content_type(), function, args, unwind);
        call.set_call_convention(function.convention());
        call
    }
}

//! Shows the runtime the program's writes, while another thread may be overwriting a derivative's floats.
//!
//! This comes after all optimisation, so that loops are vectorised as ever.

use std::cell::LazyCell;

use autodiff_ir::flow::closure;
use rustc_hash::FxHashMap;

use crate::alias_tags;
use crate::api::{Cursor, LLVMIntPredicate, Linkage, Module, Node, Opcode, Ordering, Ty};

const NAMES: [&str; 2] = ["autodiff:alerts", "autodiff:notice_write"];

/// Writes in a row share one test, but their addresses need registers until then.
const MOST_TOGETHER: usize = 16;

/// Keeps the two helpers, which nothing calls yet, for [`announce`].
pub fn keep(alerts: Node, notice_write: Node) {
    for (helper, name) in [alerts, notice_write].into_iter().zip(NAMES) {
        helper.set_name(name);
        helper.set_linkage(Linkage::LLVMExternalLinkage);
    }
}

pub fn announce(module: Module) {
    let [Some(alerts), Some(notice_write)] = NAMES.map(|it| module.function(it)) else { return };
    let exempt = closure([alerts, notice_write], |function| {
        let callees = function.instructions().filter(|it| it.is_call()).map(Node::callee);
        callees.filter(|it| it.is_function() && !it.has_flag("noreturn"))
    });
    [alerts, notice_write].into_iter().for_each(Node::make_internal);
    notice_write.add_flag("cold");
    let is_of_tape = alias_tags::is_of_tape(module.context());
    for function in module.functions().filter(|it| !exempt.contains(it)) {
        let anywhere = LazyCell::new(|| function.instructions().find_map(Node::location));
        let mut private = FxHashMap::default();
        let mut is_shared = |write: &Node| {
            let base = destination(*write).filter(|_| !is_of_tape(*write));
            let base = base.map(|it| module.strip_offsets(it).0);
            base.is_some_and(|it| !*private.entry(it).or_insert_with(|| is_private_variable(it)))
        };
        let instructions = Vec::from_iter(function.instructions());
        let runs = Vec::from_iter(instructions.chunk_by(|&a, &b| !ends_run(a) && !ends_run(b)));
        // From the end, so that each instruction is moved once.
        for run in runs.into_iter().rev() {
            let writes = Vec::from_iter(run.iter().copied().filter(&mut is_shared));
            for writes in writes.rchunks(MOST_TOGETHER) {
                let last = writes[writes.len() - 1];
                let next = last.next_instruction().expect("it ends no block");
                next.start_block();
                last.block().terminator().erase();
                let (cursor, report) = (Cursor::at_end(last.block()), function.add_block());
                report.move_after(last.block());
                cursor.set_location(last.location().or_else(|| *anywhere));
                let count = cursor.call(alerts, &[], None);
                let is_calm = cursor.compare(LLVMIntPredicate::LLVMIntEQ, count, count.ty().zero());
                cursor.branch(is_calm, next.block(), report);
                cursor.move_to_end(report);
                for place in writes.iter().flat_map(|&it| places(&cursor, it, count.ty())) {
                    cursor.call(notice_write, &place, None);
                }
                cursor.jump(next.block());
                count.inline_call();
            }
        }
    }
}

/// Whether it may let another thread see earlier writes, which must be reported by then.
fn ends_run(instruction: Node) -> bool {
    instruction == instruction.block().terminator()
        || instruction.is_call() && instruction.callee().intrinsic_name().is_none()
        || instruction.is(Opcode::LLVMFence)
        || atomic_address(instruction).is_some()
}

/// Where an instruction that safe code can lead to writes. A scatter has a vector of addresses.
fn destination(write: Node) -> Option<Node> {
    let at = match write.opcode() {
        Opcode::LLVMStore => 1,
        Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => 0,
        // ThreadSanitizer has the C library make the copies.
        Opcode::LLVMCall => {
            match &*write.callee().intrinsic_name().or_else(|| library_name(write))? {
                "memcpy" | "memmove" | "memset" => 0,
                "masked.store" | "masked.scatter" => 1,
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(write.operand(at)).filter(|it| it.ty().lane() == write.context().pointer())
}

fn library_name(call: Node) -> Option<String> {
    let callee = call.callee();
    let has_operands = call.argument_count() == 3 && call.operand(2).ty().is_integer();
    (has_operands && callee.is_function() && callee.is_declaration()).then(|| callee.name())
}

/// The address and the length of each part of a write. Lanes that are masked off count too.
fn places(cursor: &Cursor, write: Node, word: Ty) -> Vec<[Node; 2]> {
    let address = destination(write).expect("it is a write");
    let size = |ty: Ty| word.constant(write.function().module().target().size_of(ty).into());
    let bytes = match write.opcode() {
        Opcode::LLVMAtomicRMW => size(write.ty()),
        Opcode::LLVMAtomicCmpXchg => {
            cursor.select(cursor.extract_member(write, 1), size(write.operand(1).ty()), word.zero())
        }
        _ if address.ty().is_vector() => {
            let lane = |at: u32| cursor.extract_lane(address, word.constant(at.into()));
            let bytes = size(write.operand(0).ty().lane());
            return (0..address.ty().lane_count()).map(|at| [lane(at), bytes]).collect();
        }
        Opcode::LLVMCall if write.operand(0).ty().is_pointer() => {
            cursor.convert_integer(write.operand(2), word)
        }
        _ => size(write.operand(0).ty()),
    };
    vec![[address, bytes]]
}

/// Whether it is a stack slot whose address goes nowhere.
fn is_private_variable(base: Node) -> bool {
    let offsets = |it: Node| it.users().into_iter().filter(|it| it.is(Opcode::LLVMGetElementPtr));
    let stays = |pointer: Node| {
        pointer.users().into_iter().all(|user| match user.opcode() {
            Opcode::LLVMLoad | Opcode::LLVMGetElementPtr => true,
            Opcode::LLVMStore => user.operand(0) != pointer,
            _ => destination(user).is_some() && user.is_call(),
        })
    };
    base.is(Opcode::LLVMAlloca) && closure([base], offsets).into_iter().all(stays)
}

pub fn atomic_address(instruction: Node) -> Option<Node> {
    let is_ordered = || instruction.ordering() != Ordering::LLVMAtomicOrderingNotAtomic;
    match instruction.opcode() {
        Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg => Some(instruction.operand(0)),
        Opcode::LLVMLoad if is_ordered() => Some(instruction.operand(0)),
        Opcode::LLVMStore if is_ordered() => Some(instruction.operand(1)),
        _ => None,
    }
}

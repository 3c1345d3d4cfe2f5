//! Keeps what C's struct types say of memory while LLVM simplifies the code, which forgets them.
//!
//! A field that is only copied shows by no use what it is. So each pointer that clang's code takes for a
//! struct's is *declared* in an assumption, which hinders no optimisation. In the end each access near such a
//! pointer gets a [`Layout`].

mod arrays;
mod fields;
mod operands;

use autodiff_ir::{Field, Kind, Layout};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use self::arrays::{copies_array, copy_one_by_one};
use self::fields::{Placed, are_mixed, fields_of};
use self::operands::{calls, is_copy, typed_operands};
use crate::api::{Cursor, Module, Node, Opcode, Target, Ty};
use crate::known;

/// An attribute that takes a number, and means nothing of a value.
const BUNDLE: &str = "alignstack";
const METADATA: &str = "autodiff.layout";

pub struct Structs {
    /// See [`autodiff_ir::Program::float_alignment`]. That of `float` comes first.
    pub float_alignments: [Option<u64>; 2],
    layouts: PrimaryMap<Layout, Vec<Placed>>,
    numbers: FxHashMap<Vec<Placed>, Layout>,
    matters: FxHashMap<Ty, bool>,
}

impl Structs {
    pub fn new(module: Module) -> Structs {
        let widths = [module.context().float(), module.context().double()];
        let float_alignments = widths.map(|ty| least_alignment(module, ty));
        let (layouts, numbers, matters) = Default::default();
        Structs { float_alignments, layouts, numbers, matters }
    }

    pub fn fields(&self, target: Target, layout: Layout) -> Vec<Field> {
        fields_of(target, &self.layouts[layout])
    }

    /// Declares the pointers of a function that is still as clang, or the engine, wrote it.
    pub fn declare(&mut self, function: Node) {
        let module = function.module();
        for instruction in Vec::from_iter(function.instructions()) {
            let labelled = self.labelled_operands(module, instruction);
            for (value, (ty, start)) in
                typed_operands(module, instruction).into_iter().chain(labelled)
            {
                if value.is_constant() && !value.is_global() || !self.matters(module, ty) {
                    continue;
                }
                let is_own = value == instruction;
                let next = instruction.next_instruction().filter(|_| is_own);
                let number = constant(function, self.number(vec![(ty, start)]));
                Cursor::before(next.unwrap_or(instruction)).assume(BUNDLE, &[value, number]);
            }
        }
    }

    /// What the layout of an access in an inner derivative says of its pointers.
    fn labelled_operands(&self, module: Module, access: Node) -> Vec<(Node, Placed)> {
        // Of a copy it is not known which side is the struct, unless it takes all of that.
        let holds = |&&(ty, start): &&Placed| {
            let end = u128::from(module.target().size_of(ty).saturating_add_signed(start));
            !is_copy(access) || start >= 0 && access.operand(2).bits().is_some_and(|it| end <= it)
        };
        let placed = layout(access).into_iter().flat_map(|it| &self.layouts[it]).filter(holds);
        placed
            .flat_map(|&it| pointers(access).into_iter().map(move |pointer| (pointer, it)))
            .collect()
    }

    /// Drops the declarations that say nothing new, and gives the others by the pointer that they start from.
    pub fn prune(&self, function: Node) -> FxHashMap<Node, Vec<Placed>> {
        let (mut declared, mut seen) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for call in function.instructions().filter(|it| it.has_bundle(BUNDLE)) {
            let (mut value, number) = (call.operand(1), call.operand(2).bits().unwrap_or(0));
            // An integer stands for the bytes that it was loaded from.
            if value.is(Opcode::LLVMLoad) && value.ty().is_integer() {
                value = value.operand(0);
            }
            let (base, offset) = function.module().strip_offsets(value);
            let (ty, start) = self.layouts[Layout::new(number as usize)][0];
            match seen.insert((base, ty, start + offset)) {
                true => declared.entry(base).or_default().push((ty, start + offset)),
                false => call.erase(),
            }
        }
        declared
    }

    /// Gives the accesses of a simplified function their layouts.
    pub fn label(&mut self, function: Node) {
        let (module, declared) = (function.module(), self.prune(function));
        let around = |&pointer: &Node| {
            let (base, offset) = module.strip_offsets(pointer);
            declared.get(&base).into_iter().flatten().map(move |&(ty, start)| (ty, start - offset))
        };
        for access in Vec::from_iter(function.instructions().filter(|_| !declared.is_empty())) {
            let placed: Vec<Placed> = pointers(access).iter().flat_map(around).collect();
            let size = |ty: &Ty| module.target().size_of(*ty);
            let first = placed.iter().filter(|it| it.1 == 0).map(|it| it.0).max_by_key(size);
            if let Some(ty) = first.filter(|&ty| copies_array(module, access, ty)) {
                set_layout(copy_one_by_one(access, size(&ty)), self.number(vec![(ty, 0)]));
            }
            if !placed.is_empty() {
                set_layout(access, self.number(placed));
            }
        }
    }

    fn number(&mut self, placed: Vec<Placed>) -> Layout {
        *self.numbers.entry(placed).or_insert_with_key(|it| self.layouts.push(it.clone()))
    }

    /// Whether it has floats, or fields of several kinds.
    fn matters(&mut self, module: Module, ty: Ty) -> bool {
        *self.matters.entry(ty).or_insert_with(|| {
            let fields = fields_of(module.target(), &[(ty, 0)]);
            are_mixed(&fields) || fields.iter().any(|it| matches!(it.kind, Kind::Float(_)))
        })
    }
}

fn least_alignment(module: Module, float: Ty) -> Option<u64> {
    let moves = |it: &Node| {
        it.is(Opcode::LLVMLoad) && it.ty().lane() == float
            || it.is(Opcode::LLVMStore) && it.operand(0).ty().lane() == float
    };
    // The callers of a shared library could keep any.
    let least = |function: Node| match !function.is_private() && function.name() != "main" {
        true => Some(1),
        false => function.instructions().filter(moves).map(|it| it.align().into()).min(),
    };
    let least = module.functions().filter(|&it| known::is_defined_in_c(it)).filter_map(least).min();
    least.map(|it: u64| it.min(module.target().size_of(float)))
}

fn constant(near: Node, layout: Layout) -> Node {
    near.context().int(64).constant(layout.index() as u128)
}

pub fn set_layout(access: Node, layout: Layout) {
    let context = access.context();
    let tuple = context.metadata_tuple(&[constant(access, layout).as_metadata()]);
    access.set_metadata(context.metadata_kind(METADATA), Some(context.metadata_value(tuple)));
}

pub fn layout(access: Node) -> Option<Layout> {
    let node = access.metadata(access.context().metadata_kind(METADATA))?;
    Some(Layout::new(node.operand(0).bits()? as usize))
}

/// Where an access writes and reads.
fn pointers(access: Node) -> Vec<Node> {
    match access.opcode() {
        Opcode::LLVMLoad => vec![access.operand(0)],
        Opcode::LLVMStore => vec![access.operand(1)],
        _ if is_copy(access) => vec![access.operand(0), access.operand(1)],
        _ if calls(access, &["memset"]) => vec![access.operand(0)],
        _ => Vec::new(),
    }
}

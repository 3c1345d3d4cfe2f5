//! Keeps what C's struct types say of memory while LLVM simplifies the code, which forgets them.
//!
//! A field that is only copied shows by no use what it is. So each pointer that clang's code takes for a
//! struct's is *declared* in an assumption, which hinders no optimisation. In the end each access near such a
//! pointer gets a [`Layout`].

use autodiff_ir::{Field, Kind, Layout};
use cranelift_entity::{EntityRef, PrimaryMap};
use llvm_sys::LLVMIntPredicate::{LLVMIntEQ, LLVMIntULT};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Cursor, Module, Node, Opcode, Place, Target, Ty, TypeKind};
use crate::known;
use crate::layout::lift_type;

/// An attribute that takes a number, and means nothing of a value.
const BUNDLE: &str = "alignstack";
const METADATA: &str = "autodiff.layout";
/// Nothing is said of the fields past these.
const MOST_FIELDS: usize = 256;

/// A struct, and where it starts, counted from some pointer.
type Placed = (Ty, i64);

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

    /// Declares the pointers of a function that is still as clang wrote it.
    pub fn declare(&mut self, function: Node) {
        let module = function.module();
        for instruction in Vec::from_iter(function.instructions()) {
            for (value, (ty, start)) in typed_operands(module, instruction) {
                if value.is_constant() && !value.is_global() || !self.matters(module, ty) {
                    continue;
                }
                let is_own = value == instruction;
                let next = instruction.next_instruction().filter(|_| is_own);
                let number = self.number(function, vec![(ty, start)]);
                Cursor::before(next.unwrap_or(instruction)).assume(BUNDLE, &[value, number]);
            }
        }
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
                self.set_layout(copy_one_by_one(access, size(&ty)), vec![(ty, 0)]);
            }
            if !placed.is_empty() {
                self.set_layout(access, placed);
            }
        }
    }

    fn set_layout(&mut self, access: Node, placed: Vec<Placed>) {
        let (context, number) = (access.context(), self.number(access, placed).as_metadata());
        let node = context.metadata_value(context.metadata_tuple(&[number]));
        access.set_metadata(context.metadata_kind(METADATA), Some(node));
    }

    fn number(&mut self, near: Node, placed: Vec<Placed>) -> Node {
        let layout =
            self.numbers.entry(placed).or_insert_with_key(|it| self.layouts.push(it.clone()));
        near.context().int(64).constant(layout.index() as u128)
    }

    /// Whether it has floats, or fields of several kinds.
    fn matters(&mut self, module: Module, ty: Ty) -> bool {
        *self.matters.entry(ty).or_insert_with(|| {
            let fields = fields_of(module.target(), &[(ty, 0)]);
            fields.iter().any(|it| it.kind != fields[0].kind || matches!(it.kind, Kind::Float(_)))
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

fn calls(call: Node, names: &[&str]) -> bool {
    call.is(Opcode::LLVMCall)
        && call.callee().intrinsic_name().is_some_and(|it| names.contains(&it.as_str()))
}

fn is_copy(call: Node) -> bool {
    calls(call, &["memcpy", "memmove"])
}

/// The values that an instruction takes for pointers into structs, or for a struct's bytes.
fn typed_operands(module: Module, instruction: Node) -> Vec<(Node, Placed)> {
    let operand = |at| instruction.operand(at);
    let like = |value: Node, model: Node| Some((value, in_variable(module, model)?));
    match instruction.opcode() {
        Opcode::LLVMGetElementPtr if instruction.ty().is_pointer() => {
            let Some(ty) = named_struct(instruction.indexed_type()) else { return Vec::new() };
            let is_field = instruction.indexed_type() == ty && instruction.operand_count() > 2;
            let element = (!is_field).then_some(instruction);
            [operand(0)].into_iter().chain(element).map(|it| (it, (ty, 0))).collect()
        }
        // A small struct is passed as integers, whatever its fields are.
        Opcode::LLVMStore if operand(0).ty().is_integer() && !operand(0).is_instruction() => {
            Vec::from_iter(like(operand(0), operand(1)))
        }
        _ if is_copy(instruction) => {
            like(operand(0), operand(1)).into_iter().chain(like(operand(1), operand(0))).collect()
        }
        _ if instruction.is_call() => {
            let passed = |at| Some((operand(at), (passed_struct(instruction, at)?, 0)));
            (0..instruction.argument_count()).filter_map(passed).collect()
        }
        _ => Vec::new(),
    }
}

/// The struct in the variable that a pointer leads into. That type goes when the variable does.
fn in_variable(module: Module, pointer: Node) -> Option<Placed> {
    let (base, offset) = module.strip_offsets(pointer);
    let ty = if base.is(Opcode::LLVMAlloca) {
        // A struct that fills no whole registers comes by way of a variable that does.
        let is_read = |copy: &Node| is_copy(*copy) && copy.operand(1) == base;
        let onward = || {
            let to = base.users().into_iter().find(is_read)?.operand(0);
            to.is(Opcode::LLVMAlloca).then(|| named_struct(to.allocated_type()))?
        };
        named_struct(base.allocated_type()).or_else(onward)
    } else if base.is_variable() {
        named_struct(base.content_type())
    } else {
        let function = base.parameter_of()?;
        passed_struct(function, function.parameters().position(|it| it == base)? as u32)
    }?;
    Some((ty, -offset.checked_rem(module.target().size_of(ty) as i64)?))
}

fn passed_struct(call_or_function: Node, at: u32) -> Option<Ty> {
    let attribute = |name| call_or_function.attribute(Place::Parameter(at), name);
    named_struct(attribute("byval").or_else(|| attribute("sret"))?.ty())
}

/// The struct that a type is, or is an array of. One without a name only says how another is passed.
fn named_struct(mut ty: Ty) -> Option<Ty> {
    while ty.kind() == TypeKind::LLVMArrayTypeKind {
        ty = ty.element();
    }
    (ty.is_struct() && !ty.is_literal_struct()).then_some(ty)
}

fn fields_of(target: Target, placed: &[Placed]) -> Vec<Field> {
    let mut fields = Vec::new();
    placed.iter().for_each(|&(ty, start)| add_fields(target, ty, start, &mut fields));
    fields
}

fn add_fields(target: Target, ty: Ty, start: i64, fields: &mut Vec<Field>) {
    // A flexible array goes on without end.
    let is_flexible = ty.kind() == TypeKind::LLVMArrayTypeKind && ty.array_length() == 0;
    let bytes = if is_flexible { 1 << 40 } else { target.size_of(ty) };
    let mut scalar = ty;
    while scalar.kind() == TypeKind::LLVMArrayTypeKind || scalar.is_vector() {
        scalar = scalar.element();
    }
    let is_text = scalar.is_integer() && scalar.int_bits() == 8 && bytes >= 8;
    let kind = match lift_type(scalar).ok().filter(|_| !scalar.is_struct()) {
        _ if bytes < 4 && (scalar.is_struct() || scalar.is_integer()) => Kind::Integer,
        // Bytes may be room for anything.
        _ if is_text || scalar.is_struct() && is_union(scalar) => Kind::Unknown,
        _ if scalar.is_struct() && is_flexible => Kind::Unknown,
        _ if scalar.is_struct() => return add_members(target, ty, start, fields),
        Some(it) if it.is_pointer() => Kind::Pointer,
        Some(it) if it.is_int() => Kind::Integer,
        it => it.and_then(|it| it.width()).map_or(Kind::Unknown, Kind::Float),
    };
    fields.extend((bytes > 0).then_some(Field { start, bytes, kind }));
}

/// Padding counts as integers.
fn add_members(target: Target, ty: Ty, start: i64, fields: &mut Vec<Field>) {
    let count = if ty.is_struct() { ty.field_count() } else { ty.array_length() as u32 };
    let start_of = |at| if at < count { target.member_offset(ty, at) } else { target.size_of(ty) };
    for at in 0..count {
        if fields.len() >= MOST_FIELDS {
            return;
        }
        let member = if ty.is_struct() { ty.field(at) } else { ty.element() };
        add_fields(target, member, start + start_of(at) as i64, fields);
        let end = start_of(at) + target.size_of(member);
        let (start, bytes) = (start + end as i64, start_of(at + 1) - end);
        fields.extend((bytes > 0).then_some(Field { start, bytes, kind: Kind::Integer }));
    }
}

/// A union's type shows just one member. Linking may rename it after a struct of that member.
fn is_union(ty: Ty) -> bool {
    let is_scalar = |it: Ty| it.is_integer() || it.is_pointer() || it.is_float();
    ty.struct_name().starts_with("union.") || ty.field_count() == 1 && is_scalar(ty.field(0))
}

/// Whether a copy may be of several structs, whose fields are not all of one kind.
fn copies_array(module: Module, copy: Node, element: Ty) -> bool {
    let size = |ty| u128::from(module.target().size_of(ty));
    let is_flexible = size(element.field(element.field_count() - 1)) == 0;
    let is_several = |bytes: u128| bytes > size(element) && bytes.is_multiple_of(size(element));
    let is_mixed = || {
        let fields = fields_of(module.target(), &[(element, 0)]);
        fields.iter().any(|it| it.kind != fields[0].kind)
    };
    is_copy(copy) && !is_flexible && copy.operand(2).bits().is_none_or(is_several) && is_mixed()
}

/// Has a loop do a copy whose length is a multiple of `size`, and gives the copy in that loop.
fn copy_one_by_one(copy: Node, size: u64) -> Node {
    let (function, head) = (copy.function(), copy.block());
    let ([to, from, bytes], after) =
        ([0, 1, 2].map(|at| copy.operand(at)), copy.next_instruction());
    let after = after.expect("a call ends no block");
    let (word, context) = (bytes.ty(), copy.context());
    let [zero, one, size] = [0, 1, size].map(|it| word.constant(it.into()));
    copy.start_block();
    after.start_block();
    let (test, body) = (function.add_block(), function.add_block());
    head.terminator().erase();
    let cursor = Cursor::at_end(head);
    cursor.set_location(copy.location());
    let count = cursor.binary(Opcode::LLVMUDiv, bytes, size);
    let rest = cursor.binary(Opcode::LLVMURem, bytes, size);
    cursor.branch(cursor.compare(LLVMIntEQ, rest, zero), test, copy.block());
    cursor.move_to_end(test);
    let last = cursor.binary(Opcode::LLVMSub, count, one);
    let is_upward = match calls(copy, &["memmove"]) {
        true => cursor.compare(LLVMIntULT, to, from),
        false => context.int(1).constant(1),
    };
    cursor.branch(cursor.compare(LLVMIntEQ, count, zero), after.block(), body);

    cursor.move_to_end(body);
    let done = cursor.phi(word);
    let index = cursor.select(is_upward, done, cursor.binary(Opcode::LLVMSub, last, done));
    let offset = cursor.binary(Opcode::LLVMMul, index, size);
    offset.set_no_signed_wrap(true);
    let element = copy.duplicate();
    for (at, pointer) in [(0, to), (1, from)] {
        element.set_operand(at, cursor.offset(pointer, offset));
        element.remove_attribute(Place::Parameter(at), "align");
        element.remove_attribute(Place::Parameter(at), "dereferenceable");
    }
    element.set_operand(2, size);
    cursor.insert(element);
    let next = cursor.binary(Opcode::LLVMAdd, done, one);
    done.add_incoming(test, zero);
    done.add_incoming(body, next);
    cursor.branch(cursor.compare(LLVMIntEQ, next, count), after.block(), body);
    element
}

//! What writing thunks and wrappers takes: new functions, markers, and records on the stack.

use std::ops::Deref;

use autodiff_ir::Marker;

use crate::Fault;
use crate::api::{Cursor, Module, Node, PASSING, Place, Target, Ty};
use crate::positions::{definition, positions};

/// The scalars that a type consists of, each with its offset.
pub fn leaves(target: Target, ty: Ty) -> Vec<(u64, Ty)> {
    let lanes = ty.is_vector().then(|| vec![ty.element(); ty.lane_count() as usize]);
    let Some(members) = lanes.or_else(|| ty.members()) else {
        return Vec::from_iter((!ty.is_void()).then_some((0, ty)));
    };
    let of_member = |(index, member)| {
        let start = target.member_offset(ty, index);
        leaves(target, member).into_iter().map(move |(offset, leaf)| (start + offset, leaf))
    };
    (0..).zip(members).flat_map(of_member).collect()
}

/// The float and the count, if a type is nothing but floats of one width.
pub fn floats_in(target: Target, ty: Ty) -> Option<(Ty, u64)> {
    let leaves = leaves(target, ty);
    let float = leaves.first()?.1;
    (float.is_float() && leaves.iter().all(|it| it.1 == float))
        .then_some((float, leaves.len() as u64))
}

/// The type of what a function or a call gives through its first parameter.
pub fn returned_in_memory(node: Node) -> Option<Ty> {
    let count = if node.is_function() { node.parameter_count() } else { node.argument_count() };
    (count > 0).then(|| node.attribute(Place::Parameter(0), "sret"))?.map(|it| it.ty())
}

/// An error at a call, or at the definition of a function.
pub fn fault(at: Node, message: String, cause: String, help: &str) -> Fault {
    let position = if at.is_function() { definition(at) } else { positions(at.location()).pop() };
    Fault { message, position, cause, help: help.to_owned(), is_warning: false }
}

/// Hands out the offsets of a record's fields.
#[derive(Default)]
pub struct Record {
    pub bytes: u64,
}

impl Record {
    pub fn add(&mut self, bytes: u64) -> u64 {
        let offset = self.bytes;
        self.bytes += bytes.next_multiple_of(16);
        offset
    }
}

/// Writes a function of one block.
pub struct Writer {
    pub function: Node,
    pub module: Module,
    cursor: Cursor,
}

impl Deref for Writer {
    type Target = Cursor;

    fn deref(&self) -> &Cursor {
        &self.cursor
    }
}

impl Writer {
    /// The function is compiled as `model` is, and stays out of messages.
    pub fn new(model: Node, name: &str, signature: Ty) -> Writer {
        const SHARED: [&str; 5] = [
            "target-cpu",
            "target-features",
            "tune-cpu",
            "min-legal-vector-width",
            "frame-pointer",
        ];
        let (module, context) = (model.module(), model.context());
        let function = module.add_function(&format!("autodiff.{name}"), signature);
        function.make_internal();
        function.copy_attributes(model, Place::Function, &SHARED);
        function.add_attribute(Place::Function, context.attribute("uwtable", 2));
        let cursor = Cursor::at_end(function.add_block());
        if let Some(model) = model.subprogram().filter(|_| !model.is_declaration()) {
            let subprogram = function.place_beside(model, name);
            cursor.set_location(Some(context.location(0, 0, subprogram, None)));
        }
        Writer { function, module, cursor }
    }

    /// A function that can be called as `original` is.
    pub fn like(original: Node, model: Node, name: &str) -> Writer {
        let writer = Writer::new(model, name, original.content_type());
        pass_as(writer.function, original);
        writer
    }

    /// A function that takes a pointer to its data.
    pub fn thunk(model: Node, name: &str) -> Writer {
        let context = model.context();
        Writer::new(model, name, context.void().function(&[context.pointer()]))
    }

    pub fn parameters(&self) -> Vec<Node> {
        self.function.parameters().collect()
    }

    pub fn size(&self, number: u64) -> Node {
        self.module.context().int(64).constant(number.into())
    }

    pub fn size_of(&self, ty: Ty) -> u64 {
        if ty.is_void() { 0 } else { self.module.target().size_of(ty) }
    }

    pub fn at(&self, record: Node, offset: u64) -> Node {
        self.offset(record, self.size(offset))
    }

    pub fn reserve(&self, bytes: u64) -> Node {
        let slot = self.stack(self.module.context().int(8).array(bytes.max(1)));
        slot.set_align(64);
        slot
    }

    pub fn read(&self, ty: Ty, record: Node, offset: u64) -> Node {
        let load = self.load(ty, self.at(record, offset));
        load.set_align(load.align().min(8));
        load
    }

    pub fn write(&self, value: Node, record: Node, offset: u64) {
        let store = self.store(value, self.at(record, offset));
        store.set_align(store.align().min(8));
    }

    /// Calls a function of the program with the attributes that say how its arguments are passed.
    pub fn call_own(&self, function: Node, arguments: &[Node]) -> Node {
        let call = self.call(function, arguments, None);
        pass_as(call, function);
        call
    }

    /// Calls a function that is defined elsewhere, and declares it if need be.
    pub fn call_named(&self, name: &str, result: Ty, arguments: &[Node]) -> Node {
        let signature = result.function(&Vec::from_iter(arguments.iter().map(|it| it.ty())));
        let function = self.module.function(name);
        let function = function.unwrap_or_else(|| self.module.add_function(name, signature));
        self.call_as(signature, function, arguments, None)
    }

    /// Calls a marker that gives nothing.
    pub fn mark(&self, marker: Marker, arguments: &[Node]) {
        self.call_named(marker.symbol(), self.module.context().void(), arguments);
    }

    /// Calls a marker that gives a pointer.
    pub fn ask(&self, marker: Marker, arguments: &[Node]) -> Node {
        self.call_named(marker.symbol(), self.module.context().pointer(), arguments)
    }

    /// Ends the function, whose result is `value` unless it has none.
    pub fn finish(self, value: Option<Node>) -> Node {
        match value.filter(|it| !it.ty().is_void()) {
            Some(value) => self.return_value(value),
            None => self.return_nothing(),
        };
        self.function
    }
}

/// Has a function or a call pass its arguments as `function` does.
pub fn pass_as(node: Node, function: Node) {
    for place in (0..function.parameter_count()).map(Place::Parameter).chain([Place::Result]) {
        node.copy_attributes(function, place, PASSING);
        if function.attribute(place, "byval").is_some() {
            node.copy_attributes(function, place, &["align"]);
        }
    }
}

/// Puts a call of `callee` in the place of `call`, and gives it.
pub fn redirect(call: Node, callee: Node, arguments: &[Node]) -> Node {
    let (cursor, signature) = (Cursor::before(call), callee.content_type());
    let new = match call.is(crate::api::Opcode::LLVMInvoke) {
        true => cursor.invoke(
            signature,
            callee,
            arguments,
            [call.normal_target(), call.unwind_target()],
        ),
        false => cursor.call_as(signature, callee, arguments, None),
    };
    if !call.ty().is_void() {
        call.replace_uses(new);
    }
    call.erase();
    new
}

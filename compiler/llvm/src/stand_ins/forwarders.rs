//! Writes the functions that lead from a target to its stand-in, and back to the original.

use crate::api::{Cursor, Node, PASSING, Place, Ty};

/// Whether `stand_in` can serve a call of this signature.
///
/// Fortran passes the lengths of its strings last, and some translations of it into C give each
/// subroutine a result.
pub fn serves(stand_in: Ty, call: Ty) -> bool {
    let parameters = call.parameters();
    let rest = parameters.strip_prefix(&stand_in.parameters()[..]);
    let (ours, theirs) = (stand_in.result(), call.result());
    rest.is_some_and(|rest| rest.iter().all(|ty| ty.is_integer()))
        && (ours == theirs || ours.is_void() && theirs.is_integer())
        && !call.is_variadic()
}

/// Whether `stand_in` can serve the calls of a Rust function, which may also pass their location.
pub fn takes_place_of(stand_in: Node, target: Node) -> bool {
    let (ours, theirs) = (stand_in.content_type(), target.content_type());
    let parameters = theirs.parameters();
    let rest = parameters.strip_prefix(&ours.parameters()[..]);
    rest.is_some_and(|rest| rest.len() <= 1 && rest.iter().all(|ty| ty.is_pointer()))
        && ours.result() == theirs.result()
        && stand_in.convention() == target.convention()
}

/// The forwarder for a Rust function.
///
/// rustc tells callers if a function leaves an argument alone that it takes by value, and they then
/// pass it without a copy. The stand-in has made no such promise.
pub fn rust_forwarder(stand_in: Node, target: Node) -> Node {
    let function = forwarder(stand_in, target.content_type(), stand_in, stand_in.content_type());
    function.set_convention(target.convention());
    let call = function.instructions().next().expect("a forwarder starts with its call");
    let (cursor, context) = (Cursor::before(call), call.context());
    for index in 0..stand_in.parameter_count() {
        let of = |function: Node, name| function.attribute(Place::Parameter(index), name);
        let may_differ = of(target, "readonly").is_some() && of(stand_in, "readonly").is_none();
        if let Some(bytes) = of(target, "dereferenceable").map(|it| it.number())
            && may_differ
            && of(target, "dead_on_return").is_some()
        {
            let copy = cursor.stack(context.int(8).array(bytes));
            copy.set_align(of(target, "align").map_or(1, |it| it.number() as u32));
            let (pointer, length) = (context.pointer(), context.int(64));
            let memcpy = function.module().intrinsic("llvm.memcpy", &[pointer, pointer, length]);
            let (size, is_volatile) = (length.constant(bytes.into()), context.int(1).zero());
            cursor.call(memcpy, &[copy, function.parameter(index), size, is_volatile], None);
            call.set_operand(index, copy);
        }
    }
    function
}

/// A function of the signature `outer` that calls `callee` by the signature `inner`.
///
/// It drops the arguments that are left over, and passes ones for missing integers. The
/// parameters that both signatures have are those of `stand_in`.
pub fn forwarder(stand_in: Node, outer: Ty, callee: Node, inner: Ty) -> Node {
    let (module, context) = (stand_in.module(), stand_in.context());
    let function = module.add_function("autodiff.forwarder", outer);
    function.make_internal();
    function.copy_attributes(stand_in, Place::Function, &["uwtable"]);
    let cursor = Cursor::at_end(function.add_block());
    if let Some(model) = stand_in.subprogram() {
        // Line zero keeps this frame out of messages.
        let subprogram = function.place_beside(model, &stand_in.name());
        cursor.set_location(Some(context.location(0, 0, subprogram, None)));
    }
    let mut given = function.parameters();
    let argument = |ty: Ty| given.next().unwrap_or_else(|| ty.constant(1));
    let arguments: Vec<Node> = inner.parameters().into_iter().map(argument).collect();
    let call = cursor.call_as(inner, callee, &arguments, None);
    call.set_call_convention(callee.convention());
    for place in (0..stand_in.parameter_count()).map(Place::Parameter).chain([Place::Result]) {
        let is_copied = stand_in.attribute(place, "byval").is_some();
        for node in [function, call] {
            node.copy_attributes(stand_in, place, PASSING);
            node.copy_attributes(stand_in, place, if is_copied { &["align"] } else { &[] });
        }
    }
    match outer.result() {
        ty if ty.is_void() => cursor.return_nothing(),
        ty if ty == call.ty() => cursor.return_value(call),
        ty => cursor.return_value(ty.zero()),
    };
    function
}

/// Gives a body to a function that nothing can call any more, so that the program links.
pub fn define_unreachable(function: Node) {
    Cursor::at_end(function.add_block()).unreachable();
    function.make_internal();
}

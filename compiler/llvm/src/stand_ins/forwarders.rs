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

/// A function of the signature `outer` that calls `callee` by the signature `inner`.
///
/// It drops the integers that are left over, and passes ones for those that are missing. The
/// parameters that both signatures have are those of `stand_in`.
pub fn forwarder(stand_in: Node, outer: Ty, callee: Node, inner: Ty) -> Node {
    let (module, context) = (stand_in.module(), stand_in.context());
    let function = module.add_function("autodiff.forwarder", outer);
    function.make_internal();
    function.copy_attributes(stand_in, Place::Function, &["uwtable"]);
    let cursor = Cursor::at_end(function.add_block());
    if let Some(model) = stand_in.subprogram() {
        // Line zero keeps this frame out of messages.
        let subprogram = model.subprogram_beside(&stand_in.name());
        function.set_subprogram(subprogram);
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

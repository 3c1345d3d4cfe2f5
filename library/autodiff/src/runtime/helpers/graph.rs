//! Lets a structural derivative fill its graph.

use autodiff_abi::codes::Join;

use crate::runtime::context::Context;

#[inline]
pub(super) extern "C-unwind" fn address(context: &mut Context, new: usize) -> usize {
    if new != 0 {
        context.graph = core::ptr::with_exposed_provenance_mut(new);
    }
    context.graph.expose_provenance()
}

#[inline]
pub(super) unsafe extern "C-unwind" fn join(
    context: &mut Context,
    kind: usize,
    left: f64,
    right: f64,
) -> f64 {
    // SAFETY: the graph outlives the call that was given it.
    let graph =
        unsafe { context.graph.as_mut() }.expect("the graph is given before any arithmetic");
    graph.join(Join::ALL[kind], left, right)
}

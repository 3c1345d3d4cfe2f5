//! What the `tbaa` tag of an access says: its alias class, or whose it is.
//!
//! LLVM keeps a tag through its rewrites only while it holds of the new access.

use autodiff_ir::{Owner, class};

use crate::api::{Context, Metadata, Node};

const OWNED: &str = "autodiff owner";

fn kind(context: Context) -> u32 {
    context.metadata_kind("tbaa")
}

fn set(access: Node, root: Metadata, name: &str) {
    let context = access.context();
    let start = context.int(64).zero().as_metadata();
    let ty = context.metadata_tuple(&[context.metadata_text(name), root, start]);
    let tag = context.metadata_value(context.metadata_tuple(&[ty, ty, start]));
    access.set_metadata(kind(context), Some(tag));
}

pub fn set_class(access: Node, root: Metadata, class: u32) {
    set(access, root, &class_name(class));
}

fn class_name(class: u32) -> String {
    format!("class {class}")
}

/// Tells the accesses of a tape, which no other code can reach.
pub fn is_of_tape(context: Context) -> impl Fn(Node) -> bool {
    let name = context.metadata_value(context.metadata_text(&class_name(class::TAPE)));
    let kind = kind(context);
    move |access| access.metadata(kind).is_some_and(|tag| tag.operand(0).operand(0) == name)
}

/// The alias classes of a derivative hold only within one call of it.
pub fn forget_classes(function: Node) {
    let kind = kind(function.context());
    let others = function.instructions().filter(|&it| owner(it) == Owner::Program);
    others.for_each(|it| it.set_metadata(kind, None));
}

/// Each owner has a root of its own, so to LLVM the access may still alias anything.
pub fn set_owner(access: Node, owner: Owner) {
    let number = match owner {
        Owner::Program => return,
        Owner::Derivative => u128::from(u64::MAX),
        Owner::Slot(slot) => slot.into(),
    };
    let context = access.context();
    set(access, context.metadata_tuple(&[context.int(64).constant(number).as_metadata()]), OWNED);
}

pub fn owner(access: Node) -> Owner {
    let context = access.context();
    let ty = access.metadata(kind(context)).map(|tag| tag.operand(0));
    let is_owned =
        |ty: &Node| ty.operand(0) == context.metadata_value(context.metadata_text(OWNED));
    match ty.filter(is_owned).and_then(|ty| ty.operand(1).operand(0).bits()) {
        Some(number) => number.try_into().map_or(Owner::Derivative, Owner::Slot),
        None => Owner::Program,
    }
}

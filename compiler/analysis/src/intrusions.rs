//! Finds where a function with a rule, which runs outside the derivative, overwrites active memory.

use autodiff_ir::{Effect, Function, IntOp, Op, Role, Value};

use crate::facts::Analysis;
use crate::memory::Object;
use crate::site::Site;

/// Whether an instruction of a probe surely writes memory that is not its own, and may leave a
/// shadow stale there.
pub fn is_intruding(Analysis { points_to, activity, .. }: &Analysis, site: Site) -> bool {
    let instances = &points_to.instances;
    let Some((pointer, bytes)) = instances.written(site).filter(|_| instances.is_probe(site))
    else {
        return false;
    };
    // Cloning and dropping an `Rc` leave no shadow stale, whatever it holds.
    let is_harmless = matches!(instances.role(site), Some(Role::Free { .. }))
        || is_count(instances.function(site), site.value);
    let targets = &points_to.content(pointer).targets;
    let is_shadowed = |&target: &(Object, _)| {
        target.0 != Object::FOREIGN
            && activity.twinned.contains(target.0)
            && points_to.memory.cells_at(target, bytes).any(|cell| activity.carries(&cell.content))
    };
    !is_harmless
        && !targets.iter().any(|it| points_to.is_of_probe(it.0))
        && targets.iter().any(is_shadowed)
}

/// Whether an instruction of a probe may write memory whose shadow is in the pages. Only the run
/// can tell whether those bytes are active, since foreign memory is one object.
pub fn may_write_pages(Analysis { points_to, activity, .. }: &Analysis, site: Site) -> bool {
    activity.twinned.contains(Object::FOREIGN)
        && points_to.instances.is_probe(site)
        && points_to.instances.written(site).is_some_and(|it| points_to.may_be_foreign(it.0))
}

/// Whether an instruction adds one to an integer in memory, or takes one from it.
fn is_count(function: &Function, write: Value) -> bool {
    let is_one = |value| function.signed_of(value).is_some_and(|step| step.unsigned_abs() == 1);
    match function.parts(write) {
        (Op::Opaque { effect: Effect::Update, .. }, &[_, step]) => is_one(step),
        (Op::Store(_), &[address, sum]) => match function.parts(sum) {
            (Op::Int(IntOp::Add | IntOp::Sub, _), &[old, step]) => {
                let old = &function[old];
                is_one(step) && matches!(old.op, Op::Load(_)) && old.args[0] == address
            }
            _ => false,
        },
        _ => false,
    }
}

//! Finds where a function with a rule, which runs outside the derivative, overwrites active memory.

use autodiff_ir::{Effect, Function, IntOp, Op, Program, Role, Value};

use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Touch, role_of, touch};

/// Whether an instruction of a probe surely writes memory that is not its own, and may leave a
/// shadow stale there.
pub fn is_intruding(
    program: &dyn Program,
    points_to: &PointsTo,
    activity: &Activity,
    site: Site,
) -> bool {
    let Some((pointer, bytes)) = written_by_probe(program, points_to, site) else { return false };
    // Cloning and dropping an `Rc` leave no shadow stale, whatever it holds.
    let function = points_to.instances.function(site);
    let is_free = matches!(role_of(program, &function[site.value].op), Some(Role::Free { .. }));
    if is_free || is_count(function, site.value) {
        return false;
    }
    let targets = &points_to.content(site.with(pointer)).targets;
    let is_shadowed = |&target: &(Object, _)| {
        target.0 != Object::FOREIGN
            && activity.twinned.contains(target.0)
            && points_to.memory.cells_at(target, bytes).any(|cell| activity.carries(&cell.content))
    };
    !targets.iter().any(|target| points_to.is_of_probe(target.0)) && targets.iter().any(is_shadowed)
}

/// Whether an instruction of a probe may write memory whose shadow is in the pages. Only the run
/// can tell whether those bytes are active, since foreign memory is one object.
pub fn may_write_pages(
    program: &dyn Program,
    points_to: &PointsTo,
    activity: &Activity,
    site: Site,
) -> bool {
    activity.twinned.contains(Object::FOREIGN)
        && written_by_probe(program, points_to, site)
            .is_some_and(|(pointer, _)| points_to.may_be_foreign(site.with(pointer)))
}

/// Whether an instruction adds one to an integer in memory, or takes one from it.
fn is_count(function: &Function, write: Value) -> bool {
    let is_one = |value| function.signed_of(value).is_some_and(|step| step.unsigned_abs() == 1);
    match (&function[write].op, &function[write].args[..]) {
        (Op::Opaque { effect: Effect::Update, .. }, &[_, step]) => is_one(step),
        (Op::Store(_), &[address, sum]) => match (&function[sum].op, &function[sum].args[..]) {
            (Op::Int(IntOp::Add | IntOp::Sub, _), &[old, step]) => {
                let old = &function[old];
                is_one(step) && matches!(old.op, Op::Load(_)) && old.args[0] == address
            }
            _ => false,
        },
        _ => false,
    }
}

/// The pointer through which an instruction of a probe writes or frees, and how many bytes.
fn written_by_probe(
    program: &dyn Program,
    points_to: &PointsTo,
    site: Site,
) -> Option<(Value, Option<u64>)> {
    let data = Some(&points_to.instances.all[site.instance]).filter(|it| it.is_probe)?;
    let instruction = &data.function()[site.value];
    match (touch(data.function(), site.value), role_of(program, &instruction.op)) {
        (Some(Touch::Write { pointer, extent, .. }), _) => Some((pointer, extent.bytes)),
        (_, Some(Role::Free { .. } | Role::Reallocate { .. })) => Some((instruction.args[0], None)),
        _ => None,
    }
}

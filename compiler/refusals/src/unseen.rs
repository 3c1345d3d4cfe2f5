//! What code without a body may do behind the back of the analysis, which follows only its arguments.

use autodiff_analysis::{Analysis, Object, Obstacle, PointsTo, Site, Source, Touch};
use autodiff_ir::{Callee, Constant, Op, Program, Role, Symbol};

/// The function without a body that a site calls.
pub fn bodiless(points_to: &PointsTo, site: Site) -> Option<Symbol> {
    let instances = &points_to.instances;
    let is_it = instances.role(site) == Some(Role::Bodiless) && !instances.is_inactive(site);
    match &instances.instruction(site).op {
        Op::Call(call) if is_it && let Callee::Direct(symbol, _) = call.callee => Some(symbol),
        _ => None,
    }
}

/// The calls of `setjmp` and its kin.
pub fn jump_targets(program: &dyn Program, points_to: &PointsTo) -> Vec<Site> {
    let is_it =
        |&site: &Site| bodiless(points_to, site).is_some_and(|it| program.returns_twice(it));
    points_to.instances.sites().filter(is_it).collect()
}

/// The calls that may give back a float, made from an active value that their library has kept.
pub fn recalling(program: &dyn Program, analysis: &Analysis) -> Vec<Site> {
    let Analysis { points_to, activity, .. } = analysis;
    let instances = &points_to.instances;
    let returns_float = |site: Site| matches!(&instances.instruction(site).op, Op::Call(call) if call.results.iter().any(|it| it.width().is_some()));
    let is_setter = |site: Site| {
        matches!(points_to.obstacles.get(&site), Some(Obstacle::Bodiless(_)))
            && !returns_float(site)
    };
    let is_writable = |&it: &Object| it != Object::FOREIGN && !points_to.memory.is_constant(it);
    let may_give = |&site: &Site| {
        bodiless(points_to, site).is_some()
            && (returns_float(site)
                || !is_setter(site) && points_to.exposed[&site].iter().any(is_writable))
    };
    let askers = Vec::from_iter(instances.sites().filter(may_give));
    let hands_over = |site: Site| is_setter(site) || writes_to_library(program, points_to, site);
    let is_at_risk =
        !askers.is_empty() && activity.blocked.is_empty() && instances.sites().any(hands_over);
    if is_at_risk { askers } else { Vec::new() }
}

/// Whether a varied float is put into a static that a library can name, or behind a pointer that it gave.
fn writes_to_library(program: &dyn Program, points_to: &PointsTo, site: Site) -> bool {
    let instances = &points_to.instances;
    let Some(Touch::Write { mut pointer, source, .. }) = instances.touch(site) else {
        return false;
    };
    let function = instances.function(site);
    while let Op::Offset(_) = function[pointer].op {
        pointer = function[pointer].args[0];
    }
    let is_theirs = match function[pointer].op {
        Op::Constant(Constant::Address(symbol, _)) | Op::ThreadLocal(symbol) => {
            program.is_linked(symbol)
        }
        Op::Result(_) => bodiless(points_to, instances.arg(site.with(pointer), 0)).is_some(),
        _ => false,
    };
    is_theirs
        && match source {
            Source::Value(it) => !points_to.content(site.with(it)).floats.is_none(),
            Source::Memory(it) => {
                points_to.objects(site.with(it)).any(|it| points_to.memory.holds_floats(it))
            }
            _ => false,
        }
}

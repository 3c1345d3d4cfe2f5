//! Has the mirror of a loop use one value for a load that reads the same in each iteration.
//!
//! LLVM leaves `x[i]` inside the loop of `out[j] += l[k] * x[i]` unless it knows that the two arrays are
//! apart. The points-to analysis may know. The load then stays where it is, behind its bounds check,
//! but only its last value goes on the tape.

use autodiff_analysis::{Instance, Object, Site};
use autodiff_ir::{Function, Op, Value};
use autodiff_passes::Pass;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::job::Job;
use crate::mirror::Mirror;

pub fn save_once(function: &mut Function, job: &Job, instance: Instance, mirror: &Mirror) {
    let (points_to, source) = (&job.analysis.points_to, job.analysis.instance(instance));
    let site = |value| Site { instance, value };
    for (id, data) in mirror.loops.all.iter().filter(|it| !mirror.eager.contains(it.0)) {
        let is_innermost = data.blocks.iter().all(|&it| mirror.loops.innermost(it) == Some(id));
        let values = || source.function().instructions(&data.blocks);
        let Some(written) = is_innermost.then(|| written(job, values().map(site))).flatten() else {
            continue;
        };
        let frame = mirror.frames[id];
        let is_steady = |&load: &Value| {
            let (Op::Load(_), &[address]) = source.function().parts(load) else { return false };
            source.homes[address].is_none_or(|home| !mirror.loops.contains(id, home))
                && source.homes[load].is_some_and(|it| mirror.graph.dominates(it, frame.latch))
                && points_to.objects(site(address)).all(|it| !written.contains(&it))
                && !points_to.content(site(address)).targets.is_empty()
                && !job.plan.reloadable.contains(&site(load))
        };
        let (steady, mut last) =
            (FxHashSet::from_iter(values().filter(is_steady)), FxHashMap::default());
        for &block in data.blocks.iter().filter(|_| !steady.is_empty()) {
            function.map_operands(mirror.image(block), |function, value, _| {
                if !steady.contains(&value) || !job.pipeline.fires(Pass::SaveOnce) {
                    return value;
                }
                let close =
                    || function.add_phi(frame.exit, function[value].ty, [(frame.latch, value)]);
                *last.entry(value).or_insert_with(close)
            });
        }
    }
}

/// The objects that some instructions may write, unless one of them could do anything.
fn written(job: &Job, sites: impl Iterator<Item = Site>) -> Option<FxHashSet<Object>> {
    let (points_to, mut found) = (&job.analysis.points_to, FxHashSet::default());
    for site in sites {
        match points_to.instances.instruction(site).op {
            Op::Store(access) if access.is_plain() => {
                found.extend(points_to.objects(points_to.instances.arg(site, 0)));
            }
            ref op if op.has_effect() => return None,
            _ => {}
        }
    }
    Some(found)
}

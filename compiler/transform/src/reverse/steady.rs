//! Has the mirror of a loop use one value for a load that reads the same in each iteration.
//!
//! LLVM leaves `x[i]` inside the loop of `out[j] += l[k] * x[i]`, and the row's pointer inside that of
//! `u[i][j]`, unless it knows that no store reaches them. The points-to analysis may know. The load then
//! stays where it is, behind its bounds check, but only its last value goes on the tape. The mirror
//! computes its addresses from that, so they step evenly, and adds to the load's adjoint only once.
//!
//! Every iteration makes such a load, and there is at least one.

use autodiff_analysis::{Instance, Object, Site};
use autodiff_ir::induction::Frame;
use autodiff_ir::{Block, Cast, Function, IntOp, Op, Value, class};
use autodiff_passes::Pass;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::job::Job;
use crate::linear::{Linear, Swept};
use crate::mirror::Mirror;

/// How much arithmetic may lie between a steady value and an address.
const DEEPEST: u32 = 8;

/// An innermost loop that does nothing to primal memory but plain loads and stores.
struct Body<'a> {
    job: &'a Job<'a>,
    instance: Instance,
    frame: Frame,
    blocks: &'a [Block],
    /// The blocks that every iteration runs.
    sure: Vec<Block>,
    written: FxHashSet<Object>,
}

fn bodies<'a>(job: &'a Job, instance: Instance, mirror: &Mirror<'a>) -> Vec<Body<'a>> {
    let source = job.analysis.instance(instance);
    let body = |&frame: &Frame| {
        let blocks = &mirror.loops.all[frame.id].blocks[..];
        let is_innermost = blocks.iter().all(|&it| mirror.loops.innermost(it) == Some(frame.id));
        let sites = source.function().instructions(blocks).map(|value| Site { instance, value });
        let written =
            (is_innermost && !mirror.eager.contains(frame.id)).then(|| written(job, sites))??;
        let sure = blocks.iter().copied().filter(|&it| mirror.graph.dominates(it, frame.latch));
        Some(Body { job, instance, frame, blocks, sure: sure.collect(), written })
    };
    mirror.frames.values().filter_map(body).collect()
}

/// Moves the step of each such load before its loop, if its adjoint's address is known there.
pub fn add_once(swept: &mut Swept, job: &Job, instance: Instance, mirror: &Mirror) {
    let source = job.analysis.instance(instance);
    for body in bodies(job, instance, mirror) {
        let inside = FxHashSet::from_iter(swept.function.instructions(body.blocks));
        let is_steady = |linear: &Linear| match linear {
            Linear::Load { result, from, .. } if source.function().values.is_valid(*result) => {
                let operands = [Some(from.twin), from.is_constant, from.paged];
                let address = source.function()[*result].args[0];
                operands.iter().flatten().chain([&address]).all(|it| !inside.contains(it))
                    && body.keeps(*result)
                    && !swept.tickets.contains_key(result)
                    && job.pipeline.fires(Pass::SaveOnce)
            }
            _ => false,
        };
        for &block in &body.sure {
            let moved =
                Vec::from_iter(swept.steps[block].extract_if(.., |it| is_steady(&it.linear)));
            swept.steps[body.frame.preheader].extend(moved);
        }
    }
}

pub fn save_once(function: &mut Function, job: &Job, instance: Instance, mirror: &Mirror) {
    for body in bodies(job, instance, mirror) {
        let (inside, steady) = body.steady_values(function);
        let (frame, last, made) = (body.frame, FxHashMap::default(), FxHashMap::default());
        let mut rewrite = Rewrite { frame, inside, steady, last, made, added: Vec::new() };
        if rewrite.steady.is_empty() || !job.pipeline.is_on(Pass::SaveOnce) {
            continue;
        }
        for image in body.blocks.iter().map(|&block| mirror.image(block)) {
            function
                .map_operands(image, |function, value, _| rewrite.get(function, value, DEEPEST));
            function[image].body.splice(0..0, rewrite.added.drain(..));
            rewrite.made.clear();
        }
        job.pipeline.note(Pass::SaveOnce, !rewrite.last.is_empty());
    }
}

impl Body<'_> {
    /// Whether the loop leaves alone what one of the function's own loads reads.
    fn keeps(&self, load: Value) -> bool {
        let points_to = &self.job.analysis.points_to;
        let pointer = points_to.instances.arg(Site { instance: self.instance, value: load }, 0);
        points_to.objects(pointer).all(|it| !self.written.contains(&it))
            && !points_to.content(pointer).targets.is_empty()
    }

    /// The values of the loop, and those of them that come from steady loads alone.
    fn steady_values(&self, function: &Function) -> (FxHashSet<Value>, FxHashSet<Value>) {
        let source = self.job.analysis.instance(self.instance).function();
        let inside = FxHashSet::from_iter(function.instructions(self.blocks));
        let may_write = |class: u32| {
            inside.iter().any(|&it| match &function[it].op {
                Op::Store(access) => access.class.is_none_or(|it| it == class),
                Op::Set(_) => false,
                op => op.has_effect(),
            })
        };
        let mut steady = FxHashSet::default();
        for value in function.instructions(&self.sure) {
            let args = &function[value].args;
            let is_fit = match &function[value].op {
                Op::Load(_) if source.values.is_valid(value) => self.keeps(value),
                Op::Load(access) => {
                    access.class.is_some_and(|it| class::is_shadow(it) && !may_write(it))
                }
                op => {
                    (is_addressing(op) || matches!(op, Op::IntCompare(_)))
                        && args.iter().any(|it| steady.contains(it))
                }
            };
            if is_fit && args.iter().all(|it| !inside.contains(it) || steady.contains(it)) {
                steady.insert(value);
            }
        }
        (inside, steady)
    }
}

fn is_addressing(op: &Op) -> bool {
    matches!(
        op,
        Op::Offset(_)
            | Op::Select
            | Op::Int(IntOp::Add | IntOp::Sub | IntOp::Mul | IntOp::ShiftLeft, _)
    ) || matches!(op, Op::Cast(Cast::PointerToInt | Cast::IntToPointer, _))
}

struct Rewrite {
    frame: Frame,
    inside: FxHashSet<Value>,
    steady: FxHashSet<Value>,
    /// The phi that holds each steady value after the loop.
    last: FxHashMap<Value, Value>,
    /// What stands for other values in the mirror at hand, and the instructions for that.
    made: FxHashMap<Value, Value>,
    added: Vec<Value>,
}

impl Rewrite {
    fn get(&mut self, function: &mut Function, value: Value, depth: u32) -> Value {
        let (Frame { latch, exit, .. }, mut copy) = (self.frame, function[value].clone());
        if self.steady.contains(&value) {
            let close = || function.add_phi(exit, copy.ty, [(latch, value)]);
            return *self.last.entry(value).or_insert_with(close);
        }
        let is_address =
            self.inside.contains(&value) && is_addressing(&copy.op) && copy.ty.width().is_none();
        if depth == 0 || !is_address || self.made.contains_key(&value) {
            return self.made.get(&value).copied().unwrap_or(value);
        }
        copy.args.iter_mut().for_each(|arg| *arg = self.get(function, *arg, depth - 1));
        let result = if copy == function[value] { value } else { function.values.push(copy) };
        self.added.extend((result != value).then_some(result));
        self.made.insert(value, result);
        result
    }
}

/// The objects that some instructions may write, unless one of them could do anything.
fn written(job: &Job, sites: impl Iterator<Item = Site>) -> Option<FxHashSet<Object>> {
    let (points_to, mut found) = (&job.analysis.points_to, FxHashSet::default());
    for site in sites {
        match points_to.instances.instruction(site).op {
            Op::Store(access) if access.is_plain() => {
                found.extend(points_to.changed_through(points_to.instances.arg(site, 0)));
            }
            ref op if op.has_effect() => return None,
            _ => {}
        }
    }
    Some(found)
}

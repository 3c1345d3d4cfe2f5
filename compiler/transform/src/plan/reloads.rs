//! Finds the loads that would still read the same bytes once the whole primal has run.
//!
//! A backward dataflow collects, for each point, the objects that may be written after it. Growing
//! an allocation and leaving a stack frame count as writes. So does freeing, unless the derivative
//! can put it off until the reverse sweep is over. Filling an allocation that is made later does not.
//!
//! In an eager loop, a load need last only until its iteration ends.

use std::borrow::Cow;

use autodiff_analysis::{Analysis, Instance, Object, Origin, PointsTo, Site, left_to_user};
use autodiff_ir::flow::closure;
use autodiff_ir::{Block, Marker, Op, Role};
use autodiff_passes::{Pass, Pipeline};
use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::filling::{self, Filling};
use super::result::Plan;

struct Writes<'a> {
    points_to: &'a PointsTo,
    plan: &'a Plan,
    /// What a call to each instance may write.
    by_instance: SecondaryMap<Instance, FixedBitSet>,
    fillings: SecondaryMap<Instance, Filling>,
}

/// Gives those loads, and the frees to postpone for them.
pub fn find(analysis: &Analysis, plan: &Plan, pipeline: &Pipeline) -> [FxHashSet<Site>; 2] {
    let (points_to, rewritten) = (&analysis.points_to, &plan.rewritten);
    let none = FixedBitSet::with_capacity(points_to.memory.objects.len());
    let by_instance = SecondaryMap::with_default(none.clone());
    let mut writes = Writes { points_to, plan, by_instance, fillings: SecondaryMap::new() };
    if pipeline.is_on(Pass::KeepVectors) {
        let kept = filling::worth_keeping(analysis, &plan.reversed);
        writes.find_fillings(&kept);
        pipeline.note(Pass::KeepVectors, writes.fillings.values().any(|it| !it.writes.is_empty()));
    }
    writes.summarise();

    let instances = &points_to.instances.all;
    let mut after_return = SecondaryMap::<Instance, _>::with_default(none.clone());
    for (object, data) in points_to.memory.objects.iter() {
        match data.origin {
            Origin::Stack(site) if !analysis.shares_frame(site.instance) => {
                after_return[site.instance].insert(object.index());
            }
            Origin::Merged => {
                let outermost = analysis.replays.steps.iter().chain([Instance::ROOT]);
                outermost.for_each(|it| after_return[it].insert(object.index()));
            }
            _ => {}
        }
    }
    if analysis.options.is_split {
        let users = left_to_user(points_to).into_iter();
        after_return[Instance::ROOT].extend(users.map(Object::index));
    }
    after_return[Instance::ROOT].union_with(&writes.by_threads());
    // A callee learns what its callers write after it, and is walked again whenever that grows.
    let mut stale: std::collections::BTreeSet<Instance> = rewritten.iter().collect();
    let mut reloadable = FxHashSet::default();
    while let Some(instance) = stale.pop_first() {
        let at_return = after_return[instance].clone();
        writes.walk(instance, &at_return, |site, later| {
            if let Some(callee) = points_to.instances.callee(site) {
                // A replayed step is reversed as soon as it has run.
                if rewritten.contains(callee)
                    && !analysis.is_replayed(callee)
                    && !later.is_subset(&after_return[callee])
                {
                    after_return[callee].union_with(later);
                    stale.insert(callee);
                }
            } else if let Some(is_plain) = asks(&instances[instance].function()[site.value].op) {
                let pointer = points_to.content(points_to.instances.arg(site, 0));
                let lasts = pointer.objects().all(|object| !later.contains(object.index()));
                match is_plain && lasts && !pointer.targets.is_empty() {
                    true => reloadable.insert(site),
                    false => reloadable.remove(&site),
                };
            }
        });
    }

    let behind = |site: Site| points_to.content(points_to.instances.arg(site, 0));
    let mut reread = none;
    reread.extend(reloadable.iter().flat_map(|&at| behind(at).objects()).map(Object::index));
    let frees_reread = |&site: &Site| {
        writes.can_postpone(site) && behind(site).objects().any(|at| reread.contains(at.index()))
    };
    let postponed = points_to.instances.sites().filter(frees_reread).collect();
    [reloadable, postponed]
}

/// For a load, or the marker that asks as one does: whether it may be repeated at all.
fn asks(op: &Op) -> Option<bool> {
    match op {
        Op::Load(access) => Some(access.is_plain()),
        _ => (op.marker() == Some(Marker::Lasts)).then_some(true),
    }
}

impl Writes<'_> {
    fn can_postpone(&self, site: Site) -> bool {
        matches!(self.points_to.instances.role(site), Some(Role::Free { .. }))
            && self.plan.rewritten.contains(site.instance)
    }

    /// The pointer through which an instruction changes primal memory before the call ends.
    fn target(&self, site: Site) -> Option<Site> {
        let marker = self.points_to.instances.instruction(site).op.marker();
        let is_idle =
            matches!(marker, Some(Marker::Link | Marker::Seed(_))) || self.can_postpone(site);
        self.points_to.instances.written(site).filter(|_| !is_idle).map(|it| it.0)
    }

    fn find_fillings(&mut self, kept: &EntitySet<Object>) {
        let instances = &self.points_to.instances;
        for (instance, data) in instances.all.iter() {
            let writes_kept = |site: Site| {
                let pointer = self.target(site)?;
                let is_kept = self.points_to.objects(pointer).any(|it| kept.contains(it));
                is_kept.then_some((site.value, pointer.value))
            };
            let writes = instances.sites_of(instance).filter_map(writes_kept).collect();
            self.fillings[instance] = Filling::new(data, writes);
        }
    }

    fn add(&self, site: Site, written: &mut FixedBitSet) {
        let points_to = self.points_to;

        let can_change = |object: &Object| !points_to.memory.is_constant(*object);
        let probe = points_to.probes.get(&site).copied();
        if let Some(callee) = points_to.instances.callee(site).or(probe) {
            return written.union_with(&self.by_instance[callee]);
        }
        let role = points_to.instances.role(site);
        if let Some(exposed) = points_to.exposed.get(&site) {
            // Formatting can change only cells, and lent memory is plain floats.
            let is_safe = |object: &Object| {
                matches!(points_to.memory.objects[*object].origin, Origin::Lent(_))
                    && matches!(role, Some(Role::Inactive { writes: 0 }))
            };
            let objects = exposed.iter().copied().filter(can_change).filter(|at| !is_safe(at));
            return written.extend(objects.map(Object::index));
        }
        if let Some(pointer) = self.target(site)
            && !self.fillings[site.instance].writes.contains(&site.value)
        {
            let objects = points_to.changed_through(pointer);
            written.extend(objects.filter(can_change).map(Object::index));
        }
    }

    /// What may change at any time, since another thread writes it, frees it or has it on its stack.
    fn by_threads(&self) -> FixedBitSet {
        let (points_to, instances) = (self.points_to, &self.points_to.instances);
        let mut written = FixedBitSet::with_capacity(points_to.memory.objects.len());
        let starts = || instances.spawns().filter_map(|it| instances.callee(it));
        starts().for_each(|start| written.union_with(&self.by_instance[start]));
        let below = closure(starts(), |it| instances.all[it].callees.values().copied());
        for site in below.iter().flat_map(|&it| instances.sites_of(it)) {
            let freed = instances.written(site).into_iter().flat_map(|it| points_to.objects(it.0));
            written
                .extend(freed.filter(|&it| !points_to.memory.is_constant(it)).map(Object::index));
        }
        let is_on_stack =
            |origin| matches!(origin, Origin::Stack(site) if site.instance != Instance::ROOT);
        let objects = points_to.memory.objects.iter().filter(|_| !below.is_empty());
        written.extend(objects.filter(|it| is_on_stack(it.1.origin)).map(|it| it.0.index()));
        written
    }

    /// Callees mostly come after their callers, so going backwards takes few rounds.
    fn summarise(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (instance, data) in self.points_to.instances.all.iter().rev() {
                let mut written = self.by_instance[instance].clone();
                data.values().for_each(|value| self.add(Site { instance, value }, &mut written));
                changed |= written != self.by_instance[instance];
                self.by_instance[instance] = written;
            }
        }
    }

    /// Shows `visit` each instruction with what may be written after it.
    fn walk(
        &self,
        instance: Instance,
        at_return: &FixedBitSet,
        mut visit: impl FnMut(Site, &FixedBitSet),
    ) {
        let data = &self.points_to.instances.all[instance];
        let mut at_end = SecondaryMap::with_default(at_return.clone());
        self.settle(instance, &data.graph.order, at_return, &mut at_end);
        for id in self.plan.eager_in(instance).iter().flat_map(|it| data.loops.headed_by(it.header))
        {
            self.settle(instance, &data.loops.all[id].blocks, at_return, &mut at_end);
        }
        for &block in data.graph.order.iter().rev() {
            let mut later = std::mem::take(&mut at_end[block]);
            for &value in data.function()[block].body.iter().rev() {
                let (site, mut seen) = (Site { instance, value }, Cow::Borrowed(&later));
                for pointer in self.fillings[instance].unfinished(data, value) {
                    let objects = self.points_to.objects(site.with(pointer));
                    seen.to_mut().extend(objects.map(Object::index));
                }
                visit(site, &seen);
                self.add(site, &mut later);
            }
        }
    }

    /// Finds what may be written after each of `blocks`, without leaving them or going back to the first.
    fn settle(
        &self,
        instance: Instance,
        blocks: &[Block],
        at_return: &FixedBitSet,
        at_end: &mut SecondaryMap<Block, FixedBitSet>,
    ) {
        let data = &self.points_to.instances.all[instance];
        let mut from_start = FxHashMap::<Block, FixedBitSet>::default();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in blocks.iter().rev() {
                let mut later = at_return.clone();
                let next = data.graph.successors[block].iter().filter(|&&to| to != blocks[0]);
                next.flat_map(|to| from_start.get(to)).for_each(|more| later.union_with(more));
                at_end[block].clone_from(&later);
                let body = data.function()[block].body.iter();
                body.for_each(|&value| self.add(Site { instance, value }, &mut later));
                changed |= from_start.get(&block) != Some(&later);
                from_start.insert(block, later);
            }
        }
    }
}

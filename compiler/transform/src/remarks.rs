//! Finds what the user's report says: what is taped, what is reversed eagerly, and what takes a slow path.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use autodiff_analysis::{
    Analysis, Floats, Form, Instance, Object, Origin, Route, Site, Source, Touch,
};
use autodiff_ir::flow::{Graph, Loops};
use autodiff_ir::{
    Block, Callee, Finding, Function, Helper, Location, Mixture, Op, Remark, SlowMemory,
};
use cranelift_entity::SecondaryMap;

use crate::plan::Plan;
use crate::tape::{Saved, locate};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Depth {
    all: u32,
    /// Whether the tape stays until the reverse sweep, as it does outside eager loops and checkpoints.
    piles_up: bool,
}

pub struct Remarks<'a> {
    analysis: &'a Analysis,
    plan: &'a Plan,
    /// The loops around each instance's calls. Recursion counts as one.
    around: SecondaryMap<Instance, Depth>,
    pub all: Vec<Remark>,
}

impl<'a> Remarks<'a> {
    pub fn new(analysis: &'a Analysis, plan: &'a Plan) -> Self {
        let mut remarks = Remarks { analysis, plan, around: SecondaryMap::new(), all: Vec::new() };
        remarks.around[Instance::ROOT].piles_up = true;
        // A callee comes after the call that first leads to it.
        for (instance, data) in analysis.points_to.instances.all.iter().skip(1) {
            let is_repeated = analysis.is_replayed(instance)
                || data.callers.iter().any(|it| it.instance >= instance);
            let depths = data
                .callers
                .iter()
                .filter(|it| it.instance < instance)
                .map(|&it| remarks.depth(it));
            let mut depth = depths.max().unwrap_or_default();
            depth.all += u32::from(is_repeated);
            depth.piles_up &= !analysis.is_replayed(instance);
            remarks.around[instance] = depth;
        }
        remarks.add_eager(plan);
        remarks
    }

    fn depth(&self, site: Site) -> Depth {
        let home = self.analysis.instance(site.instance).homes[site.value];
        home.map_or(self.around[site.instance], |it| self.depth_of(site.instance, it))
    }

    fn depth_of(&self, instance: Instance, block: Block) -> Depth {
        let (loops, outer) = (&self.analysis.instance(instance).loops, self.around[instance]);
        let is_eager =
            |id| self.plan.eager_in(instance).iter().any(|it| it.header == loops.all[id].header);
        let piles_up = outer.piles_up && !loops.around(block).any(is_eager);
        Depth { all: outer.all + loops.depth(block), piles_up }
    }

    fn add(
        &mut self,
        instance: Instance,
        location: Option<Location>,
        finding: Finding,
        depth: u32,
    ) {
        self.all.push(Remark { finding, trace: self.analysis.trace(instance, location), depth });
    }

    pub fn add_taped(&mut self, instance: Instance, saved: Saved) {
        for (location, block, bytes) in saved {
            let Depth { all, piles_up } = self.depth_of(instance, block);
            self.add(instance, location, Finding::Taped(bytes), if piles_up { all } else { 0 });
        }
    }

    /// The regions whose floats are accessed in a loop by tickets or in pages, the most used first.
    pub fn slow_memory(&self) -> Vec<SlowMemory> {
        let (analysis, instances) = (self.analysis, &self.analysis.points_to.instances);
        let trace =
            |site: Site| analysis.trace(site.instance, instances.instruction(site).location);
        let mut regions = BTreeMap::<u32, Vec<(Site, Touch)>>::new();
        for site in
            instances.sites().filter(|&it| analysis.has_effect(it) || analysis.activity.needs(it))
        {
            if let Some(touch) = instances.touch(site)
                && let Some(place) = analysis.shadow_memory(site.with(touch.pointer()))
                && place.form == Form::Bytes
                && (analysis.layout.uses_tickets
                    || place.route == Route::TwinOrPages && !analysis.layout.uses_spans)
            {
                regions.entry(place.region).or_default().push((site, touch));
            }
        }
        let explain = |accesses: &Vec<(Site, Touch)>| {
            let of_floats = accesses.iter().filter(|it| !self.moved(**it).0.is_none());
            let &(site, touch) = of_floats.max_by_key(|it| self.depth(it.0).all)?;
            let objects = analysis.points_to.objects(site.with(touch.pointer()));
            let object: Object =
                objects.into_iter().find(|&it| analysis.activity.twinned.contains(it))?;
            let made = match analysis.points_to.memory.objects[object].origin {
                Origin::Foreign => None,
                Origin::Stack(at) | Origin::Heap(at) | Origin::Adopted(at) | Origin::Lent(at) => {
                    Some(trace(at))
                }
                _ => Some(trace(site)),
            };
            let (mixture, culprit) = self.culprit(accesses).unwrap_or((Mixture::Floats, site));
            let (used, depth, culprit) = (trace(site), self.depth(site).all, trace(culprit));
            Some(SlowMemory { used, depth, made, culprit, mixture }).filter(|_| depth > 0)
        };
        let mut found = Vec::from_iter(regions.values().filter_map(explain));
        found.sort_by_key(|it| Reverse(it.depth));
        found
    }

    /// The floats that an access moves, and whether it moves an address too.
    fn moved(&self, (site, touch): (Site, Touch)) -> (Floats, bool) {
        let Analysis { points_to, activity, .. } = self.analysis;
        let content = match touch {
            Touch::Write { source: Source::Value(value), .. } => {
                points_to.content(site.with(value)).clone()
            }
            Touch::Write { source: Source::Inputs(width), .. } => {
                return (Floats::of(width), false);
            }
            Touch::Write { source: Source::Constants, .. } => return (Floats::NONE, false),
            Touch::Write { source: Source::Memory(pointer), extent, .. }
            | Touch::Read { pointer, extent } => points_to.read(site.with(pointer), extent),
        };
        (content.floats, activity.carries_address(&content))
    }

    /// The first access that mixes a region's floats with something else, or else that writes one.
    fn culprit(&self, accesses: &[(Site, Touch)]) -> Option<(Mixture, Site)> {
        let (mut so_far, mut found) = (Floats::NONE, Vec::new());
        for &(site, touch) in accesses.iter().filter(|it| matches!(it.1, Touch::Write { .. })) {
            let (floats, has_address) = self.moved((site, touch));
            let overwritten =
                self.analysis.points_to.read(site.with(touch.pointer()), touch.extent()).floats;
            so_far |= floats;
            found.push(match () {
                () if has_address => (Mixture::Addresses, site),
                () if so_far.origin().is_none() && !floats.is_none() => (Mixture::Widths, site),
                () if floats.has(Floats::EDITED) || floats.is_split() => (Mixture::Pieces, site),
                () if overwritten.is_split() && touch.extent().grain < 8 && floats.is_none() => {
                    (Mixture::Pieces, site)
                }
                () if floats.is_none() => continue,
                () => (Mixture::Floats, site),
            });
        }
        found.into_iter().min_by_key(|it| it.0)
    }

    fn add_eager(&mut self, plan: &Plan) {
        let root = self.analysis.instance(Instance::ROOT);
        for id in plan.eager.iter().filter_map(|it| root.loops.headed_by(it.header)) {
            let latch = root.frame(id).latch;
            let test = root.function()[latch].end.args().first();
            let location = test.and_then(|&test| locate(root.function(), test, latch));
            self.add(Instance::ROOT, location, Finding::Fused, root.loops.depth(latch));
        }
    }

    pub fn add_slow_paths(&mut self, instance: Instance, function: &Function) {
        use Helper::*;
        let graph = Graph::returning(function);
        let (loops, around) = (Loops::new(&graph), self.around[instance].all);
        let is_innermost = |block| loops.all.values().all(|it| it.parent != loops.innermost(block));
        for &block in graph.order.iter().filter(|&&block| around + loops.depth(block) > 0) {
            for &value in &function[block].body {
                let Op::Call(call) = &function[value].op else { continue };
                let is_any = |helpers: &[Helper]| {
                    helpers.iter().any(|it| Callee::Runtime(*it) == call.callee)
                };
                let finding = match () {
                    () if is_any(&[Redeem, LookUp, IssueRun, RedeemRun, LookUpRun]) => {
                        Finding::Tickets
                    }
                    () if is_any(&[CopyShadow]) => Finding::Pages,
                    // Only the innermost loop is spared the search.
                    () if is_any(&[FindSpan]) && is_innermost(block) => Finding::Pages,
                    () if is_any(&[Edit]) => Finding::Bits,
                    () => continue,
                };
                self.add(
                    instance,
                    locate(function, value, block),
                    finding,
                    around + loops.depth(block),
                );
            }
        }
    }
}

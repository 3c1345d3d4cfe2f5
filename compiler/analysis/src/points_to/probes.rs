//! Looks into a function that has a rule, and into the rule, if they could write active memory.
//!
//! Both run outside the derivative, on copies. But a `Const` argument, a skipped field or a static
//! may still lead to a cell whose shadow they would leave stale. A *probe* finds what they write,
//! and changes nothing that the other instances see. Without one they may write all that they reach.

use autodiff_ir::{Constant, Marker, Op, Role};
use cranelift_entity::EntitySet;

use super::solver::Solver;
use crate::memory::{Content, Extent, Object, Offsets, Origin};
use crate::site::{Instance, Site};

impl Solver<'_> {
    /// Starts the probes that are needed by now, and says whether there were any.
    pub(super) fn start_probes(&mut self) -> bool {
        let instances = &self.found.instances;
        let runs_outside = |site: &Site| {
            let op = &instances.instruction(*site).op;
            site.instance != Instance::ROOT
                && !self.found.operations.contains(site.instance)
                && !self.found.probes.contains_key(site)
                && (op.marker() == Some(Marker::Backward)
                    || instances.role(*site) == Some(Role::Outside))
        };
        let calls: Vec<Site> = instances.sites().filter(runs_outside).collect();
        let known = self.found.probes.len();
        for calls in calls.chunk_by(|a, b| a.instance == b.instance) {
            let Some(open) = self.open_to_rule(calls) else { continue };
            let is_active = open.iter().any(|&it| self.found.memory.holds_floats(it));
            // A checkpoint must know of constants that change, too, and so must a rule that borrows.
            let needs_constants = !self.found.replays.is_empty() || self.borrows(calls[0].instance);
            for &call in calls {
                self.found.exposed.insert(call, open.clone());
                if is_active || needs_constants {
                    self.start_probe(call);
                }
            }
        }
        self.found.probes.len() > known
    }

    /// Whether an instance, or what it calls, asks if some memory lasts.
    fn borrows(&self, top: Instance) -> bool {
        let instances = &self.found.instances;
        let asks = |site: Site| instances.instruction(site).op.marker() == Some(Marker::Lasts);
        instances.below(top).iter().any(|instance| instances.sites_of(instance).any(asks))
    }

    /// What the calls of one instance could write: all that they reach, less what they get a copy
    /// of. Nothing if they are a checkpoint's, whose steps are looked into anyway.
    fn open_to_rule(&self, calls: &[Site]) -> Option<Vec<Object>> {
        let (points_to, instances) = (&self.found, &self.found.instances);
        if points_to.replays.iter().any(|&it| instances.callee(it) == Some(calls[0].instance)) {
            return None;
        }
        let argument = |call: Site, at: usize| points_to.content(instances.arg(call, at));
        let mut copied = EntitySet::new();
        for instance in instances.below(calls[0].instance).iter() {
            for site in instances.all[instance].values().map(|value| Site { instance, value }) {
                match instances.instruction(site).op.marker() {
                    Some(Marker::Harvest(_)) => copied.extend(argument(site, 0).objects()),
                    Some(Marker::Replay) => return None,
                    _ => {}
                }
            }
        }
        let given = calls.iter().flat_map(|&call| argument(call, 1).objects());
        let mut reach = points_to.memory.reach(given.chain([Object::FOREIGN]));
        // A second way to a copied object may be a constant's, which is not copied.
        let (mut reached, mut twice) = (EntitySet::new(), vec![Object::FOREIGN]);
        let cells = reach.iter().flat_map(|&it| &points_to.memory.objects[it].cells);
        twice.extend(cells.flat_map(|it| it.content.objects()).filter(|&it| !reached.insert(it)));
        points_to.memory.reach(twice).into_iter().for_each(|it| _ = copied.remove(it));
        reach.retain(|&it| !copied.contains(it));
        Some(reach)
    }

    fn start_probe(&mut self, call: Site) {
        let instances = &mut self.found.instances;
        let plain = instances.arg(call, 0);
        let Op::Constant(Constant::Address(plain, 0)) = instances.instruction(plain).op else {
            return;
        };
        if let Some(probe) = self.cloner.add_probe(instances, plain, call) {
            self.index(probe);
            self.found.probes.insert(call, probe);
            self.revisit(call);
            let stash = Origin::Heap(Site { instance: probe, ..call });
            self.stash.get_or_insert_with(|| self.found.memory.add(stash, 1));
        }
    }

    /// Gives a probe its argument, which may be anything that another probe has handed back.
    pub(super) fn feed_probe(&mut self, call: Site) {
        let (Some(&probe), Some(stash)) = (self.found.probes.get(&call), self.stash) else {
            return;
        };
        let mut given = self.content(call, self.found.instances.instruction(call).args[1]);
        if given.is_empty() {
            given = self.read(call, &Content::pointer(stash, Offsets::ZERO), Extent::fixed(1, 1));
        }
        let value = self.found.instances.all[probe].function().parameters[0];
        self.grow(Site { instance: probe, value }, &given);
    }
}

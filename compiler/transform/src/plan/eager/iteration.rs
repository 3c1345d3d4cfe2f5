//! Finds all that one iteration of a loop runs, and the memory that is its own.
//!
//! An allocation is the iteration's own if no pointer to it enters the iteration or leaves it: not in
//! a register, and not in memory other than its own. Whatever is read from there was then written in
//! the same iteration, however the vector grew, and its twin is not needed again.

use autodiff_analysis::{Instance, Object, Origin, Site};
use autodiff_ir::flow::closure;
use autodiff_ir::induction::Frame;
use autodiff_ir::{Role, Value};
use rustc_hash::FxHashSet;

use super::survey::{Survey, site};

pub struct Iteration {
    /// The instructions of the loop, and of all that it calls.
    pub sites: Vec<Site>,
    /// The objects that other iterations, or the code around the loop, may see.
    shared: FxHashSet<Object>,
    /// The stack slots of the functions that it calls, which end with their calls in any case.
    slots: FxHashSet<Object>,
}

impl Iteration {
    pub fn owns(&self, object: Object) -> bool {
        !self.shared.contains(&object) || self.slots.contains(&object)
    }
}

impl Survey<'_> {
    pub(super) fn iteration(&self, frame: Frame) -> Iteration {
        let points_to = &self.analysis.points_to;
        let (instances, objects) = (&points_to.instances, &points_to.memory.objects);
        let values = || self.function.instructions(&self.loops.all[frame.id].blocks);
        let callee = |site| instances.callee(site);
        let callees = closure(values().map(site).filter_map(callee), |it| {
            instances.sites_of(it).filter_map(callee)
        });
        let mut called = Vec::from_iter(callees.iter().copied());
        called.sort_unstable();
        let sites = values().map(site).chain(called.iter().flat_map(|&it| instances.sites_of(it)));

        let is_outside = |value: &Value| !self.is_inside(frame.id, *value);
        let entering = values().flat_map(|it| &self.function[it].args).copied().filter(is_outside);
        let leaving = values().filter(|&it| self.users[it].iter().any(is_outside));
        let crossing = entering.chain(leaving).chain(self.function.phis(frame.header));
        let is_slot = |object: &Object| matches!(objects[*object].origin, Origin::Stack(at) if callees.contains(&at.instance));
        // Code that is not followed may keep a pointer wherever it likes.
        let is_open = |object: &Object| {
            !is_slot(object) && !matches!(objects[*object].origin, Origin::Heap(_))
        };
        let exposed = points_to.exposed.values().flatten().copied();
        let roots = crossing.flat_map(|it| points_to.objects(site(it))).chain(exposed);
        let shared = points_to.memory.reach(roots.chain(objects.keys().filter(is_open)));
        Iteration {
            sites: sites.collect(),
            shared: shared.into_iter().collect(),
            slots: objects.keys().filter(is_slot).collect(),
        }
    }

    /// Whether the iteration makes twins or frees memory, and all of that is its own and not `kept`.
    pub(super) fn can_rewind(&self, iteration: &Iteration, kept: &[Object]) -> bool {
        let (analysis, points_to) = (self.analysis, &self.analysis.points_to);
        let mut objects = Vec::new();
        for &site in &iteration.sites {
            if let Some(Role::Free { .. } | Role::Reallocate { .. }) =
                points_to.instances.role(site)
            {
                objects.extend(points_to.objects(points_to.instances.arg(site, 0)));
            }
            objects.extend(analysis.twin_made(site).map(|_| points_to.allocated[&site]));
        }
        // An enclosing derivative would have to follow the runtime's books.
        !analysis.options.is_nested
            && !objects.is_empty()
            && !objects.iter().any(|&it| analysis.layout.has_replica(it))
            && objects.iter().all(|it| iteration.owns(*it) && !kept.contains(it))
            && !iteration.sites.iter().any(|&site| analysis.is_guarded(site))
    }

    pub(super) fn runs_in(&self, frame: Frame, iteration: &Iteration, site: Site) -> bool {
        match site.instance {
            Instance::ROOT => self.is_inside(frame.id, site.value),
            _ => iteration.sites.contains(&site),
        }
    }
}

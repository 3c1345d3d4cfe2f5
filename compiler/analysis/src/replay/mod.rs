//! Finds what must be kept for the steps that `checkpoint` runs again during the reverse sweep.
//!
//! A step may read anything that its closure or its state reaches. That memory is *preserved*: it
//! is neither freed nor moved before the derivative returns, and what later writes overwrite goes
//! to a journal, which is rolled back for the replay.

mod doubts;
mod effects;

use autodiff_ir::{Marker, Op, Role};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub use self::doubts::Doubt;
use self::doubts::Watches;
use self::effects::{given, made_in};
use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::PointsTo;
use crate::site::{Instance, Site};
use crate::skipped;
use crate::touch::{Touch, touch};

#[derive(Default)]
pub struct Replays {
    pub steps: EntitySet<Instance>,
    pub preserved: EntitySet<Object>,
    /// The instructions that may write, free or move preserved memory, and its stack slots.
    pub guarded: FxHashSet<Site>,
    /// Where a step changes a derivative outside its state.
    pub strays: Vec<Site>,
    /// The replays that cannot be trusted, each with the instruction that is to blame.
    pub doubts: Vec<(Site, Site, Doubt)>,
    pub watches: Watches,
}

impl Replays {
    pub(crate) fn find(points_to: &PointsTo, activity: &Activity, is_split: bool) -> Self {
        let mut found = Replays::default();
        for &replay in &points_to.replays {
            found.add(points_to, activity, replay);
        }
        if found.steps.is_empty() {
            return found;
        }
        let users = if is_split { skipped::left_to_user(points_to) } else { Vec::new() };
        (found.doubts, found.watches) = doubts::find(points_to, activity, &users);
        for site in points_to.instances.sites() {
            let function = points_to.instances.function(site);
            let instruction = &function[site.value];
            let behind = |pointer| points_to.objects(site.with(pointer));
            let reaches = |pointer| behind(pointer).any(|it| found.preserved.contains(it));
            let is_guarded = match (touch(function, site.value), &instruction.op) {
                (_, Op::Stack { .. }) => reaches(site.value),
                (_, Op::Store(access)) if !access.is_plain() => false,
                // Its length is not known, so no step may read it.
                (_, op) if let Some(Marker::Import(_)) = op.marker() => false,
                // The user may free such memory before calling a pullback.
                (Some(Touch::Write { pointer, also_reads: false, .. }), _) => {
                    reaches(pointer) && !behind(pointer).any(|it| users.contains(&it))
                }
                _ => match points_to.instances.role(site) {
                    Some(Role::Free { rust: true } | Role::Reallocate { rust: true }) => {
                        reaches(instruction.args[0])
                    }
                    _ => false,
                },
            };
            found.guarded.extend(is_guarded.then_some(site));
        }
        found
    }

    fn add(&mut self, points_to: &PointsTo, activity: &Activity, replay: Site) {
        let instances = &points_to.instances;
        let step = instances.callee(replay).expect("a replay calls its step");
        self.steps.insert(step);
        self.preserved.extend(given(points_to, replay));

        let inside = instances.below(step);
        let mut own = made_in(points_to, &inside);
        let state = points_to.content(instances.arg(replay, Marker::Replay.position("state")));
        let state = points_to.memory.reach(state.objects());
        // The skipped fields of the step's copy of the state lead to foreign memory.
        own.extend(state.into_iter().filter(|&it| it == Object::FOREIGN));
        for instance in inside.iter() {
            let data = &instances.all[instance];
            for site in data.values().map(|value| Site { instance, value }) {
                let operands = data.function()[site.value].args.iter();
                let mut objects = operands.flat_map(|&it| points_to.objects(site.with(it)));
                if !self.preserved.contains(Object::FOREIGN)
                    && objects.any(|it| it == Object::FOREIGN)
                {
                    self.preserved.extend(points_to.memory.reach([Object::FOREIGN]));
                }
                if let Some(Touch::Write { pointer, source, .. }) =
                    touch(data.function(), site.value)
                    && activity.effects.contains(&site)
                    && activity.writes_derivative(site, source)
                    && !points_to.objects(site.with(pointer)).any(|it| own.contains(it))
                {
                    self.strays.push(site);
                }
            }
        }
    }
}

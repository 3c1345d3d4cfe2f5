//! Finds what must be kept for the steps that `checkpoint` runs again during the reverse sweep.
//!
//! A step may read anything that its closure or its state reaches. That memory is *preserved*: it
//! is neither freed nor moved before the derivative returns, and what later writes overwrite goes
//! to a journal, which is rolled back for the replay.

mod doubts;
mod effects;

use autodiff_ir::{Marker, Op, Program, Role};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

pub use self::doubts::Doubt;
use self::doubts::Watches;
use crate::demand::Demand;
use crate::instance::{Instance, Site};
use crate::memory::Object;
use crate::skipped;
use crate::spread::Spread;
use crate::touch::{Touch, role_of, touch};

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
    pub fn find(program: &dyn Program, spread: &Spread, demand: &Demand, is_split: bool) -> Self {
        let mut found = Replays::default();
        for &replay in &spread.replays {
            found.add(spread, demand, replay);
        }
        if found.steps.is_empty() {
            return found;
        }
        let users = if is_split { skipped::left_to_user(program, spread) } else { Vec::new() };
        found.examine(program, spread, demand, &users);
        for site in spread.instances.sites() {
            let function = spread.instances.all[site.instance].function();
            let instruction = &function[site.value];
            let behind = |pointer| spread.content(site.with(pointer)).objects();
            let reaches = |pointer| behind(pointer).any(|it| found.preserved.contains(it));
            let is_guarded = match (touch(function, site.value), &instruction.op) {
                (_, Op::Stack { .. }) => reaches(site.value),
                (_, Op::Store(access)) if !access.is_plain() => false,
                // The user may free such memory before calling a pullback.
                (Some(Touch::Write { pointer, also_reads: false, .. }), _) => {
                    reaches(pointer) && !behind(pointer).any(|it| users.contains(&it))
                }
                (_, op) => match role_of(program, op) {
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

    fn add(&mut self, spread: &Spread, demand: &Demand, replay: Site) {
        let instances = &spread.instances;
        let step = instances.callee(replay).expect("a replay calls its step");
        self.steps.insert(step);
        self.preserved.extend(given(spread, replay));

        let inside = instances.below(step);
        let mut own = made_in(spread, &inside);
        let state = spread.content(
            replay.with(instances.instruction(replay).args[Marker::Replay.position("state")]),
        );
        let state = spread.memory.reach(state.objects());
        // The skipped fields of the step's copy of the state lead to foreign memory.
        own.extend(state.into_iter().filter(|&it| it == Object::FOREIGN));
        for instance in inside.iter() {
            let data = &instances.all[instance];
            for site in data.values().map(|value| Site { instance, value }) {
                let operands = data.function()[site.value].args.iter();
                let mut objects = operands.flat_map(|&it| spread.content(site.with(it)).objects());
                if !self.preserved.contains(Object::FOREIGN)
                    && objects.any(|it| it == Object::FOREIGN)
                {
                    self.preserved.extend(spread.memory.reach([Object::FOREIGN]));
                }
                if let Some(Touch::Write { pointer, source, .. }) =
                    touch(data.function(), site.value)
                    && demand.effects.contains(&site)
                    && demand.writes_derivative(site, source)
                    && !spread.content(site.with(pointer)).objects().any(|it| own.contains(it))
                {
                    self.strays.push(site);
                }
            }
        }
    }
}

/// What the closure and the state of a replay reach.
fn given(spread: &Spread, replay: Site) -> Vec<Object> {
    let args = &spread.instances.instruction(replay).args;
    let roots = ["closure", "state"]
        .map(|it| spread.content(replay.with(args[Marker::Replay.position(it)])));
    spread.memory.reach(roots.into_iter().flat_map(|it| it.objects()))
}

/// The objects that these instances allocate.
fn made_in(spread: &Spread, instances: &EntitySet<Instance>) -> EntitySet<Object> {
    let mut made = EntitySet::new();
    made.extend(
        spread.allocated.iter().filter(|it| instances.contains(it.0.instance)).map(|it| *it.1),
    );
    made
}

//! Finds what must be kept for the steps that `checkpoint` runs again during the reverse sweep.
//!
//! A step may read anything that its closure or its state reaches. That memory is *preserved*: it
//! is neither freed nor moved before the derivative returns, and what later writes overwrite goes
//! to a journal, which is rolled back for the replay.

use autodiff_ir::{Op, Program, Role};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use crate::demand::Demand;
use crate::instance::{Instance, Site};
use crate::memory::Object;
use crate::spread::Spread;
use crate::touch::{Touch, role_of, touch};

/// Positions among the marker's arguments.
pub const REPLAYED_CLOSURE: usize = 0;
pub const REPLAYED_STEP: usize = 2;
const REPLAYED_STATE: usize = 4;

#[derive(Default)]
pub struct Replays {
    pub steps: EntitySet<Instance>,
    pub preserved: EntitySet<Object>,
    /// The instructions that may write, free or move preserved memory, and its stack slots.
    pub guarded: FxHashSet<Site>,
    /// Where a step changes a derivative outside its state.
    pub strays: Vec<Site>,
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
        for site in spread.instances.sites() {
            let function = spread.instances.all[site.instance].function();
            let instruction = &function[site.value];
            let behind = |pointer| spread.content(site.with(pointer)).objects();
            let reaches = |pointer| behind(pointer).any(|it| found.preserved.contains(it));
            let is_guarded = match (touch(function, site.value), &instruction.op) {
                (_, Op::Stack { .. }) => reaches(site.value),
                (_, Op::Store(access)) if !access.is_plain() => false,
                // The user may free foreign memory before calling a pullback.
                (Some(Touch::Write { pointer, also_reads: false, .. }), _) => {
                    reaches(pointer)
                        && !(is_split && behind(pointer).any(|it| it == Object::FOREIGN))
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
        let given = |at: usize| spread.content(replay.with(instances.instruction(replay).args[at]));
        let captured = spread.memory.reach(given(REPLAYED_CLOSURE).objects());
        self.preserved.extend(captured.iter().copied());
        let state = spread.memory.reach(given(REPLAYED_STATE).objects());
        self.preserved.extend(state.iter().copied());

        let inside = instances.below(step);
        let mut own = EntitySet::new();
        own.extend(
            spread.allocated.iter().filter(|it| inside.contains(it.0.instance)).map(|it| *it.1),
        );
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

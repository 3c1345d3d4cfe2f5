//! Finds what needs a derivative, and how its shadow is kept.
//!
//! The steps run in this order, and each only reads the ones before it:
//!
//! 1. `spread`: where pointers point, and which bytes an input can reach.
//! 2. `demand`: which of those can reach an output.
//! 3. `storage`: whether each shadow holds derivatives or bytes.
//! 4. `replay`: which memory the steps of a checkpoint need again. If that, or a skipped field,
//!    rules out a function that the library offered, the analysis starts again without it.
//! 5. `lifetimes`: which loads the reverse sweep may repeat.
//! 6. `fusion`: which loops can be reversed one iteration at a time.
//! 7. `undo`: which memory could be restored on the way back, instead of saving what is read.
//!
//! None of them can fail. The only refusals are for active data that passes through code which
//! the engine cannot see.

#![forbid(unsafe_code)]

mod advice;
mod aliases;
mod bits;
mod canonical;
mod cells;
mod content;
mod decisions;
mod declining;
mod demand;
mod filling;
mod fusion;
mod growth;
mod instance;
mod lifetimes;
mod memory;
mod obstructions;
mod offsets;
mod ownership;
mod partition;
mod pieces;
mod refusal;
mod replay;
mod report;
mod rounding;
mod skipped;
mod spread;
mod storage;
mod threads;
mod touch;
mod undo;

use autodiff_ir::codes::{CellUse, Watch};
use autodiff_ir::{Location, Program, Refusal, Role, Symbol, Value};
use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashMap;
use tracing::info_span;

pub use crate::bits::byte_move;
use crate::cells::CellUses;
pub use crate::cells::Path;
pub use crate::content::Floats;
use crate::declining::decline;
use crate::demand::Demand;
pub use crate::fusion::{Factor, Fused, Sum};
pub use crate::instance::{Instance, InstanceData, Site};
use crate::lifetimes::Lifetimes;
use crate::memory::Object;
use crate::partition::Partition;
pub use crate::refusal::Hazard;
use crate::replay::Replays;
use crate::spread::Spread;
pub use crate::spread::moved_operands;
pub use crate::storage::Form;
use crate::storage::Storage;
use crate::touch::{Source, Touch, role_of, touch};
pub use crate::undo::Undoable;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub reverse: bool,
    /// The width of the batch.
    pub directions: u64,
    /// Whether the reverse sweep is a call of its own, before which the user's code may run.
    pub is_split: bool,
    /// Whether the derivative will itself be differentiated.
    pub is_nested: bool,
    /// Whether a function that has a rule only for the other mode gets that rule's transpose.
    pub transposes_rules: bool,
    /// Keeps bytes wherever adjoints would do, and reloads nothing.
    pub force_general: bool,
}

impl Options {
    /// Whether shadow bytes name a float's derivatives, for want of room to hold them.
    pub fn uses_tickets(self) -> bool {
        self.reverse || self.directions > 1
    }
}

/// How to get from a pointer to its shadow memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// There is always a twin.
    Twin,
    /// There is a twin unless the pointer's shadow is zero. Then the memory is constant.
    TwinOrConstant,
    /// There is a twin unless the pointer's shadow is zero. Then the shadow is in the pages.
    TwinOrPages,
}

/// The shadow memory behind a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub route: Route,
    pub form: Form,
    /// Places of different regions never overlap.
    pub region: u32,
}

pub struct Analysis {
    pub options: Options,
    spread: Spread,
    demand: Demand,
    storage: Storage,
    replays: Replays,
    cell_uses: CellUses,
    lifetimes: Lifetimes,
    /// Objects whose primal bytes one access may touch.
    aliases: Partition,
    may_share_pages: bool,
    rewritten: EntitySet<Instance>,
    reversed: EntitySet<Instance>,
    /// Refusals in code that only may run.
    deferred: FxHashMap<Site, Refusal>,
    /// The thunk's loops whose iterations are reversed one at a time, outer ones first.
    pub fused: Vec<Fused>,
    /// The thunk's memory that the reverse sweep could put back as it goes.
    pub undoable: Vec<Undoable>,
    pub warnings: Vec<Refusal>,
}

impl Analysis {
    pub fn run(
        program: &mut dyn Program,
        thunk: Symbol,
        options: Options,
    ) -> Result<Analysis, Vec<Refusal>> {
        let (mut declined, mut warnings) = (Vec::new(), Vec::new());
        let (spread, demand, replays) = loop {
            let spread = info_span!("spread")
                .in_scope(|| Spread::run(program, thunk, options, declined.clone()));
            let spread = spread.map_err(|cause| vec![refusal::for_thunk(program, thunk, cause)])?;
            let demand = info_span!("demand").in_scope(|| Demand::run(program, &spread));
            let replays = Replays::find(program, &spread, &demand, options.is_split);
            if !decline(&spread, &replays, &mut declined, &mut warnings) {
                break (spread, demand, replays);
            }
        };
        let program = &*program;
        let storage = Storage::choose(&spread, &demand, options);
        warnings.extend(refusal::for_statics(program, &spread));

        let deferred = obstructions::find(program, &spread, &demand, &storage, &replays, options)?;

        let mut analysis = Analysis {
            warnings,
            cell_uses: cells::find(&spread, &demand),
            may_share_pages: threads::may_share_pages(&spread, &demand),
            aliases: aliases::find(program, &spread),
            options,
            replays,
            lifetimes: Lifetimes::default(),
            fused: Vec::new(),
            undoable: Vec::new(),
            rewritten: EntitySet::new(),
            reversed: EntitySet::new(),
            spread,
            demand,
            storage,
            deferred,
        };
        analysis.rewritten = analysis.with_callers(|it, at| it.needs_rewriting(program, at));
        if options.reverse {
            analysis.reversed = analysis.with_callers(Analysis::needs_reversing);
            if !options.force_general {
                let _span = info_span!("lifetimes").entered();
                analysis.lifetimes = Lifetimes::run(program, &analysis);
                if !options.is_split {
                    analysis.fused = fusion::find(program, &analysis);
                    undo::find(program, &mut analysis);
                }
            }
        }
        Ok(analysis)
    }

    /// The thunk, the instances that pass `test`, and all that call them.
    fn with_callers(&self, test: impl Fn(&Self, Instance) -> bool) -> EntitySet<Instance> {
        let instances = &self.spread.instances.all;
        let mut pending: Vec<_> = instances.keys().filter(|&each| test(self, each)).collect();
        let mut found = EntitySet::new();
        found.insert(Instance::ROOT);
        while let Some(instance) = pending.pop() {
            if found.insert(instance) {
                pending.extend(instances[instance].callers.iter().map(|caller| caller.instance));
            }
        }
        found
    }

    fn sites_of(&self, instance: Instance) -> impl Iterator<Item = Site> + '_ {
        let data = self.instance(instance);
        let values = data.function().parameters.iter().copied().chain(data.values());
        values.map(move |value| Site { instance, value })
    }

    fn needs_rewriting(&self, program: &dyn Program, instance: Instance) -> bool {
        let data = self.instance(instance);
        let has_work = |site: Site| {
            let op = &data.function()[site.value].op;
            self.demand.needs(site)
                || self.has_effect(site)
                || self.is_decision(site)
|| self.deferred.contains_key(&site)
                || self.is_guarded(site)
                || !self.watches(site).is_empty()
                || !self.cell_uses(site).is_empty()
                // An enclosing derivative must not take this one's markers for its own.
                || op.marker().is_some_and(|marker| !marker.is_for_every_level())
                || role_of(program, op) == Some(Role::Outside)
        };
        let has_hazard = !data.code.catches.handled.is_empty()
            || data.dispatch.as_ref().is_some_and(|dispatch| dispatch.is_exhaustive);
        match data.is_probe {
            true => self.sites_of(instance).any(|site| self.may_write_pages(program, site)),
            false => has_hazard || self.sites_of(instance).any(has_work),
        }
    }

    fn needs_reversing(&self, instance: Instance) -> bool {
        let function = self.instance(instance).function();
        self.sites_of(instance).any(|site| {
            let keeps_adjoints = |pointer| {
                self.place(site.with(pointer)).is_some_and(|place| place.form != Form::Bytes)
            };
            let instruction = &function[site.value];
            // The user's shadows keep adjoints, whatever the twins beside them keep.
            let is_marker = instruction.op.marker().is_some();
            let mut pointers = instruction.args.iter().take(2).copied();
            matches!(self.form(site), Some(Form::Derivatives(_)))
                || self.has_effect(site) && (is_marker || pointers.any(keeps_adjoints))
        })
    }

    pub fn instance(&self, instance: Instance) -> &InstanceData {
        &self.spread.instances.all[instance]
    }

    /// The instances that get a derivative, the thunk first. The others run as they are.
    pub fn rewritten(&self) -> impl Iterator<Item = Instance> + '_ {
        self.rewritten.iter()
    }

    pub fn is_rewritten(&self, instance: Instance) -> bool {
        self.rewritten.contains(instance)
    }

    /// Whether the instance may have anything to do in the reverse sweep.
    pub fn is_reversed(&self, instance: Instance) -> bool {
        self.reversed.contains(instance)
    }

    /// Whether the instance is a step that a checkpoint runs again.
    pub fn is_replayed(&self, instance: Instance) -> bool {
        self.replays.steps.contains(instance)
    }

    /// Whether one call of the instance runs both of its sweeps.
    pub fn shares_frame(&self, instance: Instance) -> bool {
        instance == Instance::ROOT && !self.options.is_split || self.is_replayed(instance)
    }

    /// Whether an instruction makes, writes, frees or moves memory that a replayed step may read.
    pub fn is_guarded(&self, site: Site) -> bool {
        self.replays.guarded.contains(&site)
    }

    /// The pointers through which a replayed step may here meet what steps write.
    pub fn watches(&self, site: Site) -> &[(Value, Watch)] {
        self.replays.watches.get(&site).map_or(&[], Vec::as_slice)
    }

    /// The pointers through which an instruction may use a cell that has two paths.
    pub fn cell_uses(&self, site: Site) -> &[(Value, CellUse, Path)] {
        self.cell_uses.get(&site).map_or(&[], Vec::as_slice)
    }

    /// Whether a function with a rule, or the rule, may here overwrite active foreign memory.
    pub fn may_write_pages(&self, program: &dyn Program, site: Site) -> bool {
        self.demand.may_write_pages(program, &self.spread, site)
    }

    /// The instance that a call of outside code runs, if that must have its writes checked.
    pub fn checked_probe(&self, call: Site) -> Option<Instance> {
        self.spread.probes.get(&call).copied().filter(|&probe| self.is_rewritten(probe))
    }

    /// Whether float arithmetic may ever be given bytes that are not one whole float.
    pub fn mixes_floats(&self) -> bool {
        self.spread.instances.sites().any(|site| {
            let content = self.spread.content(site);
            self.demand.needs(site)
                && !content.floats.is_none()
                && (content.floats.pure().is_none() || self.demand.carries_address(content))
        })
    }

    /// How a value's shadow is kept, if it needs one.
    pub fn form(&self, site: Site) -> Option<Form> {
        self.demand.needs(site).then(|| self.storage.of_value(&self.spread, &self.demand, site))
    }

    pub fn floats(&self, site: Site) -> Floats {
        self.spread.content(site).floats
    }

    /// Whether a value may be an address that has a twin.
    pub fn is_address(&self, site: Site) -> bool {
        self.demand.carries_address(self.spread.content(site))
    }

    /// Whether an instruction makes, changes or ends a twin, or is an output.
    pub fn has_effect(&self, site: Site) -> bool {
        self.demand.effects.contains(&site)
    }

    /// The shadow memory behind a pointer, if there is any.
    pub fn place(&self, pointer: Site) -> Option<Place> {
        let objects = || self.spread.content(pointer).objects();
        let is_twinned = |object: &Object| self.demand.twinned.contains(*object);
        let first = objects().find(is_twinned)?;
        let route = match first {
            Object::FOREIGN => Route::TwinOrPages,
            _ if objects().all(|object| is_twinned(&object)) => Route::Twin,
            _ => Route::TwinOrConstant,
        };
        let region = self.storage.regions.leader(first).index() as u32;
        Some(Place { route, form: self.storage.of_object(first), region })
    }

    /// The shadow memory that a copy or an output reads, with the floats in it, unless all is zero.
    pub fn source(&self, site: Site) -> Option<(Place, Floats)> {
        let (pointer, extent) = match touch(self.instance(site.instance).function(), site.value)? {
            Touch::Read { pointer, extent } => (pointer, extent),
            Touch::Write { source: Source::Memory(from), extent, .. } => (from, extent),
            Touch::Write { .. } => return None,
        };
        let found = self.spread.read(site.with(pointer), extent);
        let place = self.place(site.with(pointer)).filter(|_| self.demand.carries(&found))?;
        Some((place, found.floats))
    }

    /// The calls that first lead to an instance, innermost first, after `location`.
    pub fn trace(&self, instance: Instance, location: Option<Location>) -> Vec<Location> {
        let caller = self.instance(instance).callers.first().filter(|_| instance != Instance::ROOT);
        location
            .into_iter()
            .chain(caller.into_iter().flat_map(|&it| self.spread.instances.trace(it)))
            .collect()
    }

    /// The twin that an allocating instruction makes, if any.
    pub fn twin_made(&self, site: Site) -> Option<Place> {
        let object = *self.spread.allocated.get(&site)?;
        let region = self.storage.regions.leader(object).index() as u32;
        let place = Place { route: Route::Twin, form: self.storage.of_object(object), region };
        self.demand.twinned.contains(object).then_some(place)
    }

    /// Whether the twin that `site` makes may be told from none by its distance being zero.
    pub fn twin_is_tested(&self, site: Site) -> bool {
        self.storage.beside_twinless.contains(self.spread.allocated[&site])
    }

    /// Pointers of different classes never lead to the same primal bytes, if either writes them.
    pub fn alias_class(&self, pointer: Site) -> Option<u32> {
        let object = self.spread.content(pointer).objects().next()?;
        Some(self.aliases.leader(object).index() as u32)
    }

    pub fn is_reloadable(&self, load: Site) -> bool {
        self.lifetimes.reloadable.contains(&load)
    }

    /// Whether a call that frees memory must wait for the end of the reverse sweep.
    pub fn is_postponed(&self, free: Site) -> bool {
        self.lifetimes.postponed.contains(&free)
    }

    /// Why the run must stop if it gets to `site`.
    pub fn refusal_at(&self, site: Site) -> Option<&Refusal> {
        self.deferred.get(&site)
    }
}

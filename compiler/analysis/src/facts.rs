//! Runs the analyses, and answers the questions that take more than one of them.

use autodiff_ir::{Location, Op, Owner, Program, Symbol, Width};
use autodiff_passes::{Options, Pass, Pipeline};
use cranelift_entity::{EntityRef, EntitySet};
use rustc_hash::FxHashSet;
use tracing::info_span;

use crate::activity::Activity;
use crate::cells::{self, CellUses};
use crate::declining::decline;
use crate::instance::InstanceData;
use crate::isolation::{is_isolated, may_gain, usages};
use crate::memory::{Floats, Object, Partition};
use crate::points_to::{self, Foreign, PointsTo, Usage};
use crate::replay::{Doubt, Replays};
use crate::shadow_layout::{Form, ShadowLayout, handed_over};
use crate::site::{Instance, Site};
use crate::touch::{Source, Touch, is_presumed_typed};
use crate::{aliases, print, replicas, threads};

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
pub struct ShadowMemory {
    pub route: Route,
    pub form: Form,
    /// Places of different regions never overlap.
    pub region: u32,
    pub is_replica: bool,
}

/// Later stages get it only by shared reference, so they can read any fact and change none.
pub struct Analysis {
    pub options: Options,
    pub points_to: PointsTo,
    pub activity: Activity,
    pub layout: ShadowLayout,
    pub replays: Replays,
    /// Why each declined checkpoint keeps its tape, and where.
    pub doubted: Vec<(Doubt, Vec<Location>)>,
    pub cell_uses: CellUses,
    /// Objects whose primal bytes one access may touch.
    pub aliases: Partition,
    /// The active objects that another thread may change.
    pub shared: EntitySet<Object>,
    /// The reads that may find there a float which such a thread has computed.
    pub answers: FxHashSet<Site>,
    /// What the function's own threads start with, if they have a part in the derivative.
    pub threads: EntitySet<Instance>,
}

impl Analysis {
    /// Fails only if the thunk itself cannot be lifted.
    pub fn run(
        program: &mut dyn Program,
        thunk: Symbol,
        options: Options,
        pipeline: &Pipeline,
    ) -> Result<Analysis, String> {
        let first = Analysis::attempt(program, thunk, options, Foreign::default(), pipeline)?;
        if pipeline.is_on(Pass::DivideForeign) && may_gain(&first.points_to, &first.activity) {
            let mut divide = |usages: &[Usage]| {
                let foreign = Foreign { divided: Some(usages), ..Foreign::default() };
                let found = Analysis::attempt(program, thunk, options, foreign, pipeline).ok();
                found.filter(|it| is_isolated(&it.points_to))
            };
            let usages = divide(&[]).map(|it| usages(&it.points_to));
            if let Some(divided) = usages.and_then(|it| divide(&it)) {
                pipeline.note(Pass::DivideForeign, true);
                return Ok(divided);
            }
        }
        let Analysis { points_to, layout, .. } = &first;
        let may_join = layout.uses_spans && pipeline.is_on(Pass::JoinForeign);
        let sites = if may_join { handed_over(points_to, &layout.regions) } else { Vec::new() };
        if sites.is_empty() {
            return Ok(first);
        }
        let joined = Vec::from_iter(sites.iter().map(|&it| points_to.instances.path(it)));
        let joined = Foreign { joined: &joined, ..Foreign::default() };
        let second = Analysis::attempt(program, thunk, options, joined, pipeline)?;
        // Nothing is gained while foreign memory still holds a pointer to a twin.
        let mut cells = second.points_to.memory.objects[Object::FOREIGN].cells.iter();
        let gains = second.layout.uses_spans
            && !cells.any(|it| second.activity.carries_address(&it.content));
        Ok(if pipeline.note(Pass::JoinForeign, gains) { second } else { first })
    }

    fn attempt(
        program: &mut dyn Program,
        thunk: Symbol,
        options: Options,
        foreign: Foreign,
        pipeline: &Pipeline,
    ) -> Result<Analysis, String> {
        let (mut declined, mut doubted) = (Vec::new(), Vec::new());
        // Each round declines a further function, so the rounds end.
        let (points_to, activity, mut replays) = loop {
            let points_to = info_span!("points-to").in_scope(|| {
                points_to::run(program, thunk, options, &declined, foreign, pipeline)
            })?;
            let activity = info_span!("activity").in_scope(|| Activity::run(&points_to));
            let replays = Replays::find(&points_to, &activity, options.is_split);
            if !decline(
                program,
                &points_to,
                &replays,
                options.is_nested,
                &mut declined,
                &mut doubted,
            ) {
                break (points_to, activity, replays);
            }
        };
        let mut shared = match program.is_alone() {
            true => EntitySet::new(),
            false => threads::shared_objects(&points_to, &activity),
        };
        let layout = ShadowLayout::choose(&points_to, &activity, &shared, options, pipeline);
        // A read is compared with the last write to its address, whichever object of its region it meets.
        let regions = Vec::from_iter(shared.iter().map(|it| layout.regions.leader(it)));
        shared.extend(
            activity.twinned.iter().filter(|&it| regions.contains(&layout.regions.leader(it))),
        );
        pipeline.show_all(Pass::PointsTo..=Pass::SpareConstants, print::points_to(&points_to));
        pipeline.show(Pass::Activity, print::activity(&points_to, &activity));
        let shadows = print::layout(&points_to, &activity, &layout);
        pipeline.show_all(Pass::ShadowLayout..=Pass::DirectShadows, shadows);
        let aliases = aliases::find(&points_to);
        replays.guarded.extend(kept_for_replicas(&points_to, &aliases, options.reverse));
        Ok(Analysis {
            cell_uses: cells::find(&points_to, &activity),
            answers: threads::answers(&points_to, &activity, &shared),
            threads: threads::taking_turns(&points_to, &activity),
            shared,
            aliases,
            options,
            points_to,
            activity,
            layout,
            replays,
            doubted,
        })
    }

    pub fn instance(&self, instance: Instance) -> &InstanceData {
        &self.points_to.instances.all[instance]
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

    /// Whether an instance may wait for an answer that the derivative would use. It need not get to
    /// do so, if the answer is there at the first look.
    pub fn may_wait(&self, instance: Instance) -> bool {
        !self.answers.is_empty() && self.points_to.waits.iter().any(|it| it.instance == instance)
    }

    /// Whether what an atomic instruction guards may be active, if the run must hear of it.
    pub fn visit(&self, site: Site) -> Option<bool> {
        self.points_to.guards.atomics.get(&site).copied().filter(|_| !self.answers.is_empty())
    }

    /// Whether the derivative has threads of its own.
    pub fn takes_turns(&self) -> bool {
        !self.threads.is_empty()
    }

    /// Whether another thread may change active memory behind a pointer.
    pub fn is_shared(&self, pointer: Site) -> bool {
        self.points_to.objects(pointer).any(|it| self.shared.contains(it))
    }

    /// Whether float arithmetic may ever be given bytes that are not one whole float.
    pub fn mixes_floats(&self) -> bool {
        let is_mixed = |site| {
            let content = self.points_to.content(site);
            self.activity.needs(site)
                && !content.floats.is_none()
                && (content.floats.pure().is_none() || self.activity.carries_address(content))
        };
        self.layout.tear.is_some()
            || self.points_to.instances.sites().any(is_mixed)
            || self.activity.effects.iter().any(|&it| self.presumed_width(it).is_some())
    }

    /// How a value's shadow is kept, if it needs one.
    pub fn form(&self, site: Site) -> Option<Form> {
        self.activity
            .needs(site)
            .then(|| self.layout.of_value(&self.points_to, &self.activity, site))
    }

    /// Whether a value's shadow holds derivatives, rather than bytes.
    pub fn has_adjoint(&self, site: Site) -> bool {
        matches!(self.form(site), Some(Form::Derivatives(_)))
    }

    /// The same of the shadow memory behind a pointer, if there is any.
    pub fn keeps_adjoints(&self, pointer: Site) -> Option<bool> {
        self.shadow_memory(pointer).map(|it| it.form != Form::Bytes)
    }

    pub fn floats(&self, site: Site) -> Floats {
        self.points_to.content(site).floats
    }

    /// Whether a value may be an address that has a twin.
    pub fn is_address(&self, site: Site) -> bool {
        self.activity.carries_address(self.points_to.content(site))
    }

    /// Whether an instruction makes, changes or ends a twin, or is an output.
    pub fn has_effect(&self, site: Site) -> bool {
        self.activity.effects.contains(&site)
    }

    /// The shadow memory behind a pointer, if there is any.
    pub fn shadow_memory(&self, pointer: Site) -> Option<ShadowMemory> {
        let objects = || self.points_to.objects(pointer);
        let is_twinned = |object: &Object| self.activity.twinned.contains(*object);
        let first = objects().find(is_twinned)?;
        let route = match first {
            Object::FOREIGN => Route::TwinOrPages,
            // A thread that panics leaves pointers without shadows, and the others go on.
            _ if self.takes_turns() => Route::TwinOrConstant,
            _ if objects().all(|object| is_twinned(&object)) => Route::Twin,
            _ => Route::TwinOrConstant,
        };
        let region = self.layout.regions.leader(first).index() as u32;
        let replica = objects().find(|&object| self.layout.has_replica(object));
        let form = self.layout.of_object(replica.unwrap_or(first));
        Some(ShadowMemory { route, form, region, is_replica: replica.is_some() })
    }

    pub fn is_paged(&self, pointer: Site) -> bool {
        self.shadow_memory(pointer).is_some_and(|it| it.route == Route::TwinOrPages)
    }

    /// Whether a load turns the derivatives in a replica into tickets.
    pub fn loads_tickets(&self, site: Site) -> bool {
        let instruction = self.points_to.instances.instruction(site);
        matches!(instruction.op, Op::Load(_))
            && self.form(site) == Some(Form::Bytes)
            && !self.floats(site).is_none()
            && self.shadow_memory(site.with(instruction.args[0])).is_some_and(|it| it.is_replica)
    }

    /// The shadow memory that a copy or an output reads, with the floats in it, unless all is zero.
    pub fn source(&self, site: Site) -> Option<(ShadowMemory, Floats)> {
        let (pointer, extent) = match self.points_to.instances.touch(site)? {
            Touch::Read { pointer, extent } => (pointer, extent),
            Touch::Write { source: Source::Memory(from), extent, .. } => (from, extent),
            Touch::Write { .. } => return None,
        };
        let found = self.points_to.read(site.with(pointer), extent);
        let place =
            self.shadow_memory(site.with(pointer)).filter(|_| self.activity.carries(&found))?;
        Some((place, found.floats))
    }

    /// The width of the floats that a copy or a fill is presumed to leave whole, if that is not proved.
    pub fn presumed_width(&self, site: Site) -> Option<u64> {
        let (function, touch) =
            (self.points_to.instances.function(site), self.points_to.instances.touch(site)?);
        let (Op::Copy { access, .. } | Op::Fill(access), args) = function.parts(site.value) else {
            return None;
        };
        let floats = self.points_to.read(site.with(touch.pointer()), touch.extent()).floats;
        let width = [Width::F64, Width::F32]
            .into_iter()
            .find(|&it| floats.has(Floats::of(it)) && it.bytes() <= access.align)?;
        (access.owner == Owner::Program && is_presumed_typed(function, args[2]))
            .then_some(width.bytes())
    }

    /// The calls that first lead to an instance, innermost first, after `location`.
    pub fn trace(&self, instance: Instance, location: Option<Location>) -> Vec<Location> {
        let caller = self.instance(instance).callers.first().filter(|_| instance != Instance::ROOT);
        location
            .into_iter()
            .chain(caller.into_iter().flat_map(|&it| self.points_to.instances.trace(it)))
            .collect()
    }

    /// The twin that an allocating instruction makes, if any.
    pub fn twin_made(&self, site: Site) -> Option<ShadowMemory> {
        let object = *self.points_to.allocated.get(&site)?;
        let region = self.layout.regions.leader(object).index() as u32;
        let (form, is_replica) = (self.layout.of_object(object), self.layout.has_replica(object));
        let place = ShadowMemory { route: Route::Twin, form, region, is_replica };
        self.activity.twinned.contains(object).then_some(place)
    }

    /// Pointers of different classes never lead to the same primal bytes, if either writes them.
    pub fn alias_class(&self, pointer: Site) -> Option<u32> {
        let object = self.points_to.objects(pointer).next()?;
        Some(self.aliases.leader(object).index() as u32)
    }
}

/// The instructions that change memory which a rehearsal puts back, or which a reverse rule is given.
fn kept_for_replicas(points_to: &PointsTo, aliases: &Partition, is_reverse: bool) -> Vec<Site> {
    let (found, mut kept) = (&points_to.replicas, EntitySet::new());
    let revealed = found.reveals.iter().flat_map(|it| &points_to.exposed[it]).copied();
    kept.extend(revealed.filter(|_| is_reverse));
    let users =
        Vec::from_iter(found.visible.iter().chain([Object::FOREIGN]).map(|it| aliases.leader(it)));
    let objects = points_to.memory.objects.keys();
    kept.extend(objects.filter(|&it| found.is_rehearsed && users.contains(&aliases.leader(it))));
    let changes_kept = |&site: &Site| {
        let pointer = replicas::changed_by(&points_to.instances, site);
        pointer.is_some_and(|pointer| points_to.objects(pointer).any(|it| kept.contains(it)))
    };
    points_to
        .instances
        .sites()
        .take_while(|_| found.paired.is_some())
        .filter(changes_kept)
        .collect()
}

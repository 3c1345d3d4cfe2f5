//! Decides whether the steps of a checkpoint would do the same again in the reverse sweep.
//!
//! They would if nothing that they read is changed behind the journal's back: by a step, whose first
//! run is outside the derivative, by code that the engine does not rewrite, or by the user between
//! `vjp` and its pullback. In doubt the loop is taped, which is always right.
//!
//! Foreign memory is one object, so there a step's counter would seem to change all that it reads.
//! If each step makes the same few writes to it, the run compares their addresses instead.

use autodiff_ir::codes::Watch;
use autodiff_ir::{Marker, Op, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::effects::{Access, Agent, Effects, given, is_fixed, made_in, runs_once};
use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::PointsTo;
use crate::site::{Instance, Site};
use crate::skipped;

/// Why a checkpoint keeps its tape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    SkippedField,
    /// A step writes outside its state, over what a step reads or over an active value.
    StepWrites,
    /// A step calls code that may answer differently each time.
    Input,
    /// What a step reads is written where the journal cannot follow.
    Unjournaled,
    /// What a step reaches may be changed or freed before the pullback is called.
    LeftToUser,
    /// The function starts a thread, which the replay would have to take turns with.
    Threads,
}

pub type Watches = FxHashMap<Site, Vec<(Value, Watch)>>;

/// What the steps of one checkpoint do outside their state.
struct Step<'a> {
    points_to: &'a PointsTo,
    replay: Site,
    instance: Instance,
    effects: Effects,
}

/// Gives each replay that cannot be trusted, with the instruction that is to blame, and what the run
/// must watch in the others. The `users` are what the user may change before a pullback.
pub fn find(
    points_to: &PointsTo,
    activity: &Activity,
    users: &[Object],
) -> (Vec<(Site, Site, Doubt)>, Watches) {
    let steps = Vec::from_iter(points_to.replays.iter().map(|&it| Step::new(points_to, it)));
    let everything = Effects::of(points_to, points_to.instances.all.keys());
    let mut watches = Watches::default();
    let doubt = |step: &Step| {
        let (site, doubt) = (step.effects.inputs.first().map(|&site| (site, Doubt::Input)))
            .or_else(|| points_to.instances.spawns().next().map(|site| (site, Doubt::Threads)))
            .or_else(|| step.left_to_user(users, &everything))
            .or_else(|| step.overwrites_active(activity))
            .or_else(|| step.unjournaled(&everything))
            .or_else(|| steps.iter().find_map(|it| step.watch(it, &mut watches)))?;
        Some((step.replay, site, doubt))
    };
    (steps.iter().filter_map(doubt).collect(), watches)
}

impl<'a> Step<'a> {
    fn new(points_to: &'a PointsTo, replay: Site) -> Self {
        let instances = &points_to.instances;
        let instance = instances.callee(replay).expect("a replay calls its step");
        let mut inside = instances.below(instance);
        let probes = points_to.probes.iter().filter(|it| inside.contains(it.0.instance));
        let probed: Vec<_> = probes.map(|it| instances.below(*it.1)).collect();
        inside.extend(probed.iter().flat_map(EntitySet::iter));
        let own = made_in(points_to, &inside);
        let is_outside = |it: Object| {
            !own.contains(it) && !points_to.memory.is_constant(it) && !points_to.is_of_probe(it)
        };
        let mut effects = Effects::of(points_to, inside.iter());
        for list in [&mut effects.reads, &mut effects.tallies, &mut effects.writes] {
            *list = list.iter().filter_map(|it| it.within(is_outside)).collect();
        }
        Step { points_to, replay, instance, effects }
    }

    fn left_to_user(&self, users: &[Object], everything: &Effects) -> Option<(Site, Doubt)> {
        let points_to = self.points_to;
        let Effects { reads, tallies, writes, .. } = &self.effects;
        let is_users = |access: &&Access| access.place.objects().any(|it| users.contains(&it));
        let (shared, private): (Vec<_>, Vec<_>) =
            given(points_to, self.replay).into_iter().partition(|it| users.contains(it));
        // The journal leaves out every write that may go to the user's memory.
        let is_mixed = |write: &&Access| {
            is_users(write) && write.place.objects().any(|it| private.contains(&it))
        };
        let access = (reads.iter().chain(tallies).chain(writes).find(is_users))
            .or_else(|| everything.writes.iter().find(is_mixed));
        // Cloning or dropping a snapshot may follow whatever a skipped field borrows.
        let chosen = skipped::chosen_around(points_to, self.replay);
        let skips = || {
            skipped::fields(points_to, Marker::Conceal)
                .any(|it| skipped::chosen_around(points_to, it.0) == chosen)
        };
        let site =
            access.map(|it| it.site).or((!shared.is_empty() && skips()).then_some(self.replay))?;
        Some((site, Doubt::LeftToUser))
    }

    /// The first run would leave the shadow of what it overwrites.
    fn overwrites_active(&self, activity: &Activity) -> Option<(Site, Doubt)> {
        let memory = &self.points_to.memory;
        let is_active = |write: &&Access| {
            write.place.targets.iter().filter(|it| activity.twinned.contains(it.0)).any(|&target| {
                memory.cells_at(target, write.bytes).any(|it| activity.carries(&it.content))
            })
        };
        self.effects.writes.iter().find(is_active).map(|write| (write.site, Doubt::StepWrites))
    }

    fn unjournaled(&self, everything: &Effects) -> Option<(Site, Doubt)> {
        let changes = |write: &Access, read: &Access| {
            let is_local =
                || write.within(|it| it != Object::FOREIGN).is_some_and(|it| it.meets(read));
            match write.agent {
                Agent::Plain => false,
                // Safe code reads an atomic as one, and text byte by byte.
                Agent::Atomic if read.agent == Agent::Plain => is_local(),
                Agent::Text if read.bytes.is_some_and(|bytes| bytes > 1) => is_local(),
                _ => write.meets(read),
            }
        };
        let mut writes = everything.writes.iter().filter(|it| it.agent != Agent::Plain);
        let write =
            writes.find(|write| self.effects.reads.iter().any(|read| changes(write, read)))?;
        Some((write.site, Doubt::Unjournaled))
    }

    /// Has the run compare what this step reads with what `writer` writes, unless it cannot.
    fn watch(&self, writer: &Step, watches: &mut Watches) -> Option<(Site, Doubt)> {
        let points_to = self.points_to;
        let mut add = |access: &Access, kind| {
            let list = watches.entry(access.site).or_default();
            if !list.contains(&(access.pointer, kind)) {
                list.push((access.pointer, kind));
            }
        };
        for write in &writer.effects.writes {
            let reads: Vec<_> = self.effects.reads.iter().filter(|it| it.meets(write)).collect();
            if reads.is_empty() {
                continue;
            }
            let is_here = |read: &Access| read.is_at(points_to, write);
            let is_tally =
                writer.effects.tallies.iter().any(is_here) && !reads.iter().any(|it| is_here(it));
            let is_seen = |it: &Access| matches!(it.agent, Agent::Plain | Agent::Atomic);
            // An integer that is read back may only be logged, or limit the run. A float that steps
            // hand on belongs in the state, and the run says so.
            let may_be_harmless = |read: &Access| {
                let ty = points_to.instances.instruction(read.site).ty;
                is_here(read) && (ty.width().is_none() || self.effects.does_io)
            };
            let address = write.site.with(write.pointer);
            let can_watch = points_to.objects(address).all(|it| it == Object::FOREIGN)
                && is_seen(write)
                && !matches!(points_to.instances.instruction(write.site).op, Op::Call(_))
                && is_fixed(points_to, writer.instance, address)
                && (is_tally || runs_once(points_to, writer.instance, write.site))
                && reads.iter().all(|it| is_seen(it) && !may_be_harmless(it));
            if !can_watch {
                return Some((write.site, Doubt::StepWrites));
            }
            reads.into_iter().for_each(|read| add(read, Watch::Read));
            add(write, if is_tally { Watch::Update } else { Watch::Set });
        }
        None
    }
}

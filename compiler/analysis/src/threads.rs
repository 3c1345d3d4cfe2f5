//! Finds the active memory that a thread could change without the derivative seeing it.
//!
//! Safe code needs a lock or an atomic for that. In foreign memory the run can check what
//! it reads. A lock that the derivative made itself has a twin, and must not get to another thread.

use autodiff_ir::{Effect, Op, Program, Refusal, RefusalKind, Role, Value};
use cranelift_entity::EntitySet;

use crate::Analysis;
use crate::demand::Demand;
use crate::instance::Site;
use crate::memory::{Object, Origin};
use crate::refusal::THREADS;
use crate::spread::Spread;
use crate::touch::{Source, Touch, role_of, touch};

const HELP: &str =
    "give each thread data of its own, or copy the value out before the other thread runs";

/// The memory behind the instruction, if it may take a lock or wait for a flag.
fn synchronised(
    spread: &Spread,
    site: Site,
    only_locks: bool,
) -> impl Iterator<Item = Object> + '_ {
    let instruction = spread.instances.instruction(site);
    let synchronises = match instruction.op {
        Op::Opaque { effect: Effect::CompareSwap | Effect::Swap, .. } => true,
        Op::Load(access) => access.ordering != 0 && !only_locks,
        _ => false,
    };
    let pointer = synchronises.then(|| spread.content(site.with(instruction.args[0])));
    pointer.into_iter().flat_map(|pointer| pointer.objects())
}

pub fn may_share_pages(spread: &Spread, demand: &Demand) -> bool {
    let is_foreign = |site: Site| {
        // A relaxed load, as of a log level, says nothing about other memory.
        let is_relaxed = matches!(spread.instances.instruction(site).op, Op::Load(access) if access.is_relaxed());
        (!is_relaxed || demand.needs(site))
            && synchronised(spread, site, false).any(|it| it == Object::FOREIGN)
    };
    // A replay puts foreign memory back, which would look like such a change.
    demand.twinned.contains(Object::FOREIGN)
        && spread.replays.is_empty()
        && spread.instances.sites().any(is_foreign)
}

/// Where an `#[inactive]` function hands a thread a lock of ours that holds active data.
pub fn refusals(program: &dyn Program, spread: &Spread, demand: &Demand) -> Vec<(Site, Refusal)> {
    let starts_thread = |&site: &Site| {
        spread.instances.is_inactive(site)
            && !spread.instances.all[site.instance].is_probe
            && role_of(program, &spread.instances.instruction(site).op) == Some(Role::Threading)
    };
    let mut starts = spread.instances.sites().filter(starts_thread).peekable();
    let is_active = |object: &Object| {
        let is_ours = |it: Object| {
            matches!(spread.memory.objects[it].origin, Origin::Stack(_) | Origin::Heap(_))
        };
        // The thread's own bookkeeping has locks too, and leads to all that it captures.
        let is_made_outside = matches!(spread.memory.objects[*object].origin,
            Origin::Stack(site) | Origin::Heap(site) if !spread.instances.is_inactive(site));
        is_made_outside
            && spread
                .memory
                .reach([*object])
                .into_iter()
                .any(|it| is_ours(it) && demand.twinned.contains(it))
    };
    let mut locks = EntitySet::new();
    if starts.peek().is_some() {
        locks.extend(
            spread
                .instances
                .sites()
                .flat_map(|site| synchronised(spread, site, true))
                .filter(is_active),
        );
    }
    let shares = |site: &Site| {
        spread.exposed.get(site).is_some_and(|reach| reach.iter().any(|&it| locks.contains(it)))
    };
    let refusal = |site| Refusal {
        kind: RefusalKind::Threads,
        subject: THREADS.to_owned(),
        cause: "another thread can take a lock here that guards active data".to_owned(),
        help: HELP.to_owned(),
        trace: spread.instances.trace(site),
    };
    starts.filter(shares).take(1).map(|site| (site, refusal(site))).collect()
}

impl Analysis {
    /// Whether the run must check that no other thread has changed active foreign memory.
    pub fn may_share_pages(&self) -> bool {
        self.may_share_pages
    }

    /// The pointers through which an instruction reads and writes shadows in such memory.
    pub fn shared_accesses(&self, site: Site) -> [Option<Value>; 2] {
        let function = self.instance(site.instance).function();
        let is_needed = self.may_share_pages && (self.has_effect(site) || self.demand.needs(site));
        let pointers = match touch(function, site.value).filter(|_| is_needed) {
            _ if function[site.value].op.marker().is_some() => [None, None],
            Some(Touch::Read { pointer, .. }) => [Some(pointer), None],
            Some(Touch::Write { pointer, source: Source::Memory(from), .. }) => {
                [Some(from), Some(pointer)]
            }
            Some(Touch::Write { pointer, also_reads, .. }) => {
                [also_reads.then_some(pointer), Some(pointer)]
            }
            None => [None, None],
        };
        let is_foreign = |it: &Value| {
            self.spread.content(site.with(*it)).objects().any(|it| it == Object::FOREIGN)
        };
        pointers.map(|pointer| pointer.filter(is_foreign))
    }

    pub fn explain_shared_read(&self, site: Site) -> Refusal {
        Refusal {
            kind: RefusalKind::Threads,
            subject: THREADS.to_owned(),
            cause: "this reads an active value that another thread has changed".to_owned(),
            help: HELP.to_owned(),
            trace: self.spread.instances.trace(site),
        }
    }
}

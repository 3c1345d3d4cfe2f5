//! Finds where a function waits for another thread to do something, rather than only for a lock.
//!
//! It does so where it receives from a channel, sleeps, or reads an atomic in an *idle* loop: one that
//! has no count, and computes nothing from the inputs. A pipe or a clock serves as well, in a function that
//! also has a lock or an atomic for the answer. And the destructors of a thread's thread-locals run after
//! the derivative has left it, so they are like another thread that is waited for.

use std::cell::LazyCell;

use autodiff_ir::flow::{Loop, closure};
use autodiff_ir::{Callee, Effect, IntOp, Op, Owner, Pause, Program, Role, Value};
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::result::PointsTo;
use crate::instance::InstanceData;
use crate::memory::Object;
use crate::site::{Instance, Site};

/// The instructions that may wait for a change in an object that passes `test`, or for no object, and
/// the calls of them that stand in idle loops.
pub fn waits(program: &dyn Program, found: &PointsTo, test: &dyn Fn(Object) -> bool) -> Vec<Site> {
    let instances = &found.instances;
    let (has_threads, mut idling) = (instances.spawns().next().is_some(), None);
    let synchronises = |site: Site| {
        instances.instruction(site).op.reads_atomically()
            && found.objects(instances.arg(site, 0)).any(test)
            && program.waits(&instances.trace(site)) != Some(false)
    };
    let may_meet = LazyCell::new(|| instances.sites().any(synchronises));
    let waits = |site: Site| {
        let instruction = instances.instruction(site);
        let watches = |at: usize| found.objects(instances.arg(site, at)).any(test);
        let is_sure = match instruction.op {
            Op::Load(access) if access.owner != Owner::Program => return Vec::new(),
            Op::Opaque { effect: Effect::Wait, .. } if watches(1) => true,
            ref op if op.reads_atomically() && watches(0) => false,
            // A function with threads of its own most likely waits for those.
            Op::Call(_) if instances.role(site) == Some(Role::Waiting) => {
                if has_threads && !(0..instruction.args.len()).any(watches) {
                    return Vec::new();
                }
                true
            }
            Op::Call(ref call) if matches!(instances.role(site), Some(Role::Inactive { .. })) => {
                let Callee::Direct(_, call) = call.callee else { return Vec::new() };
                match program.pause(call) {
                    Some(Pause::Blocks) if *may_meet => true,
                    Some(Pause::Polls) if *may_meet => false,
                    Some(Pause::AtExit) if is_on_own_thread(found, site) => return vec![site],
                    _ => return Vec::new(),
                }
            }
            _ => return Vec::new(),
        };
        // Trying an exchange again and again waits for nothing but a lock, or its own turn.
        let may_poll = !matches!(instruction.op, Op::Opaque { effect: Effect::CompareSwap, .. });
        let known = program.waits(&instances.trace(site));
        let mut sites = Vec::from_iter(known.unwrap_or(is_sure).then_some(site));
        if known.is_none() && may_poll {
            sites.extend(idling.get_or_insert_with(|| Idling::find(found)).around(site));
        }
        sites
    };
    instances.sites().filter(|&site| !instances.is_probe(site)).flat_map(waits).collect()
}

fn is_on_own_thread(found: &PointsTo, site: Site) -> bool {
    let all = &found.instances.all;
    let mut calls =
        closure([site], |it: Site| all[it.instance].callers.iter().copied()).into_iter();
    calls.any(|call| all[call.instance].spawns.contains(&call.value))
}

struct Idling<'a> {
    found: &'a PointsTo,
    /// The instances that compute with a varied float, or call one that does.
    busy: EntitySet<Instance>,
    /// What has been looked at. Many atomics lie below the same calls, in the same loops.
    seen: FxHashSet<Site>,
    verdicts: FxHashMap<(Instance, Loop), bool>,
}

impl<'a> Idling<'a> {
    fn find(found: &'a PointsTo) -> Self {
        let instances = &found.instances;
        let workers = instances.sites().filter(|&it| computes(found, it)).map(|it| it.instance);
        let mut busy = EntitySet::new();
        busy.extend(closure(workers, |it| instances.all[it].callers.iter().map(|it| it.instance)));
        Idling { found, busy, seen: FxHashSet::default(), verdicts: FxHashMap::default() }
    }

    /// Of an instruction and the calls that lead to it, those that stand in an idle loop and are new.
    fn around(&mut self, site: Site) -> Vec<Site> {
        let all = &self.found.instances.all;
        let is_on_its_thread = |call: &Site| !all[call.instance].spawns.contains(&call.value);
        let (mut sites, mut pending) = (Vec::new(), vec![site]);
        while let Some(site) = pending.pop() {
            if self.seen.insert(site) {
                sites.push(site);
                pending.extend(all[site.instance].callers.iter().copied().filter(is_on_its_thread));
            }
        }
        sites.sort_unstable();
        sites.retain(|site| {
            let data = &all[site.instance];
            let mut loops = data.homes[site.value].into_iter().flat_map(|it| data.loops.around(it));
            loops.any(|id| self.is_idle(site.instance, id))
        });
        sites
    }

    fn is_idle(&mut self, instance: Instance, id: Loop) -> bool {
        let data = &self.found.instances.all[instance];
        let works = |value: Value| {
            computes(self.found, Site { instance, value })
                || data.callees.get(&value).is_some_and(|&it| self.busy.contains(it))
        };
        *self.verdicts.entry((instance, id)).or_insert_with(|| {
            !is_counted(data, id)
                && !data.function().instructions(&data.loops.all[id].blocks).any(works)
        })
    }
}

fn computes(found: &PointsTo, site: Site) -> bool {
    matches!(found.instances.instruction(site).op, Op::Math(..))
        && !found.content(site).floats.is_none()
}

/// Whether every way out of a loop compares a counter.
fn is_counted(data: &InstanceData, id: Loop) -> bool {
    let (function, found) = (data.function(), &data.loops.all[id]);
    let is_step = |value: Value| {
        matches!(function[value].op, Op::Int(IntOp::Add | IntOp::Sub, _) | Op::Offset(_))
    };
    let counters = function.phis(found.header).flat_map(|phi| {
        let steps = function[phi]
            .args
            .iter()
            .filter(move |&&it| is_step(it) && function[it].args[0] == phi);
        steps.flat_map(move |&next| [phi, next])
    });
    let counters: Vec<Value> = counters.collect();
    let leaves =
        |block: &&_| data.graph.successors[**block].iter().any(|&it| !data.loops.contains(id, it));
    found.blocks.iter().filter(leaves).all(|&block| {
        let test = &function[function[block].end.args()[0]];
        matches!(test.op, Op::IntCompare(_)) && test.args.iter().any(|it| counters.contains(it))
    })
}

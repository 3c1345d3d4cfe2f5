//! Finds memory whose stores the reverse sweep could undo.
//!
//! Saving what each store overwrites, and putting it back, lets every load be repeated. That is
//! cheaper than saving the loads where each element is read more often than written, as in a
//! stencil or a factorisation in place. It is open only to memory that nobody looks at once the
//! primal has run: the thunk's own, allocated outside its loops.

use std::collections::BTreeMap;

use autodiff_analysis::{
    Analysis, Form, Instance, InstanceData, Object, Origin, Site, Touch, touch,
};
use autodiff_ir::{Op, Program, Role, Value};

use super::eager::EagerLoop;
use super::reloads::Reloads;
use super::work::Work;

/// Only this many classes are looked at, since each costs a pass over the thunk.
const MOST_CLASSES: usize = 16;

/// The accesses to one alias class.
#[derive(Default)]
pub struct Undoable {
    /// All of its loads, each with whether undoing `stores` brings back what it read.
    pub loads: Vec<(Value, bool)>,
    /// Those that may run after one of the loads, in order.
    pub stores: Vec<Value>,
}

#[derive(Default)]
struct Class {
    loads: Vec<Value>,
    stores: Vec<Value>,
    /// The thunk's instructions that write in a way that cannot be undone.
    others: Vec<Value>,
    frees: Vec<Site>,
    is_unfit: bool,
}

/// Also postpones the freeing of that memory.
pub fn find(
    analysis: &Analysis,
    work: &Work,
    reloads: &mut Reloads,
    eager: &[EagerLoop],
) -> Vec<Undoable> {
    let InstanceData { graph, homes, .. } = analysis.instance(Instance::ROOT);
    let home = |value: Value| homes[value].expect("only instructions that run are listed");
    let (mut undoable, mut frees) = (Vec::new(), Vec::new());
    let is_candidate = |class: &Class| {
        let is_lost = |&value: &Value| {
            !reloads.reloadable.contains(&Site { instance: Instance::ROOT, value })
        };
        !class.is_unfit && !class.stores.is_empty() && class.loads.iter().any(is_lost)
    };
    let classes = classify(analysis, work, reloads, eager);
    for class in classes.into_values().filter(is_candidate).take(MOST_CLASSES) {
        let before_others = graph.leading_to(class.others.iter().map(|&it| home(it)));
        let loads: Vec<_> =
            class.loads.iter().map(|&it| (it, !before_others.contains(home(it)))).collect();
        let after_loads = graph.reach(loads.iter().filter(|it| it.1).map(|it| home(it.0)));
        let stores: Vec<_> =
            class.stores.into_iter().filter(|&it| after_loads.contains(home(it))).collect();
        if !stores.is_empty() {
            undoable.push(Undoable { loads, stores });
            frees.extend(class.frees);
        }
    }
    reloads.postponed.extend(frees);
    undoable
}

/// Sorts the accesses by the leader of their alias class.
fn classify(
    analysis: &Analysis,
    work: &Work,
    reloads: &Reloads,
    eager: &[EagerLoop],
) -> BTreeMap<Object, Class> {
    let (points_to, root) = (&analysis.points_to, analysis.instance(Instance::ROOT));
    let (loops, homes) = (&root.loops, &root.homes);
    let around = |value: Value| homes[value].into_iter().flat_map(|home| loops.around(home));
    let is_eager = |id| eager.iter().any(|it| it.header == loops.all[id].header);
    let mut classes = BTreeMap::<Object, Class>::new();
    let mut seen_outside = Vec::from_iter(analysis.replays.preserved.iter());
    for (object, data) in points_to.memory.objects.iter() {
        match data.origin {
            Origin::Heap(site) | Origin::Stack(site)
                if site.instance == Instance::ROOT && around(site.value).next().is_none() => {}
            Origin::Heap(_) | Origin::Stack(_) => {
                classes.entry(analysis.aliases.leader(object)).or_default().is_unfit = true
            }
            _ => seen_outside.push(object),
        }
    }
    for site in points_to.instances.sites() {
        let function = analysis.instance(site.instance).function();
        let instruction = &function[site.value];
        let behind = |pointer: Value| points_to.objects(site.with(pointer));
        let mut note = |objects: &mut dyn Iterator<Item = Object>, change: &dyn Fn(&mut Class)| {
            let mut leaders: Vec<Object> = objects.map(|it| analysis.aliases.leader(it)).collect();
            leaders.sort_unstable();
            leaders.dedup();
            leaders.into_iter().for_each(|leader| change(classes.entry(leader).or_default()));
        };
        let is_in_root = site.instance == Instance::ROOT;
        let unfit = |class: &mut Class| class.is_unfit = true;
        let other = |class: &mut Class| match is_in_root {
            true => class.others.push(site.value),
            false => class.is_unfit = true,
        };
        match (touch(function, site.value), points_to.instances.role(site), &instruction.op) {
            (_, _, Op::Load(access)) if is_in_root && access.is_plain() => {
                note(&mut behind(instruction.args[0]), &|class| class.loads.push(site.value));
            }
            (_, _, Op::Load(_)) if reloads.reloadable.contains(&site) => {
                note(&mut behind(instruction.args[0]), &unfit)
            }
            (Some(Touch::Write { pointer, .. }), _, op) => {
                // A store that takes adjoints is sure to have a mirror that runs.
                let takes_adjoints = analysis.has_effect(site)
                    && analysis
                        .shadow_memory(site.with(pointer))
                        .is_some_and(|place| place.form != Form::Bytes);
                match op {
                    Op::Store(access)
                        if is_in_root
                            && access.is_plain()
                            && takes_adjoints
                            && !around(site.value).any(is_eager) =>
                    {
                        note(&mut behind(pointer), &|class| class.stores.push(site.value));
                    }
                    _ => note(&mut behind(pointer), &other),
                }
            }
            (_, Some(Role::Free { rust: true }), _) if work.rewritten.contains(site.instance) => {
                note(&mut behind(instruction.args[0]), &|class| class.frees.push(site));
            }
            (_, Some(Role::Free { .. } | Role::Reallocate { .. }), _) => {
                note(&mut behind(instruction.args[0]), &unfit)
            }
            (_, Some(Role::Outside), _) => seen_outside.extend(behind(instruction.args[1])),
            _ => note(&mut points_to.exposed.get(&site).into_iter().flatten().copied(), &unfit),
        }
    }
    for object in points_to.memory.reach(seen_outside) {
        classes.entry(analysis.aliases.leader(object)).or_default().is_unfit = true;
    }
    classes
}

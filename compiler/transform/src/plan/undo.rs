//! Finds memory whose stores the reverse sweep could undo.
//!
//! Saving what each store overwrites, and putting it back, lets every load be repeated. That is
//! cheaper than saving the loads where each element is read more often than written, as in a
//! stencil or a factorisation in place. It is open only to memory that nobody looks at once the
//! primal has run: the thunk's own, allocated outside its loops.

use std::collections::BTreeMap;

use autodiff_analysis::{Analysis, Instance, InstanceData, Object, Origin, Site, Touch, touch};
use autodiff_ir::{Op, Role, Value};

use super::result::{Plan, Undoable};

/// Only this many classes are looked at, since each costs a pass over the thunk.
const MOST_CLASSES: usize = 16;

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
pub fn find(analysis: &Analysis, plan: &mut Plan) {
    let InstanceData { graph, homes, .. } = analysis.instance(Instance::ROOT);
    let home = |value: Value| homes[value].expect("only instructions that run are listed");
    let (mut undoable, mut frees) = (Vec::new(), Vec::new());
    let is_candidate = |class: &Class| {
        let is_lost =
            |&value: &Value| !plan.reloadable.contains(&Site { instance: Instance::ROOT, value });
        !class.is_unfit && !class.stores.is_empty() && class.loads.iter().any(is_lost)
    };
    for class in classify(analysis, plan).into_values().filter(is_candidate).take(MOST_CLASSES) {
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
    plan.postponed.extend(frees);
    plan.undoable = undoable;
}

/// Sorts the accesses by the leader of their alias class.
fn classify(analysis: &Analysis, plan: &Plan) -> BTreeMap<Object, Class> {
    let (points_to, root) = (&analysis.points_to, analysis.instance(Instance::ROOT));
    let around = |value: Value| root.homes[value].into_iter().flat_map(|it| root.loops.around(it));
    let is_eager = |id| plan.eager.iter().any(|it| it.header == root.loops.all[id].header);
    let mut classes = BTreeMap::<Object, Class>::new();
    let mut seen_outside = Vec::from_iter(analysis.replays.preserved.iter());
    for (object, data) in points_to.memory.objects.iter() {
        match data.origin {
            Origin::Heap(site) | Origin::Stack(site)
                if site.instance == Instance::ROOT && root.depth(site.value) == 0 => {}
            Origin::Heap(_) | Origin::Stack(_) => {
                classes.entry(analysis.aliases.leader(object)).or_default().is_unfit = true
            }
            _ => seen_outside.push(object),
        }
    }
    for site in points_to.instances.sites() {
        let function = analysis.instance(site.instance).function();
        let instruction = &function[site.value];
        let behind = |position: usize| points_to.objects(site.with(instruction.args[position]));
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
        // A store that takes adjoints is sure to have a mirror that runs.
        let is_mirrored = || {
            is_in_root
                && analysis.has_effect(site)
                && analysis.keeps_adjoints(site.with(instruction.args[0])) == Some(true)
                && !around(site.value).any(is_eager)
        };
        match (touch(function, site.value), points_to.instances.role(site), &instruction.op) {
            (_, _, Op::Load(access)) if is_in_root && access.is_plain() => {
                note(&mut behind(0), &|class| class.loads.push(site.value));
            }
            (_, _, Op::Load(_)) if plan.reloadable.contains(&site) => note(&mut behind(0), &unfit),
            (_, _, Op::Store(access)) if access.is_plain() && is_mirrored() => {
                note(&mut behind(0), &|class| class.stores.push(site.value))
            }
            (Some(Touch::Write { .. }), ..) => note(&mut behind(0), &other),
            (_, Some(Role::Free { .. }), _) if plan.rewritten.contains(site.instance) => {
                note(&mut behind(0), &|class| class.frees.push(site));
            }
            (_, Some(Role::Free { .. } | Role::Reallocate { .. }), _) => {
                note(&mut behind(0), &unfit)
            }
            (_, Some(Role::Outside), _) => seen_outside.extend(behind(1)),
            _ => note(&mut points_to.exposed.get(&site).into_iter().flatten().copied(), &unfit),
        }
    }
    for object in points_to.memory.reach(seen_outside) {
        classes.entry(analysis.aliases.leader(object)).or_default().is_unfit = true;
    }
    classes
}

//! Shows that undone stores are put back in order, and as far as each repeated load needs.
//!
//! When the mirror of a block starts, every later block has been undone. So a load that is repeated
//! there must have no store between itself and that block, and of the block's own stores just those
//! after the load must be put back by then.

use autodiff_analysis::{Analysis, Site};
use autodiff_ir::flow::homes;
use autodiff_ir::{Block, Value};

use crate::carried::{Carried, Undone};

pub fn check(analysis: &Analysis, carried: &Carried, undone: &Undone) -> Result<(), String> {
    let (function, graph) = (carried.after, &analysis.instance(carried.instance).graph);
    let homes = homes(function, &graph.order);
    let objects = |value| {
        let points_to = &analysis.points_to;
        points_to.objects(points_to.instances.arg(Site { instance: carried.instance, value }, 0))
    };
    let meet = |a: Value, b: Value| objects(a).any(|it| objects(b).any(|other| other == it));
    let position =
        |block: Block, value: Value| function[block].body.iter().position(|&it| it == value);
    for &(mirror, at) in carried.mirrors.iter().filter(|_| !undone.is_empty()) {
        let mut waiting =
            Vec::from_iter(undone.values().copied().filter(|&it| homes[it] == Some(at)));
        let mut done = Vec::new();
        for value in &function[mirror].body {
            if let Some(&store) = undone.get(value) {
                waiting.retain(|&it| it != store);
                done.push(store);
                if waiting
                    .iter()
                    .any(|&it| position(at, it) > position(at, store) && meet(it, store))
                {
                    return Err(format!("{store} is undone before a later store"));
                }
            }
            let Some(&load) = carried.reloads.get(value) else { continue };
            let home = homes[load].expect("the values were checked");
            let follows = |store: &Value| home != at || position(at, *store) > position(at, load);
            let mut wrong = Vec::from_iter(waiting.iter().copied().filter(follows));
            wrong.extend(done.iter().filter(|it| !follows(it)));
            if home != at {
                let between = graph.between(home, at);
                wrong.extend(undone.values().filter(|&&store| {
                    homes[store].is_some_and(|it| between.contains(&it))
                        || position(home, store) > position(home, load)
                }));
            }
            if let Some(store) = wrong.into_iter().filter(|&store| meet(store, load)).min() {
                return Err(format!(
                    "{load} is repeated in the mirror of {at}, on the wrong side of {store}"
                ));
            }
        }
    }
    Ok(())
}

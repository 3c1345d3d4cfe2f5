//! Finds the functions of the library's that would lose a derivative, and must give way to slower ones.

use autodiff_ir::{Location, Marker, Program, Symbol};

use crate::points_to::{PointsTo, waits};
use crate::replay::{Doubt, Replays};
use crate::site::Site;
use crate::skipped::{self, chosen_around};

/// Adds them to `declined`, and checkpoints also to `doubted`. Says whether there were any.
pub fn decline(
    program: &dyn Program,
    points_to: &PointsTo,
    replays: &Replays,
    is_nested: bool,
    declined: &mut Vec<Symbol>,
    doubted: &mut Vec<(Doubt, Vec<Location>)>,
) -> bool {
    let known = declined.len();
    let instances = &points_to.instances;
    let is_enclosed =
        |&site: &Site| instances.instruction(site).op.marker() == Some(Marker::Outermost);
    let enclosed = instances.sites().take_while(|_| is_nested).filter(is_enclosed);
    let is_patient =
        |&site: &Site| instances.instruction(site).op.marker() == Some(Marker::NeverWaits);
    let mut patient: Vec<Site> = instances.sites().filter(is_patient).collect();
    if !patient.is_empty() && waits(program, points_to, &|_| true).is_empty() {
        patient.clear();
    }
    let fields = skipped::active(points_to)
        .chain(enclosed)
        .chain(patient)
        .map(|site| (site, site, Doubt::SkippedField));
    // A derivative that a step stores outside its state is an error, which must not be hidden.
    let doubts = replays.doubts.iter().copied().filter(|_| replays.strays.is_empty());
    for (site, blamed, doubt) in fields.chain(doubts) {
        let Some(chosen) = chosen_around(points_to, site).filter(|it| !declined.contains(it))
        else {
            continue;
        };
        declined.push(chosen);
        let mut replays = points_to.replays.iter().copied();
        if let Some(replay) = replays.find(|&it| chosen_around(points_to, it) == Some(chosen)) {
            let blamed = if doubt == Doubt::SkippedField { replay } else { blamed };
            doubted.push((doubt, points_to.instances.trace(blamed)));
        }
    }
    declined.len() > known
}

//! Finds the functions of the library's that would lose a derivative, and must give way to slower ones.

use autodiff_ir::{Refusal, Symbol};

use crate::refusal;
use crate::replay::{Doubt, Replays};
use crate::skipped::{self, chosen_around};
use crate::spread::Spread;

/// Adds them to `declined`, with a warning for each checkpoint, and says whether there were any.
pub fn decline(
    spread: &Spread,
    replays: &Replays,
    declined: &mut Vec<Symbol>,
    warnings: &mut Vec<Refusal>,
) -> bool {
    let known = declined.len();
    let fields = skipped::active(spread).map(|site| (site, site, Doubt::SkippedField));
    // A derivative that a step stores outside its state is an error, which must not be hidden.
    let doubts = replays.doubts.iter().copied().filter(|_| replays.strays.is_empty());
    for (site, blamed, doubt) in fields.chain(doubts) {
        let Some(chosen) = chosen_around(spread, site).filter(|it| !declined.contains(it)) else {
            continue;
        };
        declined.push(chosen);
        let mut replays = spread.replays.iter().copied();
        if let Some(replay) = replays.find(|&it| chosen_around(spread, it) == Some(chosen)) {
            let blamed = if doubt == Doubt::SkippedField { replay } else { blamed };
            warnings.push(refusal::for_doubt(spread, blamed, doubt));
        }
    }
    declined.len() > known
}

//! Decides what to write, before any of it is written.
//!
//! The facts say what is active. The plan says which functions get a derivative, and where the reverse
//! sweep can do without the tape. Every choice here has a plain alternative that is always right.

mod decisions;
mod eager;
mod filling;
mod growth;
mod reloads;
mod undo;
mod work;

use autodiff_analysis::{Analysis, Instance, Site, notes};
use autodiff_passes::{Pass, Pipeline};
use autodiff_refusals::Deferred;

pub use self::decisions::is_decision;
pub use self::eager::{EagerLoop, Factor, Sum};
pub use self::growth::growth_blocks;
use self::reloads::Reloads;
pub use self::undo::Undoable;
use self::work::Work;

pub struct Plan {
    pub work: Work,
    pub deferred: Deferred,
    pub reloads: Reloads,
    /// The thunk's loops whose iterations are reversed one at a time, outer ones first.
    pub eager: Vec<EagerLoop>,
    /// The thunk's memory that the reverse sweep could put back as it goes.
    pub undoable: Vec<Undoable>,
}

impl Plan {
    pub fn new(analysis: &Analysis, deferred: Deferred, pipeline: &Pipeline) -> Plan {
        let (work, options) = (Work::find(analysis, &deferred), analysis.options);
        let (mut reloads, mut eager, mut undoable) = (Reloads::default(), Vec::new(), Vec::new());
        if options.reverse && pipeline.is_on(Pass::Reload) {
            reloads = Reloads::find(analysis, &work, pipeline);
        }
        // Both need the two sweeps in one frame.
        if options.reverse && !options.is_split {
            if pipeline.is_on(Pass::EagerReversal) {
                eager = eager::find(analysis, &work);
                _ = !eager.is_empty() && pipeline.fires(Pass::EagerReversal);
            }
            if pipeline.is_on(Pass::UndoStores) {
                undoable = undo::find(analysis, &work, &mut reloads, &eager);
            }
        }
        let plan = Plan { work, deferred, reloads, eager, undoable };
        let text = notes(&analysis.points_to, |_| None, |site| plan.note(site));
        pipeline.show_all(Pass::Reload..=Pass::UndoStores, text);
        plan
    }

    pub fn eager_in(&self, instance: Instance) -> &[EagerLoop] {
        if instance == Instance::ROOT { &self.eager } else { &[] }
    }

    fn note(&self, site: Site) -> Option<String> {
        let mut sums = self.eager_in(site.instance).iter().flat_map(|it| &it.sums);
        let mut stores = self.undoable.iter().flat_map(|it| &it.stores);
        let notes = [
            (self.reloads.reloadable.contains(&site), "can be loaded again"),
            (self.reloads.postponed.contains(&site), "frees when the call ends"),
            (sums.any(|sum| sum.phi == site.value), "is the sum of an eager loop"),
            (
                site.instance == Instance::ROOT && stores.any(|&it| it == site.value),
                "can be undone",
            ),
        ];
        notes.into_iter().find(|note| note.0).map(|note| note.1.to_owned())
    }
}

//! Shows the runtime the accesses of which only the run can tell whether they meet.

use autodiff_analysis::{Analysis, Path, shared_accesses};
use autodiff_ir::{Cast, Helper, Type, Value};
use autodiff_refusals::Hazard;

use super::sweep::Sweep;

impl Sweep<'_> {
    pub(super) fn watch(&mut self, value: Value) {
        let (analysis, site) = (self.job.analysis, self.site(value));
        for &(pointer, kind) in analysis.replays.watches.get(&site).into_iter().flatten() {
            let [address, bytes] = self.touched(value, pointer);
            let kind = self.builder().size(kind as u64);
            let [text, length] = self.message(value, Hazard::DependentSteps);
            self.run_helper(Helper::Watch, &[address, bytes, kind, text, length]);
        }
        for &(pointer, kind, path) in analysis.cell_uses.get(&site).into_iter().flatten() {
            let [address, bytes] = self.touched(value, pointer);
            let kind = self.builder().size(kind as u64);
            let path = match path {
                Path::Distance => self.bytes(pointer),
                Path::Foreign => self.builder().size(0),
                Path::Other => self.builder().size(1),
            };
            let [text, length] = self.message(value, Hazard::TwoPaths);
            self.run_helper(Helper::UseCell, &[address, bytes, kind, path, text, length]);
        }
    }

    /// Looks for another thread's changes to what an instruction is about to read.
    pub(super) fn verify_shared(&mut self, value: Value) {
        if let [Some(pointer), _] = self.shared_accesses(value) {
            let [text, length] = self.message(value, Hazard::SharedRead);
            let [_, bytes] = self.touched(value, pointer);
            self.run_helper(Helper::Verify, &[pointer, bytes, text, length]);
        }
    }

    pub(super) fn witness_shared(&mut self, value: Value) {
        if let [_, Some(pointer)] = self.shared_accesses(value) {
            let [_, bytes] = self.touched(value, pointer);
            self.run_helper(Helper::Witness, &[pointer, bytes]);
        }
    }

    /// The address and the length of what an instruction touches through `pointer`.
    fn touched(&mut self, value: Value, pointer: Value) -> [Value; 2] {
        let args = &self.source.function()[value].args;
        // A marker is given its length.
        let bytes = self.length(value).unwrap_or(args[args.len() - 1]);
        [self.builder().cast(Cast::PointerToInt, pointer, Type::I64), bytes]
    }

    fn shared_accesses(&self, value: Value) -> [Option<Value>; 2] {
        let Analysis { points_to, activity, may_share_pages, .. } = self.job.analysis;
        may_share_pages
            .then(|| shared_accesses(points_to, activity, self.site(value)))
            .unwrap_or_default()
    }
}

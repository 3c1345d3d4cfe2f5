//! Shows the runtime the accesses of which only the run can tell whether they meet.

use autodiff_analysis::cells::Path;
use autodiff_analysis::threads::shared_accesses;
use autodiff_ir::{Cast, Helper, Op, Type, Value};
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

    fn shared_accesses(&self, value: Value) -> [Option<Value>; 2] {
        let analysis = self.job.analysis;
        let find = || shared_accesses(&analysis.points_to, &analysis.activity, self.site(value));
        analysis.may_share_pages.then(find).unwrap_or_default()
    }

    /// The address and the length of what an instruction touches through `pointer`.
    fn touched(&mut self, value: Value, pointer: Value) -> [Value; 2] {
        let instruction = &self.source.function()[value];
        let last = instruction.args[instruction.args.len() - 1];
        let bytes = match instruction.op {
            Op::Copy { .. } | Op::Fill(_) | Op::Call(_) => last,
            ref op => {
                let bytes = self.ty(if let Op::Load(_) = op { value } else { last }).bytes();
                self.builder().size(bytes)
            }
        };
        [self.builder().cast(Cast::PointerToInt, pointer, Type::I64), bytes]
    }
}

//! The markers by which derivatives enter and leave.

use autodiff_analysis::{Analysis, Form, borrows_kept};
use autodiff_ir::{Helper, IntOp, Marker, Type, Value, Width};

use super::sweep::Sweep;
use crate::job::Mode;
use crate::linear::Linear;

impl Sweep<'_> {
    pub(super) fn marker(&mut self, call: Value, marker: Marker, result: Option<Value>) {
        let args = &self.source.function()[call].args;
        match marker {
            Marker::Trace => self.run_helper(Helper::StartTrace, args),
            Marker::Operate | Marker::Communicate => self.tell_surroundings(call),
            Marker::Rehearse => self.run_helper(Helper::Rehearse, args),
            Marker::Reveal => return self.reveal(call),
            Marker::Lasts => self.tell_whether_it_lasts(call),
            _ => {}
        }
        if !self.has_effect(call) {
            return;
        }
        let twin = match marker {
            Marker::Adopt => {
                let form = self.form_made(call).expect("the marker has an effect");
                let twin = self.new_twin(args[1], form);
                result.map_or(twin, |it| self.aligned(twin, it, [args[0], args[1]], form))
            }
            Marker::Lend(width) => self.lend(call, width, result),
            Marker::LendRaw(_) | Marker::Pair => args[1],
            Marker::Link => {
                let word = Type::word().bytes();
                let (distance, bytes) = (self.bytes(args[1]), self.builder().size(word));
                self.witness(args[0], bytes, Some(args[0]));
                return self.write_bytes(args[0], distance, word);
            }
            Marker::Seed(width) | Marker::Detach(width) => {
                let from =
                    (marker == Marker::Seed(width)).then(|| self.users_shadow(args[1], width));
                let to = self.shadow_behind(args[0], width.bytes());
                let bytes = self.run_bytes(args[args.len() - 1], width);
                self.witness(args[0], bytes, Some(args[0]));
                return self.copy(to, from, bytes);
            }
            Marker::Overwritten => {
                let to = self.shadow_behind(args[0], 1);
                return self.copy(to, None, args[1]);
            }
            Marker::Compute(width) => return self.tell_shadow(call, width),
            Marker::Export(width) => {
                let shadow = self.source_of(call, args[0], width.map_or(1, Width::bytes));
                return shadow.into_iter().for_each(|it| self.tell_place(args[1], it, width));
            }
            Marker::Import(width) => {
                let shadow = self.shadow_behind(args[0], width.map_or(1, Width::bytes));
                return self.tell_place(args[1], shadow, width);
            }
            Marker::DetachBytes => return self.detach_bytes(call),
            Marker::Harvest(width) => return self.harvest(call, width),
            Marker::Vacate => return self.vacate(call),
            Marker::Backward if self.job.mode == Mode::Reverse => {
                self.run_helper(Helper::Keep, &[args[2], args[1]]);
                return self
                    .note(Linear::Runtime { helper: Helper::Run, args: args[..2].to_vec() });
            }
            _ => return,
        };
        let Some(pointer) = result else { return };
        match marker {
            Marker::Adopt => self.enrol(self.site(pointer), twin, args[1], false),
            Marker::Lend(width) => {
                let bytes = self.run_bytes(args[2], width);
                self.enrol(self.site(pointer), twin, bytes, true);
            }
            _ => {}
        }
        self.define_twin(pointer, args[0], twin);
    }

    fn detach_bytes(&mut self, call: Value) {
        let args = &self.source.function()[call].args;
        let whole = self.shadow_behind(args[0], 1);

        let kept = borrows_kept(self.job.analysis, self.site(call)).unwrap_or_default();
        if kept.first().is_some_and(|borrow| borrow.end == u64::MAX) {
            return;
        }
        let mut start = 0;
        for borrow in kept.into_iter().map(Some).chain([None]) {
            let builder = &mut self.builder();
            let end = borrow.as_ref().map_or(args[1], |borrow| builder.size(borrow.start));
            let mut part = whole;
            part.address.twin = builder.offset_by(whole.address.twin, start as i64);
            part.address.paged =
                whole.address.paged.map(|primal| builder.offset_by(primal, start as i64));
            let bytes = builder.int_by(IntOp::Sub, end, start as i64);
            self.copy(part, None, bytes);
            start = borrow.map_or(start, |borrow| borrow.end);
        }
    }

    fn lend(&mut self, call: Value, width: Width, result: Option<Value>) -> Value {
        let (args, site) = (&self.source.function()[call].args, self.site(call));
        let place = self.job.analysis.twin_made(site).expect("the marker has an effect");
        let bytes = self.run_bytes(args[2], width);
        let Analysis { layout, points_to, .. } = self.job.analysis;
        let is_tested = layout.beside_twinless.contains(points_to.allocated[&site]);
        let cut = result.filter(|&it| self.has_cut_address(it));
        result.into_iter().for_each(|it| self.witness(it, bytes, None));
        // A thread that outlives the call must not find the user's shadow gone.
        let must_last = self.job.analysis.takes_turns();
        if cut.is_some() || must_last || self.job.uses_tickets && place.form == Form::Bytes {
            let twin = self.new_twin(bytes, place.form);
            let twin = cut.map_or(twin, |it| self.aligned(twin, it, [args[0], bytes], place.form));
            let to = self.shadow_at(twin, place, width.bytes());
            self.copy(to, Some(self.users_shadow(args[1], width)), bytes);
            twin
        } else if is_tested && !self.job.uses_tickets {
            // A slice may be its own tangent, at a distance that would say that it has none.
            self.ask_helper(Helper::DistinctTwin, &[args[0], args[1], bytes])
        } else {
            result.into_iter().for_each(|it| self.list_twin(it, args[1], bytes, place.form));
            args[1]
        }
    }
}

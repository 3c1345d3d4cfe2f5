//! Answers the markers of an operation, whose rule moves the derivatives itself.
//!
//! Each answer is stored where the marker says, for code outside to read.

use std::mem::offset_of;

use autodiff_analysis::Form;
use autodiff_ir::{Access, Found, Surroundings, Type, Value, Width};

use super::memory::Shadow;
use super::sweep::Sweep;
use crate::job::Mode;

impl Sweep<'_> {
    pub(super) fn tell_surroundings(&mut self, call: Value) {
        let to = self.source.function()[call].args[0];
        let [place, length] = self.place_of(call);
        self.answer(to, offset_of!(Surroundings, context), self.context());
        self.answer(to, offset_of!(Surroundings, place), place);
        self.answer(to, offset_of!(Surroundings, length), length);
        if self.job.analysis.options.is_local {
            let yes = self.builder().size(1);
            self.answer(to, offset_of!(Surroundings, is_local), yes);
        }
    }

    pub(super) fn tell_shadow(&mut self, call: Value, width: Width) {
        let args = &self.source.function()[call].args;
        let Some(shadow) = self.source_of(call, args[1], width.bytes()) else { return };
        self.tell_place(args[2], shadow, Some(width));
    }

    pub(super) fn tell_place(&mut self, found: Value, shadow: Shadow, width: Option<Width>) {
        // Where all that is active has the other width, these floats are constants.
        if matches!(shadow.form, Form::Derivatives(other) if Some(other) != width) {
            return;
        }
        let [twin, paged] = self.runtime_place(Some(shadow));
        let holds_tickets = self.job.uses_tickets && shadow.form == Form::Bytes;
        let holds_tickets = self.builder().size(holds_tickets.into());
        self.answer(found, offset_of!(Found, twin), twin);
        self.answer(found, offset_of!(Found, paged), paged);
        self.answer(found, offset_of!(Found, holds_tickets), holds_tickets);
    }

    pub(super) fn tell_whether_it_lasts(&mut self, call: Value) {
        let args = &self.source.function()[call].args;
        self.witness(args[0], args[2], Some(args[0]));
        let is_reloadable = self.job.plan.reloadable.contains(&self.site(call));
        if is_reloadable {
            self.job.reloaded.borrow_mut().add(self.site(call));
            self.job.revisited.borrow_mut().push(self.site(call));
        }
        if self.job.mode == Mode::Forward || is_reloadable {
            let yes = self.function().bits(Type::I8, 1);
            self.answer(args[1], 0, yes);
        }
    }

    /// `offset` is the host's. Each field of a record is a word.
    fn answer(&mut self, record: Value, offset: usize, value: Value) {
        let (builder, words) = (&mut self.builder(), offset / size_of::<usize>());
        let field = builder.offset_by(record, (words as u64 * Type::word().bytes()) as i64);
        builder.store(Access::aligned(1), field, value);
    }
}

//! The switches of one run of the engine, and what its passes did.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::RangeInclusive;

use autodiff_ir::Function;

use crate::list::{Pass, Passes};

#[derive(Default)]
pub struct Pipeline {
    /// The optional passes that must not run.
    pub off: Passes,
    pub print_after: Passes,
    /// Whether a plan is checked before it is used.
    pub checks_plan: bool,
    /// Whether the host optimises what it is given. If not, short code is best.
    pub is_optimised: bool,
    /// The optional passes that have changed something.
    pub fired: RefCell<Passes>,
    pub printed: RefCell<Vec<(Pass, String)>>,
}

impl Pipeline {
    pub fn is_on(&self, pass: Pass) -> bool {
        !(pass.is_optional() && self.off.contains(&pass))
    }

    /// Whether a pass may make the change that it has found. If so, it counts as made.
    pub fn fires(&self, pass: Pass) -> bool {
        self.note(pass, self.is_on(pass))
    }

    /// Notes whether a pass has changed something, and gives that back.
    pub fn note(&self, pass: Pass, has_fired: bool) -> bool {
        self.fired.borrow_mut().extend(has_fired.then_some(pass));
        has_fired
    }

    /// Runs an optional pass over a function. `work` says whether it changed anything.
    pub fn run(&self, pass: Pass, on: &mut Function, work: impl FnOnce(&mut Function) -> bool) {
        self.note(pass, self.is_on(pass) && work(on));
        self.show(pass, on);
    }

    pub fn show(&self, pass: Pass, result: impl Display) {
        self.show_all(pass..=pass, result);
    }

    /// Shows the result of passes that do their work together.
    pub fn show_all(&self, passes: RangeInclusive<Pass>, result: impl Display) {
        let wanted = Pass::among(passes).iter().filter(|pass| self.print_after.contains(pass));
        self.printed.borrow_mut().extend(wanted.map(|&pass| (pass, result.to_string())));
    }
}

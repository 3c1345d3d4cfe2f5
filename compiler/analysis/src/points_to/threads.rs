//! What other threads do to memory: those that the function starts, and those that it only waits for.

use autodiff_ir::{Constant, Op, Role};

use super::result::Guards;
use super::solver::Solver;
use super::waits::waits;
use crate::memory::{Content, Object};
use crate::site::{Instance, Site};

impl Solver<'_> {
    /// Makes the start of a thread a call of what it runs, if that is known and may need a derivative.
    pub(super) fn follow_thread(&mut self, call: Site) -> Option<Instance> {
        let instances = &mut self.found.instances;
        if instances.role(call) != Some(Role::Threading) || instances.is_inactive(call) {
            return None;
        }
        // Such a call most likely never leads here. That is refused if it does, rather than slowing all of the
        // derivative down.
        let is_one_of_many =
            |it: Site| instances.all[it.instance].dispatch.as_ref().is_some_and(|it| it.is_vague());
        if instances.chain(call).any(is_one_of_many) {
            return None;
        }
        let [_, _, start, _] = instances.instruction(call).args[..] else { return None };
        let Op::Constant(Constant::Address(start, 0)) = instances.function(call)[start].op else {
            return None;
        };
        if self.cloner.program.role(start) != Role::Defined {
            return None;
        }
        let start = self.cloner.resolve(instances, start, Some(call)).ok()?;
        let caller = &mut instances.all[call.instance];
        caller.code.function[call.value].args.rotate_right(1);
        caller.spawns.push(call.value);
        Some(start)
    }

    /// Lets a thread that was there before leave what it has computed wherever it can reach, if the
    /// function may wait for that or find it behind a guard. Says whether that changed anything.
    pub(super) fn admit_answers(&mut self) -> bool {
        let memory = &self.found.memory;
        let open = memory.reach([Object::FOREIGN]);
        let mut answer = Content::foreign();
        let cells = open.iter().flat_map(|&it| &memory.objects[it].cells);
        cells.for_each(|cell| answer.floats |= cell.content.floats);
        if answer.floats.is_none() || self.cloner.program.is_alone() {
            return false;
        }
        self.found.waits = waits(self.cloner.program, &self.found, &|it| open.contains(&it));
        self.found.guards = Guards::find(self.cloner.program, &self.found, &open);
        if !self.found.may_get_answer() {
            return false;
        }
        open.into_iter().for_each(|object| self.write(object, &answer));
        self.has_work()
    }
}

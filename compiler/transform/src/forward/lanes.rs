//! Notes the twins that tasks may share: where they are made, and where a task uses them.

use autodiff_analysis::{Form, Instance};
use autodiff_ir::flow::closure;
use autodiff_ir::{Flags, Function, Helper, Op, Value};

use super::sweep::Sweep;
use crate::linear::Linear;

impl Sweep<'_> {
    pub(super) fn is_shared_by_tasks(&self, pointer: Value) -> bool {
        let mut objects = self.job.analysis.points_to.objects(self.site(pointer));
        objects.any(|it| self.job.plan.forks.shared.contains(it))
    }

    /// Tells the runtime where a new twin for `bytes` of memory lies.
    pub(super) fn list_twin(&mut self, pointer: Value, twin: Value, bytes: Value, form: Form) {
        if let (Form::Derivatives(width), true) = (form, self.is_shared_by_tasks(pointer)) {
            let args = [self.builder().size(width.bytes()), twin, self.twin_bytes(bytes, form)];
            self.run_helper(Helper::ListTwin, &args);
        }
    }

    pub(super) fn anchor(&mut self, pointer: Value, form: Form) {
        let is_inside = self.job.plan.forks.inside.contains(self.instance);
        if let (Form::Derivatives(width), true) =
            (form, is_inside && self.is_shared_by_tasks(pointer))
        {
            let base =
                Some(base(self.source.function(), pointer)).filter(|&it| self.form(it).is_some());
            let (twin, anchor) = (self.twin(pointer), self.twin(base.unwrap_or(pointer)));
            self.set_anchor(twin, (anchor, width));
        }
    }

    /// Has each reverse sweep of a pullback start with no adjoints in the lanes' twins.
    pub(super) fn clear_lanes(&mut self) {
        let has_lanes = !self.job.plan.forks.all.is_empty();
        if has_lanes && self.job.analysis.options.is_split && self.instance == Instance::ROOT {
            self.note(Linear::Runtime { helper: Helper::ClearLanes, args: vec![self.context()] });
        }
    }
}

/// The earliest pointer that is sure to lie in the same allocation.
fn base(function: &Function, mut pointer: Value) -> Value {
    let within = |value: Value| match function.parts(value) {
        (Op::Offset(flags), args) if flags.has(Flags::EXACT) => Some(&args[..1]),
        (Op::Phi(_), args) => Some(args),
        _ => None,
    };
    loop {
        let sources = closure([pointer], |it| within(it).unwrap_or_default().iter().copied());
        let mut roots = sources.into_iter().filter(|&it| within(it).is_none());
        match (roots.next(), roots.next(), within(pointer)) {
            (Some(only), None, _) => return only,
            (_, _, Some(&[earlier])) => pointer = earlier,
            _ => return pointer,
        }
    }
}

//! The thunk, and what the questions about its loops share.

use autodiff_analysis::{
    Analysis, Form, Instance, InstanceData, Object, Origin, Site, Source, Touch, moved_operands,
    touch,
};
use autodiff_ir::flow::{Graph, Homes, Loop, Loops, closure};
use autodiff_ir::induction::{Frame, Scan, negated, swapped};
use autodiff_ir::{Affine, Block, Function, IntPredicate, Op, Role, Terminator, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use crate::plan::result::Plan;

pub struct Survey<'a> {
    pub analysis: &'a Analysis,
    pub plan: &'a Plan,
    pub function: &'a Function,
    pub graph: &'a Graph,
    pub loops: &'a Loops,
    pub homes: &'a Homes,
    pub users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// The instructions, in any instance, that take adjoints from each object or put them there.
    pub readers: SecondaryMap<Object, Vec<Site>>,
    pub writers: SecondaryMap<Object, Vec<Site>>,
}

pub fn site(value: Value) -> Site {
    Site { instance: Instance::ROOT, value }
}

impl<'a> Survey<'a> {
    pub fn new(analysis: &'a Analysis, plan: &'a Plan) -> Self {
        let root = analysis.instance(Instance::ROOT);
        let (function, InstanceData { graph, loops, homes, .. }) = (root.function(), root);
        let (users, readers, writers) = Default::default();
        let mut survey =
            Survey { analysis, plan, function, graph, loops, homes, users, readers, writers };
        for user in root.values() {
            function[user].args.iter().for_each(|&arg| survey.users[arg].push(user));
        }
        for site in analysis.points_to.instances.sites() {
            let (read, written) = survey.adjoint_traffic(site);
            read.into_iter().for_each(|object| survey.readers[object].push(site));
            written.into_iter().for_each(|object| survey.writers[object].push(site));
        }
        survey
    }

    pub fn has_adjoint(&self, value: Value) -> bool {
        self.analysis.has_adjoint(site(value))
    }

    pub fn scan(&self, frame: Frame) -> Scan<'_> {
        Scan { loops: self.loops, homes: self.homes, frame }
    }

    pub fn as_sum(&self, value: Value) -> Affine {
        Affine::of(self.function, value)
    }

    pub fn progression(&self, frame: Frame, value: Value) -> Option<(Affine, i64)> {
        self.scan(frame).progression(self.function, value)
    }

    /// For a loop that counts to a bound: its iterations times the counter's step, that step, and the test.
    pub fn span(&self, frame: Frame) -> Option<(Affine, i64, IntPredicate)> {
        let Terminator::Branch(condition, then, _) = self.function[frame.latch].end else {
            return None;
        };
        let (Op::IntCompare(predicate), &[a, b]) = self.function.parts(condition) else {
            return None;
        };
        let predicate = if then == frame.header { *predicate } else { negated(*predicate) };
        let (moving, predicate, bound) = match self.scan(frame).is_invariant(b) {
            true => (a, predicate, b),
            false => (b, swapped(predicate), a),
        };
        let (first, step) = self.progression(frame, moving)?;
        let runs_to_bound = predicate == IntPredicate::NotEqual && step != 0
            || predicate == IntPredicate::UnsignedLess && step == 1;
        if !runs_to_bound || !self.scan(frame).is_invariant(bound) || step.unsigned_abs() > 1 << 16
        {
            return None;
        }
        let span = self.as_sum(bound).plus(&first, -1).plus(&Affine::term(None, step), 1);
        Some((span, step, predicate))
    }

    /// A sum that is zero whenever control goes from `block` to `next`.
    pub fn zero_on_edge(&self, block: Block, next: Block) -> Option<Affine> {
        let Terminator::Branch(condition, then, otherwise) = self.function[block].end else {
            return None;
        };
        let args = &self.function[condition].args;
        let are_equal = match self.function[condition].op {
            Op::IntCompare(IntPredicate::Equal) => next == then,
            Op::IntCompare(IntPredicate::NotEqual) => next == otherwise,
            _ => false,
        };
        (are_equal && then != otherwise && self.function[args[0]].ty.is_word_sized())
            .then(|| self.as_sum(args[0]).plus(&self.as_sum(args[1]), -1))
    }

    pub fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.loops.contains(id, home))
    }

    /// The objects whose adjoints an instruction reads in the primal's order, and those it writes.
    pub fn adjoint_traffic(&self, site: Site) -> (Vec<Object>, Vec<Object>) {
        let analysis = self.analysis;
        let function = analysis.instance(site.instance).function();
        let behind = |pointer: Value| {
            let keeps_adjoints = |&object: &Object| {
                analysis.activity.twinned.contains(object)
                    && analysis.layout.of_object(object) != Form::Bytes
            };
            analysis.points_to.objects(site.with(pointer)).filter(keeps_adjoints).collect()
        };
        let is_effect = analysis.has_effect(site);
        let role = analysis.points_to.instances.role(site);
        match touch(function, site.value) {
            Some(Touch::Read { pointer, .. }) if is_effect || analysis.activity.needs(site) => {
                (behind(pointer), Vec::new())
            }
            Some(Touch::Write { pointer, source: Source::Memory(from), .. }) if is_effect => {
                (behind(from), behind(pointer))
            }
            Some(Touch::Write { pointer, .. }) if is_effect => (Vec::new(), behind(pointer)),
            None if is_effect && matches!(role, Some(Role::Reallocate { .. })) => {
                (behind(function[site.value].args[0]), behind(function[site.value].args[0]))
            }
            // The next allocation at that address will have the same adjoints.
            None if is_effect && matches!(role, Some(Role::Free { .. })) => {
                let mut freed: Vec<Object> = behind(function[site.value].args[0]);
                freed.retain(|&it| it == Object::FOREIGN);
                (Vec::new(), freed)
            }
            _ => Default::default(),
        }
    }

    /// Any other twin may hold the user's seeds, which belong to the last write.
    pub fn has_no_seeds(&self, object: Object) -> bool {
        let origin = self.analysis.points_to.memory.objects[object].origin;
        matches!(origin, Origin::Heap(_) | Origin::Stack(_) | Origin::Adopted(_))
            && !self.analysis.layout.has_replica(object)
    }

    /// Whether a derivative passes from `value` to its user.
    pub fn passes(&self, value: Value, user: Value) -> bool {
        let (analysis, user) = (self.analysis, site(user));
        match self.function[user.value].op {
            Op::Call(_) | Op::Opaque { .. } | Op::Store(_) => {
                let root = analysis.instance(Instance::ROOT);
                analysis.has_effect(user)
                    || root
                        .code
                        .results_of(user.value)
                        .any(|it| analysis.activity.needs(site(it.1)))
                    || root
                        .callees
                        .get(&user.value)
                        .is_some_and(|&it| self.plan.rewritten.contains(it))
            }
            _ => {
                analysis.activity.needs(user)
                    && moved_operands(self.function, user.value).contains(&value)
            }
        }
    }

    /// Whether an instruction may run in the loop or after it.
    pub fn may_follow(&self, frame: Frame, after: &EntitySet<Block>, site: Site) -> bool {
        let chain =
            closure([site], |it| self.analysis.instance(it.instance).callers.iter().copied());
        let in_root = chain.into_iter().filter(|it| it.instance == Instance::ROOT);
        in_root
            .filter_map(|it| self.homes[it.value])
            .any(|home| after.contains(home) || self.loops.contains(frame.id, home))
    }
}

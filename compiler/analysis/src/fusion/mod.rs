//! Finds the loops whose iterations can each be reversed as soon as they have run.
//!
//! That needs no tape beyond one iteration's. It is right if derivatives leave an iteration only
//! through sums whose adjoint is known before the loop starts, and enter it only from values and
//! memory that stay the same from then on. Scratch memory is fine if each iteration overwrites it
//! before reading it.
//!
//! Only the thunk's own loops qualify, and an inner one only if the loop around it does.

mod scratch;
mod sums;

use autodiff_ir::flow::{Graph, Homes, Loop, Loops, homes};
use autodiff_ir::induction::{Frame, Scan};
use autodiff_ir::{Block, Function, Marker, Op, Program, Role, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use self::sums::{Factor, Sum};
use crate::instance::{Instance, Site};
use crate::memory::{Object, Origin};
use crate::spread::moved_operands;
use crate::touch::{Source, Touch, role_of, touch};
use crate::{Analysis, Form};

/// Each loop that is tried costs a pass over the thunk, so only this many are.
const MOST_TRIED: usize = 64;

pub struct Fused {
    pub header: Block,
    pub sums: Vec<Sum>,
}

/// The thunk, and what the questions about its loops share.
struct Thunk<'a> {
    analysis: &'a Analysis,
    program: &'a dyn Program,
    function: &'a Function,
    graph: &'a Graph,
    loops: Loops,
    homes: Homes,
    users: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// The instructions, in any instance, that take adjoints from each object or put them there.
    readers: SecondaryMap<Object, Vec<Site>>,
    writers: SecondaryMap<Object, Vec<Site>>,
}

fn site(value: Value) -> Site {
    Site { instance: Instance::ROOT, value }
}

pub fn find(program: &dyn Program, analysis: &Analysis) -> Vec<Fused> {
    let root = analysis.instance(Instance::ROOT);
    let (function, graph) = (root.function(), &root.graph);
    let mut thunk = Thunk {
        analysis,
        program,
        function,
        graph,
        loops: Loops::new(graph),
        homes: homes(function, &graph.order),
        users: SecondaryMap::new(),
        readers: SecondaryMap::new(),
        writers: SecondaryMap::new(),
    };
    for user in root.values() {
        function[user].args.iter().for_each(|&arg| thunk.users[arg].push(user));
    }
    for site in analysis.spread.instances.sites() {
        let (read, written) = thunk.adjoint_traffic(site);
        read.into_iter().for_each(|object| thunk.readers[object].push(site));
        written.into_iter().for_each(|object| thunk.writers[object].push(site));
    }
    let (mut found, mut fused, mut tried) = (Vec::new(), EntitySet::<Loop>::new(), 0);
    for (id, data) in thunk.loops.all.iter() {
        let has_sum = || function.phis(data.header).any(|phi| thunk.has_adjoint(phi));
        if tried < MOST_TRIED && data.parent.is_none_or(|it| fused.contains(it)) && has_sum() {
            tried += 1;
            if let Some(sums) = thunk.try_loop(Frame::new(graph, &thunk.loops, id)) {
                fused.insert(id);
                found.push(Fused { header: data.header, sums });
            }
        }
    }
    found
}

impl Thunk<'_> {
    fn has_adjoint(&self, value: Value) -> bool {
        matches!(self.analysis.form(site(value)), Some(Form::Derivatives(_)))
    }

    fn scan(&self, frame: Frame) -> Scan<'_> {
        Scan { loops: &self.loops, homes: &self.homes, frame }
    }

    fn is_inside(&self, id: Loop, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.loops.contains(id, home))
    }

    /// The objects whose adjoints an instruction reads in the primal's order, and those it writes.
    fn adjoint_traffic(&self, site: Site) -> (Vec<Object>, Vec<Object>) {
        let analysis = self.analysis;
        let function = analysis.instance(site.instance).function();
        let behind = |pointer: Value| {
            let keeps_adjoints = |&object: &Object| {
                analysis.demand.twinned.contains(object)
                    && analysis.storage.of_object(object) != Form::Bytes
            };
            analysis.spread.content(site.with(pointer)).objects().filter(keeps_adjoints).collect()
        };
        let is_effect = analysis.has_effect(site);
        let role = role_of(self.program, &function[site.value].op);
        match touch(function, site.value) {
            Some(Touch::Read { pointer, .. }) if is_effect || analysis.demand.needs(site) => {
                (behind(pointer), Vec::new())
            }
            Some(Touch::Write { pointer, source: Source::Memory(from), .. }) if is_effect => {
                (behind(from), behind(pointer))
            }
            Some(Touch::Write { pointer, .. }) if is_effect => (Vec::new(), behind(pointer)),
            None if is_effect && matches!(role, Some(Role::Reallocate { .. })) => {
                (behind(function[site.value].args[0]), behind(function[site.value].args[0]))
            }
            _ => Default::default(),
        }
    }

    fn try_loop(&self, frame: Frame) -> Option<Vec<Sum>> {
        let blocks = &self.loops.all[frame.id].blocks;
        let values = || blocks.iter().flat_map(|&block| self.function[block].body.iter().copied());
        let after = self.graph.reach([frame.exit]);
        let phis = self.function.phis(frame.header).filter(|&phi| self.has_adjoint(phi));
        let sums: Vec<Sum> = phis.map(|phi| self.sum(frame, phi)).collect::<Option<_>>()?;
        for value in values().filter(|&value| self.has_adjoint(value)) {
            let leaves =
                |&user: &Value| !self.is_inside(frame.id, user) && self.passes(value, user);
            if self.users[value].iter().any(leaves) && sums.iter().all(|sum| sum.total != value) {
                return None;
            }
        }

        let mut sites: Vec<Site> = values().map(site).collect();
        let (mut callees, mut next) = (EntitySet::new(), 0);
        while let Some(&caller) = sites.get(next) {
            let callee = self.analysis.spread.instances.callee(caller);
            if let Some(instance) =
                callee.filter(|&it| self.analysis.is_reversed(it) && callees.insert(it))
            {
                sites.extend(self.analysis.sites_of(instance));
            }
            next += 1;
        }
        let mut touched = FxHashSet::default();
        for &site in &sites {
            if self.may_issue_tickets(frame.id, site) {
                return None;
            }
            let (read, written) = self.adjoint_traffic(site);
            touched.extend(read.into_iter().chain(written));
        }
        let is_harmless = |&object: &Object| match self.analysis.spread.memory.objects[object]
            .origin
        {
            Origin::Stack(site) if callees.contains(site.instance) => true,
            _ => self.is_settled(frame, &after, object) || self.is_scratch(frame, &after, object),
        };
        touched.iter().all(is_harmless).then_some(sums)
    }

    /// Whether a derivative passes from `value` to its user.
    fn passes(&self, value: Value, user: Value) -> bool {
        let (analysis, user) = (self.analysis, site(user));
        match self.function[user.value].op {
            Op::Call(_) | Op::Opaque { .. } | Op::Store(_) => {
                analysis.has_effect(user)
                    || analysis
                        .instance(Instance::ROOT)
                        .code
                        .results_of(user.value)
                        .any(|result| analysis.demand.needs(site(result.1)))
                    || analysis
                        .spread
                        .instances
                        .callee(user)
                        .is_some_and(|it| analysis.is_rewritten(it))
            }
            _ => {
                analysis.demand.needs(user)
                    && moved_operands(self.function, user.value).contains(&value)
            }
        }
    }

    /// A ticket could carry a derivative to a later iteration unseen.
    fn may_issue_tickets(&self, id: Loop, site: Site) -> bool {
        let analysis = self.analysis;
        let function = analysis.instance(site.instance).function();
        let is_local_adjoint = |&value: &Value| {
            matches!(analysis.form(site.with(value)), Some(Form::Derivatives(_)))
                && (site.instance != Instance::ROOT || self.is_inside(id, value))
        };
        let instruction = &function[site.value];
        match touch(function, site.value) {
            Some(Touch::Write { pointer, source, .. }) if analysis.has_effect(site) => {
                let keeps_bytes =
                    |place: Option<crate::Place>| place.is_some_and(|it| it.form == Form::Bytes);
                keeps_bytes(analysis.place(site.with(pointer)))
                    && match source {
                        Source::Value(value) => is_local_adjoint(&value),
                        Source::Memory(_) => {
                            analysis.source(site).is_some_and(|from| from.0.form != Form::Bytes)
                        }
                        Source::Inputs(_) => true,
                        Source::Constants => false,
                    }
            }
            // Inputs and outputs must keep their order.
            _ if instruction.op.marker().is_some_and(|it| it != Marker::Overwritten) => true,
            _ => match (analysis.spread.instances.callee(site), &instruction.op) {
                (Some(instance), _) => {
                    let parameters = analysis.instance(instance).function().parameters.iter();
                    let takes_bytes =
                        |&value| analysis.form(Site { instance, value }) == Some(Form::Bytes);
                    parameters
                        .zip(&instruction.args)
                        .any(|(it, arg)| takes_bytes(it) && is_local_adjoint(arg))
                }
                (_, Op::Opaque { .. }) => instruction.args.iter().any(is_local_adjoint),
                (_, Op::Call(_)) => false,
                _ => {
                    analysis.form(site) == Some(Form::Bytes)
                        && moved_operands(function, site.value).iter().any(is_local_adjoint)
                }
            },
        }
    }

    /// Whether an instruction may run in the loop or after it.
    fn may_follow(&self, frame: Frame, after: &EntitySet<Block>, site: Site) -> bool {
        let (mut seen, mut pending) = (EntitySet::new(), vec![site]);
        while let Some(site) = pending.pop() {
            let home = || self.homes[site.value].expect("only instructions that run are listed");
            if site.instance == Instance::ROOT
                && (after.contains(home()) || self.loops.contains(frame.id, home()))
            {
                return true;
            }
            if seen.insert(site.instance) {
                pending.extend(&self.analysis.instance(site.instance).callers);
            }
        }
        false
    }

    /// Whether nothing overwrites an object's floats once the loop has started. Then the order in
    /// which their adjoints are added to does not matter.
    fn is_settled(&self, frame: Frame, after: &EntitySet<Block>, object: Object) -> bool {
        !self.writers[object].iter().any(|&writer| self.may_follow(frame, after, writer))
    }
}

//! The functions that a derivative reaches, each in one or more copies, and the calls between them.

use autodiff_ir::flow::{Graph, Homes, Loop, Loops, closure, homes};
use autodiff_ir::induction::Frame;
use autodiff_ir::{
    Block, Builder, Callee, Constant, Function, Instruction, IntPredicate, Location, Op, Program,
    Role, Symbol, Template, Terminator, Type, Value,
};
use autodiff_passes::canonical::Canonical;
use cranelift_entity::{EntitySet, PrimaryMap};
use rustc_hash::FxHashMap;

use crate::site::{Instance, Site};
use crate::touch::{Source, Touch, touch};

const MANY_TARGETS: usize = 24;

/// An instance that stands for an indirect call: it compares the pointer with each target found,
/// and calls the one that matches directly.
pub struct Dispatch {
    pub template: Template,
    pub targets: Vec<Symbol>,
    /// The block that is reached if no target matches, which makes the original call.
    pub otherwise: Block,
    /// Whether a pointer from foreign memory may be given anything that the analysis follows. If
    /// so, `targets` has every function that it could be.
    pub is_exhaustive: bool,
}

impl Dispatch {
    /// Whether it has so many targets that most are likely to share only their signature with the right one.
    pub fn is_vague(&self) -> bool {
        self.targets.len() > MANY_TARGETS
    }
}

pub struct InstanceData {
    /// Whether it runs outside the derivative, and is looked at only to see what it writes.
    pub is_probe: bool,
    pub code: Canonical,
    /// The blocks that can return. The others only panic, and no analysis looks at them.
    pub graph: Graph,
    pub loops: Loops,
    pub homes: Homes,
    /// Of the function that each direct call names.
    roles: FxHashMap<Value, Role>,
    pub symbol: Option<Symbol>,
    pub dispatch: Option<Dispatch>,
    /// The calls to it, the one that made it first.
    pub callers: Vec<Site>,
    pub callees: FxHashMap<Value, Instance>,
    /// The calls that start a thread, and count as calls of what it runs. So their last argument,
    /// which is the thread's, has been moved to the front.
    pub spawns: Vec<Value>,
}

impl InstanceData {
    pub(crate) fn new(program: &dyn Program, code: Canonical, is_probe: bool) -> InstanceData {
        let role = |(value, instruction): (Value, &Instruction)| match &instruction.op {
            Op::Call(call) if let Callee::Direct(to, _) = call.callee => {
                Some((value, program.role(to)))
            }
            _ => None,
        };
        let roles = code.function.values.iter().filter_map(role).collect();
        let graph = Graph::returning(&code.function);
        let (loops, homes) = (Loops::new(&graph), homes(&code.function, &graph.order));
        let (symbol, dispatch, callers, callees, spawns) = Default::default();
        InstanceData {
            is_probe,
            code,
            graph,
            loops,
            homes,
            roles,
            symbol,
            dispatch,
            callers,
            callees,
            spawns,
        }
    }

    pub fn role(&self, call: Value) -> Option<Role> {
        self.roles.get(&call).copied()
    }

    /// Only reverse mode gives every loop a frame.
    pub fn frame(&self, id: Loop) -> Frame {
        Frame::new(&self.graph, &self.loops, id)
    }

    /// How many loops are around an instruction.
    pub fn depth(&self, value: Value) -> u32 {
        self.homes[value].map_or(0, |home| self.loops.depth(home))
    }

    pub fn function(&self) -> &Function {
        &self.code.function
    }

    /// The instructions of the blocks that can return, definitions before uses.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.graph.order.iter().flat_map(|&block| self.function()[block].body.iter().copied())
    }
}

#[derive(Default)]
pub struct Instances {
    pub all: PrimaryMap<Instance, InstanceData>,
}

impl Instances {
    /// Gives a dispatcher further targets.
    pub(crate) fn add_targets(
        &mut self,
        program: &dyn Program,
        instance: Instance,
        targets: &[Symbol],
    ) {
        let data = &mut self.all[instance];
        let dispatch = data.dispatch.as_mut().expect("only a dispatcher has targets");
        let (phis, exit) = (data.code.returned().to_vec(), data.code.exit);
        let function = &mut data.code.function;
        let (parameters, types) = (function.parameters.clone(), function.results.clone());
        for &target in targets {
            dispatch.targets.push(target);
            let (entry, test, matched) =
                (function.entry, function.add_block(), function.add_block());
            let rest = std::mem::replace(&mut function[entry].end, Terminator::Jump(test));
            let address = function.constant(Type::POINTER, Constant::Address(target, 0));
            let mut builder = Builder::new(function, test);
            let is_it = builder.compare(IntPredicate::Equal, parameters[0], address);
            builder.end(Terminator::Branch(is_it, matched, rest.successors()[0]));
            builder.block = matched;
            let callee = Callee::Direct(target, dispatch.template);
            let results = builder.call(callee, &parameters[1..], &types, None);
            builder.end(Terminator::Jump(exit));
            data.roles.insert(function[matched].body[0], program.role(target));
            for (&phi, result) in phis.iter().zip(results) {
                let edges: Vec<_> = function.incoming(phi).chain([(matched, result)]).collect();
                function.set_incoming(phi, edges);
            }
        }
        data.graph = Graph::returning(function);
        data.homes = homes(function, &data.graph.order);
        data.code.index_results();
    }

    /// Names a site by the calls that first led to it, which another run of the analysis can do too.
    pub fn path(&self, site: Site) -> Vec<Value> {
        self.chain(site).map(|it| it.value).collect()
    }

    /// The calls that start a thread which is followed.
    pub fn spawns(&self) -> impl Iterator<Item = Site> + '_ {
        let all = self.all.iter();
        all.flat_map(|(instance, data)| {
            data.spawns.iter().map(move |&value| Site { instance, value })
        })
    }

    /// A site, then the calls that first led to it, up to the thunk.
    pub fn chain(&self, site: Site) -> impl Iterator<Item = Site> + '_ {
        std::iter::successors(Some(site), |site| match site.instance {
            Instance::ROOT => None,
            inner => self.all[inner].callers.first().copied(),
        })
    }

    pub fn trace(&self, site: Site) -> Vec<Location> {
        self.chain(site).filter_map(|site| self.instruction(site).location).collect()
    }

    pub fn function(&self, site: Site) -> &Function {
        self.all[site.instance].function()
    }

    pub fn touch(&self, site: Site) -> Option<Touch> {
        touch(self.function(site), site.value)
    }

    pub fn role(&self, call: Site) -> Option<Role> {
        self.all[call.instance].role(call.value)
    }

    /// The pointer through which an instruction reads, and how many bytes.
    pub fn read(&self, site: Site) -> Option<(Site, Option<u64>)> {
        match self.touch(site)? {
            Touch::Read { pointer, extent }
            | Touch::Write { pointer, extent, also_reads: true, .. }
            | Touch::Write { source: Source::Memory(pointer), extent, .. } => {
                Some((site.with(pointer), extent.bytes))
            }
            Touch::Write { .. } => None,
        }
    }

    /// The pointer through which an instruction writes, moves or frees, and how many bytes.
    pub fn written(&self, site: Site) -> Option<(Site, Option<u64>)> {
        match (self.touch(site), self.role(site)) {
            (Some(Touch::Write { pointer, extent, .. }), _) => {
                Some((site.with(pointer), extent.bytes))
            }
            (_, Some(Role::Free { .. } | Role::Reallocate { .. })) => {
                Some((self.arg(site, 0), None))
            }
            _ => None,
        }
    }

    /// An argument of the instruction.
    pub fn arg(&self, site: Site, position: usize) -> Site {
        site.with(self.instruction(site).args[position])
    }

    pub fn is_probe(&self, site: Site) -> bool {
        self.all[site.instance].is_probe
    }

    pub fn instruction(&self, site: Site) -> &Instruction {
        &self.function(site)[site.value]
    }

    /// Whether the user has said that what runs here computes only constants.
    pub fn is_inactive(&self, site: Site) -> bool {
        self.all[site.instance].code.is_inactive
    }

    pub fn callee(&self, site: Site) -> Option<Instance> {
        self.all[site.instance].callees.get(&site.value).copied()
    }

    /// The phi in the callee that an `Op::Result` reads.
    pub fn returned_to(&self, result: Site) -> Option<Site> {
        let instruction = self.instruction(result);
        let Op::Result(index) = instruction.op else { return None };
        let instance = self.callee(result.with(instruction.args[0]))?;
        Some(Site { instance, value: self.all[instance].code.returned()[index as usize] })
    }

    /// An instance, and all that it calls.
    pub fn below(&self, top: Instance) -> EntitySet<Instance> {
        let mut found = EntitySet::new();
        found.extend(closure([top], |it| self.all[it].callees.values().copied()));
        found
    }

    /// Every instruction that an analysis looks at.
    pub fn sites(&self) -> impl Iterator<Item = Site> + '_ {
        self.all.keys().flat_map(|instance| self.sites_of(instance))
    }

    pub fn sites_of(&self, instance: Instance) -> impl Iterator<Item = Site> + '_ {
        self.all[instance].values().map(move |value| Site { instance, value })
    }
}

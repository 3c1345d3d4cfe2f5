//! Copies of functions, one for each calling context while the budget lasts.
//!
//! Every `Vec` shares the code that grows it, so without copies all buffers would be one object.
//! Past the budget, contexts share a copy, which loses precision and nothing else.

use autodiff_ir::flow::Graph;
use autodiff_ir::{
    Block, Builder, Call, Callee, Constant, Function, IntPredicate, Location, Op, Program, Symbol,
    Template, Terminator, Type, Value,
};
use cranelift_entity::{EntitySet, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::canonical::{Canonical, decline};

/// The most instructions in all the copies of one function, beyond the first.
const FUNCTION_BUDGET: usize = 16_000;
/// The most instructions in all further copies of all functions.
const TOTAL_BUDGET: usize = 40_000;
/// An indirect call with more targets than this gets no further copies of them.
const FEW_TARGETS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instance(u32);
entity_impl!(Instance, "instance");

impl Instance {
    /// The thunk.
    pub const ROOT: Instance = Instance(0);
}

/// An instruction of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Site {
    pub instance: Instance,
    pub value: Value,
}

impl Site {
    /// Another value of the same instance.
    pub fn with(self, value: Value) -> Site {
        Site { value, ..self }
    }
}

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

/// What a caller hands down to all that it calls.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Setting {
    is_inactive: bool,
    is_probe: bool,
}

pub struct InstanceData {
    /// Whether it runs outside the derivative, and is looked at only to see what it writes.
    pub is_probe: bool,
    pub code: Canonical,
    /// The blocks that can return. The others only panic, and no analysis looks at them.
    pub graph: Graph,
    pub symbol: Option<Symbol>,
    pub dispatch: Option<Dispatch>,
    /// The calls to it, the one that made it first.
    pub callers: Vec<Site>,
    pub callees: FxHashMap<Value, Instance>,
}

impl InstanceData {
    pub fn function(&self) -> &Function {
        &self.code.function
    }

    /// The instructions of the blocks that can return, definitions before uses.
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.graph.order.iter().flat_map(|&block| self.function()[block].body.iter().copied())
    }
}

struct Body {
    code: Result<Canonical, String>,
    copies: Vec<Instance>,
}

pub struct Instances {
    pub all: PrimaryMap<Instance, InstanceData>,
    bodies: FxHashMap<(Symbol, Setting), Body>,
    spent: usize,
    /// The functions that are never to be chosen.
    declined: Vec<Symbol>,
    options: Options,
}

impl Instances {
    pub fn new(options: Options, declined: Vec<Symbol>) -> Instances {
        Instances {
            all: PrimaryMap::new(),
            bodies: FxHashMap::default(),
            spent: 0,
            declined,
            options,
        }
    }

    /// The instance that serves a call of `symbol`, or why its body cannot be had.
    pub fn resolve(
        &mut self,
        program: &mut dyn Program,
        symbol: Symbol,
        caller: Option<Site>,
    ) -> Result<Instance, String> {
        let setting = caller.map(|caller| self.setting(caller)).unwrap_or_default();
        let instance = self.find_or_add(program, symbol, caller, setting)?;
        caller.into_iter().for_each(|caller| self.connect(caller, instance));
        Ok(instance)
    }

    /// An instance of the function that `caller` runs outside. It is not the caller's callee.
    pub fn add_probe(
        &mut self,
        program: &mut dyn Program,
        symbol: Symbol,
        caller: Site,
    ) -> Option<Instance> {
        let setting = Setting { is_inactive: true, is_probe: true };
        let instance = self.find_or_add(program, symbol, Some(caller), setting).ok()?;
        self.all[instance].callers.push(caller);
        Some(instance)
    }

    fn setting(&self, site: Site) -> Setting {
        Setting { is_inactive: self.is_inactive(site), is_probe: self.all[site.instance].is_probe }
    }

    fn find_or_add(
        &mut self,
        program: &mut dyn Program,
        symbol: Symbol,
        caller: Option<Site>,
        setting: Setting,
    ) -> Result<Instance, String> {
        let is_it = |site: &Site| {
            self.all[site.instance].symbol == Some(symbol) && self.setting(*site) == setting
        };
        let recursion = caller.and_then(|caller| self.chain(caller).find(is_it));
        let dispatch = caller.and_then(|caller| self.all[caller.instance].dispatch.as_ref());
        let is_one_of_many = dispatch.is_some_and(|it| it.targets.len() > FEW_TARGETS);
        let body = self.bodies.entry((symbol, setting)).or_insert_with(|| Body {
            code: program
                .body(symbol)
                .map(|function| decline(function, &self.declined))
                .map(|function| Canonical::new(function, self.options, setting.is_inactive)),
            copies: Vec::new(),
        });
        let code = body.code.as_ref().map_err(String::clone)?;
        let size = code.function.values.len();
        let affordable = !is_one_of_many
            && body.copies.len() * size <= FUNCTION_BUDGET
            && self.spent + size <= TOTAL_BUDGET;
        Ok(match (recursion, body.copies.last()) {
            (Some(outer), _) => outer.instance,
            (None, Some(&shared)) if !affordable => shared,
            (None, earlier) => {
                self.spent += earlier.map_or(0, |_| size);
                body.copies.push(self.all.next_key());
                let code = code.clone();
                self.add(code, Some(symbol), None, setting)
            }
        })
    }

    fn add(
        &mut self,
        code: Canonical,
        symbol: Option<Symbol>,
        to: Option<Dispatch>,
        setting: Setting,
    ) -> Instance {
        let graph = Graph::returning(&code.function);
        let (callers, callees) = Default::default();
        self.all.push(InstanceData {
            is_probe: setting.is_probe,
            code,
            graph,
            symbol,
            dispatch: to,
            callers,
            callees,
        })
    }

    fn connect(&mut self, caller: Site, callee: Instance) {
        self.all[callee].callers.push(caller);
        self.all[caller.instance].callees.insert(caller.value, callee);
    }

    /// Makes the dispatcher of an indirect call, with no targets yet.
    pub fn add_dispatcher(&mut self, caller: Site, call: &Call, template: Template) -> Instance {
        let outer = self.all[caller.instance].function();
        let mut function = Function::new("dispatch", outer.origin);
        let types = outer[caller.value].args.iter().map(|&arg| outer[arg].ty);
        let args: Vec<Value> = types.map(|ty| function.add_parameter(ty)).collect();
        function.results = call.results.clone();
        let (entry, otherwise) = (function.entry, function.add_block());
        function[entry].end = Terminator::Jump(otherwise);
        let mut builder = Builder::new(&mut function, otherwise);
        let results = builder.call(Callee::Indirect(template), &args, &call.results, None);
        builder.end(Terminator::Return(results));
        let dispatch = Dispatch { template, targets: Vec::new(), otherwise, is_exhaustive: false };
        let code = Canonical::new(function, self.options, self.is_inactive(caller));
        let instance = self.add(code, None, Some(dispatch), self.setting(caller));
        self.connect(caller, instance);
        instance
    }

    /// Gives a dispatcher further targets.
    pub fn add_targets(&mut self, instance: Instance, targets: &[Symbol]) {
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
            for (&phi, result) in phis.iter().zip(results) {
                let edges: Vec<_> = function.incoming(phi).chain([(matched, result)]).collect();
                function.set_incoming(phi, edges);
            }
        }
        data.graph = Graph::returning(function);
        data.code.index_results();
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

    pub fn instruction(&self, site: Site) -> &autodiff_ir::Instruction {
        &self.all[site.instance].function()[site.value]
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
        let (mut found, mut pending) = (EntitySet::new(), vec![top]);
        while let Some(instance) = pending.pop() {
            if found.insert(instance) {
                pending.extend(self.all[instance].callees.values());
            }
        }
        found
    }

    /// Every instruction that an analysis looks at.
    pub fn sites(&self) -> impl Iterator<Item = Site> + '_ {
        let each = self.all.iter();
        each.flat_map(|(instance, data)| data.values().map(move |value| Site { instance, value }))
    }
}

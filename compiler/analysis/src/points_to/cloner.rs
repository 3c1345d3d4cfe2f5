//! Copies functions, one for each calling context while the budget lasts.
//!
//! Every `Vec` shares the code that grows it, so without copies all buffers would be one object.
//! Past the budget, contexts share a copy, which loses precision and nothing else.

use autodiff_ir::{Builder, Call, Callee, Function, Program, Symbol, Template, Terminator, Value};
use autodiff_passes::canonical::{Canonical, decline};
use autodiff_passes::{Options, Pipeline};
use rustc_hash::FxHashMap;

use super::holdings::{self, Holding, Usage};
use crate::instance::{Dispatch, InstanceData, Instances};
use crate::site::{Instance, Site};

/// The most instructions in all the copies of one function, beyond the first.
const FUNCTION_BUDGET: usize = 16_000;
/// The most instructions in all further copies of all functions.
const TOTAL_BUDGET: usize = 40_000;
/// An indirect call with more targets than this gets no further copies of them.
const FEW_TARGETS: usize = 6;

/// What a caller hands down to all that it calls.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Setting {
    is_inactive: bool,
    is_probe: bool,
}

struct Body {
    code: Result<Canonical, String>,
    copies: Vec<Instance>,
}

pub struct Cloner<'a> {
    pub program: &'a mut dyn Program,
    pub pipeline: &'a Pipeline,
    options: Options,
    /// The functions that are never to be chosen.
    declined: &'a [Symbol],
    /// What to expand the thunk's `Const` arguments with, and those arguments.
    pub usages: Option<&'a [Usage]>,
    pub holdings: Vec<Holding>,
    bodies: FxHashMap<(Symbol, Setting), Body>,
    spent: usize,
}

impl<'a> Cloner<'a> {
    pub fn new(
        program: &'a mut dyn Program,
        pipeline: &'a Pipeline,
        options: Options,
        declined: &'a [Symbol],
    ) -> Self {
        let (usages, holdings, bodies, spent) = Default::default();
        Cloner { program, pipeline, options, declined, usages, holdings, bodies, spent }
    }

    /// The instance that serves a call of `symbol`, or why its body cannot be had.
    pub fn resolve(
        &mut self,
        instances: &mut Instances,
        symbol: Symbol,
        caller: Option<Site>,
    ) -> Result<Instance, String> {
        let setting = caller.map(|caller| setting_of(instances, caller)).unwrap_or_default();
        let instance = self.find_or_add(instances, symbol, caller, setting)?;
        caller.into_iter().for_each(|caller| connect(instances, caller, instance));
        Ok(instance)
    }

    /// An instance of the function that `caller` runs outside. It is not the caller's callee.
    pub fn add_probe(
        &mut self,
        instances: &mut Instances,
        symbol: Symbol,
        caller: Site,
    ) -> Option<Instance> {
        let setting = Setting { is_inactive: true, is_probe: true };
        let instance = self.find_or_add(instances, symbol, Some(caller), setting).ok()?;
        instances.all[instance].callers.push(caller);
        Some(instance)
    }

    fn find_or_add(
        &mut self,
        instances: &mut Instances,
        symbol: Symbol,
        caller: Option<Site>,
        setting: Setting,
    ) -> Result<Instance, String> {
        let is_it = |site: &Site| {
            instances.all[site.instance].symbol == Some(symbol)
                && setting_of(instances, *site) == setting
        };
        let recursion = caller.and_then(|caller| instances.chain(caller).find(is_it));
        let is_one_of_many = caller.is_some_and(|it| has_many_targets(instances, it.instance));
        let body = self.bodies.entry((symbol, setting)).or_insert_with(|| Body {
            code: self.program.body(symbol).map(|function| decline(function, self.declined)).map(
                |mut function| {
                    let usages = self.usages.filter(|_| caller.is_none());
                    let found = holdings::expand(self.program, &mut function, usages);
                    self.holdings.extend(found.into_iter().filter(|_| caller.is_none()));
                    Canonical::new(
                        self.program,
                        function,
                        self.options,
                        setting.is_inactive,
                        self.pipeline,
                    )
                },
            ),
            copies: Vec::new(),
        });
        let code = body.code.as_ref().map_err(String::clone)?;
        let size = code.function.values.len();
        let affordable = !is_one_of_many
            && body.copies.len() * size <= FUNCTION_BUDGET
            && self.spent + size <= TOTAL_BUDGET;
        let of_sibling = || copy_of_sibling(instances, &body.copies, caller?);
        Ok(match (recursion.map(|it| it.instance).or_else(of_sibling), body.copies.last()) {
            (Some(found), _) => found,
            (None, Some(&shared)) if !affordable => shared,
            (None, earlier) => {
                self.spent += earlier.map_or(0, |_| size);
                body.copies.push(instances.all.next_key());
                let mut data = InstanceData::new(self.program, code.clone(), setting.is_probe);
                data.symbol = Some(symbol);
                instances.all.push(data)
            }
        })
    }

    /// Makes the dispatcher of an indirect call, with no targets yet.
    pub fn add_dispatcher(
        &self,
        instances: &mut Instances,
        caller: Site,
        call: &Call,
        template: Template,
    ) -> Instance {
        let outer = instances.function(caller);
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
        let is_inactive = instances.is_inactive(caller);
        let code = Canonical::new(self.program, function, self.options, is_inactive, self.pipeline);
        let mut data = InstanceData::new(self.program, code, instances.is_probe(caller));
        data.dispatch = Some(dispatch);
        let instance = instances.all.push(data);
        connect(instances, caller, instance);
        instance
    }
}

fn has_many_targets(instances: &Instances, instance: Instance) -> bool {
    instances.all[instance].dispatch.as_ref().is_some_and(|it| it.targets.len() > FEW_TARGETS)
}

/// The many targets of an indirect call are given the same arguments, so they share their callees.
fn copy_of_sibling(instances: &Instances, copies: &[Instance], caller: Site) -> Option<Instance> {
    let parent = |instance: Instance| Some(instances.all[instance].callers.first()?.instance);
    let dispatcher = parent(caller.instance).filter(|&it| has_many_targets(instances, it))?;
    let own = &instances.all[caller.instance].callees;
    let is_of_sibling = |&copy: &Instance| parent(copy).and_then(parent) == Some(dispatcher);
    copies.iter().copied().filter(is_of_sibling).find(|copy| !own.values().any(|it| it == copy))
}

fn setting_of(instances: &Instances, site: Site) -> Setting {
    Setting { is_inactive: instances.is_inactive(site), is_probe: instances.is_probe(site) }
}

fn connect(instances: &mut Instances, caller: Site, callee: Instance) {
    instances.all[callee].callers.push(caller);
    instances.all[caller.instance].callees.insert(caller.value, callee);
}

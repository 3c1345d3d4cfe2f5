//! Turns the engine's IR into LLVM functions.
//!
//! Variables become stack slots, which the clean-up promotes. Each block where panics land gets a
//! landing pad of its own in front, so the engine may also jump to it, or write one that opens
//! with no `Landing` and ends in a `Resume` of nothing.

mod call;
mod instruction;
mod math;

use autodiff_ir::flow::Graph;
use autodiff_ir::{
    Block, Derivative, Function, FunctionId, Helper, Location, Marker, Op, Terminator, Type, Value,
    Variable, variables,
};
use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::api::{BasicBlock, Context, Cursor, Metadata, Node, Place, Ty};
use crate::layout::lower_type;
use crate::lowered::Widening;
use crate::{Host, Lowered, Thunk};

/// What a derived function takes over from its origin.
const INHERITED: &[&str] = &[
    "target-cpu",
    "target-features",
    "tune-cpu",
    "min-legal-vector-width",
    "probe-stack",
    "frame-pointer",
    "uwtable",
    "nonlazybind",
    "noredzone",
    "sanitize_address",
    "sanitize_thread",
    "sanitize_memory",
];

/// What the functions of one derivative share.
struct Family<'a> {
    functions: PrimaryMap<FunctionId, Node>,
    runtime: &'a [Node],
    markers: &'a [(Node, Marker)],
    /// The root of the alias classes.
    classes: Metadata,
}

impl Host {
    /// Fails if the derivative is malformed, which is a bug of the engine.
    pub fn lower(
        &mut self,
        thunk: &Thunk,
        derivative: &Derivative,
        keeps_lines: bool,
    ) -> Result<Lowered, String> {
        for function in derivative.functions.values() {
            autodiff_ir::verify(function)
                .map_err(|error| format!("in `{}`: {error}", function.name))?;
        }
        let (context, model) = (self.module.context(), self.symbols[thunk.symbol]);
        let root = context.metadata_text(&format!("autodiff {}", self.derived.functions().len()));
        let markers = self.thunks.markers().to_vec();
        // An enclosing derivative needs them for its messages.
        let has_lines = keeps_lines || thunk.is_nested;
        let family = Family {
            functions: derivative
                .functions
                .values()
                .map(|it| self.declare(it, model, has_lines))
                .collect(),
            runtime: &thunk.runtime,
            markers: &markers,
            classes: context.metadata_tuple(&[root]),
        };
        let entry = family.functions[derivative.entry];
        if entry.content_type() != model.content_type() {
            return Err("the entry does not have the thunk's signature".to_owned());
        }
        if derivative.has_alias_classes {
            entry.add_flag("noinline");
        }
        for (id, function) in &derivative.functions {
            Lowerer::new(self, &family, function, family.functions[id]).lower();
        }
        for dispatcher in derivative.dispatchers.iter().map(|&id| family.functions[id]) {
            let is_call = |it: &Node| it.is_call() && it.callee().intrinsic_name().is_none();
            dispatcher.instructions().filter(is_call).for_each(|it| it.add_flag("noinline"));
            dispatcher.add_flag("noinline");
        }
        let functions: Vec<Node> = family.functions.values().copied().collect();
        if !functions.iter().all(|function| function.is_valid_function()) {
            self.module.verify()?;
        }
        if derivative.wants_wide_vectors && self.optimised {
            let test = self.helper(&thunk.runtime, Helper::HasWideVectors);
            self.derived.widenings.push(Widening { entry, functions: functions.clone(), test });
        }
        let lowered = Lowered { entry, functions };
        self.derived.add(&lowered, derivative.unoptimised.iter().map(|&id| family.functions[id]));
        Ok(lowered)
    }

    fn helper(&mut self, runtime: &[Node], helper: Helper) -> Node {
        let entry = runtime[helper as usize];
        self.prepare_helper(entry).map_or(entry, |copy| copy.function)
    }

    fn declare(&self, function: &Function, thunk: Node, has_lines: bool) -> Node {
        let context = self.module.context();
        let lower = |ty| lower_type(context, ty);
        let parameters: Vec<Ty> =
            function.parameters.iter().map(|&it| lower(function[it].ty)).collect();
        let result = match function.results[..] {
            [] => context.void(),
            [only] => lower(only),
            _ => context.structure(&Vec::from_iter(function.results.iter().map(|&ty| lower(ty)))),
        };
        // The prefix keeps the name from meaning anything to LLVM or to `known`.
        let declared = self
            .module
            .add_function(&format!("autodiff:{}", function.name), result.function(&parameters));
        declared.make_internal();
        let origin = function.origin.map(|origin| self.symbols[origin]);
        let origin = origin.filter(|it| it.is_function() && !it.is_declaration()).unwrap_or(thunk);
        declared.copy_attributes(origin, Place::Function, INHERITED);
        // The origin may have had no need to unwind, but the runtime can panic.
        if !declared.has_flag("uwtable") {
            declared.copy_attributes(thunk, Place::Function, &["uwtable"]);
        }
        if let Some(model) = origin.subprogram().or(thunk.subprogram()).filter(|_| has_lines) {
            declared.place_beside(model, &function.name);
        }
        declared
    }
}

struct Lowerer<'a> {
    host: &'a mut Host,
    family: &'a Family<'a>,
    source: &'a Function,
    target: Node,
    context: Context,
    cursor: Cursor,
    /// Stands at the end of the block that holds the stack slots.
    slots: Cursor,
    values: SecondaryMap<Value, Option<Node>>,
    /// Of calls and opaque instructions.
    results: FxHashMap<Value, Vec<Node>>,
    starts: SecondaryMap<Block, Option<BasicBlock>>,
    pads: FxHashMap<Block, BasicBlock>,
    variables: SecondaryMap<Variable, Option<Node>>,
    /// The slot for the panic that landed last.
    exception: Option<Node>,
    /// Where the function itself stands, and each location as if inlined there.
    home: Option<Metadata>,
    locations: FxHashMap<Metadata, Metadata>,
}

impl<'a> Lowerer<'a> {
    fn new(host: &'a mut Host, family: &'a Family, source: &'a Function, target: Node) -> Self {
        let (context, first) = (target.context(), target.add_block());
        Lowerer {
            host,
            family,
            source,
            target,
            context,
            cursor: Cursor::at_end(first),
            slots: Cursor::at_end(first),
            values: SecondaryMap::new(),
            results: FxHashMap::default(),
            starts: SecondaryMap::new(),
            pads: FxHashMap::default(),
            variables: SecondaryMap::new(),
            exception: None,
            home: target.subprogram().map(|it| context.location(it.subprogram_line(), 0, it, None)),
            locations: FxHashMap::default(),
        }
    }

    /// Phis get their operands last: those may be defined later, and a call that can unwind splits
    /// the block that they come from.
    fn lower(mut self) {
        let source = self.source;
        let graph = Graph::whole(source);
        let (starts, order) = (variables::starts(source, &graph), graph.order);
        for &block in &order {
            self.starts[block] = Some(self.target.add_block());
        }
        let mut ends = SecondaryMap::<Block, Option<BasicBlock>>::new();
        for &block in &order {
            self.cursor.move_to_end(self.start_of(block));
            self.cursor.set_location(self.home);
            let (phis, rest) = source[block].body.split_at(source.phis(block).count());
            self.instructions(phis);
            for &variable in &starts[block] {
                let slot = self.variable(variable);
                self.cursor.store(self.ty(source.variables[variable]).zero(), slot);
            }
            self.instructions(rest);
            self.terminator(&source[block].end);
            ends[block] = Some(self.cursor.block());
            if source[block].is_unrolled {
                self.cursor.block().mark_unrolled();
            } else if source[block].is_parallel {
                self.cursor.block().mark_parallel();
            }
        }
        for &block in &order {
            for phi in source.phis(block) {
                let (node, here) = (self.value(phi), self.start_of(block));
                for (from, value) in source.incoming(phi) {
                    // LLVM wants an entry for each edge, and none for a block that has no edge.
                    let Some(from) = ends[from] else { continue };
                    for _ in from.successors().filter(|&next| next == here) {
                        node.add_incoming(from, self.value(value));
                    }
                }
            }
        }
        self.slots.jump(self.start_of(source.entry));
    }

    fn instructions(&mut self, values: &[Value]) {
        for &value in values {
            self.locate(self.source[value].location);
            self.values[value] = self.instruction(value);
        }
    }

    fn ty(&self, ty: Type) -> Ty {
        lower_type(self.context, ty)
    }

    fn start_of(&self, block: Block) -> BasicBlock {
        self.starts[block].expect("the entry reaches the block")
    }

    fn value(&mut self, value: Value) -> Node {
        if let Some(node) = self.values[value] {
            return node;
        }
        let node = match &self.source[value].op {
            Op::Parameter(index) => self.target.parameter(*index),
            Op::Constant(constant) => self.constant(constant, self.source[value].ty),
            _ => panic!("{value} has no value in `{}`", self.source.name),
        };
        self.values[value] = Some(node);
        node
    }

    fn all_values(&mut self, values: &[Value]) -> Vec<Node> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn variable(&mut self, variable: Variable) -> Node {
        let ty = self.ty(self.source.variables[variable]);
        *self.variables[variable].get_or_insert_with(|| self.slots.stack(ty))
    }

    fn locate(&mut self, location: Option<Location>) {
        if let (Some(location), Some(home)) = (location, self.home) {
            let location = self.inlined(self.host.locations[location], home);
            self.cursor.set_location(Some(location));
        }
    }

    fn inlined(&mut self, location: Metadata, home: Metadata) -> Metadata {
        if let Some(&known) = self.locations.get(&location) {
            return known;
        }
        let caller = location.inlined_at().map_or(home, |caller| self.inlined(caller, home));
        let moved = self.context.location(
            location.line(),
            location.column(),
            location.scope(),
            Some(caller),
        );
        self.locations.insert(location, moved);
        moved
    }

    /// Tells the optimiser if one target of a branch is cold.
    fn weigh(&self, branch: Node, targets: [Block; 2]) -> Node {
        let context = self.context;
        let weights = targets.map(|target| if self.source[target].is_cold { 1 } else { 2000 });
        if weights[0] != weights[1] {
            let [then, otherwise] = weights.map(|it| context.int(32).constant(it).as_metadata());
            let list = [context.metadata_text("branch_weights"), then, otherwise];
            let list = context.metadata_value(context.metadata_tuple(&list));
            branch.set_metadata(context.metadata_kind("prof"), Some(list));
        }
        branch
    }

    fn terminator(&mut self, end: &Terminator) {
        let args = self.all_values(end.args());
        match end {
            Terminator::Unreachable => self.cursor.unreachable(),
            Terminator::Jump(target) => self.cursor.jump(self.start_of(*target)),
            Terminator::Branch(_, then, otherwise) => {
                let branch =
                    self.cursor.branch(args[0], self.start_of(*then), self.start_of(*otherwise));
                self.weigh(branch, [*then, *otherwise])
            }
            Terminator::Switch(_, cases, default) => {
                let switch =
                    self.cursor.switch(args[0], self.start_of(*default), cases.len() as u32);
                for &(bits, target) in cases {
                    switch.add_case(args[0].ty().constant(bits), self.start_of(target));
                }
                switch
            }
            Terminator::Return(_) if args.is_empty() => self.cursor.return_nothing(),
            Terminator::Return(_) => {
                let result =
                    self.assemble(self.target.content_type().result(), &mut args.into_iter());
                self.cursor.return_value(result)
            }
            Terminator::Resume(_) => {
                let exception = match args.is_empty() {
                    true => self.last_exception(),
                    false => self.assemble(self.exception_type(), &mut args.into_iter()),
                };
                self.cursor.resume(exception)
            }
        };
    }
}

//! Calls the runtime once for a whole vector, where the size of the code matters more than its speed.
//!
//! The sweeps then give a helper vectors in the place of numbers, or take one from it. At the end, each
//! such call becomes one of a small function that does it lane by lane, and that all calls alike share.

use autodiff_ir::{
    Builder, Callee, Constant, Function, FunctionId, Helper, Op, Program, Symbol, Terminator, Type,
    Value,
};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

/// A constant below this is a width, a direction or a count, and is worth a function of its own. So
/// is the code of an edit.
const SMALL: u128 = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Shape {
    helper: Helper,
    /// Each with its bits, if those are built in.
    arguments: Vec<(Type, Option<u128>)>,
    result: Option<Type>,
    /// Functions for different processors would disagree on how to pass a vector.
    processor: Option<String>,
}

/// Calls a helper whose results make up a vector.
pub fn ask(builder: &mut Builder, helper: Helper, args: &[Value], result: Type) -> Value {
    builder.call(Callee::Runtime(helper), args, &[result], None)[0]
}

/// Adds the shared functions, and says whether there are any.
pub fn outline(program: &dyn Program, functions: &mut PrimaryMap<FunctionId, Function>) -> bool {
    let (mut known, mut added, count) = (FxHashMap::default(), Vec::new(), functions.len());
    for function in functions.values_mut() {
        for value in Vec::from_iter(function.values.keys()) {
            let Some(shape) = Shape::of(program, function, value) else { continue };
            let mut kept = shape.arguments.iter().map(|it| it.1.is_none());
            function[value].args.retain(|_| kept.next() == Some(true));
            let id = *known.entry(shape).or_insert_with_key(|shape| {
                added.push(shape.function(function.origin));
                FunctionId::new(count + added.len() - 1)
            });
            if let Op::Call(call) = &mut function[value].op {
                call.callee = Callee::Derived(id);
            }
        }
    }
    added.into_iter().for_each(|function| _ = functions.push(function));
    functions.len() > count
}

impl Shape {
    fn of(program: &dyn Program, function: &Function, value: Value) -> Option<Shape> {
        let (Op::Call(call), args) = function.parts(value) else { return None };
        let Callee::Runtime(helper) = call.callee else { return None };
        let mut types = args.iter().map(|&it| function[it].ty).chain(call.results.iter().copied());
        let describe = |(at, &it): (usize, &Value)| {
            let is_built_in = |&bits: &u128| bits < SMALL || (helper, at) == (Helper::Edit, 1);
            let ty = function[it].ty;
            (ty, function.bits_of(it).filter(|bits| ty.lanes.is_none() && is_built_in(bits)))
        };
        types.any(|it| it.lanes.is_some()).then(|| Shape {
            helper,
            arguments: args.iter().enumerate().map(describe).collect(),
            result: call.results.first().copied(),
            processor: function.origin.and_then(|it| program.processor(it)),
        })
    }

    fn function(&self, origin: Option<Symbol>) -> Function {
        let mut function = Function::new(format!("{}::lanes", self.helper.name()), origin);
        let args = Vec::from_iter(self.arguments.iter().map(|&(ty, bits)| match bits {
            Some(bits) => function.constant(ty, Constant::Bits(bits)),
            None => function.add_parameter(ty),
        }));
        function.results = Vec::from_iter(self.result);
        let entry = function.entry;
        let builder = &mut Builder::new(&mut function, entry);
        let run = |builder: &mut Builder, lane| {
            let args =
                Vec::from_iter(args.iter().zip(self.helper.parameters()).map(|(&it, &kind)| {
                    let part = builder.lane(it, lane);
                    fit(builder, part, kind.into())
                }));
            builder.run(self.helper, &args)
        };
        let result = self.result.map(|ty| {
            builder.by_lane(ty, |builder, lane| {
                let part = run(builder, lane).expect("the helper has a result");
                fit(builder, part, ty.lane())
            })
        });
        if result.is_none() {
            let lanes = self.arguments.iter().map(|it| it.0.lane_count()).max().unwrap_or(1);
            (0..lanes).for_each(|lane| _ = run(builder, lane));
        }
        builder.end(Terminator::Return(Vec::from_iter(result)));
        function
    }
}

/// The runtime has only the widest integers and floats.
fn fit(builder: &mut Builder, value: Value, ty: Type) -> Value {
    if ty.width().is_some() { builder.convert(value, ty) } else { builder.resize(value, ty) }
}

//! Has the runtime run the derivatives of tasks, in lanes.
//!
//! This works on finished functions. It puts a call of the runtime in the place of each sweep of the
//! tasks, provided that all they ask of their context can be had of a lane's.

use autodiff_analysis::{Form, Route, Site};
use autodiff_ir::codes::fork;
use autodiff_ir::flow::{Graph, closure};
use autodiff_ir::{
    Access, Builder, Callee, Cast, Constant, Function, FunctionId, Helper, IntOp, Op, Terminator,
    Type, Value,
};
use cranelift_entity::PrimaryMap;

use crate::job::Job;
use crate::plan::{Fork, RESULTS};

type Functions = PrimaryMap<FunctionId, Function>;

/// The positions of the other parameters of `Role::Tasks`. The context follows them.
const FROM: usize = 2;
const TO: usize = 3;
const POOL: usize = 4;
const THREADS: usize = 5;
const SUMMED: usize = 6;
const CONTEXT: usize = 7;

/// What a lane calls in the place of a helper, if it can do that at all.
fn in_lane(helper: Helper) -> Option<Helper> {
    use Helper::*;
    match helper {
        Redeem => Some(RedeemInLane),
        FreeTwin => Some(FreeTwinInLane),
        // The plan has seen to it that no copy involves the pages.
        Reserve | Prefetch | ChainProduct | LastingTwin | Derivatives | FreeableTwin
        | ReusedTwin | RetireTwin | ClearTwin | FreeLater | CopyShadow | Refuse | Exhausted
        | ListTwin | Share | Claim | Shift | MoveShared => Some(helper),
        _ => None,
    }
}

pub fn add(job: &Job, functions: &mut Functions) {
    let (mut forks, mut inside) = (Vec::new(), Vec::new());
    for fork in &job.plan.forks.all {
        let signature = &job.signatures[&fork.tasks];
        let parts = [signature.forward].into_iter().chain(signature.reverse);
        let reach = closure(parts, |id| {
            let derived =
                |it: &(_, Callee)| if let Callee::Derived(id) = it.1 { Some(id) } else { None };
            Vec::from_iter(calls(&functions[id]).iter().filter_map(derived))
        });
        let mut callees = reach.iter().flat_map(|&id| calls(&functions[id]));
        // A count that shares its place with a float may seem to have a derivative.
        let is_plain = signature.parameters.derivatives.is_empty();
        if is_plain
            && callees
                .all(|it| !matches!(it.1, Callee::Runtime(helper) if in_lane(helper).is_none()))
        {
            forks.push(fork);
            inside.extend(reach);
        }
    }
    for id in inside {
        for (call, callee) in calls(&functions[id]) {
            if let (Op::Call(call), Callee::Runtime(helper)) = (&mut functions[id][call].op, callee)
            {
                call.callee = Callee::Runtime(in_lane(helper).unwrap_or(helper));
            }
        }
    }
    tracing::info!(planned = job.plan.forks.all.len(), parallel = forks.len(), "forks");
    forks.into_iter().for_each(|fork| wrap(job, fork, functions));
}

fn calls(function: &Function) -> Vec<(Value, Callee)> {
    let callee = |value: Value| match &function[value].op {
        Op::Call(call) => Some((value, call.callee)),
        _ => None,
    };
    function.instructions(&Graph::whole(function).order).filter_map(callee).collect()
}

/// An empty function with the signature of another.
fn like(model: &Function, suffix: &str) -> (Function, Vec<Value>) {
    let mut function = Function::new(format!("{}::{suffix}", model.name), model.origin);
    let parameters =
        model.parameters.iter().map(|&it| function.add_parameter(model[it].ty)).collect();
    function.results = model.results.clone();
    (function, parameters)
}

/// Puts `wrapper` in the place of a function, which gets the next number.
fn displace(functions: &mut Functions, id: FunctionId, wrapper: Function) -> FunctionId {
    let inner = std::mem::replace(&mut functions[id], wrapper);
    functions.push(inner)
}

fn address(builder: &mut Builder, function: Option<FunctionId>) -> Value {
    match function {
        Some(id) => builder.function.constant(Type::POINTER, Constant::Function(id)),
        None => builder.zero(Type::POINTER),
    }
}

fn wrap(job: &Job, fork: &Fork, functions: &mut Functions) {
    let signature = &job.signatures[&fork.tasks];
    let reverse = signature.reverse.map(|id| {
        let (mut wrapper, given) = like(&functions[id], "join");
        let block = wrapper.entry;
        let builder = &mut Builder::new(&mut wrapper, block);
        let inner = address(builder, Some(functions.next_key()));
        let top = builder.ask(Helper::Unfork, &[given[0], given[1], inner]);
        builder.end(Terminator::Return(vec![top]));
        displace(functions, id, wrapper)
    });
    let (mut wrapper, given) = like(&functions[signature.forward], "fork");
    // The adapter comes next, and then what it calls.
    let inner = FunctionId::from_u32(functions.next_key().as_u32() + 1);
    let adapter = functions.push(adapter(&functions[signature.forward], inner, reverse.is_some()));

    let block = wrapper.entry;
    let builder = &mut Builder::new(&mut wrapper, block);
    let record = builder.stack(8 * given.len() as u64, 8);
    for (at, &value) in (0..).zip(&given) {
        let field = builder.offset_by(record, 8 * at);
        builder.store(Access::aligned(8), field, value);
    }
    let null = builder.zero(Type::POINTER);
    let top = reverse.map_or(null, |_| given[given.len() - 1]);
    let (seeds, width) =
        seeds(job, fork, builder, &given).filter(|_| reverse.is_some()).unwrap_or((null, 0));
    let code = builder.code(fork::code(width, job.batch.0, job.analysis.options.is_split));
    let [forward, backward] = [Some(adapter), reverse].map(|it| address(builder, it));
    let [context, from, to, pool, threads] = [CONTEXT, FROM, TO, POOL, THREADS].map(|at| given[at]);
    let args = [context, top, forward, backward, record, from, to, pool, threads, seeds, code];
    let top = builder.ask(Helper::Fork, &args);
    builder.end(Terminator::Return(Vec::from_iter(reverse.map(|_| top))));
    displace(functions, signature.forward, wrapper);
}

/// The twin of the results if they are only summed, or else null; and the width of their floats.
fn seeds(job: &Job, fork: &Fork, builder: &mut Builder, given: &[Value]) -> Option<(Value, u64)> {
    let value = job.analysis.instance(fork.tasks).function().parameters[RESULTS];
    let memory = job.analysis.shadow_memory(Site { instance: fork.tasks, value })?;
    let (Form::Derivatives(width), Route::Twin, true) = (memory.form, memory.route, fork.can_hurry)
    else {
        return None;
    };
    let at = job.signatures[&fork.tasks].parameters.bytes.iter().position(|it| it.0 == RESULTS)?;
    let scaled = job.scaled_address(builder, given[RESULTS], job.batch.0 as i64);
    let twin = builder.int(IntOp::Add, scaled, given[CONTEXT + 1 + at]);
    let (twin, null) =
        (builder.cast(Cast::IntToPointer, twin, Type::POINTER), builder.zero(Type::POINTER));
    let is_apart = builder.equals_zero(given[SUMMED]);
    Some((builder.select(is_apart, null, twin), width.bytes()))
}

/// `(record, from, to, context, top) -> top`, which calls `inner` with the other arguments in the record.
fn adapter(model: &Function, inner: FunctionId, has_tape: bool) -> Function {
    let mut adapter = Function::new(format!("{}::task", model.name), model.origin);
    let [record, from, to, context, top] =
        [Type::POINTER, Type::word(), Type::word(), Type::POINTER, Type::POINTER]
            .map(|ty| adapter.add_parameter(ty));
    adapter.results = vec![Type::POINTER];
    let block = adapter.entry;
    let builder = &mut Builder::new(&mut adapter, block);
    let argument = |(at, &parameter): (usize, &Value)| match at {
        FROM => from,
        TO => to,
        CONTEXT => context,
        _ if has_tape && at + 1 == model.parameters.len() => top,
        _ => {
            let field = builder.offset_by(record, 8 * at as i64);
            builder.load(Access::aligned(8), field, model[parameter].ty)
        }
    };
    let args: Vec<Value> = model.parameters.iter().enumerate().map(argument).collect();
    let results = builder.call(Callee::Derived(inner), &args, &model.results, None);
    builder.end(Terminator::Return(vec![results.first().copied().unwrap_or(top)]));
    adapter
}

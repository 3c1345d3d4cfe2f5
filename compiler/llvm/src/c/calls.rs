//! Finds the calls of Enzyme's functions, and brings each into a form that can be read.

use super::arguments::{self, CONTINUES, Misfit};
use super::emit::fault;
use super::thunk;
use crate::Fault;
use crate::api::{Module, Node, Opcode, Place, Session};
use crate::known::{self, EnzymeCall};
use crate::uses::calls_of;

/// How many functions may lie between a call and the place that names its function and its markers.
const MOST_WRAPPERS: usize = 12;

pub fn replace_all(session: Session, module: Module, has_rules: bool) -> Vec<Fault> {
    let declared = || module.functions().filter_map(|it| Some((it, known::enzyme_call(it)?)));
    let all = || {
        let calls = |(it, kind): (Node, (EnzymeCall, String))| {
            calls_of(it).into_iter().map(move |call| (call, kind.clone()))
        };
        Vec::from_iter(declared().flat_map(calls))
    };
    all().into_iter().for_each(|it| mark_structs(it.0));
    let mut faults = Vec::new();
    for round in 0..=MOST_WRAPPERS {
        let mut unclear = Vec::new();
        faults.clear();
        for (call, (kind, name)) in all() {
            let cannot = |cause: &str, help| {
                fault(call, format!("cannot differentiate with `{name}`"), cause.to_owned(), help)
            };
            match kind {
                EnzymeCall::Hint if call.is(Opcode::LLVMCall) && call.first_use().is_none() => {
                    call.erase()
                }
                EnzymeCall::SplitMode => faults.push(cannot(
                    "split mode is not supported",
                    "call `__enzyme_autodiff` once the seeds are known: it runs both sweeps",
                )),
                EnzymeCall::Hint | EnzymeCall::Unknown => faults.push(cannot(
                    "this function of Enzyme's is not supported",
                    "use `__enzyme_autodiff` or `__enzyme_fwddiff`",
                )),
                _ => {
                    let request = arguments::read(call, kind == EnzymeCall::Reverse);
                    if let Err(Misfit { cause, help }) =
                        request.and_then(|it| thunk::replace(call, &name, &it, has_rules))
                    {
                        faults.push(cannot(&cause, help));
                        unclear.push(call.function());
                    }
                }
            }
        }
        unclear.dedup();
        if unclear.is_empty() || round == MOST_WRAPPERS || !expose(session, &unclear, round) {
            break;
        }
    }
    faults
}

/// clang passes a small struct as several arguments. This notes which, before they are simplified.
fn mark_structs(call: Node) {
    let field = |argument: Node| {
        let address = Some(argument).filter(|it| it.is(Opcode::LLVMLoad))?.operand(0);
        let is_coerced =
            address.is(Opcode::LLVMGetElementPtr) && address.indexed_type().is_literal_struct();
        is_coerced.then(|| address.operand(address.operand_count() as u32 - 1).bits())?
    };
    for (index, argument) in (0..).zip(call.arguments()) {
        if field(argument).is_some_and(|it| it > 0) {
            call.add_attribute(
                Place::Parameter(index),
                call.context().text_attribute(CONTINUES, ""),
            );
        }
    }
}

/// A function may get what it differentiates, or its markers, from a variable, from a lambda or from its
/// own caller. Each round brings more of that into view. Says whether there can be any.
fn expose(session: Session, holders: &[Node], round: usize) -> bool {
    let mut changed = Vec::from(holders);
    for &holder in holders {
        let requests = holder.instructions().filter(|it| it.is_call() && it.callee().is_function());
        let requests = requests.filter(|it| known::enzyme_call(it.callee()).is_some());
        let firsts = requests
            .filter_map(|it| it.arguments().find(|it| it.is_call() && it.ty().is_pointer()));
        let makers = Vec::from_iter(
            firsts.filter(|it| it.callee().is_function() && !it.callee().is_declaration()),
        );
        let is_waiting = round == 0 || !makers.is_empty();
        let callers =
            calls_of(holder).into_iter().filter(|it| !is_waiting && it.function() != holder);
        for call in makers.into_iter().chain(callers) {
            let caller = call.function();
            if call.call_type() == call.callee().content_type() && call.inline_call() {
                changed.push(caller);
            }
        }
    }
    let has_inlined = changed.len() > holders.len();
    for function in changed {
        let is_unoptimised = function.has_flag("optnone");
        function.remove_flag("optnone");
        session.run_freely(function, "sroa<preserve-cfg>");
        if is_unoptimised {
            function.add_flag("optnone");
        }
    }
    session.run_on_module("globaldce");
    round == 0 || has_inlined
}

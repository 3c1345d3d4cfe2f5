//! Spells statements.

use super::edits::{contents, edit};
use super::expressions::{
    attempt, condition, counter, either, element, float, int, name, owned_text, scalar, slice,
};
use super::threads::either_way;
use super::words::mentions;
use crate::ast::Width::{Double, Single};
use crate::ast::{
    Buffer, Buffers, Call, Callee, Consumer, DEPTH, Exit, Handover, Item, Loop, Move, State,
    Statement, Stepping,
};

const PARAMETERS: &str = "(&[f64], &mut [f64], f64, usize) -> f64";

pub fn block(statements: &[Statement], is_in_loop: bool) -> String {
    statements.iter().map(|each| statement(each, is_in_loop) + "\n").collect()
}

fn statement(statement: &Statement, is_in_loop: bool) -> String {
    let block = |statements| block(statements, is_in_loop);
    match statement {
        Statement::Assign(into, value) => {
            format!("{} = {};", scalar(*into), float(value, into.width()))
        }
        Statement::Store(buffer, index, value) => {
            let (index, value) = (int(index), float(value, buffer.width()));
            if name(*buffer).split('.').all(|word| mentions(&index, word)) {
                format!("let at: usize = {index};\n{} = {value};", element(*buffer, "at"))
            } else {
                format!("{} = {value};", element(*buffer, &index))
            }
        }
        Statement::Update(buffer, partner, value) => {
            let (pattern, zip) = match partner {
                Some(partner) => ("(slot, &q)", format!(".zip({})", slice(partner))),
                None => ("slot", String::new()),
            };
            let (name, value) = (name(*buffer), float(value, Double));
            let start = either_way(
                &format!("for {pattern} in {name}.iter_mut()"),
                &format!("{name}.par_iter_mut()"),
            );
            let (each, end) =
                (either_way(" ", &format!(".for_each(|{pattern}| ")), either_way("", ");"));
            format!("{start}{zip}{each}{{\nlet p = *slot;\n*slot = {value};\n}}{end}")
        }
        Statement::Renew(buffer, new) => format!("{} = {};", name(*buffer), contents(*buffer, new)),
        Statement::Scoped(buffer, new, body) => {
            format!(
                "{{\nlet mut {} = {};\n{}}}",
                name(*buffer),
                contents(*buffer, new),
                block(body)
            )
        }
        Statement::Edit(buffer, change) => edit(*buffer, change),
        Statement::SetItem(new) => format!("item = {};", item(new)),
        Statement::Move(kind) => String::from(match kind {
            Move::TurnRecord => "record = record.turned();",
            Move::RotateCells => "let first = cells.remove(0);\ncells.push(first);",
            Move::SwapRows => "rows.swap(0, 1);",
            Move::Rebox => "a = *std::mem::replace(&mut boxed, Box::new(a));",
            Move::NextItem => "item = item.next();",
            Move::PushItem => "items.push(item.clone());",
            Move::PopItem => "item = items.pop().unwrap_or(Item::Count(2));",
            Move::ReverseItems => "items.reverse();",
            Move::GrowItems => "items.iter_mut().for_each(Item::grow);",
        }),
        Statement::If(test, yes, no) if no.is_empty() => {
            format!("if {} {{\n{}}}", condition(test), block(yes))
        }
        Statement::If(test, yes, no) => {
            format!("if {} {{\n{}}} else {{\n{}}}", condition(test), block(yes), block(no))
        }
        Statement::Loop(repeated) => repeat(repeated, is_in_loop),
        Statement::ExitIf(test, exit) => {
            let exit = match exit {
                Exit::Return(value) => format!("return {}", float(value, Double)),
                _ if !is_in_loop => return String::new(),
                Exit::Break => "break".into(),
                Exit::Continue => "continue".into(),
                Exit::BreakOutermost => "break 'outermost".into(),
            };
            format!("if {} {{\n{exit};\n}}", condition(test))
        }
        Statement::Call(called) => call(called),
        Statement::Handover(handover) => hand_over(handover, is_in_loop),
        Statement::Ruled(state) => with_state(state, "ruled::advance(&mut state);"),
    }
}

fn repeat(repeated: &Loop, is_in_loop: bool) -> String {
    let (counter, from, to) = (counter(repeated.counter), int(&repeated.from), int(&repeated.to));
    let body = block(&repeated.body, true);
    let label = if !is_in_loop && mentions(&body, "outermost") { "'outermost: " } else { "" };
    let range = match &repeated.stepping {
        Stepping::Up => format!("{from}..{to}"),
        Stepping::Down => format!("({from}..{to}).rev()"),
        Stepping::ByTwo => format!("({from}..{to}).step_by(2)"),
        Stepping::Inclusive => format!("{from}..={to}"),
        Stepping::Checkpoint { state, snapshots } => {
            return checkpoint(repeated, state, *snapshots);
        }
        Stepping::While(test) => {
            let test =
                test.as_ref().map_or(String::new(), |test| format!(" && {}", condition(test)));
            return format!(
                "{{\nlet (mut step, end): (usize, usize) = ({from}, {to});\n\
                 {label}while step < end{test} {{\nlet {counter} = step;\nstep += 1;\n{body}}}\n}}"
            );
        }
    };
    format!("{label}for {counter} in {range} {{\n{body}}}")
}

fn item(value: &Item) -> String {
    match value {
        Item::Count(count) => format!("Item::Count({})", int(count)),
        Item::Double(value) => format!("Item::Double({})", float(value, Double)),
        Item::Pair(low, high) => {
            format!("Item::Pair({}, {})", float(low, Single), float(high, Single))
        }
        Item::Boxed(value) => format!("Item::Boxed(Box::new({}))", float(value, Double)),
        Item::List(from) => format!("Item::List({}.to_vec())", slice(from)),
        Item::Attempted(it) => {
            attempt(it, &item(&it.success), &format!("Item::Text({})", owned_text(&it.failure)))
        }
    }
}

/// Gathers the variables in `state` for as long as `inside` takes.
fn with_state(state: &State, inside: &str) -> String {
    let value = scalar(state.value);
    let (mut list, mut skipped) = ("()".into(), "0.0");
    let mut restore = format!("{value} = state.value;\n");
    if let Some(buffer) = state.list {
        list = format!("std::mem::take(&mut {})", name(buffer));
        restore += &format!("{} = state.list;\n", name(buffer));
    }
    if let Some(variable) = state.skipped {
        skipped = scalar(variable);
        restore += &format!("{skipped} = state.skipped;\n");
    }
    format!(
        "let mut state = State {{ value: {value}, list: {list}, skipped: {skipped} }};\n\
         {inside}\n{restore}"
    )
}

fn checkpoint(repeated: &Loop, state: &State, snapshots: usize) -> String {
    let (counter, from, to) = (counter(repeated.counter), int(&repeated.from), int(&repeated.to));
    let (value, body) = (scalar(state.value), block(&repeated.body, true));
    let list = state.list.map(|it| format!("let {} = &mut state.list;\n", name(it)));
    let skipped = state.skipped.map(|it| format!("let {} = state.skipped;\n", scalar(it)));
    let fields: String = list.into_iter().chain(skipped).collect();
    let call = format!(
        "autodiff::checkpoint(&mut state, end.saturating_sub(start), {snapshots}, |state, step| {{\n\
         let ({counter}, mut {value}) = (start + step, state.value);\n\
         {fields}{body}state.value = {value};\n}});"
    );
    format!("let (start, end): (usize, usize) = ({from}, {to});\n{}", with_state(state, &call))
}

fn hand_over(handover: &Handover, is_in_loop: bool) -> String {
    let (fill, update) = (float(&handover.fill, Double), float(&handover.update, Double));
    let sum = match handover.consumer {
        Consumer::Inlined => format!("block.consume(|p| {update})"),
        Consumer::Apart => format!("block.consume_apart(|p| {update})"),
        Consumer::Recursive => format!("block.consume_deep(x.len(), |p| {update})"),
        Consumer::Boxed => format!("block.boxed()(&|p| {update})"),
    };
    format!(
        "{{\nlet mut block = Block::new(|k| {fill});\n{}{} *= {sum};\n}}",
        block(&handover.body, is_in_loop),
        scalar(handover.result)
    )
}

fn call(call: &Call) -> String {
    let mut text = format!("let argument = {};\n", float(&call.argument, Double));
    let callee = match &call.callee {
        Callee::Direct(index) | Callee::Recursive(index) => format!("g{index}"),
        Callee::Pointer(test, yes, no) => {
            let chosen = either(test, &format!("g{yes}"), &format!("g{no}"));
            text += &format!("let callee: fn{PARAMETERS} = {chosen};\n");
            "black_box(callee)".into()
        }
        Callee::Dynamic(test, yes, factor, no) => {
            let scaled = format!(
                "Box::new(move |x: &[f64], out: &mut [f64], a, depth| g{yes}(x, out, a, depth) * factor)"
            );
            let chosen = either(test, &scaled, &format!("Box::new(g{no})"));
            text += &format!("let factor = {};\n", float(factor, Double));
            text += &format!("let callee: Box<dyn Fn{PARAMETERS}> = {chosen};\n");
            "callee".into()
        }
    };
    let borrow = |buffer: &Buffer| format!("&mut {}[..]", name(*buffer));
    text += &match &call.buffers {
        Buffers::Apart(x, work) => {
            format!("let (from, into) = ({}, {});\n", slice(x), borrow(work))
        }
        Buffers::EitherWork(x, test, yes, no) => {
            format!(
                "let (from, into) = ({}, {});\n",
                slice(x),
                either(test, &borrow(yes), &borrow(no))
            )
        }
        Buffers::Split(buffer, at) => {
            format!(
                "let at = {};\nlet (from, into) = {}.split_at_mut(at);\n",
                int(at),
                name(*buffer)
            )
        }
    };
    let (guard, depth) = match call.callee {
        Callee::Recursive(_) => ("if depth > 0 ", "depth - 1".into()),
        _ => ("", DEPTH.to_string()),
    };
    let [start, end] = match call.callee {
        Callee::Dynamic(..) => ["", ""],
        Callee::Pointer(..) => ["std::thread::scope(|scope| scope.spawn(|| ", ").join().unwrap())"],
        _ => ["rayon::join(|| (), || ", ").1"],
    }
    .map(|it| either_way("", it));
    format!(
        "{guard}{{\n{text}{} += {start}{callee}(from, into, argument, {depth}){end};\n}}",
        scalar(call.result)
    )
}

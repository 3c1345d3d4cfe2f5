//! Spells statements.

use super::expressions::{
    condition, convert, counter, either, element, float, int, name, scalar, slice, ty,
};
use super::mentions;
use crate::ast::Width::{Double, Single};
use crate::ast::{
    Buffer, Buffers, CAPACITY, Call, Callee, Contents, DEPTH, Edit, Exit, Item, Loop, Move,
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
            if mentions(&index, name(*buffer)) {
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
            format!(
                "for {pattern} in {name}.iter_mut(){zip} {{\nlet p = *slot;\n*slot = {value};\n}}"
            )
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
        Statement::SetItem(item) => match item {
            Item::Count(count) => format!("item = Item::Count({});", int(count)),
            Item::Double(value) => format!("item = Item::Double({});", float(value, Double)),
            Item::Pair(low, high) => {
                format!("item = Item::Pair({}, {});", float(low, Single), float(high, Single))
            }
            Item::Boxed(value) => {
                format!("item = Item::Boxed(Box::new({}));", float(value, Double))
            }
        },
        Statement::Move(kind) => String::from(match kind {
            Move::TurnRecord => "record = record.turned();",
            Move::RotateCells => "let first = cells.remove(0);\ncells.push(first);",
            Move::SwapRows => "rows.swap(0, 1);",
            Move::Rebox => "a = *std::mem::replace(&mut boxed, Box::new(a));",
            Move::NextItem => "item = item.next();",
            Move::PushItem => "items.push(item.clone());",
            Move::PopItem => "item = items.pop().unwrap_or(Item::Count(2));",
            Move::ReverseItems => "items.reverse();",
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

fn contents(buffer: Buffer, contents: &Contents) -> String {
    let (width, is_array) = (buffer.width(), buffer == Buffer::Array);
    let text = match contents {
        Contents::Repeated(value, _) if is_array => {
            format!("[{}; {CAPACITY}]", float(value, width))
        }
        Contents::Collected(value, _) if is_array => {
            format!("std::array::from_fn::<f64, {CAPACITY}, _>(|k| {})", float(value, width))
        }
        Contents::Repeated(value, count) => {
            format!("vec![{}; {}]", float(value, width), int(count))
        }
        Contents::Collected(value, count) => {
            format!(
                "(0..{}).map(|k: usize| {}).collect::<Vec<{}>>()",
                int(count),
                float(value, width),
                ty(width)
            )
        }
        Contents::Copied(from) => format!("{}.to_vec()", slice(from)),
    };
    if buffer == Buffer::BoxedSlice { text + ".into_boxed_slice()" } else { text }
}

/// Arguments are bound first, since they may read the buffer that the method borrows.
fn edit(buffer: Buffer, edit: &Edit) -> String {
    let (this, width) = (name(buffer), buffer.width());
    let new = |value| format!("let new = {};\n", float(value, width));
    let at = |index| format!("let at = {};\n", int(index));
    let assign = |into, text| format!("{} = {};", scalar(into), convert(text, width, into.width()));
    match edit {
        Edit::Push(value) => format!("{}{this}.push(new);", new(value)),
        Edit::Insert(index, value) => format!("{}{}{this}.insert(at, new);", at(index), new(value)),
        Edit::Resize(count, value) => format!("{}{}{this}.resize(at, new);", at(count), new(value)),
        Edit::Fill(value) => format!("{}{this}.fill(new);", new(value)),
        Edit::Pop(into) => assign(*into, format!("{this}.pop().unwrap_or(0.5)")),
        Edit::Remove(index, into) => at(index) + &assign(*into, format!("{this}.remove(at)")),
        Edit::Truncate(count) => format!("{}{this}.truncate(at);", at(count)),
        Edit::Swap(a, b) => format!("{}let other = {};\n{this}.swap(at, other);", at(a), int(b)),
        Edit::CopyWithin { from, count, to } => format!(
            "{}let (count, to) = ({}, {});\n{this}.copy_within(at..at + count, to);",
            at(from),
            int(count),
            int(to)
        ),
        Edit::Reverse => format!("{this}.reverse();"),
        Edit::Rotate => format!("{this}.rotate_left(1);"),
        Edit::Sort => format!("{this}.sort_unstable_by({}::total_cmp);", ty(width)),
        Edit::Extend(from) => format!("{this}.extend_from_slice({});", slice(from)),
        Edit::CopyFrom(from) => {
            format!("let from = {};\n{this}[..from.len()].copy_from_slice(from);", slice(from))
        }
        Edit::CloneOf(other) => format!("{this} = {}.clone();", name(*other)),
        Edit::Exchange(other) => format!("std::mem::swap(&mut {this}, &mut {});", name(*other)),
        Edit::Take(other) => format!("{this} = std::mem::take(&mut {});", name(*other)),
    }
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
    format!(
        "{guard}{{\n{text}{} += {callee}(from, into, argument, {depth});\n}}",
        scalar(call.result)
    )
}

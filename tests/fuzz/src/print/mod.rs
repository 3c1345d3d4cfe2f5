//! Writes programs as Rust.

mod edits;
mod expressions;
mod observer;
mod statements;
mod threads;
mod words;

use self::observer::observer;
use self::words::mentions;
use crate::ast::{CAPACITY, Function, Home, INDICES, Program, Rules, TABLE, Width, Work};
use crate::oracle::Expected;

const HARNESS: &str = include_str!("../../embedded/harness.rs");
/// What programs share, each part with the names by which they use it.
const SUPPORT: [(&str, &[&str]); 5] = [
    (include_str!("../../embedded/values.rs"), &["RECORD", "Item", "Flagged", "pass", "apart"]),
    (include_str!("../../embedded/vectors.rs"), &["Store", "reserved", "insertion_sort"]),
    (include_str!("../../embedded/block.rs"), &["Block"]),
    (include_str!("../../embedded/display.rs"), &["logged", "cached"]),
    (include_str!("../../embedded/rules.rs"), &["State", "ruled"]),
];
/// A branch that is never taken may index out of bounds.
const LINTS: &str = "#![allow(warnings, unconditional_panic)]\n";
/// Starts each program of a batch, before its index.
const MODULE: &str = "mod p";

fn support(code: &str) -> String {
    let used = SUPPORT.iter().filter(|(_, names)| names.iter().any(|name| mentions(code, name)));
    used.map(|(part, _)| format!("\n{part}")).collect()
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    let indent = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let line = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with("{\n"));
        line
    };
    text.lines().filter(|line| !line.is_empty()).map(indent).collect()
}

fn function(function: &Function, head: &str, parameters: &[&str], is_parallel: bool) -> String {
    let variables = [
        ("a", "x[0]"),
        ("b", "0.0f64"),
        ("c", "1.0f64"),
        ("d", "x[x.len() - 1]"),
        ("s", "0.5f32"),
        ("record", "RECORD"),
        ("boxed", "Box::new(0.25f64)"),
        ("p", "0.5f64"),
        ("q", "0.25f64"),
        ("i", "0usize"),
        ("j", "0usize"),
        ("k", "0usize"),
        ("w", "vec![0.0f64; x.len()]"),
        ("u", "vec![0.0f64; x.len()]"),
        ("v", "x.to_vec()"),
        ("z", "vec![0.5f64; x.len()]"),
        ("singles", "vec![0.75f32; x.len()]"),
        ("array", &format!("[0.25f64; {CAPACITY}]")),
        ("heap", "Box::<[f64]>::from(x)"),
        ("cells", "vec![RECORD; x.len()]"),
        ("rows", &format!("vec![vec![0.5f64; {}]; 2]", CAPACITY / 2)),
        ("item", "Item::Count(1)"),
        ("items", "Vec::<Item>::new()"),
        ("block", "Block::new(|_| 0.25)"),
        ("store", "Store::new()"),
    ];
    let body = statements::block(&function.body, false)
        + &expressions::float(&function.result, Width::Double);
    let body = threads::settle(&body, is_parallel);
    let declarations: String = variables
        .iter()
        .filter(|(name, _)| mentions(&body, name) && !parameters.contains(name))
        .map(|(name, value)| format!("let mut {name} = {value};\n"))
        .collect();
    let attribute = if function.is_never_inlined { "#[inline(never)]\n" } else { "" };
    indented(&format!("{attribute}{head} -> f64 {{\n{declarations}{body}\n}}"))
}

/// `f`, what it calls and its input.
pub fn program(program: &Program) -> String {
    let (mut head, mut parameters) = (String::from("pub fn f(x: &[f64]"), Vec::new());
    if program.work != Work::Local {
        head += ", w: &mut [f64]";
        parameters.push("w");
    }
    if program.home != Home::Local {
        head += ", store: &mut Store";
        parameters.push("store");
    }
    let mut text = function(&program.entry, &(head + ")"), &parameters, program.is_parallel);
    for (index, helper) in program.helpers.iter().enumerate().rev() {
        if mentions(&text, &format!("g{index}")) {
            let head = format!("fn g{index}(x: &[f64], w: &mut [f64], mut a: f64, depth: usize)");
            text += &format!("\n{}", function(helper, &head, &["w", "a"], program.is_parallel));
        }
    }
    let rules = match program.rules {
        Rules::Both => "both_rules",
        Rules::Reverse => "reverse_rules",
        Rules::Forward => "forward_rules",
    };
    let items = [
        ("black_box", "use std::hint::black_box;\n".into()),
        ("par_iter", "use rayon::iter::*;\n".into()),
        ("par_iter_mut", "use rayon::prelude::*;\n".into()),
        ("ruled", format!("use {rules} as ruled;\n")),
        ("TABLE", format!("static TABLE: [f64; {CAPACITY}] = {TABLE:?};\n")),
        ("INDICES", format!("static INDICES: [usize; {CAPACITY}] = {INDICES:?};\n")),
    ];
    let used: String =
        items.into_iter().filter(|(name, _)| mentions(&text, name)).map(|(_, item)| item).collect();
    format!("{used}pub const X: &[f64] = &{:?};\n\n{text}", program.x)
}

/// A program with its derivatives and its `main`.
pub fn observed(each: &Program) -> String {
    program(each) + &observer(each)
}

/// A program that observes the one whose index is its argument.
pub fn batch(programs: &[&Program]) -> String {
    let (mut modules, mut mains) = (String::new(), String::new());
    for (index, each) in programs.iter().enumerate() {
        modules += &format!("{MODULE}{index} {{\nuse super::*;\n{}}}\n", observed(each));
        mains += &format!("p{index}::main, ");
    }
    let index = "std::env::args().nth(1).unwrap().parse::<usize>().unwrap()";
    let main = format!("fn main() {{\n[{mains}][{index}]()\n}}");
    format!("{LINTS}{}\nmod harness {{\n{HARNESS}}}\n{main}\n{modules}", support(&modules))
}

/// The index of the program that has this line of a batch.
pub fn owner_of_line(batch: &str, line: usize) -> Option<usize> {
    batch.lines().take(line).filter(|line| line.starts_with(MODULE)).count().checked_sub(1)
}

/// A `main.rs` that needs only `autodiff`.
pub fn reproducer(failing: &Program, expected: &Expected, comment: &str) -> String {
    let comment: String = comment.lines().map(|line| format!("// {line}\n")).collect();
    let code = observed(failing);
    format!(
        "{comment}{LINTS}\npub const EXPECTED: &[f64] = &{:?};\n{code}{}\nmod harness {{\n{HARNESS}}}\n",
        expected.gradient,
        support(&code)
    )
}

//! The report that tells users, line by line, what their derivative costs. It leads with what costs most.

use std::collections::BTreeMap;
use std::fmt::Write;

use autodiff_ir::{Derivative, Finding, Location, Mixture, Program, Remark, SlowMemory};
use autodiff_llvm::Thunk;
use autodiff_request::Description;
use serde_json::{Value, json};

use crate::report;

#[derive(Default)]
struct Line {
    taped_values: u64,
    taped_bytes: u64,
    is_fused: bool,
    /// The name of each general path, and its explanation.
    general: BTreeMap<&'static str, &'static str>,
}

pub struct Profile<'a> {
    description: &'a Description,
    lines: BTreeMap<(String, u32), Line>,
    /// The most costly first.
    costs: Vec<Cost>,
}

/// Something that is worth changing.
struct Cost {
    what: String,
    why: String,
    help: &'static str,
}

/// More than this many would hide the first.
const MOST_COSTS: usize = 3;

fn within(depth: u32) -> String {
    if depth == 1 { "in a loop".to_owned() } else { format!("in {depth} nested loops") }
}

impl Cost {
    fn of_memory(memory: &SlowMemory, place: impl Fn(&[Location]) -> String) -> Cost {
        let which = match &memory.made {
            Some(made) => format!("the memory from {}", place(made)),
            None => "the memory of statics and `Const` arguments".to_owned(),
        };
        let (does, help) = match memory.mixture {
            Mixture::Addresses => (
                "stores a pointer to active data there",
                "keep these floats in a vector of their own",
            ),
            Mixture::Widths => {
                ("mixes `f32` and `f64` there", "keep each precision in a vector of its own")
            }
            Mixture::Pieces => (
                "writes bytes or integers there that may be part of a float",
                "keep these floats in a vector of their own",
            ),
            Mixture::Floats => {
                ("stores an active float there", "keep these floats in a vector of their own")
            }
        };
        let scratch =
            "allocate scratch in the function, or pass it as a `&mut` to a `Differentiable` type";
        Cost {
            what: format!(
                "{which} takes the general path at {}, {}",
                place(&memory.used),
                within(memory.depth)
            ),
            why: format!("{} {does}", place(&memory.culprit)),
            help: if memory.made.is_some() { help } else { scratch },
        }
    }

    /// The line that tapes most, among those in the most loops.
    fn of_tape(remarks: &[Remark], place: impl Fn(&[Location]) -> String) -> Option<Cost> {
        let mut bytes = BTreeMap::<_, u64>::new();
        for remark in remarks.iter().filter(|it| it.depth > 0) {
            if let Finding::Taped(more) = remark.finding {
                *bytes.entry((remark.depth, place(&remark.trace))).or_default() += more;
            }
        }
        let ((depth, place), bytes) = bytes.into_iter().max_by_key(|it| (it.0.0, it.1))?;
        Some(Cost {
            what: format!("the tape grows by {bytes} bytes at {place}, {}", within(depth)),
            why: "the reverse sweep needs those values, and cannot get them more cheaply"
                .to_owned(),
            help: "if that is too much memory, run the outermost loop under `checkpoint`",
        })
    }
}

impl<'a> Profile<'a> {
    pub fn new(
        program: &dyn Program,
        thunk: &Thunk,
        description: &'a Description,
        derivative: &Derivative,
    ) -> Self {
        let Derivative { remarks, slow_memory, .. } = derivative;
        let mut lines = BTreeMap::<_, Line>::new();
        for Remark { finding, trace, .. } in remarks {
            let span = report::blame(program, thunk, description, trace);
            let line =
                lines.entry(span.map(|it| (it.file, it.line)).unwrap_or_default()).or_default();
            let general = match *finding {
                Finding::Taped(bytes) => {
                    line.taped_values += 1;
                    line.taped_bytes += bytes;
                    continue;
                }
                Finding::Fused => {
                    line.is_fused = true;
                    continue;
                }
                Finding::Tickets => {
                    ("tickets", "floats share memory with pointers or other floats")
                }
                Finding::Pages => ("pages", "memory may be a static's, or a `Const` argument's"),
                Finding::Bits => ("bits", "integer arithmetic may see a float's bits"),
            };
            line.general.extend([general]);
        }
        let place = |trace: &[Location]| match report::blame(program, thunk, description, trace) {
            Some(span) => format!("{}:{}", span.file, span.line),
            None => "an unknown line".to_owned(),
        };
        // The general path costs many times what the tape does.
        let costs = slow_memory.iter().map(|it| Cost::of_memory(it, place));
        let costs = costs.chain(Cost::of_tape(remarks, place)).take(MOST_COSTS).collect();
        Profile { description, lines, costs }
    }

    fn mode(&self) -> String {
        format!("{:?}", self.description.mode).to_lowercase()
    }

    pub fn text(&self) -> String {
        let Description { name, function, .. } = self.description;
        let mut text = format!("`{name}`, the {}-mode derivative of `{function}`\n", self.mode());
        for (rank, Cost { what, why, help }) in self.costs.iter().enumerate() {
            let lead = if rank == 0 { "costs most" } else { "then" };
            _ = writeln!(text, "  {lead}: {what}\n    why: {why}\n    help: {help}");
        }
        for ((file, number), line) in &self.lines {
            let mut say = |words: String| _ = writeln!(text, "  {file}:{number}: {words}");
            if line.is_fused {
                say("fused loop: each iteration is reversed at once, so its tape does not pile up"
                    .to_owned());
            }
            if line.taped_values > 0 {
                let values = if line.taped_values == 1 { "value" } else { "values" };
                say(format!(
                    "tapes {} {values}, {} bytes an iteration or call",
                    line.taped_values, line.taped_bytes
                ));
            }
            line.general.values().for_each(|why| say(format!("general path inside a loop: {why}")));
        }
        if self.lines.is_empty() {
            text += "  no tape, and no general path inside a loop\n";
        }
        text
    }

    pub fn json(&self) -> Value {
        let lines = self.lines.iter().map(|((file, number), line)| {
            json!({
                "file": file,
                "line": number,
                "taped_values": line.taped_values,
                "taped_bytes": line.taped_bytes,
                "fused": line.is_fused,
                "general": Vec::from_iter(line.general.keys()),
            })
        });
        let Description { name, function, width, .. } = self.description;
        json!({
            "derivative": name,
            "function": function,
            "mode": self.mode(),
            "width": width,
            "costs": Vec::from_iter(self.costs.iter().map(|it| json!({"what": it.what, "why": it.why, "help": it.help}))),
            "lines": Vec::from_iter(lines),
        })
    }
}

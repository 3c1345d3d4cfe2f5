//! The report that tells users, line by line, what their derivative costs.

use std::collections::BTreeMap;
use std::fmt::Write;

use autodiff_ir::{Finding, Program, Remark};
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
}

impl<'a> Profile<'a> {
    pub fn new(
        program: &dyn Program,
        thunk: &Thunk,
        description: &'a Description,
        remarks: &[Remark],
    ) -> Self {
        let mut lines = BTreeMap::<_, Line>::new();
        for Remark { finding, trace } in remarks {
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
        Profile { description, lines }
    }

    fn mode(&self) -> String {
        format!("{:?}", self.description.mode).to_lowercase()
    }

    pub fn text(&self) -> String {
        let Description { name, function, .. } = self.description;
        let mut text = format!("`{name}`, the {}-mode derivative of `{function}`\n", self.mode());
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
            "lines": Vec::from_iter(lines),
        })
    }
}

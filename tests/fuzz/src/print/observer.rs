//! Writes a program's derivatives, and a `main` that prints what they give.

use crate::ast::{Program, Work};

pub fn observer(program: &Program) -> String {
    let (parameter, argument, reverse, forward) = match program.work {
        Work::Local => ("", "", "", ""),
        Work::ConstScratch => (", w: &mut [f64]", ", w", " Const,", " Const,"),
        Work::Differentiated => (", w: &mut [f64]", ", w", " Duplicated,", " Dual,"),
    };
    let (w, weights) = (program.initial_work(), program.weights());
    let (backward, ahead) = (Lanes(program.reverse_lanes), Lanes(program.forward_lanes));
    format!(
        "
#[autodiff::autodiff(reverse, Reverse,{} Duplicated,{reverse} Active)]
#[autodiff::autodiff(forward, Forward,{} Dual,{forward} Dual)]
fn primal(x: &[f64]{parameter}) -> f64 {{
    f(x{argument})
}}

pub fn main() {{
    let case = harness::Case {{
        x: X,
        w: &{w:?},
        weights: &{weights:?},
        primal: |x, w| primal(x{argument}),
        reverse: {},
        reverse_lanes: {},
        forward: {},
        forward_lanes: {},
    }};
    print!(\"{{}}\", case.observe());
}}
",
        backward.width(),
        ahead.width(),
        backward.call_reverse(program.work),
        program.reverse_lanes,
        ahead.call_forward(program.work),
        program.forward_lanes,
    )
}

#[derive(Clone, Copy)]
struct Lanes(usize);

impl Lanes {
    fn width(self) -> String {
        if self.0 == 1 { String::new() } else { format!(" {},", self.0) }
    }

    /// `prefix`, a lane's name and `suffix`, for each lane.
    fn list(self, prefix: &str, suffix: &str) -> String {
        let items: Vec<_> = (0..self.0).map(|lane| format!("{prefix}l{lane}{suffix}")).collect();
        items.join(", ")
    }

    fn arguments(self, work: Work, borrow: &str) -> String {
        let x = format!("x, {}", self.list(borrow, ".dx"));
        match work {
            Work::Local => x,
            Work::ConstScratch => format!("{x}, w"),
            Work::Differentiated => format!("{x}, w, {}", self.list("&mut ", ".dw")),
        }
    }

    fn closure(self, body: &str) -> String {
        let names = self.list("", "");
        format!("|x, w, lanes| {{ let [{names}] = lanes else {{ panic!() }}; {body} }}")
    }

    fn call_reverse(self, work: Work) -> String {
        let seeds = self.list("", ".dy");
        let seeds = if self.0 == 1 { seeds } else { format!("[{seeds}]") };
        self.closure(&format!("reverse({}, {seeds})", self.arguments(work, "&mut ")))
    }

    fn call_forward(self, work: Work) -> String {
        let results = format!("y, {}", self.list("", ".dy"));
        let results = if self.0 == 1 { format!("({results})") } else { format!("[{results}]") };
        self.closure(&format!("let y; {results} = forward({}); y", self.arguments(work, "&")))
    }
}

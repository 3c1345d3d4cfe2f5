//! Writes a program's derivatives, and a `main` that prints what they give.

use crate::ast::{DIRECTION, Home, Modes, Nesting, Program, Work};

pub fn observer(program: &Program) -> String {
    let (mut parameters, mut arguments) = (String::from("x: &[f64]"), String::from("x"));
    if program.work != Work::Local {
        parameters += ", w: &mut [f64]";
        arguments += ", w";
    }
    let body = match program.home {
        Home::Local => format!("f({arguments})"),
        Home::ConstArgument => {
            parameters += ", store: &mut Store";
            format!("f({arguments}, store)")
        }
        Home::Cell => {
            parameters += ", store: &std::cell::RefCell<Store>";
            format!("f({arguments}, &mut store.borrow_mut())")
        }
        Home::ThreadLocal => format!("STORE.with_borrow_mut(|store| f({arguments}, store))"),
    };
    let mut attributes = String::new();
    let [mut reverse, mut forward, mut second] = ["None"; 3].map(String::from);
    match program.modes {
        Modes::First { reverse: backward, forward: ahead } => {
            let [backward, ahead] = [backward, ahead].map(|count| Lanes { program, count });
            if backward.count > 0 {
                attributes += &backward.attribute("reverse, Reverse", "Duplicated", "Active");
                reverse = backward.call_reverse();
            }
            if ahead.count > 0 {
                attributes += &ahead.attribute("forward, Forward", "Dual", "Dual");
                forward = ahead.call_forward();
            }
        }
        Modes::Second(nesting) => {
            let direction = &DIRECTION[..program.x.len()];
            second = format!("Some((|x, v| {}, &{direction:?}))", hessian_times_v(nesting));
        }
    }
    let (w, weights) = (program.initial_work(), program.weights());
    let is_called = if program.is_thorough { "true" } else { "cfg!(debug_assertions)" };
    let primal = call(program, "primal", &arguments, "");
    format!(
        "
{attributes}fn primal({parameters}) -> f64 {{
    {body}
}}

pub fn main() {{
    let case = harness::Case {{
        x: X,
        w: &{w:?},
        weights: &{weights:?},
        primal: if {is_called} {{ Some(|x, w| {primal}) }} else {{ None }},
        reverse: {reverse},
        forward: {forward},
        second: {second},
    }};
    print!(\"{{}}\", case.observe());
}}
"
    )
}

/// Each call finds a new store, which was allocated outside it.
fn call(program: &Program, function: &str, arguments: &str, last: &str) -> String {
    match program.home {
        Home::Local => format!("{function}({arguments}{last})"),
        Home::ConstArgument => format!("{function}({arguments}, &mut Store::new(){last})"),
        Home::Cell => format!("{function}({arguments}, &Store::new().into(){last})"),
        Home::ThreadLocal => {
            format!("{{ STORE.set(Store::new()); {function}({arguments}{last}) }}")
        }
    }
}

fn hessian_times_v(nesting: Nesting) -> String {
    let slope = "|x: &[f64]| autodiff::jvp(primal, x, v).1";
    match nesting {
        Nesting::Hvp => "autodiff::hvp(primal, x, v)".into(),
        Nesting::Hessian => "harness::times(autodiff::hessian(primal, x).as_slice(), v)".into(),
        Nesting::ForwardOverForward => {
            format!("harness::along_each_axis(x, &|axis| autodiff::jvp({slope}, x, axis).1)")
        }
        Nesting::ReverseOverForward => format!("autodiff::grad({slope}, x)"),
        Nesting::ReverseOverReverse => {
            "autodiff::grad(|x: &[f64]| harness::dot(&autodiff::grad(primal, x), v), x)".into()
        }
    }
}

#[derive(Clone, Copy)]
struct Lanes<'a> {
    program: &'a Program,
    count: usize,
}

impl Lanes<'_> {
    fn attribute(self, name_and_mode: &str, slice: &str, result: &str) -> String {
        let width = if self.count == 1 { String::new() } else { format!(" {},", self.count) };
        let w = match self.program.work {
            Work::Local => String::new(),
            Work::ConstScratch => " Const,".into(),
            Work::Differentiated => format!(" {slice},"),
        };
        let store = if matches!(self.program.home, Home::ConstArgument | Home::Cell) {
            " Const,"
        } else {
            ""
        };
        format!("#[autodiff::autodiff({name_and_mode},{width} {slice},{w}{store} {result})]\n")
    }

    /// `prefix`, a lane's name and `suffix`, for each lane.
    fn list(self, prefix: &str, suffix: &str) -> String {
        let items: Vec<_> =
            (0..self.count).map(|lane| format!("{prefix}l{lane}{suffix}")).collect();
        items.join(", ")
    }

    fn arguments(self, borrow: &str) -> String {
        let x = format!("x, {}", self.list(borrow, ".dx"));
        match self.program.work {
            Work::Local => x,
            Work::ConstScratch => format!("{x}, w"),
            Work::Differentiated => format!("{x}, w, {}", self.list("&mut ", ".dw")),
        }
    }

    fn entry(self, body: &str) -> String {
        let (names, count) = (self.list("", ""), self.count);
        format!(
            "Some((|x, w, lanes| {{ let [{names}] = lanes else {{ panic!() }}; {body} }}, {count}))"
        )
    }

    fn call_reverse(self) -> String {
        let seeds = self.list("", ".dy");
        let seeds = if self.count == 1 { format!(", {seeds}") } else { format!(", [{seeds}]") };
        self.entry(&call(self.program, "reverse", &self.arguments("&mut "), &seeds))
    }

    fn call_forward(self) -> String {
        let results = format!("y, {}", self.list("", ".dy"));
        let results = if self.count == 1 { format!("({results})") } else { format!("[{results}]") };
        let call = call(self.program, "forward", &self.arguments("&"), "");
        self.entry(&format!("let y; {results} = {call}; y"))
    }
}

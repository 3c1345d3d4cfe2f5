//! The words for what cannot be differentiated.

use autodiff_ir::{Constant, Op, Program, Refusal, RefusalKind, Symbol};

use crate::Analysis;
use crate::advice::rule_to_write;
use crate::instance::Site;
use crate::replay::Doubt;
use crate::spread::{Obstacle, Spread};
use crate::touch::{Source, Touch, touch};

/// Something that stops a derivative only if the run gets there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    BitArithmetic,
    UnknownOperation,
    CaughtPanic,
    UnknownTarget,
    Intrusion,
    DependentSteps,
    TwoPaths,
}

pub(crate) const THREADS: &str = "across threads";
const MAKE_CONSTANT: &str = "if no derivative should pass here, wrap the input in `stop_gradient`";

const WRAP: &str = "put it in a function that has a `#[rule]` or is `#[inactive]`";

fn refusal(spread: &Spread, site: Site, subject: String, cause: &str, help: String) -> Refusal {
    Refusal {
        kind: RefusalKind::Other,
        subject,
        cause: cause.to_owned(),
        help,
        trace: spread.instances.trace(site),
    }
}

fn describe_opaque(program: &dyn Program, spread: &Spread, site: Site) -> String {
    match spread.instances.instruction(site).op {
        Op::Opaque { template, .. } => program.describe(template),
        _ => "this operation".to_owned(),
    }
}

pub(crate) fn for_obstacle(program: &dyn Program, spread: &Spread, site: Site) -> Refusal {
    let call = |symbol| format!("the call to `{}`", program.name(symbol));
    let in_rust = format!("write this computation in Rust, or {WRAP}");
    let kind = match spread.obstacles[&site] {
        Obstacle::Bodiless(symbol) => RefusalKind::Bodiless(symbol),
        Obstacle::Unliftable(symbol, _) => RefusalKind::Unliftable(symbol),
        Obstacle::Threading(_) => RefusalKind::Threads,
        Obstacle::Opaque => RefusalKind::Other,
    };
    let refusal = match &spread.obstacles[&site] {
        Obstacle::Bodiless(symbol) => {
            let cause = "active data passes through it, and its body is not available";
            refusal(
                spread,
                site,
                call(*symbol),
                cause,
                rule_to_write(
                    &program.name(*symbol),
                    spread.instances.all[site.instance].function(),
                    site.value,
                ),
            )
        }
        Obstacle::Unliftable(symbol, why) => {
            let help = format!("rewrite the function without that, or {WRAP}");
            refusal(spread, site, call(*symbol), why, help)
        }
        Obstacle::Threading(_) => refusal(
            spread,
            site,
            THREADS.to_owned(),
            "another thread can reach active data here",
            "differentiate each thread's share of the work, and add up the gradients".to_owned(),
        ),
        Obstacle::Opaque => {
            let subject = describe_opaque(program, spread, site);
            refusal(spread, site, subject, "active data passes through it", in_rust)
        }
    };
    Refusal { kind, ..refusal }
}

pub(crate) fn for_thunk(program: &mut dyn Program, thunk: Symbol, cause: String) -> Refusal {
    Refusal {
        kind: RefusalKind::Unliftable(thunk),
        subject: "this function".to_owned(),
        cause,
        help: format!("rewrite it without that, or {WRAP}"),
        trace: Vec::from_iter(program.culprit(thunk)),
    }
}

pub(crate) fn for_raw_pointer(spread: &Spread, site: Site) -> Refusal {
    refusal(
        spread,
        site,
        "through this raw pointer".to_owned(),
        "its memory is mixed with other data or copied in pieces, and its length is unknown",
        "pass a slice or a reference instead".to_owned(),
    )
}

pub(crate) fn for_stray_write(spread: &Spread, site: Site) -> Refusal {
    let refusal = refusal(
        spread,
        site,
        "a step of `checkpoint` that writes outside its state".to_owned(),
        "an active value is stored here, and steps run more than once",
        "make what the step writes a part of the state".to_owned(),
    );
    Refusal { kind: RefusalKind::StrayWrite, ..refusal }
}

/// A warning that a checkpoint saves no memory.
pub(crate) fn for_doubt(spread: &Spread, site: Site, doubt: Doubt) -> Refusal {
    let (cause, help) = match doubt {
        Doubt::SkippedField => (
            "a skipped field of the state may hold an active value",
            "do not skip that field, or let the step capture the value",
        ),
        Doubt::StepWrites => (
            "a step writes outside its state here, over what may be read or be active",
            "make what the step writes a part of the state",
        ),
        Doubt::Input => (
            "a step makes this call, which may give another answer when the step runs again",
            "make the call before the loop, and let the step capture the answer",
        ),
        Doubt::Unjournaled => (
            "this may change what a step reads, in a way that cannot be taken back",
            "let the step capture a copy of what it reads, made inside the function",
        ),
        Doubt::LeftToUser => (
            "steps use memory that could be changed or freed before the pullback is called",
            "let the step capture a copy of what it reads, made inside the function",
        ),
    };
    let subject = "this `checkpoint` keeps the tape of all its steps".to_owned();
    refusal(spread, site, subject, cause, help.to_owned())
}

pub(crate) fn for_intrusion(spread: &Spread, site: Site) -> Refusal {
    let refusal = refusal(
        spread,
        site,
        "a function with a rule that writes active data behind a constant".to_owned(),
        "this overwrites active memory, which the rule does not account for",
        "pass that data as a differentiated `&mut` argument".to_owned(),
    );
    Refusal { kind: RefusalKind::Intrusion, ..refusal }
}

/// A warning for each store of a varied float straight into a static or a thread-local.
pub(crate) fn for_statics(program: &dyn Program, spread: &Spread) -> Vec<Refusal> {
    let warn = |site: Site| {
        let function = spread.instances.all[site.instance].function();
        let Touch::Write { mut pointer, source: Source::Value(value), .. } =
            touch(function, site.value)?
        else {
            return None;
        };
        while let Op::Offset(_) = function[pointer].op {
            pointer = function[pointer].args[0];
        }
        let (Op::Constant(Constant::Address(symbol, _)) | Op::ThreadLocal(symbol)) =
            function[pointer].op
        else {
            return None;
        };
        // Foreign memory is one object, so anything loaded from it may seem varied.
        let content = spread.content(site.with(value));
        (!content.floats.is_none() && content.targets.is_empty()).then(|| {
            refusal(
                spread,
                site,
                format!("an active value is left in the static `{}`", program.name(symbol)),
                "a later call that reads it will take it for a constant",
                "if a derivative should pass from call to call, make the value an argument"
                    .to_owned(),
            )
        })
    };
    let mut warnings: Vec<Refusal> = Vec::new();
    for warning in spread.instances.sites().filter_map(warn) {
        if warnings.iter().all(|earlier| earlier.subject != warning.subject) {
            warnings.push(warning);
        }
    }
    warnings
}

impl Analysis {
    /// What to tell the user if the run meets `hazard` at `site`.
    pub fn explain(&self, program: &dyn Program, site: Site, hazard: Hazard) -> Refusal {
        let with_floats = format!("compute the value with float arithmetic or, {MAKE_CONSTANT}");
        let (subject, cause, help) = match hazard {
            Hazard::Intrusion => return for_intrusion(&self.spread, site),
            Hazard::DependentSteps => (
                "this `checkpoint`".to_owned(),
                "a step reads what steps write outside the state, so it cannot run again",
                "keep all that changes from step to step, such as a random generator, in the state"
                    .to_owned(),
            ),
            Hazard::TwoPaths => (
                "a cell that is reached by two paths".to_owned(),
                "this reads a cell in a differentiated argument, which another reference has written",
                "use one of the references for the cell throughout, or put the cell in a `Box`"
                    .to_owned(),
            ),
            Hazard::BitArithmetic => (
                "integer arithmetic on the bits of a float".to_owned(),
                "the bits are those of an active value, and the result is used as a float",
                with_floats,
            ),
            Hazard::UnknownOperation => (
                describe_opaque(program, &self.spread, site),
                "its operand is active, and it has no known derivative",
                with_floats,
            ),
            Hazard::CaughtPanic => (
                "past a caught panic".to_owned(),
                "a panic was caught here, inside the differentiated function",
                "return a `Result`, or catch the panic outside the derivative".to_owned(),
            ),
            Hazard::UnknownTarget => (
                "the call through this pointer".to_owned(),
                "it leads to a function that is not part of this program",
                format!("link the function into the program as Rust code or, {MAKE_CONSTANT}"),
            ),
        };
        refusal(&self.spread, site, subject, cause, help)
    }
}

//! The words for what cannot be differentiated.

use autodiff_analysis::{Obstacle, PointsTo, Site};
use autodiff_ir::{Op, Program, Refusal, RefusalKind, Symbol};

use crate::advice::rule_to_write;
use crate::unseen::bodiless;

/// Something that stops a derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hazard {
    Obstacle,
    Jump,
    Recall,
    RawPointer,
    UnclearOwner,
    SharedLock,
    ThreadValue,
    StrayWrite,
    Intrusion,
    // Only the run can tell whether one of the rest is met.
    SharedRead,
    Answer,
    Outliving,
    BitArithmetic,
    CoarseReading,
    TornFloat,
    UnknownOperation,
    CaughtPanic,
    UnknownTarget,
    DependentSteps,
    TwoPaths,
    UnclearBytes,
    SharedPointee,
    FreedInput,
}

const THREADS: &str = "across threads";
const BITS: &str = "integer arithmetic on the bits of a float";
const OWN_DATA: &str =
    "give each thread data of its own, or copy the value out before the other thread runs";
const MAKE_CONSTANT: &str = "if no derivative should pass here, wrap the input in `stop_gradient`";
const WRAP: &str = "put it in a function that has a `#[rule]` or is `#[inactive]`";

pub fn for_thunk(program: &mut dyn Program, thunk: Symbol, cause: String) -> Refusal {
    Refusal {
        kind: RefusalKind::Unliftable(thunk),
        subject: "this function".to_owned(),
        cause,
        help: format!("rewrite it without that, or {WRAP}"),
        trace: Vec::from_iter(program.culprit(thunk)),
    }
}

/// What to tell the user of `hazard` at `site`.
pub fn explain(program: &dyn Program, points_to: &PointsTo, site: Site, hazard: Hazard) -> Refusal {
    let instances = &points_to.instances;
    let of_kind = |kind, subject: &str, cause: &str, help: &str| {
        let [subject, cause, help] = [subject, cause, help].map(str::to_owned);
        Refusal { kind, subject, cause, help, trace: instances.trace(site) }
    };
    let say =
        |subject: &str, cause: &str, help: &str| of_kind(RefusalKind::Other, subject, cause, help);
    let threads = |cause, help| of_kind(RefusalKind::Threads, THREADS, cause, help);
    let call = |symbol| format!("the call to `{}`", program.name(symbol));
    let operation = || match instances.instruction(site).op {
        Op::Opaque { template, .. } => program.describe(template),
        _ => "this operation".to_owned(),
    };
    let with_floats = &format!("compute the value with float arithmetic or, {MAKE_CONSTANT}");
    match hazard {
        Hazard::Obstacle => match points_to.obstacles[&site] {
            Obstacle::Bodiless(symbol) => of_kind(
                RefusalKind::Bodiless(symbol),
                &call(symbol),
                "active data passes through it, and its body is not available",
                &rule_to_write(&program.name(symbol), instances.function(site), site.value),
            ),
            Obstacle::Unliftable(symbol, ref why) => {
                let help = format!("rewrite the function without that, or {WRAP}");
                of_kind(RefusalKind::Unliftable(symbol), &call(symbol), why, &help)
            }
            Obstacle::Threading(_) => threads(
                "a thread that can reach active data starts here, with a function that is not known",
                "start the thread through `std::thread`, or name its function in the call",
            ),
            Obstacle::Messaging(symbol) => say(
                &call(symbol),
                "this may pass active data between ranks, and has no rule",
                "write it with sends, receives, `MPI_Allreduce` or `MPI_Allgather`; if only \
                 constants pass, call it in an `#[inactive]` function on every rank",
            ),
            Obstacle::Opaque => {
                let help = format!("write this computation in Rust, or {WRAP}");
                say(&operation(), "active data passes through it", &help)
            }
        },
        Hazard::Jump => say(
            "a function that calls `setjmp`",
            "a derivative cannot follow a jump back to here",
            "call `setjmp` outside the differentiated function, or in an inactive one",
        ),
        Hazard::Recall => say(
            &call(bodiless(points_to, site).expect("only such a call recalls")),
            "its body is not available, and its library may have kept an active value that it was given",
            "put the calls in one function that has a rule; if no derivative should pass, put this one in an inactive function",
        ),
        Hazard::RawPointer => say(
            "through this raw pointer",
            "its memory is mixed with other data or copied in pieces, and its length is unknown",
            "pass a slice or a reference instead",
        ),
        Hazard::UnclearOwner => say(
            "an `#[inactive]` function that borrows or shares active data",
            "its result or a `&mut` argument leads to active floats that it cannot make constant",
            "return an index or a copy, pass the data as `&`, or derive `Differentiable` for the type",
        ),
        Hazard::SharedLock => {
            threads("another thread can take a lock here that guards active data", OWN_DATA)
        }
        Hazard::ThreadValue => threads(
            "this thread takes a float for its pointer, or returns a pointer to memory of the function's",
            "pass both ways through the memory that its argument points to",
        ),
        Hazard::Answer => threads(
            "this reads a float that an older thread, or the destructor of a thread-local, may have computed from an active value",
            "compute it in the body of a thread that the function starts or use rayon, or hand it the value after `stop_gradient`",
        ),
        Hazard::Outliving => threads(
            "this thread can reach active data, and outlives the function",
            "join it before the function returns, or give it only values that went through `stop_gradient`",
        ),
        Hazard::SharedRead => {
            threads("this reads an active value that another thread has changed", OWN_DATA)
        }
        Hazard::StrayWrite => of_kind(
            RefusalKind::StrayWrite,
            "a step of `checkpoint` that writes outside its state",
            "an active value is stored here, and steps run more than once",
            "make what the step writes a part of the state",
        ),
        Hazard::Intrusion => of_kind(
            RefusalKind::Intrusion,
            "a function with a rule that writes active data behind a constant",
            "this overwrites active memory, which the rule does not account for",
            "pass that data as a differentiated `&mut` argument",
        ),
        Hazard::DependentSteps => say(
            "this `checkpoint`",
            "a step reads what steps write outside the state, so it cannot run again",
            "keep all that changes from step to step, such as a random generator, in the state",
        ),
        Hazard::TwoPaths => say(
            "a cell that is reached by two paths",
            "this reads a cell in a differentiated argument, which another reference has written",
            "use one of the references for the cell throughout, or put the cell in a `Box`",
        ),
        Hazard::UnclearBytes => say(
            "this copy of a duplicated argument's bytes",
            "nothing in the function shows which of them are floats, and of what width",
            "copy the fields or the elements one by one, each with its own type",
        ),
        Hazard::SharedPointee => say(
            "through a pointer that has no shadow",
            "active values are written through it, and in the shadow it is null or the same pointer",
            "let the shadow point to memory of its own, as large as the primal's",
        ),
        Hazard::FreedInput => say(
            "a function that frees a part of a duplicated argument, in reverse mode",
            "the seeds and the gradient in that part of the shadow would be lost",
            "give the buffer its final size before the call, and write into it rather than replace it",
        ),
        Hazard::BitArithmetic => say(
            BITS,
            "the bits are those of an active value, and the result is used as a float",
            with_floats,
        ),
        Hazard::CoarseReading => {
            say(BITS, "part of an active value's mantissa is converted to a float", with_floats)
        }
        Hazard::TornFloat => say(
            "a float that was put together from pieces of others",
            "not all of its bytes are those of one active value",
            with_floats,
        ),
        Hazard::UnknownOperation => {
            say(&operation(), "its operand is active, and it has no known derivative", with_floats)
        }
        Hazard::CaughtPanic => say(
            "past a caught panic",
            "a panic was caught here, inside the differentiated function",
            "return a `Result`, or catch the panic outside the derivative",
        ),
        Hazard::UnknownTarget => say(
            "the call through this pointer",
            "it leads to a function that is not part of this program",
            &format!("link the function into the program as Rust code or, {MAKE_CONSTANT}"),
        ),
    }
}

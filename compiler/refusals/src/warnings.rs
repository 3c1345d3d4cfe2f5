//! What the user should know of a derivative that is written all the same.

use autodiff_analysis::{Analysis, Doubt, PointsTo, Site, Source, Touch, touch};
use autodiff_ir::{Constant, Location, Op, Program, Refusal, RefusalKind};
use rustc_hash::FxHashSet;

use crate::unseen::recalling;
use crate::words::{Hazard, explain};

pub fn warnings(program: &dyn Program, analysis: &Analysis) -> Vec<Refusal> {
    let doubts = analysis.doubted.iter().map(|(doubt, trace)| for_doubt(*doubt, trace.clone()));
    let recalls = recalling(program, analysis).into_iter().map(|site| {
        let refusal = explain(program, &analysis.points_to, site, Hazard::Recall);
        Refusal {
            subject: format!("the result of {} counts as a constant", refusal.subject),
            ..refusal
        }
    });
    doubts.chain(for_statics(program, &analysis.points_to)).chain(recalls).collect()
}

/// A warning that a checkpoint saves no memory.
fn for_doubt(doubt: Doubt, trace: Vec<Location>) -> Refusal {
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
        Doubt::Threads => (
            "the function starts a thread here, which could run beside a step that runs again",
            "start the thread outside the differentiated function",
        ),
        Doubt::LeftToUser => (
            "steps use memory that could be changed or freed before the pullback is called",
            "let the step capture a copy of what it reads, made inside the function",
        ),
    };
    let [subject, cause, help] =
        ["this `checkpoint` keeps the tape of all its steps", cause, help].map(str::to_owned);
    Refusal { kind: RefusalKind::Other, subject, cause, help, trace }
}

/// A warning for each store of a varied float straight into a static or a thread-local.
fn for_statics(program: &dyn Program, points_to: &PointsTo) -> Vec<Refusal> {
    let store = |site: Site| {
        let function = points_to.instances.function(site);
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
        let content = points_to.content(site.with(value));
        (!content.floats.is_none() && content.targets.is_empty()).then_some((symbol, site))
    };
    let mut seen = FxHashSet::default();
    let firsts =
        points_to.instances.sites().filter_map(store).filter(|it| seen.insert(program.name(it.0)));
    let warn = |(symbol, site)| Refusal {
        kind: RefusalKind::Other,
        subject: format!("an active value is left in the static `{}`", program.name(symbol)),
        cause: "a later call that reads it will take it for a constant".to_owned(),
        help: "if a derivative should pass from call to call, make the value an argument"
            .to_owned(),
        trace: points_to.instances.trace(site),
    };
    firsts.map(warn).collect()
}

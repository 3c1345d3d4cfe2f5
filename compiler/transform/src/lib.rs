//! Writes forward and reverse derivatives.
//!
//! The analysis says what needs a shadow. `sweep` writes the forward sweep of each function that
//! has any, which in forward mode is all. For reverse mode, `reverse` transposes the linear steps
//! that the sweep noted, and `tape` plans and carries what they need of the forward sweep.

#![forbid(unsafe_code)]

mod batch;
mod clean;
mod entry;
mod linear;
mod polish;
mod remarks;
mod reverse;
mod rules;
mod runtime;
mod signature;
mod sweep;
mod tape;

use std::fmt::Write;

use autodiff_analysis::{Analysis, Instance, Options};
use autodiff_ir::flow::Loops;
use autodiff_ir::{Derivative, Finding, Function, FunctionId, Program, Refusal, Symbol, Type};
use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use tracing::info_span;

use crate::batch::Batch;
use crate::polish::polish;
use crate::remarks::Remarks;
use crate::signature::{Shadows, Signature};
use crate::sweep::Job;

/// Optimising a derivative with more instructions than this would take many minutes.
const MOST_OPTIMISED: usize = 300_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

/// Receives the name of a stage and its result.
pub type Dump<'a> = &'a dyn Fn(&str, &str);

/// One derivative to write.
pub struct Request<'a> {
    pub name: &'a str,
    pub thunk: Symbol,
    pub mode: Mode,
    /// The width of the batch.
    pub directions: u64,
    /// Whether the reverse sweep is left for a later call.
    pub is_split: bool,
    /// Whether a function that has a rule only for the other mode gets that rule's transpose.
    pub transposes_rules: bool,
    /// Whether the derivative will itself be differentiated. It then takes no short cut that
    /// holds only where a factor is zero.
    pub is_nested: bool,
    /// Keeps every shadow the general way, which checks the fast ways.
    pub force_general: bool,
    pub wants_remarks: bool,
    /// Is given the stages `lift`, `analyse`, `plan` and `emit`.
    pub dump: Option<Dump<'a>>,
}

impl Request<'_> {
    fn show(&self, stage: &str, text: impl FnOnce() -> String) {
        self.dump
            .into_iter()
            .zip(self.dump.map(|_| text()))
            .for_each(|(dump, text)| dump(stage, &text));
    }
}

pub fn differentiate(
    program: &mut dyn Program,
    request: &Request,
) -> Result<Derivative, Vec<Refusal>> {
    let options = Options {
        reverse: request.mode == Mode::Reverse,
        directions: request.directions,
        is_split: request.is_split,
        is_nested: request.is_nested,
        transposes_rules: request.transposes_rules,
        force_general: request.force_general,
    };
    let analysis =
        info_span!("analyse").in_scope(|| Analysis::run(program, request.thunk, options))?;
    let sources = || analysis.rewritten().map(|instance| (instance, analysis.instance(instance)));
    request.show("lift", || {
        sources().map(|(id, it)| format!("; {id}\n{}\n", it.function())).collect()
    });
    request.show("analyse", || analysis.to_string());

    let _span = info_span!("emit").entered();
    let signatures = signatures(&analysis, request.mode);
    // Straight-line code gains nothing from alias classes, and more from being inlined.
    let uses_alias_classes = sources().any(|(_, source)| !Loops::new(&source.graph).all.is_empty());
    let job = Job {
        analysis: &analysis,
        program,
        signatures: &signatures,
        mode: request.mode,
        batch: Batch(request.directions),
        is_nested: request.is_nested,
        uses_alias_classes,
    };
    let mut functions = PrimaryMap::<FunctionId, Function>::new();
    let mut plan = String::new();
    let mut needs_context = false;
    let mut remarks = request.wants_remarks.then(|| Remarks::new(&analysis));
    for instance in analysis.rewritten() {
        let mut swept = sweep::sweep(&job, instance);
        let (context, original) = (swept.context, &swept.function.name);
        swept.function.name = match instance {
            Instance::ROOT => request.name.to_owned(),
            _ => format!("{}::{original}", request.name),
        };
        let (mut forward, mut reverse) = if analysis.is_reversed(instance) {
            let parts = reverse::reverse(&job, instance, swept);
            _ = write!(plan, "{instance}: {}\n{}", parts.forward.name, parts.plan.text);
            if let Some(remarks) = &mut remarks {
                let saved = parts.plan.saved.into_iter();
                saved.for_each(|(at, bytes)| remarks.add(instance, at, Finding::Taped(bytes)));
            }
            (parts.forward, parts.reverse)
        } else {
            (swept.function, None)
        };
        needs_context |=
            polish(&mut forward, request, instance == Instance::ROOT).contains(context);
        reverse.iter_mut().for_each(|reverse| _ = polish(reverse, request, false));
        for part in [forward].into_iter().chain(reverse) {
            remarks.iter_mut().for_each(|remarks| remarks.add_slow_paths(instance, &part));
            functions.push(part);
        }
    }
    let entry = entry::add(&mut functions, request, needs_context);
    request.show("plan", || plan);
    request.show("emit", || functions.iter().map(|(id, it)| format!("; {id}\n{it}\n")).collect());
    let warnings = analysis.warnings.clone();
    let size =
        |function: &Function| function.blocks.values().map(|it| it.body.len()).sum::<usize>();
    let is_huge = functions.values().map(size).sum::<usize>() > MOST_OPTIMISED;
    let unoptimised = functions.keys().skip(1).filter(|&id| is_huge && id != entry).collect();
    Ok(Derivative {
        functions,
        entry,
        has_alias_classes: uses_alias_classes,
        unoptimised,
        warnings,
        remarks: remarks.map(|remarks| remarks.all).unwrap_or_default(),
    })
}

/// Numbers the functions in the order in which they will be written.
fn signatures(analysis: &Analysis, mode: Mode) -> FxHashMap<Instance, Signature> {
    let mut ids = (0..).map(FunctionId::new);
    let mut next = || ids.next().expect("numbers do not run out");
    let signature = |instance| {
        let code = &analysis.instance(instance).code;
        let is_split = mode == Mode::Reverse && !analysis.shares_frame(instance);
        let mut signature = Signature {
            forward: next(),
            reverse: (is_split && analysis.is_reversed(instance)).then(&mut next),
            parameters: Shadows::of(analysis, instance, &code.function.parameters),
            results: Shadows::of(analysis, instance, code.returned()),
        };
        if analysis.is_replayed(instance) {
            // The runtime passes the closure's shadow, needed or not.
            signature.parameters.bytes = vec![(0, Type::I64)];
        }
        (instance, signature)
    };
    analysis.rewritten().map(signature).collect()
}

//! How derived functions call each other.
//!
//! The forward part of an instance takes the original arguments, the context, the shadows that
//! are bytes and, if it has a reverse part, the top of the tape. It returns the original results, the
//! shadows that are bytes, and the top of the tape.
//!
//! In a forward batch, the tangents follow the shadows that are bytes, both ways.
//!
//! The reverse part takes the context, the top of the tape and the adjoints of the results. It
//! returns the top of the tape and the adjoints of the arguments.

use autodiff_analysis::{Analysis, Form, Instance, Site};
use autodiff_ir::{FunctionId, Type, Value};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::batch::Batch;
use crate::plan::Plan;

/// The shadows of some parameters or results: the position of each, and its type.
#[derive(Default)]
pub struct Shadows {
    pub bytes: Vec<(usize, Type)>,
    pub derivatives: Vec<(usize, Type)>,
}

pub struct Signature {
    pub forward: FunctionId,
    pub reverse: Option<FunctionId>,
    /// What the runtime calls, if a thread starts with this instance.
    pub adapter: Option<FunctionId>,
    pub parameters: Shadows,
    pub results: Shadows,
}

/// The type of the shadow bytes of a `ty`.
pub fn bytes_type(ty: Type) -> Type {
    if ty.is_pointer() { ty.as_int() } else { ty }
}

impl Shadows {
    /// The types in which the derivatives cross a call.
    pub fn passed_types(&self, batch: Batch) -> impl Iterator<Item = Type> + '_ {
        self.derivatives.iter().flat_map(move |it| batch.passed_types(it.1))
    }

    pub fn of(analysis: &Analysis, instance: Instance, values: &[Value]) -> Shadows {
        let (mut shadows, batch) = (Shadows::default(), Batch(analysis.options.directions));
        for (position, &value) in values.iter().enumerate() {
            let ty = analysis.instance(instance).function()[value].ty;
            match analysis.form(Site { instance, value }) {
                Some(Form::Bytes) => shadows.bytes.push((position, bytes_type(ty))),
                Some(Form::Derivatives(width)) => {
                    shadows.derivatives.push((position, batch.derivative_type(ty, width)));
                }
                None => {}
            }
        }
        shadows
    }
}

/// Numbers the functions in the order in which they will be written.
pub fn signatures(analysis: &Analysis, plan: &Plan) -> FxHashMap<Instance, Signature> {
    let mut ids = (0..).map(FunctionId::new);
    let mut next = || ids.next().expect("numbers do not run out");
    let signature = |instance| {
        let code = &analysis.instance(instance).code;
        let is_split = analysis.options.reverse && !analysis.shares_frame(instance);
        let mut signature = Signature {
            forward: next(),
            reverse: (is_split && plan.reversed.contains(instance)).then(&mut next),
            adapter: analysis.threads.contains(instance).then(&mut next),
            parameters: Shadows::of(analysis, instance, &code.function.parameters),
            results: Shadows::of(analysis, instance, code.returned()),
        };
        if analysis.is_replayed(instance) || signature.adapter.is_some() {
            // The runtime passes the first argument's shadow, needed or not.
            signature.parameters.bytes = vec![(0, Type::word())];
        }
        (instance, signature)
    };
    plan.rewritten.iter().map(signature).collect()
}

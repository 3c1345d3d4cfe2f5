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

use crate::batch::Batch;

/// The shadows of some parameters or results: the position of each, and its type.
#[derive(Default)]
pub struct Shadows {
    pub bytes: Vec<(usize, Type)>,
    pub derivatives: Vec<(usize, Type)>,
}

pub struct Signature {
    pub forward: FunctionId,
    pub reverse: Option<FunctionId>,
    pub parameters: Shadows,
    pub results: Shadows,
}

/// The type of the shadow bytes of a `ty`.
pub fn bytes_type(ty: Type) -> Type {
    if ty.is_pointer() { ty.as_int() } else { ty }
}

impl Shadows {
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

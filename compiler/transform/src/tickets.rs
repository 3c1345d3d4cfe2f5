//! Calls the runtime about tickets.

use autodiff_ir::{Builder, Helper, Type, Value, Width};

use crate::batch::Batch;

/// A float's width as the runtime takes it.
pub fn width_argument(builder: &mut Builder, width: Width) -> Value {
    builder.size(width.bytes())
}

/// Adds each lane of `derivative` to the slot that goes with it.
pub fn redeem(
    builder: &mut Builder,
    batch: Batch,
    context: Value,
    bytes: Value,
    derivative: Value,
) {
    let ty = builder.ty(derivative);
    let tickets = builder.reinterpret(bytes, batch.tickets_type(ty));
    let width = width_argument(builder, ty.width().expect("derivatives are floats"));
    for lane in 0..ty.lane_count() {
        let ([ticket, direction], part) =
            (batch.ticket(builder, tickets, lane), builder.lane(derivative, lane));
        let part = builder.convert(part, Type::F64);
        builder.run(Helper::Redeem, &[context, width, ticket, direction, part]);
    }
}

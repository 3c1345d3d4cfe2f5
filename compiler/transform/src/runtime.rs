//! The engine's side of the runtime's interface. The library's `runtime` module has the other.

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

/// The alias classes of a derivative's accesses.
pub mod class {
    pub const TAPE: u32 = 0;

    pub fn primal(class: u32) -> u32 {
        1 + 2 * class
    }

    pub fn shadow(region: u32) -> u32 {
        2 + 2 * region
    }

    pub fn is_shadow(class: u32) -> bool {
        class != TAPE && class.is_multiple_of(2)
    }
}

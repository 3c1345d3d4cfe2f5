//! Functions that talk to other ranks, and the finite differences that their derivatives must match.

pub mod check;
mod collectives;
mod datatypes;
mod messages;

use mpi::topology::SimpleCommunicator as World;

/// How many inputs each rank has.
pub const INPUTS: usize = 4;

/// A result that each of the numbers has a different part in.
pub fn mix(numbers: &[f64]) -> f64 {
    numbers.iter().zip(1..).map(|(number, at)| (number + f64::from(at)).sin() / f64::from(at)).sum()
}

/// One function for each list, so that a derivative is written once for all its cases.
macro_rules! cases {
    ($($names:ident, $run:ident: $($module:ident::$case:ident),*;)*) => {$(
        pub const $names: &[&str] = &[$(stringify!($case)),*];

        pub fn $run(name: &str, world: &World, x: &[f64]) -> f64 {
            match name {
                $(stringify!($case) => $module::$case(world, x),)*
                _ => unreachable!("there is no such case"),
            }
        }
    )*};
}

cases! {
    CASES, run:
        messages::pipeline, messages::idle_ranks, messages::wildcards, messages::out_of_order,
        messages::collections, messages::shifts, messages::short_and_constant, messages::large,
        messages::singles, messages::through_dyn, messages::two_communicators,
        messages::checkpointed, collectives::sums, collectives::extremes_and_products,
        collectives::moves, collectives::uneven, collectives::in_place, collectives::integers,
        collectives::halves, datatypes::columns, datatypes::records;
    FEW_CASES, run_few:
        messages::out_of_order, messages::shifts, collectives::sums,
        collectives::extremes_and_products, collectives::moves;
}

//! What all the functions of one derivative share.

use std::cell::RefCell;

use autodiff_analysis::{Analysis, Instance, Site};
use autodiff_checker::Reloaded;
use autodiff_ir::{Access, Builder, Cast, IntOp, Owner, Program, Type, Value};
use autodiff_passes::{Pass, Pipeline};
use rustc_hash::FxHashMap;

use crate::batch::Batch;
use crate::plan::Plan;
use crate::signature::{Signature, signatures};

/// The derivative of a program with more instructions will not be optimised, and should be short.
const VAST: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

pub struct Job<'a> {
    pub program: &'a dyn Program,
    pub analysis: &'a Analysis,
    pub plan: &'a Plan,
    pub pipeline: &'a Pipeline,
    /// What the checker has seen so far.
    pub reloaded: RefCell<Reloaded>,
    /// The accesses so far whose memory the reverse sweep reads or writes again.
    pub revisited: RefCell<Vec<Site>>,
    pub signatures: FxHashMap<Instance, Signature>,
    pub mode: Mode,
    pub batch: Batch,
    pub is_nested: bool,
    pub uses_tickets: bool,
    /// Whether the refusal of a float that was put together from pieces names its line. The calls for
    /// that would double a vast derivative.
    pub locates_tears: bool,
    /// Whether the runtime is called once for a whole vector.
    pub outlines_lanes: bool,
    pub uses_alias_classes: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        program: &'a dyn Program,
        analysis: &'a Analysis,
        plan: &'a Plan,
        pipeline: &'a Pipeline,
    ) -> Self {
        let has_loop = |instance| !analysis.instance(instance).loops.all.is_empty();
        let is_vast = analysis.points_to.instances.sites().nth(VAST).is_some();
        Job {
            reloaded: RefCell::default(),
            revisited: RefCell::default(),
            signatures: signatures(analysis, plan),
            mode: if analysis.options.reverse { Mode::Reverse } else { Mode::Forward },
            batch: Batch(analysis.options.directions),
            is_nested: analysis.options.is_nested,
            uses_tickets: analysis.layout.uses_tickets,
            locates_tears: !is_vast,
            outlines_lanes: (is_vast || !pipeline.is_optimised)
                && !analysis.options.is_nested
                && pipeline.is_on(Pass::OutlineLanes),
            // Straight-line code gains nothing from alias classes, and more from being inlined.
            uses_alias_classes: plan.rewritten.iter().any(has_loop)
                && pipeline.fires(Pass::AliasClasses),
            program,
            analysis,
            plan,
            pipeline,
        }
    }

    /// An access that only an enclosing derivative needs to know the owner of.
    pub fn access(&self, owner: Owner, align: u64) -> Access {
        let owner = if self.is_nested { owner } else { Owner::Program };
        Access { owner, ..Access::aligned(align) }
    }

    /// What the distance to a twin counts from. Scaling keeps that distance the same throughout an allocation.
    pub fn scaled_address(&self, builder: &mut Builder, pointer: Value, scale: i64) -> Value {
        let address = builder.cast(Cast::PointerToInt, pointer, Type::word());
        let scaled = builder.int_by(IntOp::Mul, address, scale);
        // Within 32 bits a twin could lie just there, at a distance that would say that there is none.
        // No twin is so badly aligned.
        let may_meet = scale > 1 && Type::word() == Type::I32;
        let keeps_low_bytes = self.analysis.layout.cut_addresses.is_empty();
        builder.int_by(IntOp::Add, scaled, if may_meet && keeps_low_bytes { 2 } else { 0 })
    }
}

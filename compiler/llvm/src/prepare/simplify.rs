//! The passes that simplify a copy. None of them changes a float result by a bit.

use super::Shape;
use super::locals::select_between_locals;
use crate::api::{GVN, Node, Opcode, Session};

/// Enough to see which calls are real.
const TIDY: &str = "sroa<modify-cfg>,early-cse,simplifycfg";

const FOLD: &str = "sroa<modify-cfg>,early-cse,sccp,simplifycfg,early-cse,simplifycfg";

const TINY: &str = "sroa<modify-cfg>,instcombine<no-verify-fixpoint>,simplifycfg";
const TINY_INSTRUCTIONS: usize = 24;

const LONG_INSTRUCTIONS: usize = 400;

const SCALARS: &str = "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,\
    instcombine<no-verify-fixpoint>,jump-threading,correlated-propagation,simplifycfg,\
    instcombine<no-verify-fixpoint>";

const LOOPS: &str = "constraint-elimination,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,\
    licm<allowspeculation>,simple-loop-unswitch<no-nontrivial;trivial>),\
    simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-idiom,indvars,loop-deletion)";

/// Unrolls only loops as short as those over a small array, which can then live in registers.
const UNROLL: &str = "\
    loop-unroll<O3;full-unroll-max=8;no-partial;no-peeling;no-profile-peeling;no-runtime;no-upperbound>";

/// These come before and after unrolling, and take half the time of all the others.
const BRIEF: [&str; 2] = [
    "sroa<modify-cfg>,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,\
    jump-threading,correlated-propagation,simplifycfg,loop(loop-rotate)",
    "memcpyopt,sroa<modify-cfg>,early-cse,simplifycfg",
];

/// Takes tests such as that for an empty inner loop out of the outer one. Optimised Rust has had this
/// before the link.
const UNSWITCH: &str = "loop-mssa(licm<allowspeculation>,simple-loop-unswitch<nontrivial;trivial>)";

/// These follow `gvn`. Partial redundancies stay: removing one carries a value between iterations
/// that were independent.
const REDUNDANCIES: &str = "sccp,instcombine<no-verify-fixpoint>,\
    correlated-propagation,adce,memcpyopt,dse,sroa<modify-cfg>,simplifycfg";

/// LLVM's peephole pass looks at every test of a value for each of them, so a function with more
/// branches than this is only tidied.
const MOST_BRANCHES: usize = 8_000;

const REDUCE: &str = "lower-switch,break-crit-edges,fix-irreducible";

pub fn size(function: Node) -> usize {
    function.instructions().count()
}

fn is_huge(function: Node) -> bool {
    let is_branch = |it: &Node| matches!(it.opcode(), Opcode::LLVMCondBr | Opcode::LLVMUncondBr);
    function.instructions().filter(is_branch).count() > MOST_BRANCHES
}

pub fn tidy(session: Session, function: Node) {
    session.run(function, TIDY);
}

/// Follows the constants that inlined calls gave, and drops the branches that they rule out.
pub fn fold(session: Session, function: Node) {
    session.run(function, FOLD);
}

pub fn simplify(session: Session, function: Node) {
    if simplify_by_size(session, function) {
        return;
    }
    session.run(function, SCALARS);
    if Shape::new(function).has_loops() {
        session.run(function, &format!("{LOOPS},{UNROLL},sroa<modify-cfg>"));
    }
    session.run(function, &format!("{GVN},{REDUNDANCIES}"));
}

/// For a function of a vast derivative, into which little has been inlined. rustc may have optimised it.
pub fn touch_up(session: Session, function: Node, is_optimised: bool) {
    if is_optimised && size(function) > LONG_INSTRUCTIONS {
        tidy(session, function);
    } else if !simplify_by_size(session, function) {
        session.run(function, &BRIEF.join(&format!(",{UNROLL},")));
    }
}

/// Deals with a function that is tiny or huge, and says whether it was.
fn simplify_by_size(session: Session, function: Node) -> bool {
    select_between_locals(function);
    if size(function) <= TINY_INSTRUCTIONS && !Shape::new(function).has_loops() {
        session.run(function, TINY);
        return true;
    }
    is_huge(function) && {
        tidy(session, function);
        is_huge(function)
    }
}

pub fn simplify_loops(session: Session, function: Node, unswitches: bool) {
    if Shape::new(function).has_loops() {
        if unswitches && !is_huge(function) {
            session.run(function, UNSWITCH);
        }
        // Unrolling and forwarding stores uncover trip counts and invariants.
        simplify(session, function);
    }
}

/// Brings a simplified function into the form that is lifted. Says whether it is reducible.
pub fn canonicalise(session: Session, function: Node) -> bool {
    for call in function.instructions().filter(|call| call.opcode() == Opcode::LLVMCall) {
        if call.callee().intrinsic_name().is_some_and(|name| name == "assume") {
            call.erase();
        }
    }
    session.run(function, "adce,simplifycfg");
    let shape = Shape::new(function);
    if !shape.is_reducible() {
        if !shape.can_become_reducible() {
            return false;
        }
        session.run(function, REDUCE);
    }
    if shape.has_loops() {
        session.run(
            function,
            "loop-mssa(loop-rotate,licm<allowspeculation>),instsimplify,loop-simplify",
        );
    }
    Shape::new(function).is_reducible()
}

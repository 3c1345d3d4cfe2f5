//! Puts the derivatives in the thunks' places, optimises them, and hands the module back.
//!
//! This waits until every derivative is written: one that is differentiated again must not have
//! been through passes that use one of two equal floats for the other.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Cursor, Linkage, Module, Node};
use crate::{Host, known, markers, protect, races, unoptimised};

/// What the pipeline before linking would have done. The one after it inlines, vectorises and
/// unrolls, but expects loops that are already clean.
const OPTIMISE: &str = "sroa<modify-cfg>,early-cse<memssa>,jump-threading,correlated-propagation,\
    simplifycfg,instcombine<no-verify-fixpoint>,aggressive-instcombine,simplifycfg,reassociate,\
    constraint-elimination,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,\
    licm<allowspeculation>,simple-loop-unswitch<nontrivial;trivial>),\
    simplifycfg,instcombine<no-verify-fixpoint>,\
    loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),sroa<modify-cfg>,\
    mldst-motion,gvn,sccp,bdce,instcombine<no-verify-fixpoint>,jump-threading,\
    correlated-propagation,adce,memcpyopt,dse,loop-mssa(licm<allowspeculation>),\
    simplifycfg<hoist-common-insts;sink-common-insts>,instcombine<no-verify-fixpoint>,\
    loop(loop-rotate,loop-deletion)";

/// The largest helper of the runtime that is inlined into derivatives.
const SMALL_HELPER: usize = 80;

/// Unless it is tiny, all the calls of one helper may add only so many instructions to a function.
const MOST_GROWTH: usize = 8_000;
const TINY_HELPER: usize = 32;

/// Whether the module that was handed back has functions too large to optimise.
static HAS_UNOPTIMISED: AtomicBool = AtomicBool::new(false);

/// Whether the link should skip a pass. These read even the functions that they may not change.
pub fn is_too_slow(pass: &[u8]) -> bool {
    const PASSES: [&str; 5] = [
        "IPSCCPPass",
        "CalledValuePropagationPass",
        "GlobalOptPass",
        "ArgumentPromotionPass",
        "DeadArgumentEliminationPass",
    ];
    HAS_UNOPTIMISED.load(Relaxed) && protect::is_among(&PASSES, pass)
}

impl Host {
    /// Leaves an ordinary program, or says why LLVM rejects it.
    ///
    /// Source lines have served their purpose by now, and slow the rest down unless they are kept.
    pub fn finish(mut self, keeps_lines: bool, checks_races: bool) -> Result<(), String> {
        let derived = self.derived.functions().to_vec();
        let helpers = self.use_copies(&derived);
        for (thunk, entry) in self.thunks.entries() {
            thunk.replace_uses(entry);
            thunk.delete_function();
        }
        self.stand_ins.remove(self.module);
        // Both change every function, so no machine code could be used again.
        let is_instrumented = checks_races || self.derived.notices.is_some();
        if is_instrumented {
            self.module.read_bodies();
        }
        markers::dissolve(self.module);
        supply_personality(self.module);
        protect::release(self.module);
        if !keeps_lines {
            self.module.strip_debug_information();
        }
        if derived.is_empty() {
            self.reuse_machine_code(keeps_lines);
            return self.check_merging();
        }
        tracing::info!(prepare = ?self.preparing, lift = ?self.lifting, "in all");
        self.announce_atomics();
        // Nothing calls the tests of the processor yet.
        let tests = Vec::from_iter(self.derived.widenings.iter().map(|it| it.test));
        tests.iter().for_each(|it| it.set_linkage(Linkage::LLVMExternalLinkage));
        self.session.run_on_module("globaldce");
        tests.iter().for_each(|it| it.make_internal());
        let live: FxHashSet<Node> = self.module.functions().collect();
        for function in derived.into_iter().filter(|function| live.contains(function)) {
            let is_optimised = self.optimised && self.derived.is_worth_optimising(function);
            if is_optimised {
                self.inline_helpers(function, &helpers);
                self.session.run_freely(function, OPTIMISE);
            } else {
                unoptimised::tidy(self.session, function);
            }
            if self.optimised && !is_optimised {
                ["noinline", "optnone"].into_iter().for_each(|flag| function.add_flag(flag));
            }
        }
        self.add_wide_versions(&live);
        // C comes as clang wrote it, and the link's pipeline expects code that has been simplified.
        for function in
            self.module.functions().filter(|it| self.optimised && it.has_flag(known::FROM_C))
        {
            self.session.run_freely(function, "lower-expect");
            self.session.run_freely(function, OPTIMISE);
        }
        if checks_races {
            races::instrument(self.session, self.module);
        }
        if !is_instrumented {
            self.reuse_machine_code(keeps_lines);
        }
        self.check_merging()?;
        self.module.verify()?;
        let is_huge = |it: &Node| !it.is_declaration() && !self.derived.is_worth_optimising(*it);
        if !is_instrumented {
            self.compile_apart(&Vec::from_iter(self.module.functions().filter(is_huge)));
        }
        HAS_UNOPTIMISED.store(self.module.functions().any(|it| is_huge(&it)), Relaxed);
        Ok(())
    }

    /// In a dev build, the copies are the only optimised code there is, so derivatives call them.
    /// Returns the small copies that derivatives call, with their sizes.
    fn use_copies(&self, derived: &[Node]) -> FxHashMap<Node, usize> {
        let mut seen = FxHashSet::default();
        let mut pending = if self.optimised { Vec::new() } else { derived.to_vec() };
        while let Some(function) = pending.pop() {
            for call in function.instructions().filter(|call| call.is_call()) {
                let Some(callee) = self.direct_callee(call) else { continue };
                let is_maths = self.catalog.get(callee).is_some_and(|facts| facts.maths.is_some());
                let copy = self.copies.get(callee).filter(|_| !is_maths).map(|copy| copy.function);
                if let Some(copy) = copy {
                    call.set_callee(copy);
                }
                let callee = copy.unwrap_or(callee);
                if self.copies.contains(callee) && seen.insert(callee) {
                    pending.push(callee);
                }
            }
        }
        self.copies
            .all()
            .filter(|copy| copy.size <= SMALL_HELPER)
            .map(|copy| (copy.function, copy.size))
            .collect()
    }

    fn inline_helpers(&self, function: Node, helpers: &FxHashMap<Node, usize>) {
        let is_helper = |call: &Node| call.is_call() && helpers.contains_key(&call.callee());
        let (calls, mut growth) =
            (Vec::from_iter(function.instructions().filter(is_helper)), FxHashMap::default());
        calls
            .iter()
            .for_each(|it| *growth.entry(it.callee()).or_insert(0) += helpers[&it.callee()]);
        for call in calls {
            let helper = call.callee();
            if helpers[&helper] > TINY_HELPER && growth[&helper] > MOST_GROWTH {
                call.add_flag("noinline");
            } else if !helper.has_flag("cold")
                && !helper.has_flag("noinline")
                && self.session.target_allows_inlining(function, helper)
            {
                call.inline_call();
            }
        }
    }
}

/// Without a system nothing unwinds, and nothing defines the function that the runtime's landing pads name.
fn supply_personality(module: Module) {
    let is_bare = module.triple().split('-').any(|part| part == "none");
    let personality = module.function(known::PERSONALITY).filter(|it| it.is_declaration());
    if let Some(function) = personality.filter(|_| is_bare) {
        Cursor::at_end(function.add_block()).unreachable();
        function.set_linkage(Linkage::LLVMWeakAnyLinkage);
    }
}

//! Compiles a derivative a second time, for the x86 processors that have AVX2, and picks at run time.
//!
//! Programs are built for the oldest processor of their target. A derivative's loops vectorise well, so
//! it gains more than most code from wider vectors. Primal arithmetic is strict, and gives the same bits.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Host;
use crate::api::{Cursor, LLVMIntPredicate, Node, Place, Ty};
use crate::lowered::Widening;
use crate::prepare::Shape;

/// Fused products would gain little, and would change how C rounds and which derivatives cancel exactly.
const FEATURES: &str = "+avx2";

/// The vectoriser would give a loop of a few rounds masked stores, which stall the loads after them.
const UNROLL: &str = "loop-unroll<O3;upperbound;no-partial;no-runtime;no-peeling>";

impl Host {
    /// `live` are the functions that the module still has.
    pub(crate) fn add_wide_versions(&mut self, live: &FxHashSet<Node>) {
        if !self.module.triple().starts_with("x86_64") {
            return;
        }
        for Widening { entry, mut functions, test } in std::mem::take(&mut self.derived.widenings) {
            functions.retain(|it| live.contains(it));
            let has_loops = || functions.iter().any(|&it| Shape::new(it).has_loops());
            if live.contains(&entry)
                && functions.iter().all(|&it| can_widen(it, &functions))
                && has_loops()
            {
                let wide = self.widen(&functions)[&entry];
                self.dispatch(test, wide, entry);
            }
        }
    }

    fn widen(&self, functions: &[Node]) -> FxHashMap<Node, Node> {
        let clones = FxHashMap::from_iter(functions.iter().map(|&it| (it, it.clone_function())));
        for function in functions {
            let clone = clones[function];
            clone.set_name(&format!("{}.avx2", function.name()));
            let given = function.text_attribute("target-features").filter(|it| !it.is_empty());
            let features = Vec::from_iter(given.into_iter().chain([FEATURES.to_owned()])).join(",");
            let features = self.module.context().text_attribute("target-features", &features);
            clone.add_attribute(Place::Function, features);
            for instruction in clone.instructions() {
                for (at, operand) in (0..).zip(instruction.operands()) {
                    clones
                        .get(&operand)
                        .into_iter()
                        .for_each(|&it| instruction.set_operand(at, it));
                }
            }
            self.session.run_freely(clone, UNROLL);
        }
        clones
    }

    /// Puts a function in the place of `plain` that calls `wide` instead, if `test` says so.
    fn dispatch(&self, test: Node, wide: Node, plain: Node) {
        let choice =
            self.module.add_function(&format!("{}.any", plain.name()), plain.content_type());
        choice.make_internal();
        choice.copy_attributes(
            plain,
            Place::Function,
            &["uwtable", "target-cpu", "target-features"],
        );
        plain.replace_uses(choice);
        let (cursor, args) =
            (Cursor::at_end(choice.add_block()), Vec::from_iter(choice.parameters()));
        let answer = cursor.call(test, &[], None);
        let is_wide = cursor.compare(LLVMIntPredicate::LLVMIntNE, answer, answer.ty().zero());
        let blocks = [choice.add_block(), choice.add_block()];
        cursor.branch(is_wide, blocks[0], blocks[1]);
        for (block, version) in blocks.into_iter().zip([wide, plain]) {
            version.add_flag("noinline");
            cursor.move_to_end(block);
            cursor.call(version, &args, None);
            cursor.return_nothing();
        }
    }
}

/// It cannot if the user has chosen the instructions, or if it would pass a vector in other registers
/// than a callee expects.
fn can_widen(function: Node, family: &[Node]) -> bool {
    let says = |name: &str| function.text_attribute(name).unwrap_or_default();
    let is_generic = matches!(&*says("target-cpu"), "" | "x86-64" | "x86-64-v2")
        && !["avx", "-sse", "soft-float"].iter().any(|it| says("target-features").contains(it));
    let passes_vector = |call: Node| {
        let callee = call.callee();
        !family.contains(&callee)
            && callee.intrinsic_name().is_none()
            && call.arguments().chain([call]).any(|it| is_wide(function, it.ty()))
    };
    is_generic && !function.instructions().filter(|it| it.is_call()).any(passes_vector)
}

fn is_wide(function: Node, ty: Ty) -> bool {
    ty.is_vector() && function.module().target().size_of(ty) > 16
        || ty.members().into_iter().flatten().any(|it| is_wide(function, it))
}

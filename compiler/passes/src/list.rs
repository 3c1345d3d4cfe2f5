//! Every pass by name, in the order in which they run.

use std::ops::RangeInclusive;
use std::str::FromStr;

macro_rules! passes {
    (@is opt) => { true };
    (@is req) => { false };
    ($($variant:ident $name:literal $kind:ident $about:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Pass { $(#[doc = $about] $variant,)* }

        impl Pass {
            pub const ALL: &[Pass] = &[$(Pass::$variant,)*];
            const ROWS: &[(&str, bool)] = &[$(($name, passes!(@is $kind)),)*];
        }
    };
}

// An `opt` pass only saves time or memory. Without a `req` one the derivative would be wrong.
passes! {
    // The canonical form.
    Lift "lift" req "Takes a function from the host.",
    AnswerQuestions "answer-questions" req "Settles what depends on the mode or the width.",
    CutCatches "cut-catches" req "Keeps a caught panic from leading to a return.",
    MergeReturns "merge-returns" req "Leaves one return.",
    FoldNullTests "fold-null-tests" opt "Drops tests of pointers that cannot be null.",
    SplitLoads "split-loads" req "Keeps apart the loads of a variable and of other memory.",
    SpellOutMoves "spell-out-moves" req "Shows the moves of bits that look like arithmetic.",
    CancelRoots "cancel-roots" req "Gives a squared root its radicand's derivatives.",
    AlignKinks "align-kinks" req "Has the kinks of one quantity take the same side.",
    UnrollAndJam "unroll-and-jam" opt "Runs four iterations of a loop side by side.",
    ShapeLoops "shape-loops" req "Gives each loop one way in, one round and one out.",
    // The facts.
    PointsTo "points-to" req "Finds where pointers point, and what inputs reach.",
    SpareConstants "spare-constants" opt "Keeps memory constant through an update in place.",
    Activity "activity" req "Finds which of that can reach an output.",
    ShadowLayout "shadow-layout" req "Chooses what each shadow holds.",
    ForeignSpans "foreign-spans" opt "Keeps foreign shadows in spans, rather than pages.",
    DivideForeign "divide-foreign" opt "Tells apart the buffers that a `Const` argument owns.",
    JoinForeign "join-foreign" opt "Lets what is allocated for foreign memory be foreign.",
    ForeignAdjoints "foreign-adjoints" opt "Keeps adjoints in spans, rather than tickets.",
    DirectShadows "direct-shadows" opt "Keeps derivatives in shadows, rather than tickets.",
    // The plan.
    Reload "reload" opt "Repeats a load, rather than saving its value.",
    KeepVectors "keep-vectors" opt "Reloads from vectors that are made in a loop.",
    EagerReversal "eager-reversal" opt "Reverses each iteration as soon as it has run.",
    ScaleSums "scale-sums" opt "Does so before the sum's adjoint is known.",
    RewindMemory "rewind-memory" opt "Gives back what such an iteration allocated.",
    UndoStores "undo-stores" opt "Puts memory back, so that loads can be repeated.",
    // The two sweeps.
    ForwardSweep "forward-sweep" req "Writes the primal, with its shadows beside it.",
    AliasClasses "alias-classes" opt "Tells the host which accesses never meet.",
    ReuseTwins "reuse-twins" opt "Lets an allocation take the twin of a freed one.",
    ColdGrowth "cold-growth" opt "Marks the growing of a vector as rare.",
    FactorSums "factor-sums" opt "Reverses a factor of all terms of a sum only once.",
    Transpose "transpose" req "Writes the reverse sweep.",
    ShareMath "share-math" opt "Uses a float operation's result again in its block.",
    HoistInvariants "hoist-invariants" opt "Moves arithmetic out of loops.",
    SaveOnce "save-once" opt "Saves once what a loop loads again and again.",
    Tape "tape" req "Carries values from one sweep to the other.",
    Recompute "recompute" opt "Computes a value again, where saving costs more.",
    TapeColumns "tape-columns" opt "Saves a counted loop's values in arrays.",
    CountUpwards "count-upwards" opt "Runs a reverse loop upwards, if order is no matter.",
    SkipLoops "skip-loops" opt "Skips a reverse loop whose adjoints are zero.",
    SkipBlocks "skip-blocks" opt "Skips a reverse block whose adjoints are zero.",
    // The tuning of what was written.
    DropGuards "drop-guards" opt "Drops the guard of a product with a constant.",
    KeepAdjoints "keep-adjoints" opt "Leaves in place the adjoint of `a[i] += b`.",
    PromoteVariables "promote-variables" opt "Turns variables into SSA values.",
    HoistChecks "hoist-checks" opt "Runs a loop's iterations without bounds checks.",
    HoistLookups "hoist-lookups" opt "Finds foreign shadows once, before their loop.",
    TestFactors "test-factors" opt "Guards an unchanging factor once, before its loop.",
    BoundProducts "bound-products" opt "Drops a loop's guards if its inputs are small.",
    RetrySums "retry-sums" opt "Adds without guards, and again if the sum is NaN.",
    GatherStencils "gather-stencils" opt "Turns the scatter of a stencil into a gather.",
    KeepLanes "keep-lanes" opt "Keeps the lanes of an unrolled loop together.",
    ProveIndependence "prove-independence" opt "Tests that iterations never meet.",
    OutlineGuards "outline-guards" opt "Calls the runtime for the guards of long code in a dev build.",
    SpeculateNan "speculate-nan" opt "Guards a whole expression with one test for NaN.",
    WaiveGuards "waive-guards" opt "Drops the guards that an ordinary seed makes idle.",
    ExpandGuards "expand-guards" req "Spells out the guards that are left.",
    SplitWindows "split-windows" opt "Keeps the stores of a scatter out of vectors.",
    FetchAhead "fetch-ahead" opt "Prefetches the shadows of a wide batch.",
    PromptFrees "prompt-frees" opt "Frees at once what nothing loads again.",
    OutlineLanes "outline-lanes" opt "Calls the runtime once for a whole vector.",
    WideVectors "wide-vectors" opt "Has loops compiled for AVX2 as well.",
    Emit "emit" req "Hands the functions to the host.",
}

impl Pass {
    pub fn name(self) -> &'static str {
        Pass::ROWS[self as usize].0
    }

    pub fn is_optional(self) -> bool {
        Pass::ROWS[self as usize].1
    }

    /// What `AUTODIFF_FORCE_GENERAL` switches off: all that rests on what memory holds.
    pub const FAST_PATHS: [Pass; 7] = {
        use Pass::*;
        [UnrollAndJam, DirectShadows, Reload, KeepVectors, EagerReversal, UndoStores, SaveOnce]
    };

    pub(crate) fn among(range: RangeInclusive<Pass>) -> &'static [Pass] {
        &Pass::ALL[*range.start() as usize..=*range.end() as usize]
    }
}

impl FromStr for Pass {
    type Err = String;

    fn from_str(name: &str) -> Result<Pass, String> {
        Pass::ALL.iter().copied().find(|pass| pass.name() == name).ok_or_else(|| {
            let names = Vec::from_iter(Pass::ALL.iter().map(|pass| pass.name()));
            format!("no pass is named `{name}`; the passes are {}", names.join(", "))
        })
    }
}

pub type Passes = std::collections::BTreeSet<Pass>;

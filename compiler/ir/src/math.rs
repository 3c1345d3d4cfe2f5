//! The float operations, each of which works lane by lane.

macro_rules! operations {
    ($($(#[$doc:meta])* $variant:ident $name:literal $arity:literal,)*) => {
        /// Operands have the result's type unless a variant says otherwise.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Math {
            $($(#[$doc])* $variant,)*
        }

        impl Math {
            pub const ALL: &[Math] = &[$(Math::$variant,)*];

            /// The C library's name for the `f64` function, where it has one.
            pub fn name(self) -> &'static str {
                match self {
                    $(Math::$variant => $name,)*
                }
            }

            pub fn arity(self) -> usize {
                match self {
                    $(Math::$variant => $arity,)*
                }
            }
        }
    };
}

operations! {
    Add "fadd" 2,
    Sub "fsub" 2,
    Mul "fmul" 2,
    Div "fdiv" 2,
    Neg "fneg" 1,
    /// Between `f32` and `f64`: the operand has the other width.
    Convert "fconvert" 1,
    /// A product in which a zero factor wins over NaN and infinity. The engine expands it before
    /// it hands a function back.
    ChainMul "chain_mul" 2,
    /// `[surrogate, value]`: the value, with the derivatives of the surrogate.
    StraightThrough "straight_through" 2,
    /// Its operand. Neither that nor its derivative has a slope in an enclosing derivative.
    FirstOrder "first_order" 1,
    Rem "fmod" 2,
    Remainder "remainder" 2,
    MulAdd "fma" 3,
    Abs "fabs" 1,
    CopySign "copysign" 2,
    /// Any minimum that returns one of its operands, however it treats NaN and ties.
    Min "fmin" 2,
    /// As `Min`.
    Max "fmax" 2,
    PositiveDifference "fdim" 2,
    NextAfter "nextafter" 2,
    /// Any rounding to an integral float. Its template says which.
    Round "round" 1,
    Sqrt "sqrt" 1,
    /// The processor's estimate of `1 / x`. Needs its template.
    RecipEstimate "recip_estimate" 1,
    /// The processor's estimate of `1 / sqrt(x)`. Needs its template.
    RsqrtEstimate "rsqrt_estimate" 1,
    Cbrt "cbrt" 1,
    Hypot "hypot" 2,
    Exp "exp" 1,
    Exp2 "exp2" 1,
    Exp10 "exp10" 1,
    ExpM1 "expm1" 1,
    Log "log" 1,
    Log2 "log2" 1,
    Log10 "log10" 1,
    Log1P "log1p" 1,
    Pow "pow" 2,
    /// The exponent is a scalar `i32`.
    PowI "powi" 2,
    /// The exponent is an `i32` a lane.
    LdExp "ldexp" 2,
    Sin "sin" 1,
    Cos "cos" 1,
    Tan "tan" 1,
    Asin "asin" 1,
    Acos "acos" 1,
    Atan "atan" 1,
    Atan2 "atan2" 2,
    Sinh "sinh" 1,
    Cosh "cosh" 1,
    Tanh "tanh" 1,
    Asinh "asinh" 1,
    Acosh "acosh" 1,
    Atanh "atanh" 1,
    Erf "erf" 1,
    Erfc "erfc" 1,
    Gamma "tgamma" 1,
    LogGamma "lgamma" 1,
    BesselJ0 "j0" 1,
    BesselJ1 "j1" 1,
    BesselY0 "y0" 1,
    BesselY1 "y1" 1,
}

impl Math {
    /// Whether a processor does it in a few instructions, also on vectors, rather than by a call.
    pub fn is_instruction(self) -> bool {
        use Math::*;
        matches!(self, Add | Sub | Mul | Div | Neg | Convert | ChainMul)
            || matches!(
                self,
                Abs | CopySign | Min | Max | Sqrt | PowI | StraightThrough | FirstOrder
            )
    }
}

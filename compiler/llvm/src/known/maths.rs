//! Recognises float functions: LLVM's intrinsics, the C library's, and the `libm` crate's.

use autodiff_ir::Math;

use super::names;
use crate::api::{Module, Node, Ty, TypeKind};

/// Begins the name of a function that keeps an operation of the engine's whole, in a derivative
/// that will be differentiated again.
pub fn own_name(math: Math) -> String {
    format!("autodiff:{} ", math.name())
}

fn is_single(ty: Ty) -> bool {
    ty.lane().kind() == TypeKind::LLVMFloatTypeKind
}

/// The usual name of a function of the C library.
pub fn c_name(math: Math, ty: Ty) -> String {
    format!("{}{}", math.name(), if is_single(ty) { "f" } else { "" })
}

/// Another name for it, if the program has taken the usual one for something of its own. Only glibc
/// has such names.
pub fn unclaimed_name(module: Module, math: Math, ty: Ty) -> Option<String> {
    let is_taken = module.function(&c_name(math, ty)).is_some_and(|it| !it.is_declaration());
    let is_call = !math.is_instruction() && module.triple().contains("-linux-gnu");
    (is_taken && is_call)
        .then(|| format!("{}f{}", math.name(), if is_single(ty) { 32 } else { 64 }))
}

/// The name of the Bessel function in the derivative of `math`, if the program has taken it and there is
/// no other. Whoever defines one of the longer names, such as `cos`, means that function.
pub fn claimed_bessel(module: Module, math: Math) -> Option<&'static str> {
    let names = match math {
        Math::BesselJ0 | Math::BesselJ1 => ["j0", "j1", "j0f", "j1f"],
        Math::BesselY0 | Math::BesselY1 => ["y0", "y1", "y0f", "y1f"],
        _ => return None,
    };
    let is_taken = |name: &&str| module.function(name).is_some_and(|it| !it.is_declaration());
    names.into_iter().find(is_taken).filter(|_| !module.triple().contains("-linux-gnu"))
}

/// What a float function computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Plain(Math),
    /// Gives two results, the second perhaps through a pointer.
    Pair(Pair),
    /// Gives an integer.
    Discrete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pair {
    SinCos,
    /// The mantissa and the exponent.
    Frexp,
    /// The fraction and the integral part.
    Modf,
    /// The logarithm of gamma, and its sign.
    LogGammaSign,
    /// The remainder, and the low bits of the quotient.
    RemainderQuotient,
}

impl Known {
    /// Whether every implementation gives the same bits, so that LLVM may fold and rewrite it.
    pub fn is_exact(self) -> bool {
        use Math::*;
        matches!(self, Known::Plain(Abs | CopySign | Min | Max | Round | Sqrt | MulAdd | PowI))
    }
}

pub fn recognise(function: Node) -> Option<Known> {
    recognise_with(function, function.content_type().result())
}

/// Whether it would be recognised, if it did not return its float as bytes.
pub fn is_veiled(function: Node) -> bool {
    let result = function.content_type().result();
    result.is_vector()
        && result.lane() == function.context().int(8)
        && function.parameters().next().and_then(|it| recognise_with(function, it.ty())).is_some()
}

fn recognise_with(function: Node, result: Ty) -> Option<Known> {
    let parameters = function.content_type().parameters();
    if !parameters.first()?.is_float() {
        return None;
    }
    let is_named = |math: &Math| function.name().starts_with(&own_name(*math));
    if let Some(math) = [Math::ChainMul, Math::StraightThrough].into_iter().find(is_named) {
        return Some(Known::Plain(math));
    }
    let known = match function.intrinsic_name() {
        Some(name) => intrinsic(&name)?,
        None => {
            let is_c = function.is_declaration() && !function.name().starts_with('_');
            let name = if is_c { function.name() } else { libm_name(function)? };
            let is_single = parameters[0].kind() == TypeKind::LLVMFloatTypeKind;
            // The crate's generic functions have one name for both widths.
            let single = || single_precision(&name).filter(|_| is_single);
            single().or_else(|| c_function(&name).filter(|_| !is_c || !is_single))?
        }
    };
    fits(known, &parameters, result).then_some(known)
}

/// The last part of the name of a function of the `libm` crate.
fn libm_name(function: Node) -> Option<String> {
    let symbol = function.name();
    let path = symbol.contains("4libm").then(|| names::path(&symbol))?;
    let inside = path.strip_prefix("libm::math::").filter(|inside| !inside.contains(' '))?;
    inside.rsplit("::").next().map(str::to_owned)
}

fn intrinsic(name: &str) -> Option<Known> {
    Some(Known::Plain(match name {
        "minnum" | "minimum" | "minimumnum" => Math::Min,
        "maxnum" | "maximum" | "maximumnum" => Math::Max,
        "fmuladd" => Math::MulAdd,
        "powi" => Math::PowI,
        _ => return c_function(name),
    }))
}

fn single_precision(name: &str) -> Option<Known> {
    c_function(if name == "lgammaf_r" { "lgamma_r" } else { name.strip_suffix('f')? })
}

/// A function of the C library, by the name that it has for `double`.
fn c_function(name: &str) -> Option<Known> {
    use Math::*;
    Some(Known::Plain(match name {
        "sincos" => return Some(Known::Pair(Pair::SinCos)),
        "frexp" => return Some(Known::Pair(Pair::Frexp)),
        "modf" => return Some(Known::Pair(Pair::Modf)),
        "lgamma_r" => return Some(Known::Pair(Pair::LogGammaSign)),
        "remquo" => return Some(Known::Pair(Pair::RemainderQuotient)),
        "ilogb" | "lround" | "llround" | "lrint" | "llrint" => return Some(Known::Discrete),
        "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "roundeven" | "logb" => Round,
        "fminimum" | "fminimum_num" => Min,
        "fmaximum" | "fmaximum_num" => Max,
        "scalbn" => LdExp,
        _ => {
            let is_instruction =
                |math| matches!(math, Add | Sub | Mul | Div | Neg | Convert | PowI);
            let is_ours = |math| {
                matches!(
                    math,
                    ChainMul | StraightThrough | FirstOrder | RecipEstimate | RsqrtEstimate
                )
            };
            let mut functions = Math::ALL.iter().copied();
            functions
                .find(|&math| math.name() == name && !is_instruction(math) && !is_ours(math))?
        }
    }))
}

/// Whether the signature is the usual one, since a name alone proves little.
fn fits(known: Known, parameters: &[Ty], result: Ty) -> bool {
    let float = parameters[0];
    let is_i32 = |ty: Ty| ty.kind() == TypeKind::LLVMIntegerTypeKind && ty.int_bits() == 32;
    match known {
        Known::Plain(Math::PowI | Math::LdExp) => {
            result == float && matches!(parameters, [_, exponent] if is_i32(exponent.lane()))
        }
        Known::Plain(math) => {
            let all_floats = parameters.iter().all(|&ty| ty == float);
            result == float && parameters.len() == math.arity() && all_floats
        }
        Known::Pair(pair) => {
            let inputs = if pair == Pair::RemainderQuotient { 2 } else { 1 };
            let Some((floats, rest)) = parameters.split_at_checked(inputs) else { return false };
            let returns_both = result.is_struct() && result.field_count() == 2;
            floats.iter().all(|&ty| ty == float)
                && match rest {
                    [] => returns_both && result.field(0) == float,
                    [second] => pair != Pair::SinCos && second.is_pointer() && result == float,
                    [a, b] => pair == Pair::SinCos && a.is_pointer() && b.is_pointer(),
                    _ => false,
                }
        }
        Known::Discrete => {
            parameters.len() == 1 && result.lane().kind() == TypeKind::LLVMIntegerTypeKind
        }
    }
}

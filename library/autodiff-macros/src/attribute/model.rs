//! Matches activities with parameters, and rejects those that do not fit.

use std::collections::HashSet;

use proc_macro2::Ident;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::{
    Error, FnArg, Generics, Receiver, ReceiverKind, Result, ReturnType, Type, parse_quote,
    parse_quote_spanned,
};

use super::borrowing::{self, Borrowing};
use super::fallible::Fallible;
use crate::arguments::{Activity, Arguments, WrittenActivity};
use crate::function::Function;
use crate::library::LIBRARY;
use crate::names::Names;
use crate::types;

/// A request that makes sense.
pub struct Derivative<'a> {
    pub function: &'a Function,
    pub arguments: &'a Arguments,
    /// The function's generics, and what the derivative needs besides.
    pub generics: Generics,
    pub parameters: Vec<Parameter>,
    pub output: Option<Output>,
}

pub struct Parameter {
    pub name: Ident,
    /// The names of the parameters that hold the shadows, if `role` has any.
    pub shadows: Vec<Ident>,
    /// One slice holds the tangents of a whole batch.
    pub stacked: bool,
    pub receiver: Option<Receiver>,
    pub ty: Type,
    pub role: Role,
}

/// How a parameter crosses the boundary. A type is that of the value or pointee.
pub enum Role {
    Constant,
    /// A `Const` `&mut T`.
    Scratch,
    Active(Type),
    DualValue(Type),
    DualShared(Type),
    DualMutable(Type),
    DuplicatedShared(Type),
    DuplicatedMutable(Type),
    DualRaw(Type),
    DuplicatedRaw(Type),
    Borrowing(Box<Borrowing>),
}

pub struct Output {
    /// The type that the activity applies to, which for a fallible result is that in `Ok`.
    pub ty: Type,
    pub activity: Activity,
    /// The name of the parameter that holds the seed, in reverse mode.
    pub seed: Ident,
    pub fallible: Option<Fallible>,
}

impl<'a> Derivative<'a> {
    pub fn new(function: &'a Function, arguments: &'a Arguments) -> Result<Self> {
        let signature = &function.signature;
        if arguments.name.unraw() == signature.ident.unraw() {
            let message = "the derivative needs a name other than the function's";
            return Err(Error::new(arguments.name.span(), message));
        }
        let result = result_with_activity(function, arguments)?;

        // The user's names are reserved first, so that only added ones give way.
        let mut names = Names::default();
        let primal_names: Vec<_> =
            signature.inputs.iter().enumerate().map(|(i, input)| names.primal(input, i)).collect();

        let mut generics = signature.generics.clone();
        let mut parameters = Vec::new();
        for ((input, written), name) in
            signature.inputs.iter().zip(&arguments.activities).zip(primal_names)
        {
            let receiver = match input {
                FnArg::Receiver(receiver) => Some(receiver.clone()),
                FnArg::Typed(_) => None,
            };
            let mut ty = input_type(input);
            if written.activity != Activity::Const {
                types::name_impl_traits(&mut ty, &mut generics);
            }
            let role = match written.activity {
                Activity::Const => Role::new(written, &ty)?,
                Activity::Duplicated | Activity::Dual | Activity::DualOnly
                    if borrowing::applies(&ty) =>
                {
                    let is_reverse = written.activity == Activity::Duplicated;
                    Role::Borrowing(Box::new(Borrowing::new(&mut ty, is_reverse, &mut generics)?))
                }
                _ => {
                    types::name_inner_lifetimes(&mut ty, &mut generics);
                    Role::new(written, &ty)?
                }
            };
            let stacked = arguments.width > 1 && role.is_stacked_in_batch(written)?;
            let shadow = format!("d{}", name.unraw());
            let shadows = if arguments.width == 1 || stacked {
                vec![names.fresh(shadow)]
            } else {
                (0..arguments.width).map(|k| names.fresh(format!("{shadow}_{k}"))).collect()
            };
            parameters.push(Parameter { name, shadows, stacked, receiver, ty, role });
        }
        let output = result
            .map(|(ty, written)| {
                let fallible = Fallible::of(ty).filter(|_| written.activity != Activity::Const);
                let value = fallible.as_ref().map_or_else(|| ty.clone(), Fallible::value);
                let output = Output::new(&value, written, names.fresh("seed".to_owned()));
                output.map(|output| Output { fallible, ..output })
            })
            .transpose()?;

        let mut derivative = Self { function, arguments, generics, parameters, output };
        derivative.keep_result_borrowing_from_primal();
        derivative.require_differentiable();
        Ok(derivative)
    }

    /// A shadow is a second reference, which would leave an elided result lifetime ambiguous.
    fn keep_result_borrowing_from_primal(&mut self) {
        let Some(output) = &mut self.output else { return };
        let borrows =
            |parameter: &Parameter| matches!(types::peel(&parameter.ty), Type::Reference(_));
        let Some(lender) = self.parameters.iter_mut().find(|parameter| borrows(parameter)) else {
            return;
        };
        let whole = output.fallible.as_ref().map_or(&output.ty, |fallible| &fallible.whole);
        if lender.receiver.is_some() || !types::elides_lifetime(whole) {
            return;
        }
        let Type::Reference(mut reference) = types::peel(&lender.ty).clone() else { return };
        let lifetime = reference.lifetime.take().filter(|lifetime| lifetime.ident != "_");
        let lifetime = lifetime.unwrap_or_else(|| {
            self.generics.params.insert(0, parse_quote!('primal));
            parse_quote!('primal)
        });
        types::name_elided_lifetimes(&mut output.ty, &lifetime);
        if let Some(fallible) = &mut output.fallible {
            types::name_elided_lifetimes(&mut fallible.whole, &lifetime);
        }
        reference.lifetime = Some(lifetime);
        lender.ty = Type::Reference(reference);
    }

    /// Bounds generic types on the derivative, so that the function itself need not.
    fn require_differentiable(&mut self) {
        let associated = self.is_associated();
        let result = self.output.iter().filter(|output| output.activity != Activity::Const);
        let differentiated = (self.parameters.iter())
            .flat_map(|parameter| parameter.role.differentiable_types())
            .chain(result.map(|output| &output.ty));
        let mut bounded = HashSet::new();
        for ty in differentiated {
            // An enclosing `impl` may have parameters that cannot be seen from here.
            let generic = associated || types::mentions_type_parameter(ty, &self.generics);
            let text = ty.to_token_stream().to_string();
            if !generic || types::elides_lifetime(ty) || !bounded.insert(text.clone()) {
                continue;
            }
            types::require_differentiable(ty, &mut self.generics);
            if text == "Self" {
                // Keeps a trait with such a default method usable as `dyn Trait`.
                let predicates = &mut self.generics.make_where_clause().predicates;
                predicates.push(parse_quote!(Self: ::core::marker::Sized));
            }
        }
        if let Some(Output { fallible: Some(Fallible { whole, is_alias: true }), ty, .. }) =
            &self.output
            && bounded.contains(&ty.to_token_stream().to_string())
        {
            let predicates = &mut self.generics.make_where_clause().predicates;
            predicates.push(parse_quote!(#whole: #LIBRARY::__private::Returned));
        }
    }

    pub fn is_associated(&self) -> bool {
        self.arguments.associated || self.function.is_evidently_associated()
    }
}

/// Checks the number of activities, and pairs the result with the last one.
pub fn result_with_activity<'a>(
    function: &'a Function,
    arguments: &'a Arguments,
) -> Result<Option<(&'a Type, &'a WrittenActivity)>> {
    let inputs = function.signature.inputs.len();
    let found = arguments.activities.len();
    let result = match &function.signature.output {
        // A written `-> ()` may go with an activity or without.
        ReturnType::Type(_, ty) if !types::is_unit(ty) || found == inputs + 1 => Some(&**ty),
        _ => None,
    };
    let expected = inputs + usize::from(result.is_some());
    if found == expected {
        return Ok(result.zip(arguments.activities.last()));
    }
    let name = &function.signature.ident;
    let parameters = if inputs == 1 { "parameter" } else { "parameters" };
    let activities = if expected == 1 { "activity" } else { "activities" };
    let result = if result.is_some() { "a result" } else { "no result" };
    let message = format!(
        "expected {expected} {activities}, found {found}: \
         `{name}` has {inputs} {parameters} and {result}"
    );
    let surplus = arguments.activities.get(expected);
    Err(Error::new(surplus.map_or(arguments.last, |written| written.word.span()), message))
}

pub fn input_type(input: &FnArg) -> Type {
    let receiver = match input {
        FnArg::Receiver(receiver) => receiver,
        FnArg::Typed(typed) => return (*typed.ty).clone(),
    };
    let span = receiver.self_token.span;
    match &receiver.kind {
        ReceiverKind::Reference(_, lifetime, mutability) => {
            parse_quote_spanned!(span=> &#lifetime #mutability Self)
        }
        ReceiverKind::Typed(_, ty) => (**ty).clone(),
        _ => parse_quote_spanned!(span=> Self),
    }
}

impl Role {
    pub fn new(written: &WrittenActivity, ty: &Type) -> Result<Self> {
        let word = &written.word;
        let misfit = |message: String| Err(Error::new(word.span(), message));
        let ty = types::peel(ty);
        let mutable = matches!(ty, Type::Reference(reference) if reference.mutability.is_some());
        Ok(match (written.activity, ty) {
            (Activity::Const, _) if mutable => Self::Scratch,
            (Activity::Const, _) => Self::Constant,
            (Activity::Active | Activity::ActiveOnly, Type::Reference(_) | Type::Ptr(_)) => {
                return misfit(format!(
                    "`{word}` is for a parameter passed by value; \
                     a reference or pointer takes `Duplicated`"
                ));
            }
            (Activity::Active | Activity::ActiveOnly, _) => Self::Active(ty.clone()),
            (Activity::Duplicated, Type::Reference(to)) if mutable => {
                Self::DuplicatedMutable((*to.elem).clone())
            }
            (Activity::Duplicated, Type::Reference(to)) => {
                Self::DuplicatedShared((*to.elem).clone())
            }
            (Activity::Duplicated, Type::Ptr(to)) => Self::DuplicatedRaw((*to.elem).clone()),
            (Activity::Duplicated, _) => {
                return misfit(format!(
                    "`{word}` is for a parameter written as a reference or pointer; \
                     one passed by value takes `Active`"
                ));
            }
            (_, Type::Reference(to)) if mutable => Self::DualMutable((*to.elem).clone()),
            (_, Type::Reference(to)) => Self::DualShared((*to.elem).clone()),
            (_, Type::Ptr(to)) => Self::DualRaw((*to.elem).clone()),
            (_, _) => Self::DualValue(ty.clone()),
        })
    }

    /// Fails unless the role can be batched as it is written.
    fn is_stacked_in_batch(&self, written: &WrittenActivity) -> Result<bool> {
        let word = &written.word;
        let message = if self.is_raw() {
            "a raw pointer cannot be differentiated at a width above 1, since its extent is \
             unknown; take a slice, or call a derivative of width 1 once per direction"
                .to_owned()
        } else if !written.is_stacked() {
            return Ok(false);
        } else if let Self::DualShared(to) | Self::DualMutable(to) = self
            && let Type::Slice(_) = types::peel(to)
        {
            return Ok(true);
        } else {
            format!(
                "`{word}` is for a parameter written as `&[T]` or `&mut [T]`; \
                 any other takes `Dual`, with one tangent per direction"
            )
        };
        Err(Error::new(word.span(), message))
    }

    fn differentiable_types(&self) -> &[Type] {
        match self {
            Self::Constant | Self::Scratch | Self::DualRaw(_) | Self::DuplicatedRaw(_) => &[],
            Self::Borrowing(borrowing) => &borrowing.leaves,
            Self::Active(ty)
            | Self::DualValue(ty)
            | Self::DualShared(ty)
            | Self::DualMutable(ty)
            | Self::DuplicatedShared(ty)
            | Self::DuplicatedMutable(ty) => std::slice::from_ref(ty),
        }
    }

    pub fn is_raw(&self) -> bool {
        matches!(self, Self::DualRaw(_) | Self::DuplicatedRaw(_))
    }
}

impl Output {
    pub fn new(ty: &Type, written: &WrittenActivity, seed: Ident) -> Result<Self> {
        let WrittenActivity { activity, word } = written;
        let output = Self { ty: ty.clone(), activity: *activity, seed, fallible: None };
        let message = match (activity, types::peel(ty)) {
            (Activity::Duplicated, _) => format!(
                "`{word}` is only for parameters; the result takes `Active`, `ActiveOnly` or `Const`"
            ),
            (Activity::Const, _) => return Ok(output),
            (_, Type::Reference(_) | Type::Ptr(_)) => {
                format!("a result that is `{word}` must be returned by value")
            }
            _ if types::mentions(ty, &|word| word == "impl") => {
                format!("a result that is `{word}` needs a named type, not `impl Trait`")
            }
            _ => return Ok(output),
        };
        Err(Error::new(word.span(), message))
    }
}

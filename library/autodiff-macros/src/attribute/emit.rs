//! Writes the derivative: its signature, and a body that hands everything to the library.

use autodiff_request::{Description, Mode};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Meta, ReceiverKind, Type};

use super::model::{Derivative, Output, Parameter, Role};
use crate::arguments::Activity;
use crate::library::LIBRARY;
use crate::tokens::{free_function_witness, list, local, tuple_or_single};
use crate::{site, types};

pub fn derivative(derivative: &Derivative) -> TokenStream {
    let Derivative { function, arguments, generics, parameters, output } = derivative;
    let name = &arguments.name;
    let visibility = &function.visibility;
    let where_clause = &generics.where_clause;
    let attributes = function.attributes.iter().filter_map(inherited);
    let is_unsafe = function.is_unsafe() || parameters.iter().any(|p| p.role.is_raw());
    let unsafety = is_unsafe.then(|| quote!(unsafe));
    let documentation = documentation(derivative, is_unsafe);

    let inputs = parameters.iter().map(declaration);
    let seed = output.as_ref().and_then(|Output { ty, activity, seed, .. }| {
        let ty = per_direction(derivative, ty);
        matches!(activity, Activity::Active | Activity::ActiveOnly).then(|| quote!(#seed: #ty))
    });
    let Returned { pattern, types, values } = returned(derivative);
    let fallible = output.as_ref().and_then(|output| output.fallible.as_ref());
    let return_type = match (fallible, tuple_or_single(&types)) {
        (Some(fallible), ty) => Some(fallible.with(ty.unwrap_or(quote!(()))).into_token_stream()),
        (None, ty) => ty,
    };
    let return_type = return_type.map(|ty| quote!(-> #ty));
    let return_value = tuple_or_single(&values);

    let description = description(derivative);
    let site = format_ident!("__AutodiffSite");
    let site_declaration = site::declare(&site, &description);
    let (witness, witness_use) =
        (!derivative.is_associated()).then(|| free_function_witness(&description.name)).unzip();
    let roles = list(parameters.iter().map(|parameter| role(derivative, parameter)));
    let roles_name = local("__roles");
    let primals = list(parameters.iter().map(|parameter| parameter.name.to_token_stream()));
    let bindings: Vec<_> = (0..parameters.len()).map(|i| local(&format!("__value{i}"))).collect();
    let bindings_pattern = list(bindings.iter().map(ToTokens::to_token_stream));
    let outcome = outcome(derivative);
    let call = function.call(derivative.is_associated(), &bindings);
    let request = quote!(#site, #primals, #roles_name, #outcome, |#bindings_pattern| #call);
    let answer = match fallible {
        Some(_) => {
            quote!(#LIBRARY::__private::try_differentiate(#request, |#pattern| { #return_value }))
        }
        None => quote!(let #pattern = #LIBRARY::__private::differentiate(#request); #return_value),
    };

    quote! {
        #witness
        #[doc = #documentation]
        #(#attributes)*
        #[track_caller]
        #[allow(clippy::too_many_arguments)]
        #visibility #unsafety fn #name #generics(#(#inputs,)* #seed) #return_type #where_clause {
            #site_declaration
            #witness_use
            let #roles_name = #roles;
            #answer
        }
    }
}

/// The width, if it is above 1.
fn batch_width(derivative: &Derivative) -> Option<Literal> {
    let width = derivative.arguments.width;
    (width > 1).then(|| Literal::u32_unsuffixed(width))
}

/// The type that holds one `ty` for each direction.
fn per_direction(derivative: &Derivative, ty: &Type) -> TokenStream {
    batch_width(derivative).map_or_else(|| quote!(#ty), |width| quote!([#ty; #width]))
}

/// What the derivative takes over from one of the function's attributes.
fn inherited(attribute: &Attribute) -> Option<TokenStream> {
    let name = attribute.path().get_ident()?.to_string();
    match (name.as_str(), &attribute.meta) {
        ("allow" | "cfg" | "target_feature", _) | ("doc", Meta::List(_)) => {
            Some(quote!(#attribute))
        }
        ("expect", Meta::List(list)) => {
            let lints = &list.tokens;
            Some(quote!(#[allow(#lints)]))
        }
        ("deprecated", _) => Some(quote!(#attribute #[allow(deprecated)])),
        _ => None,
    }
}

fn documentation(derivative: &Derivative, is_unsafe: bool) -> String {
    let function = derivative.function.signature.ident.unraw();
    let mode = match derivative.arguments.mode {
        Mode::Forward => "forward",
        Mode::Reverse => "reverse",
    };
    let mut text = format!("The {mode}-mode derivative of `{function}`.");
    if is_unsafe {
        text += &format!(
            "\n\n# Safety\n\nThe call must be valid for `{function}`. The shadow of a raw pointer \
             must be valid wherever the pointer is used, and overlap nothing that is written. \
             Unless it leads to nothing but floats of one type, the function may use it for one \
             value only."
        );
    }
    text
}

fn description(derivative: &Derivative) -> Description {
    let function = derivative.function.signature.ident.unraw().to_string();
    let attribute = proc_macro::Span::call_site();
    Description {
        file: attribute.file(),
        line: u32::try_from(attribute.line()).unwrap_or(0),
        column: u32::try_from(attribute.column()).unwrap_or(0),
        ..site::describe(derivative.arguments, function)
    }
}

/// The parameter, followed by its shadows if it has any.
fn declaration(parameter: &Parameter) -> TokenStream {
    let Parameter { name, shadows, receiver, ty, role, .. } = parameter;
    let primal = match receiver.as_ref().map(|receiver| &receiver.kind) {
        Some(ReceiverKind::Reference(and, lifetime, mutability)) => {
            quote!(#and #lifetime #mutability #name)
        }
        Some(ReceiverKind::Value) => quote!(#name),
        _ => quote!(#name: #ty),
    };
    let shadow_type = match role {
        Role::Constant | Role::Scratch | Role::Active(_) => return primal,
        Role::DualValue(_) | Role::DualRaw(_) => quote!(#ty),
        Role::DualShared(to) => quote!(&#to),
        Role::DualMutable(to) | Role::DuplicatedShared(to) | Role::DuplicatedMutable(to) => {
            quote!(&mut #to)
        }
        Role::DuplicatedRaw(to) => quote!(*mut #to),
        Role::Borrowing(borrowing) => borrowing.shadow.to_token_stream(),
    };
    quote!(#primal #(, #shadows: #shadow_type)*)
}

/// Names a type that must meet `requirement`, so that rustc complains once, and at the type.
///
/// A generic type cannot be checked in a constant; the derivative's `where` clause covers that.
fn checked(derivative: &Derivative, requirement: &str, ty: &Type) -> TokenStream {
    if derivative.is_associated() || types::mentions_parameter(ty, &derivative.generics) {
        return quote!(#ty);
    }
    let requirement = format_ident!("{requirement}");
    quote!(#LIBRARY::__private::Checked<#ty, { #LIBRARY::__private::#requirement::<#ty>() }>)
}

/// A call of one of the library's constructors for a `Differentiable` type.
fn construct(
    derivative: &Derivative,
    constructor: &str,
    ty: &Type,
    arguments: TokenStream,
) -> TokenStream {
    let constructor = format_ident!("{constructor}");
    let ty = checked(derivative, "require_differentiable", ty);
    match batch_width(derivative) {
        Some(width) => {
            quote!(#LIBRARY::__private::batch::#constructor::<#ty, #width>(#arguments))
        }
        None => quote!(#LIBRARY::__private::#constructor::<#ty>(#arguments)),
    }
}

fn role(derivative: &Derivative, parameter: &Parameter) -> TokenStream {
    let Parameter { name, shadows, stacked, role, ty, .. } = parameter;
    let is_forward = derivative.arguments.mode == Mode::Forward;
    let label = name.unraw().to_string();
    let shadow = match &shadows[..] {
        [tangent] if *stacked => {
            let split = match role {
                Role::DualMutable(_) => quote!(split_mut),
                _ => quote!(split),
            };
            let derivative = derivative.arguments.name.unraw().to_string();
            quote!(#LIBRARY::__private::#split(#derivative, #label, &*#name, #tangent))
        }
        [shadow] => quote!(#shadow),
        _ => quote!([#(#shadows),*]),
    };
    let shadowed =
        |constructor, ty| construct(derivative, constructor, ty, quote!(#label, #shadow));
    match role {
        Role::Constant if matches!(types::peel(ty), Type::Reference(_)) => {
            quote!(#LIBRARY::__private::SharedOf::new(&#name).role())
        }
        Role::Constant => quote!(#LIBRARY::__private::Constant),
        Role::Scratch => quote!(#LIBRARY::__private::ScratchOf::new(&#name).role()),
        Role::Active(ty) => construct(derivative, "active", ty, quote!(#label, &#name)),
        Role::DualValue(ty) => shadowed("dual_value", ty),
        Role::DualShared(to) => shadowed("dual_shared", to),
        Role::DualMutable(to) => shadowed("dual_mutable", to),
        Role::DuplicatedShared(to) => shadowed("duplicated_shared", to),
        Role::DuplicatedMutable(to) => shadowed("duplicated_mutable", to),
        Role::DualRaw(to) | Role::DuplicatedRaw(to) => {
            // Bytes are `Differentiable`, but floats behind a pointer to them would go unseen.
            let requirement =
                if types::is_integer(to) { "require_float" } else { "require_differentiable" };
            let to = checked(derivative, requirement, to);
            let constructor = if types::is_mutable_pointer(ty) {
                quote!(raw_mutable)
            } else {
                quote!(raw_shared)
            };
            quote!(unsafe { #LIBRARY::__private::#constructor::<#to, #is_forward>(#label, #shadow) })
        }
        Role::Borrowing(borrowing) => {
            let (form, width) = (&borrowing.form, shadows.len());
            let (first, rest) = (&shadows[0], &shadows[1..]);
            let shadows = quote!([&raw const #first #(, (&raw const #rest).cast())*]);
            quote!(unsafe {
                #LIBRARY::__private::Borrowing::<#form, _, #width, #is_forward>::new(#label, #shadows)
            })
        }
    }
}

fn outcome(derivative: &Derivative) -> TokenStream {
    match &derivative.output {
        Some(Output { ty, activity: Activity::Active | Activity::ActiveOnly, seed, .. }) => {
            construct(derivative, "seeded", ty, quote!(#seed))
        }
        Some(Output { ty, activity: Activity::Dual | Activity::DualOnly, .. }) => {
            construct(derivative, "with_tangent", ty, quote!())
        }
        _ => quote!(#LIBRARY::__private::Constant),
    }
}

/// What the derivative returns, and the pattern that takes it from the library's answer.
struct Returned {
    pattern: TokenStream,
    types: Vec<TokenStream>,
    values: Vec<TokenStream>,
}

fn returned(derivative: &Derivative) -> Returned {
    let (mut types, mut values) = (Vec::new(), Vec::new());
    let mut give = |value: TokenStream, ty: TokenStream| {
        types.push(ty);
        values.push(value.clone());
        value
    };
    let value = local("__result").into_token_stream();
    let tangent = local("__tangent").into_token_stream();
    let width = derivative.arguments.width;
    let result = match &derivative.output {
        None | Some(Output { activity: Activity::ActiveOnly, .. }) => quote!(_),
        Some(Output { ty, activity: Activity::Dual, .. }) if width > 1 => {
            let tangents: Vec<_> = (0..width).map(|k| local(&format!("__tangent{k}"))).collect();
            let length = Literal::u32_unsuffixed(width + 1);
            give(quote!([#value, #(#tangents),*]), quote!([#ty; #length]));
            quote!((#value, [#(#tangents),*]))
        }
        Some(Output { ty, activity: Activity::Dual, .. }) => {
            let (value, tangent) = (give(value, quote!(#ty)), give(tangent, quote!(#ty)));
            quote!((#value, #tangent))
        }
        Some(Output { ty, activity: Activity::DualOnly, .. }) => {
            let tangent = give(tangent, per_direction(derivative, ty));
            quote!((_, #tangent))
        }
        Some(Output { ty, .. }) => give(value, quote!(#ty)),
    };
    let gradients: Vec<_> = (derivative.parameters.iter().enumerate())
        .map(|(position, parameter)| match &parameter.role {
            Role::Active(ty) => {
                let gradient = local(&format!("__gradient{position}"));
                give(quote!(#gradient), per_direction(derivative, ty))
            }
            _ => quote!(_),
        })
        .collect();
    let gradients = list(gradients.into_iter());
    Returned { pattern: quote!((#result, #gradients)), types, values }
}

//! Writes the function with its new body.

use autodiff_request::Mode;
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;

use super::body;
use super::model::{Kind, Parameter, Rule, entry_point};
use crate::attribute::Function;
use crate::tokens::{free_function_witness, list, local, tuple_or_single};

pub fn function(mut function: Function, rule: &Rule) -> TokenStream {
    let name = rule.name.unraw().to_string();
    let subject = format!("{name}_for_{}", function.signature.ident.unraw());
    let (witness, witness_use) =
        (!rule.associated).then(|| free_function_witness(&subject)).unzip();
    let entry_point = format_ident!("{}", entry_point(rule.mode));
    let values = list(rule.parameters.iter().map(|parameter| parameter.name.to_token_stream()));
    let kinds = list(rule.parameters.iter().map(kind));
    let output = if rule.varied_result().is_some() { quote!(Varied) } else { quote!(Fixed) };
    let call = function_adapter(&function, rule);
    let derive = rule_adapter(&function, rule);
    let body = body::take_closure(&mut function, &rule.parameters);
    function.body = quote!({
        #witness_use
        ::autodiff::__private::#entry_point(
            #values,
            (#name, #kinds, ::autodiff::__private::#output),
            #body,
            #call,
            #derive,
        )
    });
    quote!(#witness #function)
}

fn kind(parameter: &Parameter) -> TokenStream {
    let label = parameter.name.unraw().to_string();
    match parameter.kind {
        Kind::Cloned => quote!(::autodiff::__private::Cloned),
        Kind::Owned => quote!(::autodiff::__private::Owned),
        Kind::ByValue => quote!(::autodiff::__private::ByValue(#label)),
        Kind::Shared => quote!(::autodiff::__private::Shared(#label)),
        Kind::Mutable => quote!(::autodiff::__private::Mutable(#label)),
    }
}

/// A name for each parameter, and the pattern that binds them from a list.
fn bindings(rule: &Rule, stem: &str) -> (Vec<Ident>, TokenStream) {
    let names: Vec<_> =
        (0..rule.parameters.len()).map(|i| local(&format!("__{stem}{i}"))).collect();
    let pattern = list(names.iter().map(ToTokens::to_token_stream));
    (names, pattern)
}

fn function_adapter(function: &Function, rule: &Rule) -> TokenStream {
    let (values, values_pattern) = bindings(rule, "value");
    let (kept, kept_pattern) = bindings(rule, "kept");
    let arguments: Vec<_> =
        kept.iter().zip(values).map(|(kept, value)| quote!(#kept.for_function(#value))).collect();
    let call = function.call(rule.associated, &arguments);
    quote!(|#values_pattern, #kept_pattern| #call)
}

/// The arguments of the rule, or what it returns: each expression with its type.
#[derive(Default)]
struct Typed {
    expressions: Vec<TokenStream>,
    types: Vec<TokenStream>,
}

impl Typed {
    fn push(&mut self, expression: TokenStream, ty: TokenStream) {
        self.expressions.push(expression);
        self.types.push(ty);
    }
}

fn rule_adapter(function: &Function, rule: &Rule) -> TokenStream {
    let (kept, kept_pattern) = bindings(rule, "kept");
    let (scratch, scratch_pattern) = bindings(rule, "scratch");
    let (primals, shadows) = (bindings(rule, "primal").0, bindings(rule, "shadow").0);
    let (result, derivative) = (local("__result"), local("__derivative"));
    let forward = rule.mode == Mode::Forward;

    // A derivative by value is taken from its slot, or put there. The outputs are those slots.
    let (mut inputs, mut outputs) = (Typed::default(), Typed::default());
    for ((Parameter { kind, ty, .. }, primal), shadow) in
        rule.parameters.iter().zip(&primals).zip(&shadows)
    {
        let primal_type = match kind {
            Kind::Cloned | Kind::ByValue => quote!(#ty),
            Kind::Owned | Kind::Shared => quote!(&#ty),
            Kind::Mutable => quote!(&mut #ty),
        };
        inputs.push(quote!(#primal), primal_type);
        match kind {
            Kind::Cloned | Kind::Owned => {}
            Kind::ByValue if forward => inputs.push(quote!(#shadow.take().unwrap()), quote!(#ty)),
            Kind::ByValue => outputs.push(quote!(#shadow), quote!(#ty)),
            Kind::Shared if forward => inputs.push(quote!(#shadow), quote!(&#ty)),
            Kind::Shared | Kind::Mutable => inputs.push(quote!(#shadow), quote!(&mut #ty)),
        }
    }
    if let Some(output) = &rule.result {
        let ty = &output.ty;
        inputs.push(quote!(#result), quote!(&#ty));
    }
    match rule.varied_result() {
        Some(ty) if forward => outputs.push(quote!(#derivative), quote!(#ty)),
        Some(ty) => inputs.push(quote!(#derivative.take().unwrap()), quote!(#ty)),
        None => {}
    }

    let Typed { expressions: arguments, types: parameter_types } = inputs;
    let slots = outputs.expressions;
    let returned: Vec<_> =
        (0..slots.len()).map(|i| local(&format!("__returned{i}")).into_token_stream()).collect();
    let returned_pattern = tuple_or_single(&returned).unwrap_or_else(|| quote!(()));
    let return_type = tuple_or_single(&outputs.types).map(|ty| quote!(-> #ty));
    let (path, pointer) = (&rule.path, local("__rule"));
    let unsafety = function.is_unsafe().then(|| quote!(unsafe));
    // The pointer's type turns any wrong signature into one error, at the rule's name.
    quote! {
        |#kept_pattern, #scratch_pattern, #result, #derivative| {
            let #pointer: #unsafety fn(#(#parameter_types),*) #return_type = #path;
            #(let (#primals, #shadows) = #kept.for_rule(#scratch);)*
            let #returned_pattern = #unsafety { #pointer(#(#arguments),*) };
            #(*#slots = ::core::option::Option::Some(#returned);)*
        }
    }
}

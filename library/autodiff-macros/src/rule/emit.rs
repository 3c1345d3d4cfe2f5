//! Writes the function with its new body.

use autodiff_request::Mode;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::FnArg;
use syn::ext::IdentExt;

use super::body;
use super::model::{Kind, Parameter, Rule, entry_point};
use crate::function::Function;
use crate::library::LIBRARY;
use crate::tokens::{free_function_witness, list, local, tuple_or_single};
use crate::types::mentions;

/// The method that ends the call, and that each rule goes before.
const RUN: &str = "__run_with_rules";

pub fn function(mut function: Function, rule: &Rule) -> TokenStream {
    let name = rule.name.unraw().to_string();
    let entry_point = format_ident!("{}", entry_point(rule.mode));
    let output = if rule.varied_result().is_some() { quote!(Varied) } else { quote!(Fixed) };
    let derive = rule_adapter(&function, rule);

    let is_wrapped = mentions(&function.body, &|word| word == RUN);
    let witness = if is_wrapped { None } else { wrap_body(&mut function, rule) };
    let kinds = list(rule.parameters.iter().zip(&function.signature.inputs).map(kind));
    let addition = quote!(#entry_point((#name, #kinds, #LIBRARY::__private::#output), #derive).);
    function.body = insert_before_run(function.body, &addition);
    quote!(#witness #function)
}

/// Returns the item, if any, that the new body needs beside the function.
fn wrap_body(function: &mut Function, rule: &Rule) -> Option<TokenStream> {
    let lends_copies = rule.parameters.iter().any(|parameter| parameter.kind == Kind::Mutable);
    let subject = format!("{}_for_{}", rule.name.unraw(), function.signature.ident.unraw());
    let (witness, witness_use) =
        (lends_copies && !rule.associated).then(|| free_function_witness(&subject)).unzip();
    let check = lends_copies.then(|| borrow_check(function, rule));
    let values = list(rule.parameters.iter().map(|parameter| parameter.name.to_token_stream()));
    let body = body::take_closure(function, &rule.parameters);
    let run = format_ident!("{RUN}");
    function.body = quote!({
        #witness_use
        #check
        #LIBRARY::__private::begin_call(#values, #body).#run()
    });
    witness
}

fn insert_before_run(tokens: TokenStream, addition: &TokenStream) -> TokenStream {
    let mut extended = TokenStream::new();
    for mut token in tokens {
        match &mut token {
            TokenTree::Ident(word) if word == RUN => extended.extend(addition.clone()),
            TokenTree::Group(group) if mentions(group, &|word| word == RUN) => {
                *group = Group::new(group.delimiter(), insert_before_run(group.stream(), addition));
            }
            _ => {}
        }
        extended.extend([token]);
    }
    extended
}

fn kind((parameter, input): (&Parameter, &FnArg)) -> TokenStream {
    let label = parameter.name.unraw().to_string();
    // The attribute that wrapped the body chose this name, and hygiene hides it from the others.
    let name = match input {
        FnArg::Typed(typed) => typed.pat.to_token_stream(),
        FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
    };
    match parameter.kind {
        Kind::Cloned => quote!(#LIBRARY::__private::Cloned),
        Kind::Owned => quote!(#LIBRARY::__private::Reference(#name).__kind()),
        Kind::ByValue => quote!(#LIBRARY::__private::ByValue(#label)),
        Kind::Shared => quote!(#LIBRARY::__private::Shared(#label)),
        Kind::Mutable => quote!(#LIBRARY::__private::Mutable(#label)),
    }
}

/// A name for each parameter, and the pattern that binds them from a list.
fn bindings(rule: &Rule, stem: &str) -> (Vec<Ident>, TokenStream) {
    let names: Vec<_> =
        (0..rule.parameters.len()).map(|i| local(&format!("__{stem}{i}"))).collect();
    let pattern = list(names.iter().map(ToTokens::to_token_stream));
    (names, pattern)
}

/// A call that never runs, and that compiles only if the function keeps no `&mut` argument.
fn borrow_check(function: &Function, rule: &Rule) -> TokenStream {
    let (mut holders, mut arguments) = (Vec::new(), Vec::new());
    for (Parameter { name, kind, .. }, holder) in
        rule.parameters.iter().zip(bindings(rule, "held").0)
    {
        if *kind == Kind::Mutable {
            holders.push(quote!(let mut #holder = #name;));
            arguments.push(quote!(#LIBRARY::__private::shorten(&mut #holder)));
        } else {
            arguments.push(name.to_token_stream());
        }
    }
    let call = function.call(rule.associated, &arguments);
    quote!(if false { #(#holders)* return #call; })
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

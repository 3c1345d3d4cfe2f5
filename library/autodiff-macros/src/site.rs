//! Emits the type that carries a derivative's description to the engine.

use autodiff_request::{Description, LoneRule, PROTOCOL};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Result, Token};

use crate::arguments::Arguments;
use crate::library::LIBRARY;

/// The description of a derivative that has no place in the user's source.
pub fn describe(arguments: &Arguments, function: String) -> Description {
    Description {
        protocol: PROTOCOL,
        name: arguments.name.unraw().to_string(),
        function,
        file: String::new(),
        line: 0,
        is_split: false,
        is_structural: false,
        is_local: false,
        lone_rule: LoneRule::Ignored,
        column: 0,
        mode: arguments.mode,
        width: arguments.width,
        activities: arguments.activities.iter().map(|written| written.word.to_string()).collect(),
    }
}

pub fn declare(site: &Ident, description: &Description) -> TokenStream {
    let name = &description.name;
    let text = description.encode();
    quote! {
        struct #site;
        impl #LIBRARY::__private::Site for #site {
            const NAME: &'static ::core::primitive::str = #name;
            const DESCRIPTION: &'static ::core::primitive::str = #text;
        }
    }
}

pub fn library(input: ParseStream) -> Result<TokenStream> {
    syn::custom_keyword!(split);
    syn::custom_keyword!(local);
    syn::custom_keyword!(structural);
    syn::custom_keyword!(transposing);
    syn::custom_keyword!(transposing_if_refused);
    let is_split = input.parse::<Option<split>>()?.is_some();
    let is_local = input.parse::<Option<local>>()?.is_some();
    let is_structural = input.parse::<Option<structural>>()?.is_some();
    let lone_rule = if input.parse::<Option<transposing>>()?.is_some() {
        LoneRule::Transposed
    } else if input.parse::<Option<transposing_if_refused>>()?.is_some() {
        LoneRule::LastResort
    } else {
        LoneRule::Ignored
    };
    let site = input.parse()?;
    input.parse::<Token![,]>()?;
    let arguments = Arguments::parse(input, None)?;
    let plain = describe(&arguments, "f".to_owned());
    Ok(declare(&site, &Description { is_split, is_structural, is_local, lone_rule, ..plain }))
}

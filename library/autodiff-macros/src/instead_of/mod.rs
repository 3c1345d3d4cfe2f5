//! `#[instead_of]`: registers a function as the stand-in of another, and names the original for it.

mod by_name;
mod by_path;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, ItemStatic, Result, Token};

use crate::function::Function;
use crate::library::LIBRARY;

/// The item comes back untouched whatever is wrong, so that its callers add no further errors.
pub fn expand(arguments: TokenStream, mut item: TokenStream) -> TokenStream {
    register(arguments, item.clone()).unwrap_or_else(|error| {
        item.extend(error.into_compile_error());
        item
    })
}

fn register(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    if let Ok(constant) = syn::parse2::<ItemStatic>(item.clone()) {
        let parse = |input: ParseStream| {
            promised(input, |target, _| by_name::register_constant(&constant, target))
        };
        let (word, value) = parse.parse2(arguments)?;
        return Ok(emit(item, word, (TokenStream::new(), vec![value])));
    }
    let mut function = Function::parse("instead_of", item)?;
    if function.is_evidently_associated() {
        let message =
            "a stand-in must be a free function; take a method's `self` as its first parameter";
        return Err(Error::new(function.signature.ident.span(), message));
    }
    let parse = |input: ParseStream| {
        promised(input, |target, rest| match target {
            Expr::Path(path) => by_path::register(&mut function, path, rest),
            name => by_name::register(&mut function, name, rest),
        })
    };
    let (word, registered) = parse.parse2(arguments)?;
    Ok(emit(function.into_token_stream(), word, registered))
}

/// Reads `unsafe` and the target, and leaves the rest to `register`.
fn promised<R>(
    input: ParseStream,
    register: impl FnOnce(&Expr, ParseStream) -> Result<R>,
) -> Result<(Token![unsafe], R)> {
    let expected = "expected the path of a function, or the name of a C function in quotes";
    let word = input.parse::<Option<Token![unsafe]>>()?;
    let start = input.span();
    let registered = match input.parse().map(ungroup) {
        Ok(target @ (Expr::Path(_) | Expr::Lit(_) | Expr::Macro(_))) => register(&target, input),
        _ => Err(Error::new(start, expected)),
    }?;
    let promise = "write `unsafe` before the target, to promise that the stand-in does all that the \
                   target's callers rely on";
    Ok((word.ok_or_else(|| Error::new(start, promise))?, registered))
}

fn emit(
    stand_in: TokenStream,
    word: Token![unsafe],
    (helper, values): (TokenStream, Vec<TokenStream>),
) -> TokenStream {
    // Only the toolchain's driver sets it. Any other compiler would keep the stand-in for nothing.
    let item = match std::env::var_os("AUTODIFF_FINAL_LTO") {
        Some(_) => quote!(#[used] static __AUTODIFF_STAND_IN),
        None => quote!(const _),
    };
    let promise = quote_spanned!(word.span=> #word {});
    let ty = quote!(#LIBRARY::__private::StandIn);
    quote! {
        #stand_in
        const _: () = {
            // The block lets `forbid(unsafe_code)` see the promise.
            #[allow(unused_unsafe, clippy::undocumented_unsafe_blocks)]
            const _: () = #promise;
            #helper
            #(const _: () = { #item: #ty = #values; };)*
        };
    }
}

/// What a `macro_rules!` passes on is wrapped in invisible brackets.
fn ungroup(expression: Expr) -> Expr {
    match expression {
        Expr::Group(group) => ungroup(*group.expr),
        other => other,
    }
}

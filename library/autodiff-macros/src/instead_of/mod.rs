//! `#[instead_of]`: registers a function as the stand-in of another, and names the original for it.

mod by_name;
mod by_path;

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::{Error, Expr, Result, Token};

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
    let mut function = Function::parse("instead_of", item)?;
    if function.is_evidently_associated() {
        let message =
            "a stand-in must be a free function; take a method's `self` as its first parameter";
        return Err(Error::new(function.signature.ident.span(), message));
    }
    let parse = |input: ParseStream| {
        let expected = "expected the path of a function, or the name of a C function in quotes";
        let word = input.parse::<Option<Token![unsafe]>>()?;
        let start = input.span();
        let registered = match input.parse().map(ungroup) {
            Ok(Expr::Path(path)) => by_path::register(&mut function, &path, input),
            Ok(name @ (Expr::Lit(_) | Expr::Macro(_))) => by_name::register(&mut function, &name),
            _ => Err(Error::new(start, expected)),
        }?;
        let promise = "write `unsafe` before the target, to promise that the stand-in does all that the \
                       target's callers rely on";
        Ok((word.ok_or_else(|| Error::new(start, promise))?, registered))
    };
    let (word, (helper, values)) = parse.parse2(arguments)?;
    // Only the toolchain's driver sets it. Any other compiler would keep the stand-in for nothing.
    let item = match std::env::var_os("AUTODIFF_FINAL_LTO") {
        Some(_) => quote!(#[used] static __AUTODIFF_STAND_IN),
        None => quote!(const _),
    };
    let promise = quote_spanned!(word.span=> #word {});
    let ty = quote!(#LIBRARY::__private::StandIn);
    Ok(quote! {
        #function
        const _: () = {
            // The block lets `forbid(unsafe_code)` see the promise.
            #[allow(unused_unsafe, clippy::undocumented_unsafe_blocks)]
            const _: () = #promise;
            #helper
            #(const _: () = { #item: #ty = #values; };)*
        };
    })
}

/// What a `macro_rules!` passes on is wrapped in invisible brackets.
fn ungroup(expression: Expr) -> Expr {
    match expression {
        Expr::Group(group) => ungroup(*group.expr),
        other => other,
    }
}

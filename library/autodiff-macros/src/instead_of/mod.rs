//! `#[instead_of]`: registers a function as the stand-in of another, and names the original for it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, FnArg, Result};

use crate::function::Function;

/// The item comes back untouched whatever is wrong, so that its callers add no further errors.
pub fn expand(arguments: TokenStream, mut item: TokenStream) -> TokenStream {
    register(arguments, item.clone()).unwrap_or_else(|error| {
        item.extend(error.into_compile_error());
        item
    })
}

fn register(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let mut function = Function::parse("instead_of", item)?;
    let name: Expr = syn::parse2(arguments)?;
    let signature = &function.signature;
    if let Some(receiver) = signature.receiver() {
        return Err(Error::new_spanned(receiver, "a stand-in must be a free function"));
    }
    if let Some(abi) = &signature.abi {
        let types = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(&typed.ty),
            FnArg::Receiver(_) => None,
        });
        let (generics, output) = (&signature.generics, &signature.output);
        let body = function.statements();
        function.body = quote!({
            #[allow(dead_code, clashing_extern_declarations, improper_ctypes)]
            unsafe #abi {
                #[link_name = ::core::concat!("__autodiff_original_of_", #name)]
                fn original #generics(#(_: #types),*) #output;
            }
            { #body }
        });
    }
    let stand_in = &function.signature.ident;
    let ty = quote!(::autodiff::__private::StandIn);
    let value = quote!(#ty { description: #name, stand_in: #stand_in as *const () });
    // Only the toolchain's driver sets it. Any other compiler would keep the stand-in for nothing.
    let item = match std::env::var_os("AUTODIFF_FINAL_LTO") {
        Some(_) => quote!(#[used] static __AUTODIFF_STAND_IN),
        None => quote!(const _),
    };
    Ok(quote!(#function const _: () = { #item: #ty = #value; };))
}

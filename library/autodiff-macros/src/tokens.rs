//! Pieces of output that several macros write.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Nests `a, b` as `(a, (b, ()))`, which the library can take apart at any length.
pub fn list(items: impl DoubleEndedIterator<Item = TokenStream>) -> TokenStream {
    items.rfold(quote!(()), |rest, item| quote!((#item, #rest)))
}

pub fn tuple_or_single(items: &[TokenStream]) -> Option<TokenStream> {
    match items {
        [] => None,
        [single] => Some(single.clone()),
        _ => Some(quote!((#(#items),*))),
    }
}

/// A constant to put beside a function, and a use of it by its bare name.
///
/// An associated function that is taken for a free one would otherwise be confused with any free
/// function of the same name. In an `impl` the use fails, on a name that says what to do.
pub fn free_function_witness(name: &str) -> (TokenStream, TokenStream) {
    let line = proc_macro::Span::call_site().line();
    let witness = format_ident!("_in_an_impl_write_Self_before_{name}_on_line_{line}");
    (quote!(const #witness: () = ();), quote!(let () = #witness;))
}

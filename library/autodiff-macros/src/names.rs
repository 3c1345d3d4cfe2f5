//! Names for the parameters of a function that a macro writes.

use std::collections::HashSet;

use proc_macro2::{Ident, Span};
use syn::ext::IdentExt;
use syn::{FnArg, Pat};

/// Hands out distinct parameter names. Their hygiene keeps them from hiding the function itself.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn primal(&mut self, input: &FnArg, position: usize) -> Ident {
        match input {
            FnArg::Receiver(receiver) => Ident::new("self", receiver.self_token.span),
            FnArg::Typed(typed) => match &*typed.pat {
                Pat::Ident(binding) => self.fresh(binding.ident.unraw().to_string()),
                _ => self.fresh(format!("argument_{}", position + 1)),
            },
        }
    }

    pub fn fresh(&mut self, mut name: String) -> Ident {
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        // Raw, since `d` and a parameter's name can spell a keyword, as in `do` and `dyn`.
        Ident::new_raw(&name, Span::mixed_site())
    }
}

//! Questions about types as they are written, and rewrites of them.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{Generics, Lifetime, Type, parse_quote};

/// Looks through parentheses, and through the invisible ones around a `macro_rules!` fragment.
pub fn peel(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => peel(&group.elem),
        Type::Paren(paren) => peel(&paren.elem),
        _ => ty,
    }
}

pub fn is_unit(ty: &Type) -> bool {
    matches!(peel(ty), Type::Tuple(tuple) if tuple.elems.is_empty())
}

/// Whether any word in `tokens`, keywords included, satisfies `wanted`.
pub fn mentions(tokens: &impl ToTokens, wanted: &dyn Fn(&Ident) -> bool) -> bool {
    fn search(tokens: TokenStream, wanted: &dyn Fn(&Ident) -> bool) -> bool {
        tokens.into_iter().any(|token| match token {
            TokenTree::Ident(word) => wanted(&word),
            TokenTree::Group(group) => search(group.stream(), wanted),
            _ => false,
        })
    }
    search(tokens.to_token_stream(), wanted)
}

pub fn mentions_type_parameter(ty: &Type, generics: &Generics) -> bool {
    mentions(ty, &|word| generics.type_params().any(|parameter| parameter.ident == *word))
}

/// Turns each `impl Trait` into a type parameter, so that a shadow can have the same type.
pub fn name_impl_traits(ty: &mut Type, generics: &mut Generics) {
    struct Namer<'a>(&'a mut Generics);
    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            visit_mut::visit_type_mut(self, ty);
            match ty {
                Type::ImplTrait(anonymous) => {
                    let name = format_ident!("__Impl{}", self.0.params.len());
                    let bounds = &anonymous.bounds;
                    self.0.params.push(parse_quote!(#name: #bounds));
                    *ty = parse_quote!(#name);
                }
                // `&(impl A + B)` needed its parentheses; a name would be warned about them.
                Type::Paren(paren) if matches!(*paren.elem, Type::Path(_)) => {
                    *ty = (*paren.elem).clone();
                }
                _ => {}
            }
        }
    }
    Namer(generics).visit_type_mut(ty);
}

/// Writes `lifetime` wherever `ty` visibly elides one, and tells whether it did anywhere.
pub fn name_elided_lifetimes(ty: &mut Type, lifetime: &Lifetime) -> bool {
    struct Namer<'a> {
        lifetime: &'a Lifetime,
        found: bool,
    }
    impl VisitMut for Namer<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                // Function types elide lifetimes of their own.
                Type::FnPtr(_) => return,
                Type::Reference(reference) if reference.lifetime.is_none() => {
                    reference.lifetime = Some(parse_quote!('_));
                }
                _ => {}
            }
            visit_mut::visit_type_mut(self, ty);
        }

        fn visit_path_arguments_mut(&mut self, arguments: &mut syn::PathArguments) {
            if !matches!(arguments, syn::PathArguments::Parenthesized(_)) {
                visit_mut::visit_path_arguments_mut(self, arguments);
            }
        }

        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            if lifetime.ident == "_" {
                *lifetime = self.lifetime.clone();
                self.found = true;
            }
        }
    }
    let mut namer = Namer { lifetime, found: false };
    namer.visit_type_mut(ty);
    namer.found
}

pub fn elides_lifetime(ty: &Type) -> bool {
    name_elided_lifetimes(&mut ty.clone(), &parse_quote!('static))
}

//! Questions about types as they are written, and rewrites of them.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, Lifetime, PathArguments, Type, TypeParam,
    TypeParamBound, WherePredicate, parse_quote, parse_quote_spanned,
};

use crate::library::LIBRARY;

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

pub fn is_integer(ty: &Type) -> bool {
    let sizes = ["8", "16", "32", "64", "128", "size"];
    text(peel(ty)).strip_prefix(['u', 'i']).is_some_and(|size| sizes.contains(&size))
}

pub fn is_mutable_pointer(ty: &Type) -> bool {
    matches!(peel(ty), Type::Ptr(to) if matches!(to.mutability, syn::PointerMutability::Mut(_)))
}

/// Adds the bound `ty: Differentiable`. It joins any other bounds on `ty`, as lints ask.
pub fn require_differentiable(ty: &Type, generics: &mut Generics) {
    // The bound ends where the type does, so that an error underlines just the type.
    let last = peel(ty).to_token_stream().into_iter().last();
    let end = last.map_or_else(Span::call_site, |token| token.span());
    let library = LIBRARY.at(end);
    let bound: TypeParamBound = parse_quote_spanned!(end=> #library::Differentiable);

    let is_wanted = |other: &dyn ToTokens| text(other) == text(ty);
    let declared = generics.params.iter_mut().filter_map(|parameter| match parameter {
        GenericParam::Type(TypeParam { ident, bounds, .. }) if is_wanted(ident) => Some(bounds),
        _ => None,
    });
    let clauses = generics.where_clause.iter_mut().flat_map(|clause| &mut clause.predicates);
    let clauses = clauses.filter_map(|predicate| match predicate {
        WherePredicate::Type(clause) if is_wanted(&clause.bounded_ty) => Some(&mut clause.bounds),
        _ => None,
    });
    match declared.chain(clauses).find(|bounds| !bounds.is_empty()) {
        Some(bounds) if bounds.iter().any(is_differentiable_bound) => {}
        Some(bounds) => bounds.push(bound),
        None => generics.make_where_clause().predicates.push(parse_quote!(#ty: #bound)),
    }
}

fn is_differentiable_bound(bound: &TypeParamBound) -> bool {
    let TypeParamBound::Trait(bound) = bound else { return false };
    bound.path.segments.last().is_some_and(|segment| segment.ident == "Differentiable")
}

fn text(tokens: &dyn ToTokens) -> String {
    tokens.to_token_stream().to_string()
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

/// Whether `ty` may depend on a type, constant or lifetime parameter.
pub fn mentions_parameter(ty: &Type, generics: &Generics) -> bool {
    mentions_type_parameter(ty, generics)
        || mentions(ty, &|word| {
            generics.const_params().any(|parameter| parameter.ident == *word)
                || generics.lifetimes().any(|parameter| parameter.lifetime.ident == *word)
        })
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

/// Names the lifetimes elided in a value or pointee, so that a shadow can have the same type.
pub fn name_inner_lifetimes(ty: &mut Type, generics: &mut Generics) {
    let mut peeled = peel(ty).clone();
    let inner = match &mut peeled {
        Type::Reference(reference) => &mut *reference.elem,
        by_value => by_value,
    };
    let lifetime = Lifetime::new(&format!("'inner{}", generics.params.len()), Span::call_site());
    if name_elided_lifetimes(inner, &lifetime) {
        generics.params.insert(0, parse_quote!(#lifetime));
        *ty = peeled;
    }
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

        fn visit_path_arguments_mut(&mut self, arguments: &mut PathArguments) {
            if !matches!(arguments, PathArguments::Parenthesized(_)) {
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

/// `ty` with `_` for each `impl Trait`, which may be written only in a signature.
pub fn infer_impl_traits(ty: &Type) -> Type {
    struct Eraser;
    impl VisitMut for Eraser {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            if matches!(peel(ty), Type::ImplTrait(_)) {
                *ty = parse_quote!(_);
            }
            visit_mut::visit_type_mut(self, ty);
        }
    }
    let mut ty = ty.clone();
    Eraser.visit_type_mut(&mut ty);
    ty
}

/// The last name in a path with type arguments, and those.
pub fn generic_name(ty: &Type) -> Option<(String, Vec<&Type>)> {
    let Type::Path(path) = peel(ty) else { return None };
    let last = path.path.segments.last()?;
    let PathArguments::AngleBracketed(angled) = &last.arguments else { return None };
    let arguments = angled.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    let arguments: Vec<_> = arguments.collect();
    (!arguments.is_empty()).then(|| (last.ident.to_string(), arguments))
}

/// `ty`, which has a [`generic_name`], with another first type argument.
pub fn with_first_argument(ty: &Type, first: Type) -> Type {
    let mut ty = peel(ty).clone();
    if let Type::Path(path) = &mut ty
        && let Some(last) = path.path.segments.last_mut()
        && let PathArguments::AngleBracketed(angled) = &mut last.arguments
        && let Some(slot) = angled.args.iter_mut().find(|it| matches!(it, GenericArgument::Type(_)))
    {
        *slot = GenericArgument::Type(first);
    }
    ty
}

/// `ty` with `'_` for each lifetime that it names.
pub fn with_elided_lifetimes(ty: &Type) -> Type {
    struct Eraser;
    impl VisitMut for Eraser {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            lifetime.ident = Ident::new("_", lifetime.ident.span());
        }
    }
    let mut ty = ty.clone();
    Eraser.visit_type_mut(&mut ty);
    ty
}

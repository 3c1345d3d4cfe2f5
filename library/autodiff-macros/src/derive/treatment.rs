//! What `#[differentiable(…)]` says of a field, and the code that follows from it.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Member, Result, Token, Type, parenthesized};

use crate::library::LIBRARY;

pub enum Treatment {
    /// The type is `Differentiable`.
    Whole,
    Skipped,
    /// These public fields of the type are, and the rest is skipped.
    Fields(Vec<Member>),
    /// The type is laid out as this one, which is.
    Like(Box<Type>),
}

pub fn options(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("differentiable"))
}

impl Treatment {
    pub fn of(attributes: &[Attribute]) -> Result<Self> {
        let mut treatment = Self::Whole;
        for attribute in options(attributes) {
            let parse = |input: ParseStream| input.parse_terminated(Self::parse, Token![,]);
            for option in attribute.parse_args_with(parse)? {
                if !matches!(
                    (&treatment, &option),
                    (Self::Whole, _) | (Self::Skipped, Self::Skipped)
                ) {
                    return Err(Error::new_spanned(attribute, "a field takes only one option"));
                }
                treatment = option;
            }
        }
        Ok(treatment)
    }

    fn parse(input: ParseStream) -> Result<Self> {
        if input.peek(Token![as]) {
            return Err(input.error("write `unsafe as`, since only you can vouch for the layout"));
        }
        if input.parse::<Option<Token![unsafe]>>()?.is_some() {
            input.parse::<Token![as]>()?;
            return Ok(Self::Like(input.parse()?));
        }
        let word: Ident = input.parse()?;
        if word == "skip" {
            return Ok(Self::Skipped);
        } else if word != "fields" {
            let message = "unknown option; expected `skip`, `fields(…)` or `unsafe as TYPE`";
            return Err(Error::new(word.span(), message));
        }
        let list;
        parenthesized!(list in input);
        let mut members = Vec::new();
        for member in Punctuated::<Member, Token![,]>::parse_separated_nonempty(&list)? {
            if members.iter().any(|other| label(other) == label(&member)) {
                return Err(Error::new_spanned(member, "this field is listed twice"));
            }
            members.push(member);
        }
        Ok(Self::Fields(members))
    }

    /// The `Contents` of a field of type `ty`.
    pub fn contents(&self, ty: &Type) -> TokenStream {
        let (library, private) = (LIBRARY, quote!(#LIBRARY::__private));
        match self {
            Self::Whole => quote!(<#ty as #library::Differentiable>::CONTENTS),
            Self::Skipped => quote!(#private::Contents::Mixed),
            Self::Fields(members) => {
                let listed = listed(ty, members);
                quote!(#private::Listed::contents(#listed, ::core::mem::size_of::<#ty>()))
            }
            Self::Like(like) => quote!(#private::contents_like::<#ty, #like>()),
        }
    }

    /// The shadow of the field that `primal` refers to.
    pub fn zeroed(&self, ty: &Type, primal: &Ident) -> TokenStream {
        let library = LIBRARY;
        let clone = quote!(<#ty as ::core::clone::Clone>::clone(#primal));
        match self {
            Self::Whole => quote!(<#ty as #library::Differentiable>::zeroed(#primal)),
            Self::Skipped => clone,
            Self::Fields(members) => quote!({
                let mut #primal = #clone;
                #(#primal.#members = #library::Differentiable::zeroed(&#primal.#members);)*
                #primal
            }),
            Self::Like(like) => {
                quote!(unsafe { #library::__private::zeroed_like::<#ty, #like>(#primal) })
            }
        }
    }

    /// The comparison of two references to the field, unless it has no shape.
    pub fn compare(&self, ty: &Type, primal: &Ident, shadow: &Ident) -> Option<TokenStream> {
        let library = LIBRARY;
        Some(match self {
            Self::Whole => {
                quote!(<#ty as #library::Differentiable>::compare_shape::<__E>(#primal, #shadow))
            }
            Self::Skipped => return None,
            Self::Fields(members) => {
                let labels = members.iter().map(label);
                quote!(::core::result::Result::Ok(()) #(.and_then(|()| #library::__private::in_field(
                    #labels,
                    #library::Differentiable::compare_shape::<__E>(&#primal.#members, &#shadow.#members),
                )))*)
            }
            Self::Like(like) => quote!(unsafe {
                <#like as #library::Differentiable>::compare_shape::<__E>(
                    &*::core::ptr::from_ref(#primal).cast(),
                    &*::core::ptr::from_ref(#shadow).cast(),
                )
            }),
        })
    }

    /// The walk of the field, to which `pair` holds the two pointers.
    pub fn walk(&self, ty: &Type, pair: &Ident, walker: &Ident) -> TokenStream {
        let (library, private) = (LIBRARY, quote!(#LIBRARY::__private));
        match self {
            Self::Whole => {
                quote!(<#ty as #library::Differentiable>::walk(#pair.0, #pair.1, #walker);)
            }
            Self::Skipped => quote!(#private::skip_field::<#ty, __W>(#pair.0, #walker);),
            Self::Fields(members) => {
                let listed = listed(ty, members);
                let ends = (0..members.len()).map(|at| quote!(::core::option::Option::Some(#at)));
                let gaps = ends.chain([quote!(::core::option::Option::None)]).map(|after| {
                    quote!(const { #private::Listed::gap(#listed, #after, ::core::mem::size_of::<#ty>()) })
                });
                quote! {
                    #(#private::skip_gap(#pair.0, #gaps, #walker);)*
                    #(#library::Differentiable::walk(
                        &raw const (*#pair.0).#members,
                        &raw const (*#pair.1).#members,
                        #walker,
                    );)*
                }
            }
            Self::Like(like) => {
                quote!(<#like as #library::Differentiable>::walk(#pair.0.cast(), #pair.1.cast(), #walker);)
            }
        }
    }
}

/// `offset_of!` rejects a field that only `Deref` leads to, and the closure one of a union.
fn listed(ty: &Type, members: &[Member]) -> TokenStream {
    let library = LIBRARY;
    quote!(&[#(#library::__private::Listed::new(
        ::core::mem::offset_of!(#ty, #members),
        |value: &#ty| &value.#members,
    )),*])
}

/// A field's name in messages.
pub fn label(member: &Member) -> String {
    match member {
        Member::Named(name) => syn::ext::IdentExt::unraw(name).to_string(),
        Member::Unnamed(index) => index.to_token_stream().to_string(),
    }
}

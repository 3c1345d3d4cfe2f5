//! `#[derive(Differentiable)]`. A struct is treated as an enum of one variant.

mod treatment;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::ext::IdentExt;
use syn::{
    Attribute, Data, DeriveInput, Error, Fields, Generics, Member, Result, Type, parse_quote,
};

use crate::library::LIBRARY;
use crate::types;
use treatment::{Treatment, label, options};

struct Variant {
    /// `Self` or `Self::Name`.
    path: TokenStream,
    name: String,
    fields: Vec<Field>,
}

struct Field {
    member: Member,
    ty: Type,
    treatment: Treatment,
    /// The field's bindings in patterns over the primal and the shadow.
    primal: Ident,
    shadow: Ident,
}

pub fn expand(item: DeriveInput) -> Result<TokenStream> {
    reject_packed(&item.attrs)?;
    reject_options(&item.attrs)?;
    let variants = match &item.data {
        Data::Struct(data) => vec![Variant::new(quote!(Self), &item.ident, &data.fields)?],
        Data::Enum(data) => (data.variants.iter())
            .map(|variant| {
                reject_options(&variant.attrs)?;
                let name = &variant.ident;
                Variant::new(quote!(Self::#name), name, &variant.fields)
            })
            .collect::<Result<_>>()?,
        Data::Union(data) => {
            let message = "a union cannot be `Differentiable`: nothing tells which field it holds";
            return Err(Error::new(data.union_token.span, message));
        }
    };

    let name = &item.ident;
    let generics = bounded(&item, &variants);
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let contents = contents(&variants);
    let zeroed = variants.iter().map(Variant::zeroed);
    let compare = variants.iter().map(|variant| variant.compare(&variants));
    let walk = variants.iter().map(Variant::walk);
    let Locals { this, shadow, walker } = Locals::new();
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #impl_generics #LIBRARY::Differentiable for #name #type_generics
        #where_clause
        {
            const CONTENTS: #LIBRARY::__private::Contents = #contents;

            #[inline]
            fn zeroed(&self) -> Self {
                match *self { #(#zeroed)* }
            }

            #[inline]
            fn compare_shape<__E: #LIBRARY::__private::Difference>(
                &self,
                #shadow: &Self,
            ) -> ::core::result::Result<(), __E> {
                match *self { #(#compare)* }
            }

            #[inline]
            unsafe fn walk<__W: #LIBRARY::__private::Walker>(
                #this: *const Self,
                #shadow: *const Self,
                #walker: __W,
            ) {
                unsafe { match *#this { #(#walk)* } }
            }

            #LIBRARY::__fit_tangent_by_replacing!();
        }
    })
}

struct Locals {
    this: Ident,
    shadow: Ident,
    walker: Ident,
}

impl Locals {
    fn new() -> Self {
        Self { this: local("__this"), shadow: local("__shadow"), walker: local("__walker") }
    }
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn reject_packed(attributes: &[Attribute]) -> Result<()> {
    let packed = attributes.iter().find(|attribute| {
        attribute.path().is_ident("repr") && types::mentions(attribute, &|word| word == "packed")
    });
    let message = "a packed type cannot be `Differentiable`: its floats may be misaligned";
    packed.map_or(Ok(()), |attribute| Err(Error::new_spanned(&attribute.meta, message)))
}

fn reject_options(attributes: &[Attribute]) -> Result<()> {
    let message = "`#[differentiable(skip)]` belongs on a field";
    options(attributes).next().map_or(Ok(()), |option| Err(Error::new_spanned(option, message)))
}

/// Bounds the types of generic fields, not the parameters, which may be mere tags or dimensions.
fn bounded(item: &DeriveInput, variants: &[Variant]) -> Generics {
    let mut generics = item.generics.clone();
    for Field { ty, treatment, .. } in variants.iter().flat_map(|variant| &variant.fields) {
        let ty = if let Treatment::Like(like) = treatment { like } else { ty };
        if !types::mentions_type_parameter(ty, &item.generics) {
            continue;
        }
        // A bound on a type that contains the item itself would be circular.
        let recursive = types::mentions(ty, &|word| *word == item.ident || word == "Self");
        match (treatment, recursive) {
            (Treatment::Skipped | Treatment::Fields(_), _) => {
                let predicates = &mut generics.make_where_clause().predicates;
                predicates.push(parse_quote!(#ty: ::core::clone::Clone));
            }
            (_, false) => types::require_differentiable(ty, &mut generics),
            (_, true) => {}
        }
    }
    generics
}

fn contents(variants: &[Variant]) -> TokenStream {
    let [only] = variants else { return quote!(#LIBRARY::__private::Contents::Mixed) };
    let fields = only.fields.iter().map(|Field { ty, treatment, .. }| {
        let contents = treatment.contents(ty);
        quote!((#contents, ::core::mem::size_of::<#ty>()))
    });
    quote! {
        #LIBRARY::__private::Contents::of_fields(::core::mem::size_of::<Self>(), &[#(#fields),*])
    }
}

impl Variant {
    fn new(path: TokenStream, name: &Ident, fields: &Fields) -> Result<Self> {
        let fields = (fields.iter().zip(fields.members()).enumerate())
            .map(|(position, (field, member))| {
                Ok(Field {
                    member,
                    ty: field.ty.clone(),
                    treatment: Treatment::of(&field.attrs)?,
                    primal: local(&format!("__primal{position}")),
                    shadow: local(&format!("__shadow{position}")),
                })
            })
            .collect::<Result<_>>()?;
        Ok(Self { path, name: name.unraw().to_string(), fields })
    }

    fn pattern(&self, binding: impl Fn(&Field) -> &Ident) -> TokenStream {
        let path = &self.path;
        let members = self.fields.iter().map(|field| &field.member);
        let bindings = self.fields.iter().map(binding);
        quote!(#path { #(#members: ref #bindings),* })
    }

    fn zeroed(&self) -> TokenStream {
        let path = &self.path;
        let pattern = self.pattern(|field| &field.primal);
        let fields = self.fields.iter().map(|Field { member, ty, treatment, primal, .. }| {
            let zeroed = treatment.zeroed(ty, primal);
            quote!(#member: #zeroed)
        });
        quote!(#pattern => #path { #(#fields),* },)
    }

    fn compare(&self, variants: &[Self]) -> TokenStream {
        let primal_pattern = self.pattern(|field| &field.primal);
        let shadow_pattern = self.pattern(|field| &field.shadow);
        let fields = self.fields.iter().filter_map(|field| {
            let Field { member, ty, treatment, primal, shadow } = field;
            let (label, comparison) = (label(member), treatment.compare(ty, primal, shadow)?);
            Some(quote!(#LIBRARY::__private::in_field(#label, #comparison)?;))
        });
        let name = &self.name;
        let others = variants.iter().filter(|other| other.name != self.name).map(|other| {
            let Self { path, name: other, .. } = other;
            quote!(#path { .. } => #LIBRARY::__private::other_variant(#name, #other),)
        });
        let shadow = Locals::new().shadow;
        quote! {
            #primal_pattern => match *#shadow {
                #shadow_pattern => {
                    #(#fields)*
                    ::core::result::Result::Ok(())
                }
                #(#others)*
            },
        }
    }

    fn walk(&self) -> TokenStream {
        let pattern = self.pattern(|field| &field.primal);
        let Locals { this, shadow, walker } = Locals::new();
        let fields = self.fields.iter().map(|Field { ty, treatment, primal, .. }| {
            let walk = treatment.walk(ty, primal, &walker);
            quote! {
                let #primal = #LIBRARY::__private::locate_field(#primal, #this, #shadow);
                #walk
            }
        });
        quote!(#pattern => { #(#fields)* })
    }
}

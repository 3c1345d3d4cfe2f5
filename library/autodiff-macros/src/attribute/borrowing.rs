//! Parameters that borrow their floats: views, and references inside slices, tuples and the like.
//!
//! Each gets a *form*, which tells the library the way to its floats, and the type of its shadow.

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Generics, Lifetime, Result, Type, parse_quote};

use crate::library::LIBRARY;
use crate::types;

pub struct Borrowing {
    pub form: TokenStream,
    pub shadow: Type,
    /// The types at the end of the references, and those of the views' entries.
    pub leaves: Vec<Type>,
}

/// What the references on the way let the function do.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Moved,
    Read,
    Written,
}

/// Whether a parameter borrows floats, other than by its own `&` or `&mut`.
pub fn applies(ty: &Type) -> bool {
    match types::peel(ty) {
        Type::Reference(reference) => borrows(&reference.elem),
        by_value => borrows(by_value),
    }
}

fn borrows(ty: &Type) -> bool {
    match types::peel(ty) {
        Type::Reference(_) => true,
        Type::Slice(slice) => borrows(&slice.elem),
        Type::Array(array) => borrows(&array.elem),
        Type::Tuple(tuple) => tuple.elems.iter().any(borrows),
        other => types::generic_name(other).is_some_and(|(name, arguments)| {
            is_view(&name) || (["Vec", "Option"].contains(&&*name) && borrows(arguments[0]))
        }),
    }
}

/// Whether ndarray, nalgebra or faer has a view of this name. It is only a hint: the library takes a
/// `Differentiable` type of such a name for what it is.
fn is_view(name: &str) -> bool {
    let starts = ["ArrayView", "MatrixView", "VectorView"];
    let unprefixed = name.strip_prefix(['D', 'S']).unwrap_or(name);
    starts.iter().any(|start| unprefixed.starts_with(start))
        || ["MatRef", "MatMut", "ColRef", "ColMut", "RowRef", "RowMut"].contains(&name)
}

impl Borrowing {
    /// Names the lifetimes in `ty` that its shadow must share.
    pub fn new(ty: &mut Type, is_reverse: bool, generics: &mut Generics) -> Result<Self> {
        let mut speller = Speller { is_reverse, generics, leaves: Vec::new() };
        let (form, shadow) = speller.spell(ty, Access::Moved)?;
        Ok(Self { form, shadow, leaves: speller.leaves })
    }
}

struct Speller<'a> {
    is_reverse: bool,
    generics: &'a mut Generics,
    leaves: Vec<Type>,
}

impl Speller<'_> {
    /// The form of `ty`, and its shadow.
    fn spell(&mut self, ty: &mut Type, access: Access) -> Result<(TokenStream, Type)> {
        if !borrows(ty) {
            return self.owned(ty, access);
        }
        let private = quote!(#LIBRARY::__private);
        Ok(match ty {
            Type::Group(group) => self.spell(&mut group.elem, access)?,
            Type::Paren(paren) => self.spell(&mut paren.elem, access)?,
            Type::Reference(reference) => {
                let inner = match (access, reference.mutability) {
                    (Access::Written, None) => {
                        let message = "a `&` behind `&mut` cannot be differentiated, since its \
                                       shadow could not follow a change; make both `&`, or both `&mut`";
                        return Err(Error::new_spanned(reference, message));
                    }
                    (Access::Read, _) | (_, None) => Access::Read,
                    _ => Access::Written,
                };
                let (form, to) = self.spell(&mut reference.elem, inner)?;
                let is_mutable = self.is_reverse || reference.mutability.is_some();
                let mutability = is_mutable.then(|| quote!(mut));
                (quote!(#private::Behind<#form>), parse_quote!(&#mutability #to))
            }
            Type::Slice(slice) => {
                let (form, item) = self.spell(&mut slice.elem, access)?;
                (quote!(#private::Each<#form>), parse_quote!([#item]))
            }
            Type::Array(array) => {
                let ((form, item), length) = (self.spell(&mut array.elem, access)?, &array.len);
                (quote!(#private::Each<#form>), parse_quote!([#item; #length]))
            }
            Type::Tuple(tuple) => {
                let fields = tuple.elems.iter_mut().map(|field| self.spell(field, access));
                let (forms, shadows): (Vec<_>, Vec<_>) = fields.collect::<Result<_>>()?;
                (quote!((#(#forms,)*)), parse_quote!((#(#shadows,)*)))
            }
            named => self.named(named, access)?,
        })
    }

    /// A view, a `Vec` or an `Option`.
    fn named(&mut self, ty: &mut Type, access: Access) -> Result<(TokenStream, Type)> {
        let private = quote!(#LIBRARY::__private);
        let (name, arguments) = types::generic_name(ty).expect("it borrows");
        let mut item = arguments[0].clone();
        if is_view(&name) {
            self.leaves.push(item);
            let view = types::with_elided_lifetimes(ty);
            let shadow = match self.is_reverse && access != Access::Written {
                true => parse_quote!(<#view as #private::Part>::Writable),
                false => view,
            };
            return Ok((leaf(access), shadow));
        }
        if name == "Vec" && access != Access::Read {
            let message = "a `Vec` of references or views can be differentiated only behind `&`; \
                           take a slice of them";
            return Err(Error::new_spanned(ty, message));
        }
        let (form, shadow) = self.spell(&mut item, access)?;
        *ty = types::with_first_argument(ty, item);
        let each = quote!(#private::Each<#form>);
        let form = if name == "Vec" { quote!(#private::Behind<#each>) } else { each };
        Ok((form, types::with_first_argument(ty, shadow)))
    }

    fn owned(&mut self, ty: &mut Type, access: Access) -> Result<(TokenStream, Type)> {
        if self.is_reverse && access == Access::Moved {
            let message = "this is passed by value, so its gradient has no place in a shadow; \
                           pass it by reference, or as a parameter of its own";
            return Err(Error::new_spanned(ty, message));
        }
        let name = format!("'inner{}", self.generics.params.len());
        let lifetime = Lifetime::new(&name, Span::call_site());
        if types::name_elided_lifetimes(ty, &lifetime) {
            self.generics.params.insert(0, parse_quote!(#lifetime));
        }
        self.leaves.push(ty.clone());
        Ok((leaf(access), ty.clone()))
    }
}

fn leaf(access: Access) -> TokenStream {
    let access = match access {
        Access::Moved => quote!(MOVED),
        Access::Read => quote!(READ),
        Access::Written => quote!(WRITTEN),
    };
    quote!(#LIBRARY::__private::Leaf<{ #LIBRARY::__private::access::#access }>)
}

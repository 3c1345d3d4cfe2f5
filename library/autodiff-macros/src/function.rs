//! Parses the function under the attribute. Its body stays unparsed, which keeps builds quick.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{
    Attribute, Error, FnArg, ForeignItem, ForeignItemFn, GenericParam, ItemForeignMod, Result,
    Safety, Signature, Visibility, parse_quote,
};

use crate::names::Names;
use crate::types::mentions;

pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    /// With its braces, or the semicolon of a trait's required method.
    pub body: TokenStream,
}

impl Function {
    /// For an attribute that rewrites the body.
    pub fn parse(attribute: &str, item: TokenStream) -> Result<Self> {
        let function = Self::parse_declaration(attribute, item)?;
        if function.is_required_method() {
            let message =
                format!("`#[{attribute}]` needs a body; put it on each implementation instead");
            return Err(Error::new(function.signature.ident.span(), message));
        }
        Ok(function)
    }

    /// An `extern` block gives the Rust function that stands for the one it declares.
    pub fn parse_declaration(attribute: &str, item: TokenStream) -> Result<Self> {
        // A parser copies all that it is given, which for a long body takes as long as compiling it.
        let mut hollow = Vec::from_iter(item.clone());
        let body = match hollow.last_mut() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                let mut empty = Group::new(Delimiter::Brace, TokenStream::new());
                empty.set_span(group.span());
                Some(std::mem::replace(group, empty))
            }
            _ => None,
        };
        let hollow = TokenStream::from_iter(hollow);
        let is_foreign = syn::parse2::<ItemForeignMod>(hollow.clone()).is_ok();
        let function = match is_foreign.then(|| syn::parse2(item)) {
            Some(block) => wrap_foreign(attribute, block?)?,
            None => {
                let parse = |input: ParseStream| Self::parse_parts(attribute, input);
                let function = parse.parse2(hollow)?;
                Self {
                    body: body.map_or(function.body, |it| TokenTree::from(it).into()),
                    ..function
                }
            }
        };
        if let Some(keyword) = function.signature.asyncness {
            let message = "cannot differentiate an `async` function; \
                           move the computation into an ordinary one";
            return Err(Error::new(keyword.span, message));
        }
        if let Some(variadic) = &function.signature.variadic {
            return Err(Error::new_spanned(variadic, "cannot differentiate a variadic function"));
        }
        Ok(function)
    }

    fn parse_parts(attribute: &str, input: ParseStream) -> Result<Self> {
        let not_a_function =
            |span| Error::new(span, format!("`#[{attribute}]` applies only to functions"));
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let start: Span = input.span();
        let signature: Signature = input.parse().map_err(|_| not_a_function(start))?;
        Ok(Self { attributes, visibility, signature, body: input.parse()? })
    }

    /// The body without its braces.
    pub fn statements(&self) -> TokenStream {
        match self.body.clone().into_iter().next() {
            Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
                group.stream()
            }
            _ => self.body.clone(),
        }
    }

    fn is_required_method(&self) -> bool {
        matches!(self.body.clone().into_iter().next(), Some(TokenTree::Punct(_)))
    }

    /// Fails for a `const fn`, into whose body `attribute` could put no marker.
    pub fn refuse_const(&self, attribute: &str) -> Result<()> {
        let Some(keyword) = self.signature.constness else { return Ok(()) };
        let message = format!(
            "`#[{attribute}]` cannot apply to a `const fn`; \
             put it on an ordinary function that calls this one"
        );
        Err(Error::new(keyword.span, message))
    }

    pub fn is_unsafe(&self) -> bool {
        matches!(self.signature.safety, Safety::Unsafe(_))
    }

    /// A call of the function by its name.
    pub fn call(&self, associated: bool, arguments: &[impl ToTokens]) -> TokenStream {
        let name = &self.signature.ident;
        let qualifier = associated.then(|| quote!(Self::));
        // Lifetimes are left to inference, since late-bound ones may not be named.
        let generics = self.signature.generics.params.iter().filter_map(|generic| match generic {
            GenericParam::Type(parameter) => Some(&parameter.ident),
            GenericParam::Const(parameter) => Some(&parameter.ident),
            GenericParam::Lifetime(_) => None,
        });
        let call = quote!(#qualifier #name::<#(#generics),*>(#(#arguments),*));
        if self.is_unsafe() { quote!(unsafe { #call }) } else { call }
    }

    /// Whether the function's own text proves that it stands in an `impl` or a trait.
    pub fn is_evidently_associated(&self) -> bool {
        // An item nested in the body may bring a `Self` of its own.
        let nests_items = || {
            mentions(&self.body, &|word| {
                ["impl", "trait", "struct", "enum", "union", "macro_rules"]
                    .iter()
                    .any(|k| word == k)
            })
        };
        // Searching the text of a long body is much quicker than walking it.
        let may_name_self = || self.body.to_string().contains("Self");
        self.signature.receiver().is_some()
            || self.is_required_method()
            || mentions(&self.signature, &|word| word == "Self")
            || (may_name_self() && !nests_items() && mentions(&self.body, &|word| word == "Self"))
    }
}

impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { attributes, visibility, signature, body } = self;
        tokens.extend(quote!(#(#attributes)* #visibility #signature #body));
    }
}

/// Turns an `extern` block of one function into a Rust function of that name, which can hold markers.
fn wrap_foreign(attribute: &str, block: ItemForeignMod) -> Result<Function> {
    let ItemForeignMod { attrs, unsafety, abi, items, .. } = block;
    let [ForeignItem::Fn(ForeignItemFn { attrs: own, vis, sig: declared, .. })] = &items[..] else {
        let message = format!(
            "`#[{attribute}]` applies to an `extern` block of exactly one function; \
             give the function a block of its own"
        );
        return Err(Error::new_spanned(abi, message));
    };
    let (linking, mut attributes): (Vec<_>, Vec<_>) = attrs.into_iter().partition(concerns_linking);
    let (naming, others): (Vec<_>, Vec<_>) = own.iter().cloned().partition(concerns_linking);
    attributes.extend(others);
    // Lints leave a foreign declaration alone, since its author did not choose it.
    attributes.push(parse_quote! {
        #[allow(non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]
    });

    let mut signature = declared.clone();
    signature.safety = match declared.safety {
        Safety::Safe(_) => Safety::Default,
        _ => Safety::Unsafe(Default::default()),
    };
    let mut names = Names::default();
    let mut arguments = Vec::new();
    for (position, input) in signature.inputs.iter_mut().enumerate() {
        let name = names.primal(input, position);
        if let FnArg::Typed(typed) = input {
            *typed.pat = parse_quote!(#name);
        }
        arguments.push(name);
    }
    let name = &declared.ident;
    let body = quote!({
        #(#linking)*
        #unsafety #abi { #(#naming)* #declared; }
        #[allow(unused_unsafe)]
        unsafe { #name(#(#arguments),*) }
    });
    Ok(Function { attributes, visibility: vis.clone(), signature, body })
}

fn concerns_linking(attribute: &Attribute) -> bool {
    ["link", "link_name", "link_ordinal"].iter().any(|name| attribute.path().is_ident(name))
}

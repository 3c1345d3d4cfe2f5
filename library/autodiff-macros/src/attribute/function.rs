//! Parses the function under the attribute. Its body stays unparsed, which keeps builds quick.

use proc_macro2::{Span, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Result, Signature, Token, Visibility};

use crate::types::mentions;

pub struct Function {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    body: TokenStream,
}

impl Function {
    pub fn parse(item: TokenStream) -> Result<Self> {
        let function = Self::parse_parts.parse2(item)?;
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

    fn parse_parts(input: ParseStream) -> Result<Self> {
        let not_a_function = |span| Error::new(span, "`#[autodiff]` applies only to functions");
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let start: Span = input.span();
        let signature: Signature = input.parse().map_err(|_| not_a_function(start))?;
        if input.peek(Token![;]) {
            let message = "cannot differentiate a function without a body";
            return Err(Error::new(signature.ident.span(), message));
        }
        Ok(Self { attributes, visibility, signature, body: input.parse()? })
    }

    /// Whether the function's own text proves that it stands in an `impl` or a trait.
    pub fn is_evidently_associated(&self) -> bool {
        // An item nested in the body may bring a `Self` of its own.
        let nests_items = mentions(&self.body, &|word| {
            ["impl", "trait", "struct", "enum", "union", "macro_rules"].iter().any(|k| word == k)
        });
        self.signature.receiver().is_some()
            || mentions(&self.signature, &|word| word == "Self")
            || (!nests_items && mentions(&self.body, &|word| word == "Self"))
    }
}

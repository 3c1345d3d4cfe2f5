//! Matches a rule's activities with the function's parameters, and rejects what a rule cannot serve.

use autodiff_request::Mode;
use proc_macro2::{Ident, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::{Error, ExprPath, LitInt, Result, Token, Type};

use crate::arguments::{Activity, Arguments, is_mode};
use crate::attribute::{Output, Role, input_type, result_with_activity};
use crate::function::Function;
use crate::names::Names;
use crate::tokens::local;
use crate::types;

pub struct Rule {
    pub path: ExprPath,
    /// The last word of the path.
    pub name: Ident,
    pub mode: Mode,
    /// The function stands in an `impl` or a trait.
    pub associated: bool,
    pub parameters: Vec<Parameter>,
    pub result: Option<Output>,
}

pub struct Parameter {
    pub name: Ident,
    pub kind: Kind,
    /// The type of the value, or of the pointee for a kind that is a reference.
    pub ty: Type,
}

/// The library's ways to keep an argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Cloned,
    Owned,
    ByValue,
    Shared,
    Mutable,
}

impl Rule {
    pub fn new(function: &Function, arguments: TokenStream) -> Result<Self> {
        let (path, arguments) = parse.parse2(arguments)?;
        let Arguments { name, mode, .. } = &arguments;
        if types::mentions(&function.body, &|word| word == entry_point(*mode)) {
            let message = format!(
                "`{}` already has a rule for this mode; remove one of the two",
                function.signature.ident
            );
            return Err(Error::new(name.span(), message));
        }
        let result = result_with_activity(function, &arguments)?;

        let mut names = Names::default();
        let mut parameters = Vec::new();
        let inputs = function.signature.inputs.iter().zip(&arguments.activities);
        for (position, (input, written)) in inputs.enumerate() {
            let ty = types::infer_impl_traits(&input_type(input));
            let (kind, ty) = kind(Role::new(written, &ty)?, ty, *mode)
                .map_err(|message| Error::new(written.word.span(), message))?;
            parameters.push(Parameter { name: names.primal(input, position), kind, ty });
        }
        if let Some((ty, _)) = result
            && (types::elides_lifetime(ty) || types::mentions(ty, &|word| word == "impl"))
        {
            let message = "a function with a rule must return an owned value of a named type";
            return Err(Error::new_spanned(ty, message));
        }
        let result = result.map(|(ty, written)| Output::new(ty, written, local("__seed")));
        Ok(Self {
            path,
            name: name.clone(),
            mode: *mode,
            associated: arguments.associated || function.is_evidently_associated(),
            parameters,
            result: result.transpose()?,
        })
    }

    /// The result, if it is differentiated.
    pub fn varied_result(&self) -> Option<&Type> {
        let varied = self.result.as_ref().filter(|result| result.activity != Activity::Const);
        varied.map(|result| &result.ty)
    }
}

/// The library's method for a rule of `mode`.
pub fn entry_point(mode: Mode) -> &'static str {
    match mode {
        Mode::Forward => "with_forward_rule",
        Mode::Reverse => "with_reverse_rule",
    }
}

fn parse(input: ParseStream) -> Result<(ExprPath, Arguments)> {
    let start = input.span();
    let no_path = || Error::new(start, "expected the path of the rule, a function that you write");
    let path: ExprPath = input.parse().map_err(|_| no_path())?;
    let segments = &path.path.segments;
    let name = segments.last().map(|last| last.ident.clone()).filter(|name| !is_mode(name));
    let name = name.ok_or_else(no_path)?;
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    let ahead = input.fork();
    if ahead.parse::<Ident>().is_ok() && ahead.parse::<Token![,]>().is_ok() && ahead.peek(LitInt) {
        return Err(ahead.error("a rule takes no width: a batch calls it once per direction"));
    }
    let associated = types::mentions(&path, &|word| word == "Self");
    Ok((path, Arguments::parse_after_name(input, name, associated, None)?))
}

fn kind(role: Role, ty: Type, mode: Mode) -> std::result::Result<(Kind, Type), &'static str> {
    Ok(match role {
        Role::Constant => match types::peel(&ty) {
            Type::Reference(reference)
                if mode == Mode::Reverse
                    && reference.lifetime.as_ref().is_none_or(|life| life.ident != "static") =>
            {
                (Kind::Owned, (*reference.elem).clone())
            }
            _ => (Kind::Cloned, ty),
        },
        Role::Active(ty) | Role::DualValue(ty) => (Kind::ByValue, ty),
        Role::DualShared(to) | Role::DuplicatedShared(to) => (Kind::Shared, to),
        Role::DualMutable(to) | Role::DuplicatedMutable(to) => (Kind::Mutable, to),
        Role::Scratch => {
            return Err(
                "a function with a rule runs on copies, so a `&mut` parameter cannot be `Const`; \
                 differentiate it, as integers can be, or do the mutation in the caller",
            );
        }
        Role::Borrowing(_) => unreachable!("only a derivative has this role"),
        Role::DualRaw(_) | Role::DuplicatedRaw(_) => {
            return Err("a rule cannot differentiate a raw pointer, since its extent is unknown; \
                 put the rule on a function that takes a slice or a reference and calls this one");
        }
    })
}

//! Parses `NAME, MODE, [WIDTH,] ACTIVITY...`.

use autodiff_request::Mode;
use proc_macro2::{Ident, Span};
use syn::parse::ParseStream;
use syn::{Error, LitInt, Result, Token};

const MAX_WIDTH: u32 = 64;

pub struct Arguments {
    pub name: Ident,
    /// The name was written `Self::name`, which marks an associated function.
    pub associated: bool,
    pub mode: Mode,
    pub width: u32,
    pub activities: Vec<WrittenActivity>,
    /// The last argument, after which a missing activity belongs.
    pub last: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Const,
    Active,
    ActiveOnly,
    /// Also `DuplicatedOnly`, which allows more but asks for nothing else.
    Duplicated,
    Dual,
    DualOnly,
}

pub struct WrittenActivity {
    pub activity: Activity,
    pub word: Ident,
}

impl WrittenActivity {
    /// Whether one slice holds the tangents of all directions.
    pub fn is_stacked(&self) -> bool {
        self.word == "Dualv" || self.word == "DualvOnly"
    }
}

impl Arguments {
    /// `mode` is known beforehand when the attribute's own name gives it.
    pub fn parse(input: ParseStream, mode: Option<Mode>) -> Result<Self> {
        let associated = input.peek(Token![Self]) && input.peek2(Token![::]);
        if associated {
            input.parse::<Token![Self]>()?;
            input.parse::<Token![::]>()?;
        }
        let name = word(input, "expected the derivative's name")?;
        if is_mode(&name) {
            return Err(Error::new(name.span(), "expected the derivative's name, found a mode"));
        }
        Self::parse_after_name(input, name, associated, mode)
    }

    pub fn parse_after_name(
        input: ParseStream,
        name: Ident,
        associated: bool,
        mode: Option<Mode>,
    ) -> Result<Self> {
        let mut last = name.span();
        let mode = match mode {
            Some(mode) => mode,
            None => {
                let written = word(input, "expected a mode, `Forward` or `Reverse`")?;
                last = written.span();
                parse_mode(&written)?
            }
        };
        let mut width = 1;
        if input.peek(LitInt) {
            let written: LitInt = input.parse()?;
            last = written.span();
            width = parse_width(&written)?;
            separator(input)?;
        }
        let mut activities = Vec::new();
        while !input.is_empty() {
            let word = word(input, &format!("expected an activity: {}", choices(mode)))?;
            last = word.span();
            activities.push(WrittenActivity { activity: parse_activity(&word, mode)?, word });
        }
        Ok(Self { name, associated, mode, width, activities, last })
    }
}

fn word(input: ParseStream, expectation: &str) -> Result<Ident> {
    let span = input.span();
    let word = input.parse().map_err(|_| Error::new(span, expectation))?;
    separator(input)?;
    Ok(word)
}

fn separator(input: ParseStream) -> Result<()> {
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(())
}

pub fn is_mode(word: &Ident) -> bool {
    word == "Forward" || word == "Reverse"
}

fn parse_mode(word: &Ident) -> Result<Mode> {
    match word.to_string().as_str() {
        "Forward" => Ok(Mode::Forward),
        "Reverse" => Ok(Mode::Reverse),
        _ => {
            let message = format!("unknown mode `{word}`; expected `Forward` or `Reverse`");
            Err(Error::new(word.span(), message))
        }
    }
}

fn parse_width(width: &LitInt) -> Result<u32> {
    let message = match width.base10_parse::<u32>() {
        Ok(width @ 1..=MAX_WIDTH) => return Ok(width),
        Ok(0) | Err(_) => "the width must be a positive integer".to_owned(),
        Ok(_) => format!(
            "the width can be at most {MAX_WIDTH}; call the derivative once per batch of directions"
        ),
    };
    Err(Error::new(width.span(), message))
}

fn choices(mode: Mode) -> &'static str {
    match mode {
        Mode::Forward => "`Const`, `Dual`, `DualOnly`, `Dualv` or `DualvOnly`",
        Mode::Reverse => "`Const`, `Active`, `ActiveOnly`, `Duplicated` or `DuplicatedOnly`",
    }
}

fn parse_activity(word: &Ident, mode: Mode) -> Result<Activity> {
    let expected = choices(mode);
    let message = match (word.to_string().as_str(), mode) {
        ("Const", _) => return Ok(Activity::Const),
        ("Active", Mode::Reverse) => return Ok(Activity::Active),
        ("ActiveOnly", Mode::Reverse) => return Ok(Activity::ActiveOnly),
        ("Duplicated" | "Dup" | "DuplicatedOnly", Mode::Reverse) => {
            return Ok(Activity::Duplicated);
        }
        ("Dual" | "Dualv", Mode::Forward) => return Ok(Activity::Dual),
        ("DualOnly" | "DualvOnly", Mode::Forward) => return Ok(Activity::DualOnly),
        ("Active" | "ActiveOnly" | "Duplicated" | "Dup" | "DuplicatedOnly", Mode::Forward) => {
            format!("`{word}` belongs to reverse mode; forward mode takes {expected}")
        }
        ("Dual" | "DualOnly" | "Dualv" | "DualvOnly", Mode::Reverse) => {
            format!("`{word}` belongs to forward mode; reverse mode takes {expected}")
        }
        ("Forward" | "Reverse", _) => "the mode is already given".to_owned(),
        _ => format!("unknown activity `{word}`; expected {expected}"),
    };
    Err(Error::new(word.span(), message))
}

//! A whole program as plain data, which can be written as text and read back.
//!
//! It stands in for a compiler in tests and reproducers, and must not know which one it came from.

use std::collections::BTreeMap;

use crate::{
    Constant, Function, Location, Pointee, Position, Program, Refusal, Role, Symbol, Template, Type,
};

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub symbols: BTreeMap<Symbol, SymbolData>,
    pub templates: BTreeMap<Template, TemplateData>,
    pub locations: BTreeMap<Location, Vec<Position>>,
    /// The host's own words for a refusal at a trace, or, under an empty key, for the trace alone.
    pub phrases: BTreeMap<(String, Vec<Location>), String>,
}

#[derive(Clone, Debug)]
pub struct SymbolData {
    pub name: String,
    pub role: Role,
    /// The engine sees it only if the role says so. An interpreter can run it whatever the role.
    pub body: Option<Function>,
    /// Why the engine gets no body.
    pub unliftable: Option<String>,
    pub culprit: Option<Location>,
    pub only_formats: bool,
    /// The size of a global, which is zero but for its contents.
    pub bytes: u64,
    pub contents: Vec<Datum>,
}

/// A part of a global's initial value.
#[derive(Clone, Debug)]
pub struct Datum {
    pub at: u64,
    pub ty: Type,
    pub constant: Constant,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TemplateData {
    pub description: String,
    /// A function that computes what the instruction does.
    pub meaning: Option<Symbol>,
    /// For an indirect call, the functions that have its signature.
    pub accepts: Vec<Symbol>,
    /// For an indirect call, the functions that it could reach.
    pub targets: Vec<Symbol>,
}

impl SymbolData {
    pub fn new(name: String, role: Role) -> SymbolData {
        let (body, unliftable, culprit, contents) = (None, None, None, Vec::new());
        SymbolData {
            name,
            role,
            body,
            unliftable,
            culprit,
            only_formats: false,
            bytes: 0,
            contents,
        }
    }
}

/// What tells one refusal at a trace from another.
pub(crate) fn phrase_key(refusal: &Refusal) -> (String, Vec<Location>) {
    (format!("{}: {}", refusal.subject, refusal.cause), refusal.trace.clone())
}

impl Listing {
    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.symbols.iter().find(|entry| entry.1.name == name).map(|entry| *entry.0)
    }

    pub fn body_of(&self, function: Symbol) -> Option<&Function> {
        self.symbols.get(&function)?.body.as_ref()
    }

    /// Adds a function under its own name.
    pub fn add(&mut self, mut function: Function) -> Symbol {
        let next = self.symbols.last_key_value().map_or(0, |last| last.0.as_u32() + 1);
        let (symbol, data) =
            (Symbol::from_u32(next), SymbolData::new(function.name.clone(), Role::Defined));
        function.origin = Some(symbol);
        self.symbols.insert(symbol, SymbolData { body: Some(function), ..data });
        symbol
    }
}

/// Of what it does not list, it knows as little as a host can.
impl Program for Listing {
    fn name(&self, symbol: Symbol) -> String {
        self.symbols.get(&symbol).map_or_else(|| symbol.to_string(), |data| data.name.clone())
    }

    fn role(&self, symbol: Symbol) -> Role {
        self.symbols.get(&symbol).map_or(Role::Bodiless, |data| data.role)
    }

    fn body(&mut self, function: Symbol) -> Result<Function, String> {
        match self.symbols.get(&function).and_then(|data| data.unliftable.clone()) {
            Some(why) => Err(why),
            None => self.body_of(function).cloned().ok_or("its body is not listed".to_owned()),
        }
    }

    fn only_formats(&mut self, function: Symbol) -> bool {
        self.symbols.get(&function).is_some_and(|data| data.only_formats)
    }

    fn culprit(&mut self, function: Symbol) -> Option<Location> {
        self.symbols.get(&function)?.culprit
    }

    fn pointees(&mut self, global: Symbol) -> Vec<Pointee> {
        let contents = self.symbols.get(&global).into_iter().flat_map(|data| &data.contents);
        let pointee = |datum: &Datum| match datum.constant {
            Constant::Address(symbol, offset) => Some(Pointee { at: datum.at, symbol, offset }),
            _ => None,
        };
        contents.filter_map(pointee).collect()
    }

    fn accepts(&self, call: Template, function: Symbol) -> bool {
        self.templates.get(&call).is_some_and(|data| data.accepts.contains(&function))
    }

    fn possible_targets(&mut self, call: Template) -> Vec<Symbol> {
        self.templates.get(&call).map(|data| data.targets.clone()).unwrap_or_default()
    }

    fn describe(&self, template: Template) -> String {
        let known = self.templates.get(&template).filter(|data| !data.description.is_empty());
        known.map_or("an opaque instruction".to_owned(), |data| data.description.clone())
    }

    fn positions(&self, location: Location) -> Vec<Position> {
        self.locations.get(&location).cloned().unwrap_or_default()
    }

    fn locate(&self, trace: &[Location]) -> String {
        self.phrases.get(&(String::new(), trace.to_vec())).cloned().unwrap_or_else(|| {
            let frames = trace.iter().flat_map(|&location| self.positions(location));
            let frames = frames.map(|at| format!("line {} in `{}`", at.line, at.function));
            frames.collect::<Vec<_>>().join(", from ")
        })
    }

    fn render(&self, refusal: &Refusal) -> String {
        let key = phrase_key(refusal);
        self.phrases.get(&key).cloned().unwrap_or_else(|| {
            format!("cannot differentiate {}, at {}; {}", key.0, self.locate(&key.1), refusal.help)
        })
    }
}

//! Gives numbers to names, and holds what the functions of one text share.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;

use super::line::{Line, Parsed, numbered};
use crate::listing::{Listing, TemplateData};
use crate::{Symbol, Template, Type};

/// The entities of one kind.
pub struct Names<'t, E> {
    prefix: &'static str,
    next: usize,
    /// Each with the line that first mentions it.
    pub all: BTreeMap<&'t str, (E, usize)>,
}

impl<'t, E: EntityRef> Names<'t, E> {
    pub fn new(prefix: &'static str, lines: &[Line]) -> Self {
        Names { prefix, next: Line::first_free_number(lines, prefix), all: BTreeMap::new() }
    }

    pub fn fresh(&mut self) -> E {
        self.next += 1;
        E::new(self.next - 1)
    }

    pub fn read(&mut self, line: &mut Line<'t>, what: &str) -> Parsed<E> {
        let name = line.name(what)?;
        if let Some(known) = self.all.get(name) {
            return Ok(known.0);
        }
        let entity = numbered(self.prefix, name).unwrap_or_else(|| self.fresh());
        self.all.insert(name, (entity, line.number));
        Ok(entity)
    }

    /// Complains of the first name that nothing defines.
    pub fn check(&self, is_defined: impl Fn(&str, E) -> bool) -> Parsed<()> {
        let missing = self.all.iter().filter(|(name, known)| !is_defined(name, known.0));
        match missing.min_by_key(|(_, known)| known.1) {
            Some((name, (_, line))) => Err(format!("line {line}: `{name}` is not defined")),
            None => Ok(()),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Signature {
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
}

pub struct Scope<'t> {
    pub listing: Listing,
    pub symbols: Names<'t, Symbol>,
    templates: Names<'t, Template>,
    /// Line n stands for the location that is n above this.
    pub first_location: usize,
    pub signatures: BTreeMap<Symbol, Signature>,
    /// The indirect calls that name no template, and so get their targets by their signature.
    pub indirect_calls: Vec<(Template, Signature)>,
}

impl<'t> Scope<'t> {
    pub fn new(lines: &[Line]) -> Self {
        Scope {
            listing: Listing::default(),
            symbols: Names::new("sym", lines),
            templates: Names::new("template", lines),
            first_location: Line::first_free_number(lines, "loc"),
            signatures: BTreeMap::new(),
            indirect_calls: Vec::new(),
        }
    }

    /// `sym3` or `@name`, but not the `@loc3` that ends a line.
    pub fn maybe_symbol(&mut self, line: &mut Line<'t>) -> Parsed<Option<Symbol>> {
        if numbered::<Symbol>("loc", line.skipping().peek()).is_none() && line.eat("@") {
            return self.symbols.read(line, "a name").map(Some);
        }
        Ok(line.maybe_entity("sym"))
    }

    pub fn symbol(&mut self, line: &mut Line<'t>) -> Parsed<Symbol> {
        self.maybe_symbol(line)?.map_or_else(|| line.fail("a symbol, such as `@f`"), Ok)
    }

    pub fn add_template(&mut self, data: TemplateData) -> Template {
        let template = self.templates.fresh();
        self.listing.templates.insert(template, data);
        template
    }

    /// `template3`, or a new one from a description, a function that gives its meaning, or both.
    pub fn maybe_template(&mut self, line: &mut Line<'t>) -> Parsed<Option<Template>> {
        if let Some(template) = line.maybe_entity("template") {
            return Ok(Some(template));
        }
        let (description, meaning) = (line.maybe_text()?, self.maybe_symbol(line)?);
        let is_given = description.is_some() || meaning.is_some();
        let description = description.unwrap_or_default();
        let data = TemplateData { description, meaning, ..TemplateData::default() };
        Ok(is_given.then(|| self.add_template(data)))
    }
}

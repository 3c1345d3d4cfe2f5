//! Reads a whole program: its declarations first, so that a function can call any other.

use std::collections::BTreeSet;

use super::function::{self, Header};
use super::line::{Line, Parsed, SQUARE, lines, type_of};
use super::literal::Literal;
use super::scope::Scope;
use crate::listing::{Datum, Listing, SymbolData, TemplateData};
use crate::print::ROLES;
use crate::{Constant, Location, Op, Position, Role, Symbol, verify};

impl Listing {
    /// Reads a program and verifies its functions. A complaint starts with its line.
    pub fn parse(text: &str) -> Result<Listing, String> {
        let lines = lines(text);
        let (mut scope, mut bodies, mut rest) = (Scope::new(&lines), Vec::new(), &lines[..]);
        while let [first, ..] = rest {
            let mut length = 1;
            if first.peek() == "function" {
                length =
                    rest.iter().position(|it| it.peek() == "}").map_or(rest.len(), |at| at + 1);
                bodies.push((first.whole(|line| scope.declare_function(line))?, &rest[..length]));
            } else {
                first.whole(|line| scope.declaration(line))?;
            }
            rest = &rest[length..];
        }
        for (symbol, lines) in &bodies {
            let function = function::read(lines, &mut scope)?;
            scope.data(*symbol).body = Some(function);
        }
        scope.symbols.check(|_, symbol| scope.listing.symbols.contains_key(&symbol))?;
        for (symbol, lines) in bodies {
            let function = scope.listing.body_of(symbol).expect("it has just been read");
            verify(function).map_err(|why| {
                let line = scope.line_in(&why).unwrap_or(lines[0].number);
                format!("line {line}: in `{}`, {why}", function.name)
            })?;
        }
        scope.find_targets();
        Ok(scope.listing)
    }
}

fn trace(line: &mut Line) -> Parsed<Vec<Location>> {
    line.list(SQUARE, |line| line.entity("loc"))
}

fn role(line: &mut Line) -> Parsed<Role> {
    let role = line.word("a role, such as `bodiless` or `constant`", ROLES)?;
    Ok(match role {
        Role::Inactive { .. } => {
            Role::Inactive { writes: line.number_after("writes")?.unwrap_or(0) }
        }
        Role::Formatting { .. } => {
            Role::Formatting { writes: line.number_after("writes")?.unwrap_or(0) }
        }
        _ => role,
    })
}

impl<'t> Scope<'t> {
    fn data(&mut self, symbol: Symbol) -> &mut SymbolData {
        self.listing.symbols.get_mut(&symbol).expect("it has been declared")
    }

    /// The line of the instruction that the verifier quotes.
    fn line_in(&self, complaint: &str) -> Option<usize> {
        let number = complaint.split_once("@loc")?.1.split('`').next()?;
        number.parse::<usize>().ok()?.checked_sub(self.first_location)
    }

    fn declare_function(&mut self, line: &mut Line<'t>) -> Parsed<Symbol> {
        let header = Header::read(line, self)?;
        let symbol =
            header.origin.ok_or("a function of a program is `@name`, or `from` a symbol")?;
        if self.signatures.insert(symbol, header.signature).is_some() {
            return Err(format!("`{}` is defined twice", header.name));
        }
        let new = || SymbolData::new(header.name, Role::Defined);
        self.listing.symbols.entry(symbol).or_insert_with(new);
        Ok(symbol)
    }

    fn declaration(&mut self, line: &mut Line<'t>) -> Parsed<()> {
        if line.eat("symbol") {
            return self.declare_symbol(line);
        } else if let Some(template) = line.maybe_entity("template") {
            let (description, meaning) = (line.text()?, self.maybe_symbol(line)?);
            let mut list = |word| match line.eat(word) {
                true => line.list(SQUARE, |line| self.symbol(line)),
                false => Ok(Vec::new()),
            };
            let (accepts, targets) = (list("accepts")?, list("targets")?);
            let data = TemplateData { description, meaning, accepts, targets };
            self.listing.templates.insert(template, data);
        } else if let Some(location) = line.maybe_entity("loc") {
            let frames = line.list(SQUARE, |line| {
                let (function, file) = (line.text()?, line.text()?);
                Ok(Position { function, file, line: line.number()?, column: line.number()? })
            })?;
            self.listing.locations.insert(location, frames);
        } else if line.eat("phrase") {
            let key = (line.text()?, trace(line)?);
            self.listing.phrases.insert(key, line.text()?);
        } else {
            return line.fail("`function`, `symbol` or another declaration");
        }
        Ok(())
    }

    fn declare_symbol(&mut self, line: &mut Line<'t>) -> Parsed<()> {
        let spelled = if line.peek() == "@" { line.skipping().peek() } else { line.peek() };
        let symbol = self.symbol(line)?;
        let name = line.maybe_text()?.unwrap_or_else(|| spelled.to_owned());
        let mut data = SymbolData::new(name, role(line)?);
        data.only_formats = line.eat("only_formats");
        data.unliftable = line.eat("unliftable").then(|| line.text()).transpose()?;
        data.culprit = line.eat("culprit").then(|| line.entity("loc")).transpose()?;
        if line.peek() == "[" {
            line.list(SQUARE, |line| self.datum(line, &mut data))?;
        }
        match self.listing.symbols.insert(symbol, data) {
            Some(_) => Err(format!("`{spelled}` is already declared, or its function came first")),
            None => Ok(()),
        }
    }

    fn datum(&mut self, line: &mut Line<'t>, data: &mut SymbolData) -> Parsed<()> {
        if let Some(bytes) = line.number_after::<u32>("zeros")? {
            data.bytes += u64::from(bytes);
            return Ok(());
        }
        let at = line.number_after::<u32>("at")?.map_or(data.bytes, u64::from);
        let (stated, literal) = (line.maybe(type_of), Literal::read(line, self)?);
        let ty = stated.unwrap_or(literal.usual_type());
        data.contents.push(Datum { at, ty, constant: literal.constant(ty)? });
        data.bytes = data.bytes.max(at + ty.bytes());
        Ok(())
    }

    /// An indirect call accepts the functions of its signature, and those whose signature is not
    /// known. It can reach those of them whose address is taken.
    fn find_targets(&mut self) {
        let symbols = &self.listing.symbols;
        let instructions =
            symbols.values().flat_map(|it| &it.body).flat_map(|it| it.values.values());
        let in_code = instructions.filter_map(|it| match &it.op {
            Op::Constant(constant) => Some(constant),
            _ => None,
        });
        let in_data = symbols.values().flat_map(|it| &it.contents).map(|it| &it.constant);
        let taken = BTreeSet::from_iter(in_code.chain(in_data).filter_map(|it| match it {
            Constant::Address(symbol, _) => Some(*symbol),
            _ => None,
        }));
        for (template, signature) in &self.indirect_calls {
            let fits = |symbol: &Symbol| match self.signatures.get(symbol) {
                Some(own) => own == signature,
                None => symbols[symbol].role == Role::Bodiless,
            };
            let data = self.listing.templates.entry(*template).or_default();
            data.accepts = symbols.keys().copied().filter(fits).collect();
            data.targets = data.accepts.iter().copied().filter(|it| taken.contains(it)).collect();
        }
    }
}

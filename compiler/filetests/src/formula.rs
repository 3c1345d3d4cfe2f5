//! Reads the rest of a directive, and works out the formulas in it.

use autodiff_interpret::evaluate;
use autodiff_ir::Math;

/// The parameters by name, each with its numbers at one point.
pub type Bindings<'a> = &'a [(&'a str, &'a [f64])];

#[derive(Clone, Copy)]
pub struct Cursor<'t>(pub &'t str);

impl<'t> Cursor<'t> {
    /// A word, a number, or one other character.
    pub fn peek(&self) -> &'t str {
        let rest = self.0.trim_start();
        let (is_number, mut last) = (rest.starts_with(|it: char| it.is_ascii_digit()), ' ');
        let ends = |letter: char| {
            let is_exponent = is_number && last == 'e' && letter == '-';
            last = letter;
            !(letter.is_alphanumeric() || "_.".contains(letter) || is_exponent)
        };
        let first = rest.chars().next().map_or(0, char::len_utf8);
        &rest[..rest.find(ends).unwrap_or(rest.len()).max(first)]
    }

    pub fn take(&mut self) -> &'t str {
        let token = self.peek();
        self.0 = &self.0.trim_start()[token.len()..];
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    pub fn fail<T>(&self, expected: &str) -> Result<T, String> {
        Err(match self.peek() {
            "" => format!("expected {expected}, but the line ends"),
            token => format!("expected {expected}, found `{token}`"),
        })
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { self.fail(&format!("`{token}`")) }
    }

    pub fn end(&self) -> Result<(), String> {
        if self.peek().is_empty() { Ok(()) } else { self.fail("the end of the directive") }
    }

    /// Text in quotes, which has no escapes.
    pub fn text(&mut self) -> Result<String, String> {
        self.expect("\"")?;
        let (text, rest) = self.0.split_once('"').ok_or("the text has no end")?;
        self.0 = rest;
        if text.is_empty() {
            Err("an empty text says nothing".to_owned())
        } else {
            Ok(text.to_owned())
        }
    }

    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn formula(&mut self, names: Bindings) -> Result<f64, String> {
        let mut sum = self.product(names)?;
        while let sign @ ("+" | "-") = self.peek() {
            self.take();
            sum += self.product(names)? * if sign == "+" { 1.0 } else { -1.0 };
        }
        Ok(sum)
    }

    fn product(&mut self, names: Bindings) -> Result<f64, String> {
        let mut product = self.power(names)?;
        while let sign @ ("*" | "/") = self.peek() {
            self.take();
            let factor = self.power(names)?;
            product = if sign == "*" { product * factor } else { product / factor };
        }
        Ok(product)
    }

    fn power(&mut self, names: Bindings) -> Result<f64, String> {
        if self.eat("-") {
            return Ok(-self.power(names)?);
        }
        let base = self.atom(names)?;
        Ok(if self.eat("^") { base.powf(self.power(names)?) } else { base })
    }

    fn atom(&mut self, names: Bindings) -> Result<f64, String> {
        let (before, token) = (*self, self.take());
        if token == "(" {
            let inner = self.formula(names)?;
            self.expect(")").map(|()| inner)
        } else if let Some((_, numbers)) = names.iter().find(|name| name.0 == token) {
            let index = match self.eat("[") {
                true => self.formula(names).and_then(|index| self.expect("]").map(|()| index))?,
                false => 0.0,
            };
            numbers.get(index as usize).copied().ok_or(format!("`{token}` has no element {index}"))
        } else if let Some(&math) = Math::ALL.iter().find(|math| math.name() == token) {
            match self.list(["(", ")"], |it| it.formula(names))? {
                operands if operands.len() == math.arity() => Ok(evaluate(math, &operands)),
                _ => Err(format!("`{token}` takes {} operands", math.arity())),
            }
        } else if token == "pi" {
            Ok(std::f64::consts::PI)
        } else {
            token.parse().or_else(|_| before.fail("a number, a parameter or a function"))
        }
    }
}

//! Takes the tokens off a line. It knows words, numbers, types and lists, but no grammar.

use std::str::FromStr;

use cranelift_entity::EntityRef;

use crate::{Scalar, Type, Width};

pub type Parsed<T> = Result<T, String>;

/// Entities are stored densely, so a number costs memory.
const LARGEST_NUMBER: usize = 1 << 24;

/// What is left of a line.
#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub number: usize,
    rest: &'t str,
}

/// The lines that hold more than a comment, which starts with `;`.
pub fn lines(text: &str) -> Vec<Line<'_>> {
    let all = (1..).zip(text.lines()).map(|(number, rest)| Line { number, rest });
    all.filter(|line| !line.is_empty()).collect()
}

/// The number in a token such as `block3`.
pub fn numbered<E: EntityRef>(prefix: &str, token: &str) -> Option<E> {
    token.strip_prefix(prefix)?.parse().ok().filter(|&it| it <= LARGEST_NUMBER).map(E::new)
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

pub fn type_of(token: &str) -> Option<Type> {
    let (scalar, lanes) = match token.split_once('x') {
        Some((scalar, lanes)) => (scalar, Some(lanes.parse().ok().filter(|&it| it != 0)?)),
        None => (token, None),
    };
    let scalar = match scalar {
        "ptr" => Scalar::Pointer,
        "f32" => Scalar::Float(Width::F32),
        "f64" => Scalar::Float(Width::F64),
        _ => Scalar::Int(scalar.strip_prefix('i')?.parse().ok().filter(|&it| it != 0)?),
    };
    Some(Type { scalar, lanes })
}

impl<'t> Line<'t> {
    /// Has `read` take the whole line, and puts the line's number before a complaint.
    pub fn whole<T>(mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let item = read(&mut self).and_then(|item| match self.is_empty() {
            true => Ok(item),
            false => self.fail("the end of the line"),
        });
        item.map_err(|why| format!("line {}: {why}", self.number))
    }

    /// A word, a number, or one other character.
    pub fn peek(&self) -> &'t str {
        let rest = self.rest.trim_start();
        let in_word = |letter: char| letter.is_ascii_alphanumeric() || "_.->".contains(letter);
        let length = match rest.chars().next() {
            None | Some(';') => 0,
            Some(first) if !in_word(first) => first.len_utf8(),
            Some(_) => rest.find(|letter| !in_word(letter)).unwrap_or(rest.len()),
        };
        &rest[..length]
    }

    /// The line without its next token.
    pub fn skipping(self) -> Self {
        Line { rest: &self.rest.trim_start()[self.peek().len()..], ..self }
    }

    /// Takes the next token if `read` makes something of it.
    pub fn maybe<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let item = read(self.peek())?;
        *self = self.skipping();
        Some(item)
    }

    pub fn take<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        self.maybe(read).map_or_else(|| self.fail(what), Ok)
    }

    pub fn fail<T>(&self, expected: &str) -> Parsed<T> {
        Err(match self.peek() {
            "" => format!("expected {expected}, but the line ends"),
            token => format!("expected {expected}, found `{token}`"),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.peek().is_empty()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.maybe(|next| (next == token).then_some(())).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.fail(&format!("`{token}`")) }
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.take("a number", |token| token.parse().ok())
    }

    /// The number after `word`, if the line goes on with that.
    pub fn number_after<T: FromStr>(&mut self, word: &str) -> Parsed<Option<T>> {
        self.eat(word).then(|| self.number()).transpose()
    }

    pub fn name(&mut self, what: &str) -> Parsed<&'t str> {
        self.take(what, |token| is_name(token).then_some(token))
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.take("a type", type_of)
    }

    pub fn maybe_entity<E: EntityRef>(&mut self, prefix: &str) -> Option<E> {
        self.maybe(|token| numbered(prefix, token))
    }

    pub fn entity<E: EntityRef>(&mut self, prefix: &str) -> Parsed<E> {
        self.maybe_entity(prefix).map_or_else(|| self.fail(&format!("`{prefix}` and a number")), Ok)
    }

    pub fn maybe_word<T: Copy>(&mut self, table: &[(T, &str)]) -> Option<T> {
        self.maybe(|token| table.iter().find(|entry| entry.1 == token).map(|entry| entry.0))
    }

    pub fn word<T: Copy>(&mut self, what: &str, table: &[(T, &str)]) -> Parsed<T> {
        self.maybe_word(table).map_or_else(|| self.fail(what), Ok)
    }

    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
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

    /// A string with Rust's escapes.
    pub fn text(&mut self) -> Parsed<String> {
        self.expect("\"")?;
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        loop {
            text.push(match letters.next().ok_or("the text has no end")? {
                '"' => break,
                '\\' => unescape(&mut letters).ok_or("the text has a bad escape")?,
                letter => letter,
            });
        }
        self.rest = letters.as_str();
        Ok(text)
    }

    pub fn maybe_text(&mut self) -> Parsed<Option<String>> {
        (self.peek() == "\"").then(|| self.text()).transpose()
    }

    /// One more than the largest number that follows `prefix` anywhere in the lines.
    pub fn first_free_number(lines: &[Line], prefix: &str) -> usize {
        let is_gap = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
        let words = lines.iter().flat_map(|line| line.rest.split(is_gap));
        let numbers = words.filter_map(|word| word.strip_prefix(prefix)?.parse::<usize>().ok());
        numbers.filter(|&it| it <= LARGEST_NUMBER).max().map_or(0, |largest| largest + 1)
    }
}

pub const ROUND: [&str; 2] = ["(", ")"];
pub const SQUARE: [&str; 2] = ["[", "]"];

fn unescape(letters: &mut std::str::Chars) -> Option<char> {
    Some(match letters.next()? {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        '0' => '\0',
        'u' => {
            let digits: String = letters.take_while(|&letter| letter != '}').collect();
            char::from_u32(u32::from_str_radix(digits.strip_prefix('{')?, 16).ok()?)?
        }
        letter @ ('"' | '\'' | '\\') => letter,
        _ => return None,
    })
}

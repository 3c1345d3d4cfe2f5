//! Parts a file into its directives and its program. It runs nothing.

use std::ops::Range;

use autodiff_ir::Symbol;
use autodiff_passes::{Pass, Passes};

use crate::formula::Cursor;
use crate::mode::Mode;

const KEYWORDS: &str = "at after compiles fires in modes must off refuses request warns";

pub enum Expectation {
    /// The rest of an `at` directive, which can be read only beside the function.
    At(String),
    Fires(Pass),
    MustNotFire(Pass),
    Refuses(String),
    Warns(String),
    Compiles,
    /// What is printed after a pass, and the lines of the file that hold it, counted from zero.
    After(Pass, String, Range<usize>),
}

pub struct Directive {
    pub line: usize,
    /// The modes that it speaks of, if not all.
    pub modes: Option<Vec<Mode>>,
    pub expectation: Expectation,
}

/// The one derivative that a reproducer asks for.
pub struct Request {
    pub name: String,
    pub thunk: Symbol,
}

pub struct File {
    /// The text without its directives, in which each line has kept its number.
    pub program: String,
    pub modes: Vec<Mode>,
    pub off: Passes,
    pub request: Option<Request>,
    pub directives: Vec<Directive>,
}

impl Directive {
    pub fn applies_to(&self, mode: Mode) -> bool {
        self.modes.as_ref().is_none_or(|modes| modes.contains(&mode))
    }
}

fn optional_passes(names: &str) -> Result<Vec<Pass>, String> {
    let optional = |name: &str| match name.parse::<Pass>()? {
        pass if pass.is_optional() => Ok(pass),
        _ => Err(format!("`{name}` is not optional")),
    };
    names.split(' ').map(optional).collect()
}

impl File {
    pub fn read(text: &str) -> Result<File, String> {
        let (modes, off, directives) = (Mode::ALL.to_vec(), Passes::new(), Vec::new());
        let mut file = File { program: String::new(), modes, off, request: None, directives };
        let (lines, mut next) = (Vec::from_iter(text.lines()), 0);
        while let Some(line) = lines.get(next) {
            let (first, word) = (next, line.split(' ').next());
            next += 1;
            if !KEYWORDS.split(' ').any(|keyword| Some(keyword) == word) {
                file.program.extend([line, "\n"]);
                continue;
            }
            let run_from = |from: usize, start| {
                lines[from..].iter().take_while(move |it| it.starts_with(start))
            };
            let end = next + run_from(next, ' ').count();
            next = end + run_from(end, '|').count();
            file.program += &"\n".repeat(next - first);
            let words = lines[first..end].iter().flat_map(|line| line.split_whitespace());
            let printed =
                lines[end..next].iter().map(|it| it.get(2..).unwrap_or("").to_owned() + "\n");
            file.add(first + 1, &Vec::from_iter(words).join(" "), (printed.collect(), end..next))
                .map_err(|why| format!("line {}: {why}", first + 1))?;
        }
        for directive in &file.directives {
            if !file.modes.iter().any(|&mode| directive.applies_to(mode)) {
                return Err(format!(
                    "line {}: the file runs in none of these modes",
                    directive.line
                ));
            } else if let Expectation::MustNotFire(pass) = directive.expectation
                && file.off.contains(&pass)
            {
                return Err(format!("line {}: a pass that is off cannot fire", directive.line));
            }
        }
        match file.directives.is_empty() {
            true => {
                Err("the file expects nothing; add `at`, `refuses` or another directive".into())
            }
            false => Ok(file),
        }
    }

    fn add(
        &mut self,
        line: usize,
        text: &str,
        printed: (String, Range<usize>),
    ) -> Result<(), String> {
        let (modes, text) = match text.strip_prefix("in ") {
            Some(rest) => {
                let (names, rest) = rest.split_once(": ").ok_or("expected `:` after the modes")?;
                (Some(Mode::named(names)?), rest)
            }
            None => (None, text),
        };
        let (keyword, rest) = text.split_once(' ').unwrap_or((text, ""));
        if keyword != "after" && !printed.1.is_empty() {
            return Err("only `after` is followed by printed lines".to_owned());
        }
        let quoted = || {
            let mut cursor = Cursor(rest);
            cursor.text().and_then(|text| cursor.end().map(|()| text))
        };
        let expectations = match keyword {
            "modes" if modes.is_none() => return Mode::named(rest).map(|it| self.modes = it),
            "off" if modes.is_none() => return optional_passes(rest).map(|it| self.off.extend(it)),
            "request" if modes.is_none() => return self.read_request(Cursor(rest)),
            "at" => vec![Expectation::At(rest.to_owned())],
            "fires" => optional_passes(rest)?.into_iter().map(Expectation::Fires).collect(),
            "must" if let Some(names) = rest.strip_prefix("not fire ") => {
                optional_passes(names)?.into_iter().map(Expectation::MustNotFire).collect()
            }
            "refuses" => vec![Expectation::Refuses(quoted()?)],
            "warns" => vec![Expectation::Warns(quoted()?)],
            "compiles" if rest.is_empty() => vec![Expectation::Compiles],
            "after" => vec![Expectation::After(rest.parse()?, printed.0, printed.1)],
            _ => return Err(format!("`{text}` is no directive that can stand here")),
        };
        let directive = |expectation| Directive { line, modes: modes.clone(), expectation };
        self.directives.extend(expectations.into_iter().map(directive));
        Ok(())
    }

    fn read_request(&mut self, mut cursor: Cursor) -> Result<(), String> {
        let name = cursor.text()?;
        let thunk = cursor.take().strip_prefix("sym").and_then(|it| it.parse().ok());
        let thunk =
            thunk.filter(|&it| it != u32::MAX).ok_or("expected the thunk, such as `sym0`")?;
        let mut mode = match cursor.take() {
            "forward" => Mode::FORWARD,
            "reverse" => Mode::REVERSE,
            _ => return Err("expected `forward` or `reverse` after the thunk".to_owned()),
        };
        cursor.expect("directions")?;
        let directions = cursor.take().parse().ok().filter(|&it| it != 0);
        mode.directions = directions.ok_or("expected a number of directions")?;
        [mode.is_split, mode.is_nested, mode.transposes_rules, mode.is_structural] =
            ["split", "nested", "transposes_rules", "structural"].map(|word| cursor.eat(word));
        (self.modes, self.request) =
            (vec![mode], Some(Request { name, thunk: Symbol::from_u32(thunk) }));
        cursor.end()
    }
}

/// The directives that no file with numbers has, although each optional pass needs both.
pub fn missing_tests(texts: &[String]) -> Vec<String> {
    let has_numbers =
        |file: &File| file.directives.iter().any(|it| matches!(it.expectation, Expectation::At(_)));
    let files = texts.iter().flat_map(|text| File::read(text)).filter(has_numbers);
    let (mut fired, mut held) = (Passes::new(), Passes::new());
    for directive in files.flat_map(|file| file.directives) {
        match directive.expectation {
            Expectation::Fires(pass) => _ = fired.insert(pass),
            Expectation::MustNotFire(pass) => _ = held.insert(pass),
            _ => {}
        }
    }
    let missing = |pass: &'static Pass| {
        let kinds = [("fires", &fired), ("must not fire", &held)].into_iter();
        kinds
            .filter(|kind| !kind.1.contains(pass))
            .map(|kind| format!("{} {}", kind.0, pass.name()))
    };
    Pass::ALL.iter().filter(|pass| pass.is_optional()).flat_map(missing).collect()
}

//! Takes a file through the engine in each of its modes, and judges what comes out.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};

use autodiff_ir::{Derivative, Listing, Program, Refusal, Symbol, Type, verify};
use autodiff_passes::{Pass, Passes, Pipeline};
use autodiff_transform::{Request, differentiate};

use crate::directives::{Directive, Expectation, File};
use crate::mode::Mode;
use crate::numbers::Thunk;
use crate::point::{self, Point};
use crate::thunk::{PRELUDE, Subject};

#[derive(Default)]
pub struct Options {
    /// Whether printed text is taken from the engine, rather than compared.
    pub bless: bool,
    pub off: Passes,
    /// The passes whose results go to the standard output.
    pub print_after: Passes,
    /// The modes to keep to, as a file names them.
    pub modes: Option<String>,
}

#[derive(Debug)]
pub struct Passed {
    /// The file's new text, if blessing has changed it.
    pub blessed: Option<String>,
}

/// A point, the directive that gave it, and the function's value there.
struct Case<'f> {
    directive: &'f Directive,
    point: Point,
    value: f64,
}

struct Checker<'f> {
    file: &'f File,
    listing: Listing,
    thunk: Symbol,
    result: Type,
    cases: Vec<Case<'f>>,
}

/// Says what is wrong with a file, or with the engine.
pub fn check(text: &str, options: &Options) -> Result<Passed, String> {
    let file = File::read(text)?;
    let mut checker = Checker::new(&file)?;
    let wanted = options.modes.as_deref().map(Mode::named).transpose()?;
    let is_wanted =
        |mode: &Mode| wanted.as_ref().is_none_or(|it| it.iter().any(|it| it.name == mode.name));
    let off = &file.off | &options.off;
    let (mut runs, mut left_out) = (Vec::new(), BTreeSet::new());
    for mode in file.modes.iter().copied().filter(is_wanted) {
        let pinned = file.directives.iter().filter_map(|it| match it.expectation {
            Expectation::After(pass, ..) => Some(pass),
            _ => None,
        });
        let print_after = pinned.chain(options.print_after.iter().copied()).collect();
        let usual = Pipeline { print_after, ..pipeline(off.clone()) };
        let verdict = checker.check_mode(mode, &usual, options.off.is_empty());
        let printed = usual.printed.borrow().clone();
        printed
            .iter()
            .filter(|it| options.print_after.contains(&it.0))
            .for_each(|it| println!("{}", it.1));
        verdict.map_err(|why| format!("in {}: {why}", mode.name))?;

        // Each pass is left out alone, in the first forward and the first reverse mode where it fires.
        let fired = usual.fired.borrow().clone();
        let alone = fired.iter().filter(|&&pass| left_out.insert((pass, mode.is_reverse)));
        let alone = alone.map(|&pass| (pass.name(), Passes::from([pass])));
        let optional = Pass::ALL.iter().copied().filter(|pass| pass.is_optional());
        let together = [("every optional pass", optional.collect())];
        for (name, passes) in alone.chain(together) {
            let verdict = checker.check_mode(mode, &pipeline(&off | &passes), false);
            verdict.map_err(|why| format!("in {}, without {name}: {why}", mode.name))?;
        }
        runs.push((mode, usual));
    }
    if runs.is_empty() {
        return Err("the file runs in none of these modes".to_owned());
    }
    // With fewer passes or modes than the file's own, what it says of them need not hold.
    let judged = file.directives.iter().filter(|_| options.off.is_empty() && wanted.is_none());
    let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
    for directive in judged.rev() {
        let runs = Vec::from_iter(runs.iter().filter(|run| directive.applies_to(run.0)));
        judge(directive, &runs, options.bless.then_some(&mut lines))
            .map_err(|why| format!("line {}: {why}", directive.line))?;
    }
    Ok(Passed { blessed: Some(lines.join("\n") + "\n").filter(|new| options.bless && new != text) })
}

fn pipeline(off: Passes) -> Pipeline {
    Pipeline { off, checks_plan: true, ..Pipeline::default() }
}

/// Checks what a directive says of the passes. Printed text is put in `blessed`, if that is given.
fn judge(
    directive: &Directive,
    runs: &[&(Mode, Pipeline)],
    blessed: Option<&mut Vec<String>>,
) -> Result<(), String> {
    let fired = |pass| runs.iter().find(|run| run.1.fired.borrow().contains(pass));
    match &directive.expectation {
        Expectation::Fires(pass) if fired(pass).is_none() => {
            Err(format!("`{}` does not fire", pass.name()))
        }
        Expectation::MustNotFire(pass) if let Some((mode, _)) = fired(pass) => {
            Err(format!("`{}` fires in {}", pass.name(), mode.name))
        }
        Expectation::After(pass, expected, place) => {
            let all = runs.iter().flat_map(|run| run.1.printed.borrow().clone());
            let printed: String = all
                .filter(|it| it.0 == *pass)
                .map(|it| it.1.trim_end().to_owned() + "\n")
                .collect();
            let quoted = printed.lines().map(|line| format!("| {line}").trim_end().to_owned());
            match blessed {
                _ if printed.is_empty() => Err(format!("`{}` prints nothing", pass.name())),
                Some(lines) => {
                    lines.splice(place.clone(), quoted);
                    Ok(())
                }
                None if printed.lines().map(str::trim_end).eq(expected.lines()) => Ok(()),
                None => Err(format!("the text differs; `--bless` would make it\n{printed}")),
            }
        }
        _ => Ok(()),
    }
}

impl<'f> Checker<'f> {
    fn new(file: &'f File) -> Result<Self, String> {
        let at = file.directives.iter().filter_map(|it| match &it.expectation {
            Expectation::At(text) => Some((it, text)),
            _ => None,
        });
        if let Some(request) = &file.request {
            if let Some((directive, _)) = at.into_iter().next() {
                return Err(format!("line {}: a `request` cannot be run", directive.line));
            }
            let listing = Listing::parse(&file.program)?;
            return Ok(Checker {
                file,
                listing,
                thunk: request.thunk,
                result: Type::VOID,
                cases: Vec::new(),
            });
        }
        let mut listing = Listing::parse(&format!("{}{PRELUDE}", file.program))?;
        let (subject, mut cases) = (Subject::find(&listing, &file.program)?, Vec::new());
        for (directive, text) in at {
            let points = point::read(text, &subject.parameters);
            let points = points.map_err(|why| format!("line {}: {why}", directive.line))?;
            cases.extend(points.into_iter().map(|point| Case {
                directive,
                point,
                value: f64::NAN,
            }));
        }
        let shapes_of =
            |case: &Case| Vec::from_iter(case.point.arguments.iter().map(|it| it.shape));
        let shapes = cases.first().map_or_else(|| subject.usual_shapes(), shapes_of);
        let (symbol, result) = (subject.add_thunk(&mut listing, &shapes), subject.result);
        for case in &mut cases {
            let value = match shapes_of(case) == shapes {
                true => Thunk { listing: &listing, symbol, result }.check_function(&case.point),
                false => Err("the arguments are of other kinds than at the first point".to_owned()),
            };
            case.value = value.map_err(|why| case.blame(&why))?;
        }
        Ok(Checker { file, listing, thunk: symbol, result, cases })
    }

    fn differentiate(
        &mut self,
        mode: Mode,
        pipeline: &Pipeline,
    ) -> Result<Result<Derivative, Vec<Refusal>>, String> {
        let request = Request {
            name: self.file.request.as_ref().map_or("derivative", |it| &it.name),
            thunk: self.thunk,
            options: autodiff_passes::Options {
                reverse: mode.is_reverse,
                directions: mode.directions,
                is_split: mode.is_split,
                transposes_rules: mode.transposes_rules,
                is_structural: mode.is_structural,
                is_local: false,
                is_nested: mode.is_nested,
            },
            wants_remarks: true,
        };
        let work = AssertUnwindSafe(|| differentiate(&mut self.listing, &request, pipeline));
        panic::catch_unwind(work).map_err(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            format!(
                "the engine panics: {}",
                text.or(payload.downcast_ref().copied()).unwrap_or("?")
            )
        })
    }

    /// Each refusal must be expected, and each that is expected must be made.
    fn match_up(&self, what: &str, made: &[Refusal], expected: &[&String]) -> Result<(), String> {
        let made = Vec::from_iter(made.iter().map(|refusal| self.listing.render(refusal)));
        if let Some(said) = made.iter().find(|said| !expected.iter().any(|it| said.contains(*it))) {
            return Err(format!("an unexpected {what}: {said}"));
        }
        let missing = expected.iter().find(|it| !made.iter().any(|said| said.contains(**it)));
        missing.map_or(Ok(()), |text| Err(format!("no {what} says `{text}`")))
    }

    /// The tape's size is checked only if the passes are the file's own.
    fn check_mode(
        &mut self,
        mode: Mode,
        pipeline: &Pipeline,
        is_usual: bool,
    ) -> Result<(), String> {
        let (mut refusals, mut warnings, mut only_compiles) = (Vec::new(), Vec::new(), false);
        for directive in self.file.directives.iter().filter(|it| it.applies_to(mode)) {
            match &directive.expectation {
                Expectation::Refuses(text) => refusals.push(text),
                Expectation::Warns(text) => warnings.push(text),
                Expectation::Compiles => only_compiles = true,
                _ => {}
            }
        }
        let cases = Vec::from_iter(
            (0..self.cases.len()).filter(|&it| self.cases[it].directive.applies_to(mode)),
        );
        let derivative = match self.differentiate(mode, pipeline)? {
            Ok(derivative) => derivative,
            Err(made) if made.is_empty() => return Err("a refusal without a reason".to_owned()),
            Err(made) => {
                self.match_up("refusal", &made, &refusals)?;
                return cases
                    .first()
                    .map_or(Ok(()), |&it| Err(self.cases[it].blame("it is refused")));
            }
        };
        self.match_up("refusal", &[], &refusals)?;
        if !only_compiles {
            self.match_up("warning", &derivative.warnings, &warnings)?;
        }
        for function in derivative.functions.values() {
            verify(function).map_err(|why| format!("`{}` is malformed: {why}", function.name))?;
        }
        let thunk = Thunk { listing: &self.listing, symbol: self.thunk, result: self.result };
        for case in cases.into_iter().map(|it| &self.cases[it]) {
            let tape = thunk.check_derivative(&derivative, mode, &case.point, case.value);
            let tape = tape.map_err(|why| case.blame(&why))?;
            if is_usual && mode == Mode::REVERSE && case.point.most_tape.is_some_and(|it| tape > it)
            {
                return Err(case.blame(&format!("the tape takes {tape} bytes")));
            }
        }
        Ok(())
    }
}

impl Case<'_> {
    fn blame(&self, why: &str) -> String {
        format!("line {}: at {}, {why}", self.directive.line, self.point.text)
    }
}

//! Takes one thunk through the engine.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io::Write;
use std::path::Path;

use autodiff_ir::{Location, Refusal, RefusalKind};
use autodiff_llvm::{Engine, Fault, Host, Lowered, Thunk};
use autodiff_passes::{Options, Pass, Pipeline};
use autodiff_request::{DecodeError, Description, LoneRule, Mode};
use autodiff_transform::{Request, differentiate};

use crate::c::Advice;
use crate::diagnostic::{Diagnostic, Level};
use crate::profile::Profile;
use crate::settings::{Report, Settings};
use crate::{failure, progress, report, reproducer};

/// The passes whose results `AUTODIFF_DUMP` writes, each with its file's extension.
const STAGES: [(Pass, &str); 7] = [
    (Pass::Lift, "lift"),
    (Pass::PointsTo, "analyse"),
    (Pass::Activity, "analyse"),
    (Pass::ShadowLayout, "analyse"),
    (Pass::UndoStores, "plan"),
    (Pass::Tape, "plan"),
    (Pass::Emit, "emit"),
];

pub struct Deriver {
    settings: Settings,
    advice: Advice,
    /// Generic requests say the same thing many times, and in an order that the opt-level changes.
    said: RefCell<BTreeSet<Diagnostic>>,
    /// The names that files of earlier derivatives begin with.
    stems: RefCell<HashSet<String>>,
}

impl Engine for Deriver {
    fn derive(&self, host: &mut Host, thunk: &Thunk) -> Option<Lowered> {
        let description = match describe(thunk) {
            Ok(description) => description,
            Err(error) => {
                self.say(report::unreadable_request(&error));
                return None;
            }
        };
        let _span = tracing::info_span!("derivative", name = description.name).entered();
        if !thunk.is_nested {
            progress::begin(format!(
                "writing the derivative `{}` of `{}`",
                description.name, description.function
            ));
        }
        let stem = self.new_stem(&description.name);
        let mut request = self.request(thunk, &description);
        let outcome = failure::catch(|| self.write(host, thunk, &description, &mut request, &stem));
        outcome.flatten().unwrap_or_else(|reason| {
            let recording =
                failure::catch(|| reproducer::record(host, &request, &self.settings.off));
            let reproducer = recording.ok().and_then(|it| reproducer::save(&stem, &reason, &it));
            let subject = format!("`{}`", description.function);
            let mut diagnostic = report::internal_failure(&subject, &reason, reproducer);
            diagnostic.span = report::request_span(thunk, &description);
            self.say(diagnostic);
            None
        })
    }

    fn reach(&self, function: String, size: usize) {
        progress::reach(function, size);
    }

    fn reject(&self, fault: Fault) {
        self.say(report::stand_in(fault));
    }

    fn name(&self, thunk: &Thunk) -> Option<String> {
        Some(describe(thunk).ok()?.name)
    }

    fn locate(&self, host: &Host, trace: &[Location]) -> String {
        report::place(host, trace)
    }

    fn render(&self, host: &Host, thunk: &Thunk, refusal: &Refusal) -> String {
        let description = describe(thunk).expect("only a described thunk is differentiated");
        report::refusal(host, thunk, &description, &self.advice.amend(host, refusal), Level::Error)
            .panic_message()
    }
}

impl Deriver {
    pub fn new(settings: Settings, advice: Advice) -> Deriver {
        Deriver { settings, advice, said: RefCell::default(), stems: RefCell::default() }
    }

    fn request<'d>(&self, thunk: &Thunk, description: &'d Description) -> Request<'d> {
        Request {
            name: &description.name,
            thunk: thunk.symbol,
            options: Options {
                reverse: description.mode == Mode::Reverse,
                directions: description.width.into(),
                is_split: description.is_split,
                transposes_rules: description.lone_rule == LoneRule::Transposed,
                is_structural: description.is_structural,
                is_local: description.is_local,
                is_nested: thunk.is_nested,
            },
            wants_remarks: self.settings.report.is_some() && !thunk.is_nested,
        }
    }

    /// Gives `None` after a refusal, and an error if the engine is at fault.
    fn write(
        &self,
        host: &mut Host,
        thunk: &Thunk,
        description: &Description,
        request: &mut Request,
        stem: &str,
    ) -> Result<Option<Lowered>, String> {
        let dumped = RefCell::new(HashSet::new());
        let dump = |stage: &str, text: &str| {
            let is_first = dumped.borrow_mut().insert(stage.to_owned());
            if let Some(folder) = &self.settings.dump {
                self.save("AUTODIFF_DUMP", &folder.join(format!("{stem}.{stage}")), text, is_first);
            }
        };
        let is_dumping = self.settings.dump.is_some();
        let Settings { off, print_after, checks_plan, .. } = &self.settings;
        let staged = STAGES.iter().filter(|_| is_dumping).map(|stage| stage.0);
        let pipeline = Pipeline {
            off: off.clone(),
            print_after: print_after.iter().copied().chain(staged).collect(),
            checks_plan: *checks_plan,
            is_optimised: host.is_optimised(),
            ..Pipeline::default()
        };
        let mut outcome = failure::catch(|| differentiate(host, request, &pipeline));
        if description.lone_rule == LoneRule::LastResort && matches!(outcome, Ok(Err(_))) {
            request.options.transposes_rules = true;
            outcome = failure::catch(|| differentiate(host, request, &pipeline));
        }
        for (pass, text) in pipeline.printed.take() {
            STAGES.iter().filter(|stage| stage.0 == pass).for_each(|stage| dump(stage.1, &text));
            if print_after.contains(&pass) {
                // There is nowhere left to report a failure to.
                let _ = writeln!(
                    std::io::stderr(),
                    "; `{}` after {}\n{text}",
                    description.name,
                    pass.name()
                );
            }
        }
        if is_dumping {
            let copies =
                host.lifted().into_iter().filter_map(|function| host.print_prepared(function));
            copies.for_each(|copy| dump("prepare", &copy));
            dump("ir", &reproducer::record(host, request, off));
        }
        let say_all = |host: &Host, refusals: &[Refusal], level| {
            for refusal in refusals {
                self.say(report::refusal(
                    host,
                    thunk,
                    description,
                    &self.advice.amend(host, refusal),
                    level,
                ));
            }
        };
        let derivative = match outcome? {
            Ok(derivative) => derivative,
            Err(refusals) if refusals.is_empty() => {
                return Err("a refusal without a reason".to_owned());
            }
            Err(mut refusals) => {
                // The failure of an inner derivative has been reported where it lies.
                refusals.retain(|refusal| !matches!(refusal.kind, RefusalKind::Unliftable(it) if host.is_failed_derivative(it)));
                report::blame_dynamic_linking(host, &mut refusals);
                say_all(host, &refusals, Level::Error);
                return Ok(None);
            }
        };
        say_all(host, &derivative.warnings, Level::Warning);
        if request.wants_remarks {
            self.report(&Profile::new(host, thunk, description, &derivative), stem);
        }
        let lowered = tracing::info_span!("lower")
            .in_scope(|| host.lower(thunk, &derivative, self.settings.keeps_lines))?;
        if is_dumping {
            dump("lower", &lowered.print());
        }
        Ok(Some(lowered))
    }

    pub fn say(&self, diagnostic: Diagnostic) {
        self.said.borrow_mut().insert(diagnostic);
    }

    pub fn emit_diagnostics(&self) {
        self.said.take().iter().for_each(|diagnostic| diagnostic.emit(self.settings.format));
    }

    /// `df`, then `df-2`, and so on.
    fn new_stem(&self, name: &str) -> String {
        let name = name.replace(|letter: char| !letter.is_alphanumeric(), "_");
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let mut stems = std::iter::once(name.clone()).chain(numbered);
        stems
            .find(|stem| self.stems.borrow_mut().insert(stem.clone()))
            .expect("numbers never run out")
    }

    fn report(&self, profile: &Profile, stem: &str) {
        let Some(Report::Folder(folder)) = &self.settings.report else {
            // There is nowhere left to report a failure to.
            let _ = std::io::stderr().write_all(profile.text().as_bytes());
            return;
        };
        for (extension, text) in
            [("txt", profile.text()), ("json", format!("{:#}", profile.json()))]
        {
            self.save(
                "AUTODIFF_REPORT",
                &folder.join(format!("{stem}.{extension}")),
                text.trim_end(),
                true,
            );
        }
    }

    /// Writes a file, or a further piece of one, in the folder that `variable` names.
    fn save(&self, variable: &str, path: &Path, text: &str, is_first: bool) {
        let folder = path.parent().unwrap_or(path);
        let mut options = fs::OpenOptions::new();
        options.create(true).write(true).truncate(is_first).append(!is_first);
        let file = fs::create_dir_all(folder).and_then(|()| options.open(path));
        if let Err(error) = file.and_then(|mut file| writeln!(file, "{text}")) {
            let message = format!("cannot write to `{variable}` ({}): {error}", folder.display());
            self.say(Diagnostic::new(Level::Warning, message));
        }
    }
}

fn describe(thunk: &Thunk) -> Result<Description, DecodeError> {
    let missing = || DecodeError::Malformed("the description is not a constant".to_owned());
    Description::decode(thunk.description.as_deref().ok_or_else(missing)?)
}

//! What the plugin does for C and C++: under `autodiff-cc`, and where Rust calls them.

use std::{env, fs, io};

use autodiff_ir::{Program, Refusal, RefusalKind};
use autodiff_llvm::Host;

use crate::diagnostic::{Diagnostic, Level};
use crate::{failure, report, rules};

/// What the engine's advice, which is for Rust, does not know.
#[derive(Default)]
pub struct Advice {
    is_c_program: bool,
    /// The C functions whose source is at hand but could not be compiled, and what to do about it.
    uncompiled: Vec<String>,
    remedy: String,
}

/// Makes requests of a C program's calls, or links in the C that a Rust program's derivatives reach.
pub fn take_in(host: &mut Host) -> (Advice, Vec<Diagnostic>) {
    let _span = tracing::info_span!("c").entered();
    let level = env::var("AUTODIFF_C_LEVEL").ok();
    let mut advice = Advice { is_c_program: level.is_some(), ..Advice::default() };
    let outcome = failure::catch(|| match &level {
        Some(level) => host.take_c_calls(level != "0").into_iter().map(report::stand_in).collect(),
        None => Vec::from_iter(add_native(host, &mut advice).err().map(|cause| Diagnostic {
            notes: vec![cause],
            ..Diagnostic::new(
                Level::Error,
                "cannot add the C code that a derivative calls".to_owned(),
            )
        })),
    });
    let faults = outcome
        .unwrap_or_else(|reason| vec![report::internal_failure("this program", &reason, None)]);
    (advice, faults)
}

/// Each line of the driver's answer is a word and then its text.
fn add_native(host: &mut Host, advice: &mut Advice) -> Result<(), String> {
    let Some(command) = rules::command("AUTODIFF_NATIVE_COMMAND") else { return Ok(()) };
    let (mut units, mut stand_ins) = (Vec::new(), Vec::new());
    for (word, text) in
        rules::ask(command, host.undefined())?.lines().filter_map(|it| it.split_once(' '))
    {
        match word {
            "unit" => units.push(rules::read(text)?),
            "stand-ins" => stand_ins.push(rules::read(text)?),
            "uncompiled" => advice.uncompiled.push(text.to_owned()),
            _ => advice.remedy = text.to_owned(),
        }
    }
    if !units.is_empty() {
        host.add_c(&units)?;
    }
    stand_ins.iter().try_for_each(|bitcode| host.add_stand_ins(bitcode))
}

/// Writes the module where the driver asks, if this link is that of the runtime for C programs.
pub fn export_runtime(host: &Host) -> Option<io::Result<()>> {
    env::var_os("AUTODIFF_EXPORT").map(|path| fs::write(path, host.export()))
}

impl Advice {
    pub fn amend(&self, program: &dyn Program, refusal: &Refusal) -> Refusal {
        let name = match refusal.kind {
            RefusalKind::Bodiless(symbol) => program.name(symbol),
            _ => String::new(),
        };
        let starts = |prefixes: &[&str]| prefixes.iter().any(|it| name.starts_with(it));
        let mut amended = refusal.clone();
        let mut say = |subject: &str, cause: &str, help: &str| {
            [amended.subject, amended.cause, amended.help] =
                [subject, cause, help].map(str::to_owned);
        };
        if self.uncompiled.contains(&name) {
            say(&refusal.subject, &refusal.cause, &self.remedy);
        } else if starts(&["__kmpc_", "__tgt_", "GOMP_"]) {
            let help = "compile this file without `-fopenmp`, or take a derivative in each thread";
            say(
                "an OpenMP region",
                "active data passes through it, and OpenMP is not supported",
                help,
            );
        } else if starts(&["cuda", "cublas", "__cuda"]) {
            say(
                &refusal.subject,
                "active data passes through it, and CUDA is not supported",
                "compute this on the host",
            );
        } else if self.is_c_program && !name.is_empty() {
            let help = "compile its source with `autodiff-cc` into this program or a static library, \
                give it a rule, or list it in an `__enzyme_inactivefn` if no derivative should pass";
            say(&refusal.subject, &refusal.cause, help);
        } else if self.is_c_program {
            let terms = [
                ("`#[rule]`", "rule"),
                ("`#[inactive]`", "inactive"),
                ("in Rust", "in C"),
                ("as Rust code", "with `autodiff-cc`"),
                ("wrap the input in `stop_gradient`", "make it an inactive function"),
                ("a caught panic", "a caught exception"),
                ("a panic was caught", "an exception was caught"),
                (
                    "return a `Result`, or catch the panic",
                    "return an error code, or catch the exception",
                ),
            ];
            let translate = |text: &str| {
                terms.iter().fold(text.to_owned(), |text, it| text.replace(it.0, it.1))
            };
            say(
                &translate(&refusal.subject),
                &translate(&refusal.cause),
                &translate(&refusal.help),
            );
        }
        amended
    }
}

//! `autodiff-cc` and `autodiff-c++`.
//!
//! An object is what clang would have made, with its unoptimised bitcode in one more section. A link
//! that asks for no derivative is clang's own. Any other takes the bitcode instead, in rustc's lld.

use std::env;
use std::ffi::OsString;
use std::fs::{self, DirBuilder};
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use super::clang::{Clang, RAW_BITCODE, overrides, support};
use super::command_line::{CommandLine, Word};
use super::runtime;
use crate::failure::Result;
use crate::process::{exec, wait_for};
use crate::toolchain::Toolchain;

/// Begins the note in each object. Its level follows, then `g` for debug information and `r` for requests.
const NOTE: &str = "autodiff-cc object:";

/// The machine code of a file that asks for derivatives is never used, so it has only this.
const PLACEHOLDER: &str = r#"extern char reason __asm__("link_this_program_with_autodiff_cc") __attribute__((visibility("hidden")));
__attribute__((used, retain)) static char *const placeholder = &reason;
"#;

/// Enzyme's plugin adds these attributes to clang.
const ATTRIBUTES: [&str; 2] = [
    r#"-Denzyme_inactive=annotate("enzyme_inactive")"#,
    r#"-Denzyme_function_like(name)=annotate("enzyme_function_like=" name)"#,
];

/// With any of these, the output is no object and no program.
const OTHER_OUTPUT: [&str; 8] =
    ["-E", "-S", "-M", "-MM", "-fsyntax-only", "-emit-llvm", "--precompile", "-###"];

struct Compiler<'a> {
    toolchain: &'a Toolchain,
    clang: Clang,
    is_cxx: bool,
    line: CommandLine,
}

pub fn run(toolchain: &Toolchain, is_cxx: bool, words: &[OsString]) -> Result<ExitCode> {
    let clang = Clang::find(toolchain)?;
    let Some(mut line) = CommandLine::read(words) else {
        return exec(clang.command(is_cxx).args(words));
    };
    drop_enzymes_options(&mut line);
    let is_cuda = |word: &&Word| matches!(word, Word::Input(path, language) if language.as_ref().map_or(path.ends_with(".cu"), |it| it == "cuda"));
    if let Some(Word::Input(path, _)) = line.0.iter().find(is_cuda) {
        return Err(format!(
            "cannot compile {path}: CUDA is not supported; compile it with another compiler, and link its object"
        ));
    }
    let compiler = Compiler { toolchain, clang, is_cxx, line };
    let line = &compiler.line;
    let all = line.0.iter().flat_map(Word::spelled);
    if line.inputs().next().is_none() && line.values("-l").next().is_none() {
        return exec(compiler.clang.command(is_cxx).args(words));
    }
    let has_other_input = line.0.iter().any(|it| matches!(it, Word::Input(..)) && !it.is_source());
    if OTHER_OUTPUT.iter().any(|it| line.has(it)) || line.has("-c") && has_other_input {
        return exec(compiler.front_end().args(all));
    }
    let scratch =
        env::temp_dir().join(format!("autodiff-{:016x}", RandomState::new().hash_one(())));
    DirBuilder::new()
        .mode(0o700)
        .create(&scratch)
        .map_err(|error| format!("cannot make {}: {error}", scratch.display()))?;
    let outcome = compiler.build(&scratch);
    // What is left there harms nobody.
    let _ = fs::remove_dir_all(scratch);
    outcome
}

/// A makefile for Enzyme loads its plugin, and asks for LTO, which links do anyway.
fn drop_enzymes_options(line: &mut CommandLine) {
    line.0.retain(|word| {
        let Word::Option(name, value) = word else { return true };
        let value = value.as_deref().unwrap_or_default();
        let is_plugin = name.contains("plugin") && name.contains("Enzyme")
            || name == "-Xclang" && (value == "-load" || value.contains("Enzyme"));
        !(is_plugin
            || name.starts_with("-flto")
            || name == "-mllvm" && value.trim_start_matches('-').starts_with("enzyme"))
    });
}

fn is_failure(command: &mut Command) -> Result<bool> {
    Ok(wait_for(command)? != ExitCode::SUCCESS)
}

impl Compiler<'_> {
    fn front_end(&self) -> Command {
        let mut command = self.clang.command(self.is_cxx);
        command
            .arg("-Qunused-arguments")
            .args(ATTRIBUTES)
            .args(overrides(self.toolchain))
            .arg("-idirafter")
            .arg(support(self.toolchain).join("include"));
        command
    }

    fn build(&self, scratch: &Path) -> Result<ExitCode> {
        let (mut linked, output) = (self.line.clone(), self.line.values("-o").last());
        let sources = Vec::from_iter(linked.0.iter_mut().filter(|it| it.is_source()));
        if self.line.has("-c") && output.is_some() && sources.len() > 1 {
            return Err("`-o` names one file, but `-c` makes one for each source".to_owned());
        }
        for (number, source) in sources.into_iter().enumerate() {
            let Word::Input(path, _) = &*source else { continue };
            let name =
                Path::new(Path::new(path).file_name().unwrap_or_default()).with_extension("o");
            let object = match self.line.has("-c") {
                true => output.map_or(name, PathBuf::from),
                false => scratch.join(format!("{number}-{}", name.display())),
            };
            if self.compile(source, &object, scratch)? {
                return Ok(ExitCode::FAILURE);
            }
            *source = Word::Input(object.to_string_lossy().into_owned(), None);
        }
        if self.line.has("-c") { Ok(ExitCode::SUCCESS) } else { self.link(&linked) }
    }

    /// Says whether it failed, which clang has then explained.
    fn compile(&self, source: &Word, object: &Path, scratch: &Path) -> Result<bool> {
        let cannot = |error| format!("cannot write {}: {error}", object.display());
        let (has_lines, mut front_end) = (self.line.has_debug_information(), self.front_end());
        // The bitcode gets the object's name, after which clang names its list of dependencies.
        front_end
            .args(self.line.only(|it| it != "-o"))
            .args(RAW_BITCODE)
            .args(source.spelled())
            .arg("-o")
            .arg(object);
        if is_failure(front_end.args((!has_lines).then_some("-gline-tables-only")))? {
            return Ok(true);
        }
        if !object.is_file() {
            return Ok(false);
        }
        let [bitcode, note, placeholder] =
            ["unit.bc", "note", "placeholder.c"].map(|it| scratch.join(it));
        let bytes = fs::read(object).map_err(cannot)?;
        let asks = memchr::memmem::find(&bytes, b"__enzyme_").is_some();
        let text = format!(
            "{NOTE}{}{}{}",
            self.line.level(),
            if has_lines { 'g' } else { '-' },
            if asks { 'r' } else { '-' }
        );
        fs::remove_file(object)
            .and(fs::write(&bitcode, bytes))
            .and(fs::write(&note, text))
            .map_err(cannot)?;

        let mut back_end = self.clang.command(false);
        if asks {
            fs::write(&placeholder, PLACEHOLDER).map_err(cannot)?;
            back_end
                .args(self.line.only(|it| it.starts_with("-m") || it.contains("target")))
                .arg("-fPIC")
                .arg(placeholder);
        } else {
            back_end
                .args(
                    self.line
                        .only(|it| it != "-o" && !it.starts_with("-M") && !it.starts_with("-W")),
                )
                .arg(&bitcode);
        }
        let draft = scratch.join("unit.o");
        let mut objcopy = Command::new(self.toolchain.llvm_tool("rust-objcopy")?);
        objcopy
            .env("LD_LIBRARY_PATH", self.toolchain.llvm_library_path())
            .args((!has_lines).then_some("--strip-debug"));
        for (section, file) in [(".llvm.lto", &bitcode), (".autodiff", &note)] {
            objcopy
                .arg(format!("--add-section={section}={}", file.display()))
                .arg(format!("--set-section-flags={section}=exclude"));
        }
        Ok(is_failure(back_end.args(["-c", "-w", "-Qunused-arguments", "-o"]).arg(&draft))?
            || is_failure(objcopy.arg(draft).arg(object))?)
    }

    fn link(&self, line: &CommandLine) -> Result<ExitCode> {
        let mut command = self.front_end();
        let notes = notes(line);
        if !notes.iter().any(|it| it[2] == b'r') {
            return wait_for(command.args(line.0.iter().flat_map(Word::spelled)));
        }
        let picks_linker = |it: &&Word| matches!(it, Word::Option(name, _) if name.starts_with("-fuse-ld") || name.starts_with("--ld-path"));
        command.args(line.0.iter().filter(|it| !picks_linker(it)).flat_map(Word::spelled));
        command.arg(format!("--ld-path={}", self.toolchain.llvm_tool("gcc-ld/ld.lld")?.display()));
        let level = char::from(notes.iter().map(|it| it[0]).max().unwrap_or(b'0'));
        // The plugin runs first, on code that nothing has optimised. The rest is a compiler's usual pipeline.
        let passes = match level {
            '0' => "lto<O0>,default<O0>".to_owned(),
            _ => format!(
                "lto<O0>,coro-early,function(lower-expect,simplifycfg,sroa,early-cse),thinlto<O{level}>"
            ),
        };
        let options = [
            "--fat-lto-objects".to_owned(),
            format!("--load-pass-plugin={}", self.toolchain.plugin().display()),
            format!("--lto-O{level}"),
            format!("--lto-CGO{level}"),
            format!("--lto-newpm-passes={passes}"),
        ];
        command.args(options.iter().flat_map(|it| ["-Xlinker", it]));
        command.args([
            "-Wl,--push-state,--as-needed",
            "-lm",
            "-lpthread",
            "-ldl",
            "-Wl,--pop-state",
        ]);
        let has_lines = notes.iter().any(|it| it[1] == b'g');
        command
            .env("AUTODIFF_C_LEVEL", level.to_string())
            .env("AUTODIFF_STRIP_LINES", if has_lines { "0" } else { "1" });
        command
            .env("AUTODIFF_RULES_COMMAND", runtime::command(self.toolchain))
            .env("AUTODIFF_CLANG", &self.clang.0);
        crate::objects::withdraw(&mut command);
        wait_for(
            command
                .env_remove("AUTODIFF_RULES_FOREIGN")
                .env_remove("AUTODIFF_ERROR_FORMAT")
                .env_remove("AUTODIFF_FINAL_LTO"),
        )
    }
}

/// The notes of all objects that a link may take, those in static libraries included.
fn notes(line: &CommandLine) -> Vec<[u8; 3]> {
    let inherited = env::var("LIBRARY_PATH").unwrap_or_default();
    let folders =
        Vec::from_iter(line.values("-L").chain(inherited.split(':')).chain(["/usr/local/lib"]));
    let libraries = line.values("-l").flat_map(|name| {
        let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
        folders.iter().map(move |folder| Path::new(folder).join(&file))
    });
    let passed_on =
        line.options().filter_map(|it| it.0.strip_prefix("-Wl,")).flat_map(|it| it.split(','));
    let named = line.inputs().chain(passed_on).chain(line.values("-Xlinker")).map(PathBuf::from);
    let mut found = Vec::new();
    for bytes in named.chain(libraries).filter(|it| it.is_file()).filter_map(|it| fs::read(it).ok())
    {
        let starts = memchr::memmem::find_iter(&bytes, NOTE);
        found.extend(
            starts
                .filter_map(|at| bytes[at + NOTE.len()..].first_chunk::<3>())
                .filter(|it| it[0].is_ascii_digit()),
        );
    }
    found
}

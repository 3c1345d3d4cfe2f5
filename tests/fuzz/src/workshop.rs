//! Builds and runs programs, many to a binary, since a link costs as much as dozens of them.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::rc::Rc;
use std::{env, fmt, fs, io};

use crate::ast::Program;
use crate::check::Observed;
use crate::{oracle, print};

const BUILD_SECONDS: &str = "900";
const RUN_SECONDS: &str = "20";
/// Halves the time of an optimised build. The passes that would exploit a false promise of the
/// engine's, such as the vectoriser, still run.
const QUICK_BACKEND: [&str; 18] = [
    "-unroll-runtime=false",
    // These two also let short loops reach their vectorised bodies.
    "-force-vector-interleave=1",
    "-enable-epilogue-vectorization=false",
    "-disable-lsr",
    "-disable-cgp",
    "-disable-machine-licm",
    "-disable-machine-cse",
    "-disable-machine-sink",
    "-disable-branch-fold",
    "-disable-block-placement",
    "-disable-copyprop",
    "-disable-early-taildup",
    "-disable-peephole",
    "-fast-isel",
    // The fast selector drops some lifetime markers, so LLVM would merge stack slots that are live.
    "-no-stack-coloring",
    "-enable-misched=false",
    "-optimize-regalloc=false",
    "-regalloc=fast",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Dev,
    Release,
    General,
}

impl fmt::Display for Build {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Build::Dev => "opt-level 0",
            Build::Release => "opt-level 3",
            Build::General => "opt-level 0 with AUTODIFF_FORCE_GENERAL=1",
        })
    }
}

pub struct Failure {
    /// The builds that it takes to see it. The last is at fault.
    pub builds: Vec<Build>,
    pub message: String,
    /// The batch's source, whose argument is `index`. Neighbours change what is inlined.
    pub batch: Rc<str>,
    pub index: usize,
}

struct Run {
    /// What the program printed, or why it did not build or finish.
    outcome: Result<Observed, String>,
    batch: Rc<str>,
    index: usize,
}

pub struct Workshop<'a> {
    pub rustc: &'a Path,
    /// Cargo's target folder, with the library built in both profiles.
    pub libraries: &'a Path,
    pub folder: PathBuf,
    /// The passes to switch off.
    pub disabled: &'a str,
}

impl Workshop<'_> {
    /// The first failure of each program.
    pub fn judge(
        &self,
        programs: &[&Program],
        builds: &[Build],
    ) -> io::Result<Vec<Option<Failure>>> {
        let runs = builds
            .iter()
            .map(|build| {
                let is_wanted = |it: &&Program| *build != Build::General || it.is_thorough;
                self.run_those(programs, *build, programs.iter().map(is_wanted).collect())
            })
            .collect::<io::Result<Vec<_>>>()?;
        let verdict = |(index, program): (usize, &&Program)| {
            let expected = oracle::expect(program).expect("only valid programs are built");
            builds.iter().zip(&runs).try_for_each(|(&build, runs_of_build)| {
                let Some(run) = &runs_of_build[index] else { return Ok(()) };
                let failure = |builds, message| Failure {
                    builds,
                    message,
                    batch: run.batch.clone(),
                    index: run.index,
                };
                let alone = |message| failure(vec![build], message);
                let observed = run.outcome.as_ref().map_err(|message| alone(message.clone()))?;
                observed.check(&expected).map_err(alone)?;
                let Some(Run { outcome: Ok(first), .. }) = &runs[0][index] else { return Ok(()) };
                let together = |message| failure(vec![builds[0], build], message);
                observed.check_against(first, &builds[0].to_string(), &expected).map_err(together)
            })
        };
        Ok(programs.iter().enumerate().map(verdict).map(Result::err).collect())
    }

    fn run_those(
        &self,
        programs: &[&Program],
        build: Build,
        wanted: Vec<bool>,
    ) -> io::Result<Vec<Option<Run>>> {
        let those: Vec<_> =
            programs.iter().zip(&wanted).filter(|it| *it.1).map(|it| *it.0).collect();
        let mut runs = self.run(&those, build)?.into_iter();
        Ok(wanted.into_iter().map(|is_wanted| is_wanted.then(|| runs.next()).flatten()).collect())
    }

    /// Builds again without the programs that errors point at. If none does, halves the batch.
    fn run(&self, programs: &[&Program], build: Build) -> io::Result<Vec<Run>> {
        if programs.is_empty() {
            return Ok(Vec::new());
        }
        let batch: Rc<str> = print::batch(programs).into();
        let run = |index, outcome| Run { outcome, batch: batch.clone(), index };
        let built = self.compile(&batch, build)?;
        if built.status.success() {
            return (0..programs.len()).map(|index| Ok(run(index, self.execute(index)?))).collect();
        }
        if programs.len() == 1 {
            return Ok(vec![run(0, Err(complaint("the build", &built)))]);
        }
        let blamed = blame(&batch, &String::from_utf8_lossy(&built.stderr), programs.len());
        if blamed.iter().any(Option::is_some) {
            let rest =
                self.run_those(programs, build, blamed.iter().map(Option::is_none).collect())?;
            let runs = blamed.into_iter().zip(rest).enumerate();
            return Ok(runs
                .filter_map(|(index, (error, other))| other.or(error.map(|it| run(index, Err(it)))))
                .collect());
        }
        let (first, second) = programs.split_at(programs.len() / 2);
        let mut runs = self.run(first, build)?;
        runs.extend(self.run(second, build)?);
        if runs.iter().all(|it| it.outcome.is_ok()) {
            let what = format!("a build with the next {} programs", programs.len() - 1);
            runs[0] = run(0, Err(complaint(&what, &built)));
        }
        Ok(runs)
    }

    /// Calls rustc itself, since cargo would make parallel builds wait for each other.
    fn compile(&self, batch: &str, build: Build) -> io::Result<Output> {
        fs::create_dir_all(&self.folder)?;
        fs::write(self.folder.join("batch.rs"), batch)?;
        let (profile, level) = if build == Build::Release { ("release", 3) } else { ("debug", 0) };
        let target = env::var("CARGO_BUILD_TARGET").ok();
        let library = self.libraries.join(target.as_deref().unwrap_or("")).join(profile);
        Command::new("timeout")
            .arg(BUILD_SECONDS)
            .arg(self.rustc)
            .args(["batch.rs", "-o", "batch", "--edition=2024", "-Cstrip=debuginfo"])
            .args(target.map(|triple| format!("--target={triple}")))
            .args(target_setting("LINKER").map(|linker| format!("-Clinker={linker}")))
            .arg(format!("-Copt-level={level}"))
            .args(QUICK_BACKEND.map(|option| format!("-Cllvm-args={option}")))
            .arg(format!("--extern=autodiff={}", library.join("libautodiff.rlib").display()))
            .args(
                batch
                    .contains("rayon::")
                    .then(|| format!("--extern=rayon={}", library.join("librayon.rlib").display())),
            )
            .arg(format!("-Ldependency={}", library.join("deps").display()))
            .arg(format!("-Ldependency={}", self.libraries.join(profile).join("deps").display()))
            .env("AUTODIFF_DISABLE", self.disabled)
            .env("AUTODIFF_FORCE_GENERAL", if build == Build::General { "1" } else { "0" })
            .current_dir(&self.folder)
            .output()
    }

    /// A process for each program keeps one's crash from the others.
    fn execute(&self, index: usize) -> io::Result<Result<Observed, String>> {
        let done = Command::new("timeout")
            .arg(RUN_SECONDS)
            .args(target_setting("RUNNER").unwrap_or_default().split_whitespace())
            .arg(self.folder.join("batch"))
            .arg(index.to_string())
            .env("RUST_BACKTRACE", "0")
            .output()?;
        Ok(if done.status.success() {
            Ok(Observed(String::from_utf8_lossy(&done.stdout).into()))
        } else {
            Err(complaint("the run", &done))
        })
    }
}

/// What cargo would use for another target.
fn target_setting(name: &str) -> Option<String> {
    let triple = env::var("CARGO_BUILD_TARGET").ok()?.to_uppercase().replace('-', "_");
    env::var(format!("CARGO_TARGET_{triple}_{name}")).ok()
}

/// For each program of a batch, the first of rustc's errors that points into it.
fn blame(batch: &str, errors: &str, count: usize) -> Vec<Option<String>> {
    let mut blamed = vec![None; count];
    let errors =
        format!("\n{errors}").replace("\nwarning", "\n\0warning").replace("\nerror", "\n\0error");
    for error in errors.split('\0').filter(|it| it.starts_with("error")) {
        let number_after = |prefix| {
            error.split(prefix).skip(1).filter_map(|rest: &str| {
                rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<usize>().ok()
            })
        };
        let by_line =
            number_after("batch.rs:").filter_map(|line| print::owner_of_line(batch, line));
        if let Some(index) = by_line.chain(number_after("batch::p")).find(|index| *index < count) {
            blamed[index].get_or_insert_with(|| format!("the build failed\n{}", error.trim_end()));
        }
    }
    blamed
}

fn complaint(what: &str, output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let start: Vec<_> = errors.trim().lines().take(30).collect();
    format!("{what} failed ({})\n{}", output.status, start.join("\n"))
}

#[cfg(test)]
mod tests {
    use crate::{generate, print};

    #[test]
    fn an_error_blames_the_program_that_it_points_at() {
        let programs: Vec<_> = (0..3).map(generate::program).collect();
        let batch = print::batch(&programs.iter().collect::<Vec<_>>());
        let last = batch.lines().count();
        let errors = format!(
            "warning: idle\n = note: in `batch::p0::f`\n\
             error: shared\n --> batch.rs:2:1\n = note: reached through `batch::p1::f`\n\
             error: own\n --> batch.rs:{last}:1\n"
        );
        let blamed = super::blame(&batch, &errors, 3);
        assert_eq!(blamed[0], None);
        assert!(blamed[1].as_ref().unwrap().contains("shared"));
        assert!(blamed[2].as_ref().unwrap().contains("own"));
    }
}

//! Builds and runs programs, many to a binary, since a link costs as much as dozens of them.

use std::fmt;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use crate::ast::Program;
use crate::check::Observed;
use crate::{oracle, print};

const BUILD_SECONDS: &str = "900";
const RUN_SECONDS: &str = "20";
/// Halves the time of an optimised build. The passes that would exploit a false promise of the
/// engine's, such as the vectoriser, still run.
const QUICK_BACKEND: [&str; 7] = [
    "-unroll-runtime=false",
    "-disable-lsr",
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
    pub batch: String,
    pub index: usize,
}

/// What a program printed, or why it did not build or finish.
type Run = Result<Observed, String>;

pub struct Workshop<'a> {
    pub rustc: &'a Path,
    /// Cargo's target folder, with the library built in both profiles.
    pub libraries: &'a Path,
    pub folder: PathBuf,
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
            .map(|build| self.run(programs, *build))
            .collect::<io::Result<Vec<_>>>()?;
        let verdict = |(index, program): (usize, &&Program)| {
            let expected = oracle::expect(program).expect("only valid programs are built");
            let failure =
                |builds, message| Failure { builds, message, batch: print::batch(programs), index };
            builds.iter().zip(&runs).try_for_each(|(&build, outputs)| {
                let alone = |message| failure(vec![build], message);
                let observed = outputs[index].as_ref().map_err(|message| alone(message.clone()))?;
                observed.check(&expected).map_err(alone)?;
                let Ok(first) = &runs[0][index] else { return Ok(()) };
                let together = |message| failure(vec![builds[0], build], message);
                observed.check_against(first, &builds[0].to_string(), &expected).map_err(together)
            })
        };
        Ok(programs.iter().enumerate().map(verdict).map(Result::err).collect())
    }

    /// Halves a batch that does not build, down to the programs at fault.
    fn run(&self, programs: &[&Program], build: Build) -> io::Result<Vec<Run>> {
        let built = self.compile(programs, build)?;
        if built.status.success() {
            return (0..programs.len()).map(|index| self.execute(index)).collect();
        }
        if programs.len() <= 1 {
            return Ok(vec![Err(complaint("the build", &built))]);
        }
        let (first, second) = programs.split_at(programs.len() / 2);
        let mut runs = self.run(first, build)?;
        runs.extend(self.run(second, build)?);
        if runs.iter().all(Result::is_ok) {
            runs[0] = Err(complaint(
                &format!("a build with the next {} programs", programs.len() - 1),
                &built,
            ));
        }
        Ok(runs)
    }

    /// Calls rustc itself, since cargo would make parallel builds wait for each other.
    fn compile(&self, programs: &[&Program], build: Build) -> io::Result<Output> {
        fs::create_dir_all(&self.folder)?;
        fs::write(self.folder.join("batch.rs"), print::batch(programs))?;
        let (profile, level) = if build == Build::Release { ("release", 3) } else { ("debug", 0) };
        let library = self.libraries.join(profile);
        Command::new("timeout")
            .arg(BUILD_SECONDS)
            .arg(self.rustc)
            .args(["batch.rs", "--edition=2024", "-Cstrip=debuginfo"])
            .arg(format!("-Copt-level={level}"))
            .args(QUICK_BACKEND.map(|option| format!("-Cllvm-args={option}")))
            .arg(format!("--extern=autodiff={}", library.join("libautodiff.rlib").display()))
            .arg(format!("-Ldependency={}", library.join("deps").display()))
            .env("AUTODIFF_FORCE_GENERAL", if build == Build::General { "1" } else { "0" })
            .current_dir(&self.folder)
            .output()
    }

    /// A process for each program keeps one's crash from the others.
    fn execute(&self, index: usize) -> io::Result<Run> {
        let done = Command::new("timeout")
            .arg(RUN_SECONDS)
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

fn complaint(what: &str, output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let start: Vec<_> = errors.trim().lines().take(30).collect();
    format!("{what} failed ({})\n{}", output.status, start.join("\n"))
}

//! Checks the derivatives of random programs. `./x.py fuzz` prepares its arguments.
//!
//! `generate` makes a program from a seed, `oracle` interprets it over dual numbers, and `print`
//! writes it as Rust. `workshop` builds and runs it in each way, `check` compares, and `shrink`
//! cuts down what fails.

mod ast;
mod check;
mod generate;
mod oracle;
mod print;
mod random;
mod shrink;
mod workshop;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs, io, thread};

use autodiff_passes::Pass;

use ast::Program;
use workshop::{Build, Failure, Workshop};

const USAGE: &str =
    "usage: autodiff-fuzz RUSTC LIBRARIES FOLDER SEED,... COUNT JOBS SHRINKS PASSES";
/// A link costs as much as 30 programs.
const BATCH: usize = 500;

struct Campaign {
    rustc: PathBuf,
    libraries: PathBuf,
    folder: PathBuf,
    /// The seeds of each batch, and the passes that it is built without.
    batches: Vec<(Vec<u64>, String)>,
    jobs: usize,
    /// How many failures to shrink. One bug can fail hundreds of programs.
    shrinks: usize,
    batches_taken: AtomicUsize,
    checked: AtomicUsize,
    failed: AtomicUsize,
}

impl Campaign {
    fn from_arguments() -> Result<Campaign, Box<dyn Error>> {
        let arguments: Vec<String> = env::args().skip(1).collect();
        let [rustc, libraries, folder, seed, count, jobs, shrinks, disabled] = &arguments[..]
        else {
            return Err(USAGE.into());
        };
        let firsts = seed.split(',').map(str::parse).collect::<Result<Vec<u64>, _>>()?;
        let count: u64 = count.parse()?;
        let following = |first: u64| (0..count).map(move |offset| first.wrapping_add(offset));
        let seeds = Vec::from_iter(firsts.into_iter().flat_map(following));
        let jobs = jobs.parse::<std::num::NonZeroUsize>()?.get();
        // Each job gets an equal share.
        let shares = if disabled == "each" { 1 } else { jobs };
        let batches = seeds.len().div_ceil(BATCH).next_multiple_of(shares).max(1);
        let chunks = seeds.chunks(seeds.len().div_ceil(batches).max(1));
        let optional = Pass::ALL.iter().filter(|pass| pass.is_optional()).map(|pass| pass.name());
        let lists = if disabled == "each" { optional.collect() } else { vec![disabled.as_str()] };
        // Each list gets programs of its own.
        let batches = (0..).zip(lists).flat_map(|(round, list): (u64, &str)| {
            let moved = move |seed: &u64| seed.wrapping_add(round * count);
            chunks.clone().map(move |chunk| (chunk.iter().map(moved).collect(), list.to_owned()))
        });
        Ok(Campaign {
            rustc: rustc.into(),
            libraries: libraries.into(),
            folder: folder.into(),
            batches: batches.collect(),
            jobs,
            shrinks: shrinks.parse()?,
            batches_taken: AtomicUsize::new(0),
            checked: AtomicUsize::new(0),
            failed: AtomicUsize::new(0),
        })
    }

    fn work(&self, job: usize) -> io::Result<()> {
        let folder = self.folder.join(format!("job-{job}"));
        while let Some((seeds, disabled)) =
            self.batches.get(self.batches_taken.fetch_add(1, Relaxed))
        {
            let workshop = Workshop {
                rustc: &self.rustc,
                libraries: &self.libraries,
                folder: folder.clone(),
                disabled,
            };
            let programs: Vec<Program> = seeds.iter().copied().map(generate::program).collect();
            let builds = [Build::Dev, Build::Release, Build::General];
            let verdicts = workshop.judge(&programs.iter().collect::<Vec<_>>(), &builds)?;
            for ((seed, program), verdict) in seeds.iter().zip(programs).zip(verdicts) {
                if let Some(failure) = verdict {
                    self.report(&workshop, *seed, program, failure)?;
                }
            }
            let checked = self.checked.fetch_add(seeds.len(), Relaxed) + seeds.len();
            eprintln!(
                "{:>12} {checked} of {}, {} failed",
                "Checked",
                self.batches.iter().map(|batch| batch.0.len()).sum::<usize>(),
                self.failed.load(Relaxed)
            );
        }
        Ok(())
    }

    fn report(
        &self,
        workshop: &Workshop,
        seed: u64,
        mut program: Program,
        mut failure: Failure,
    ) -> io::Result<()> {
        let builds = failure.builds.clone();
        if self.failed.fetch_add(1, Relaxed) < self.shrinks {
            eprintln!("{:>12} seed {seed}", "Shrinking");
            program = shrink::shrink(program, |group| {
                // What is already found is worth reporting, even if no more can be built.
                let verdicts = workshop.judge(group, &builds).ok()?;
                let (index, smaller) =
                    verdicts.into_iter().enumerate().find_map(|(index, it)| Some((index, it?)))?;
                failure = smaller;
                Some(index)
            });
        }
        let expected = oracle::expect(&program).expect("only valid programs are built");
        let without = match workshop.disabled {
            "" => String::new(),
            list => format!(" with AUTODIFF_DISABLE={list}"),
        };
        let summary = format!(
            "seed {seed} at {}{without}, {:?}: {}",
            builds[builds.len() - 1],
            program.modes,
            failure.message
        );
        let path = self.folder.join(format!("seed_{seed}.rs"));
        fs::write(&path, print::reproducer(&program, &expected, &summary))?;
        let batch = self.folder.join(format!("seed_{seed}_batch.rs"));
        fs::write(&batch, &*failure.batch)?;
        println!(
            "FAILED {summary}\n\n{}\nThe whole `main.rs` is {}\n\
             If that passes, other programs changed what was inlined: give {} the argument {}\n",
            print::program(&program),
            path.display(),
            batch.display(),
            failure.index
        );
        Ok(())
    }
}

fn run() -> Result<bool, Box<dyn Error>> {
    let campaign = &Campaign::from_arguments()?;
    thread::scope(|scope| {
        let jobs: Vec<_> =
            (0..campaign.jobs).map(|job| scope.spawn(move || campaign.work(job))).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("a job panicked"))
    })?;
    let failed = campaign.failed.load(Relaxed);
    println!("{} programs passed, {failed} failed", campaign.checked.load(Relaxed) - failed);
    Ok(failed == 0)
}

fn main() -> ExitCode {
    match run() {
        Ok(passed) => ExitCode::from(u8::from(!passed)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

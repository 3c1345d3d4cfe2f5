//! Finds the files, and runs each in a process of its own, so that a crash or a hang names its file.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::time::Duration;
use std::{env, fs, io, thread};

use autodiff_filetests::{Options, check, missing_tests};

const USAGE: &str = "\
usage: autodiff-filetests [OPTION…] [FILE | NAME…]

Runs a file, or those in tests/filetests whose paths contain a name, or all.

  --bless        rewrite the text that follows `after`
  --off PASS     switch a pass off
  --print PASS   print the result of a pass
  --mode MODE    run only this mode";

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/filetests");
const PATIENCE: Duration = Duration::from_secs(120);

fn main() -> ExitCode {
    let verdict = run().unwrap_or_else(|why| {
        eprintln!("{why}");
        false
    });
    if verdict { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run() -> Result<bool, String> {
    let (mut options, mut names, mut flags) = (Options::default(), Vec::new(), Vec::new());
    let mut words = env::args().skip(1);
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            names.push(word);
            continue;
        }
        let value = (word != "--bless").then(|| words.next().ok_or(USAGE)).transpose()?;
        match (&*word, value.clone()) {
            ("--bless", _) => options.bless = true,
            ("--off", Some(pass)) => _ = options.off.insert(pass.parse()?),
            ("--print", Some(pass)) => _ = options.print_after.insert(pass.parse()?),
            ("--mode", modes) => options.modes = modes,
            _ => return Err(USAGE.to_owned()),
        }
        flags.extend([word].into_iter().chain(value));
    }
    if let Some(pass) = options.off.iter().find(|pass| !pass.is_optional()) {
        return Err(format!("`{}` is not optional, so it cannot be off", pass.name()));
    }
    match &names[..] {
        [file] if Path::new(file).is_file() => run_file(Path::new(file), &options).map(|()| true),
        _ => run_all(&names, &flags),
    }
}

fn run_file(path: &Path, options: &Options) -> Result<(), String> {
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        eprintln!("no end after {} s", PATIENCE.as_secs());
        std::process::exit(1);
    });
    let text = fs::read_to_string(path).map_err(|error| format!("cannot read it: {error}"))?;
    let blessed = check(&text, options)?.blessed;
    blessed
        .map_or(Ok(()), |new| fs::write(path, new).map_err(|it| format!("cannot write it: {it}")))
}

fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.is_dir() => files.extend(files_in(&path)?),
            path => files.push(path),
        }
    }
    files.sort();
    Ok(files)
}

fn run_all(names: &[String], flags: &[String]) -> Result<bool, String> {
    let unreadable = |error| format!("cannot read {FOLDER}: {error}");
    let folder = Path::new(FOLDER).canonicalize().map_err(unreadable)?;
    let mut files = files_in(&folder).map_err(unreadable)?;
    let label = |file: &Path| file.strip_prefix(&folder).unwrap_or(file).display().to_string();
    let is_named =
        |file: &Path, name: &str| label(file).contains(name.trim_start_matches("tests/filetests/"));
    if let Some(name) = names.iter().find(|name| !files.iter().any(|file| is_named(file, name))) {
        return Err(format!("`{name}` is no file, and no path in tests/filetests contains it"));
    }
    files.retain(|file| names.is_empty() || names.iter().any(|name| is_named(file, name)));

    let (queue, mut failures) = (Mutex::new(files.iter()), Vec::new());
    let next = || queue.lock().expect("nothing panics with it").next();
    let work = || {
        let failure = |file: &PathBuf| Some((label(file), run_apart(file, flags).err()?));
        Vec::from_iter(std::iter::from_fn(next).filter_map(failure))
    };
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        for worker in Vec::from_iter((0..cores).map(|_| scope.spawn(work))) {
            failures.extend(worker.join().expect("a worker only waits"));
        }
    });
    failures.sort();
    let mut count = files.len();
    if names.is_empty() {
        let missing = missing_tests(&Vec::from_iter(files.iter().flat_map(fs::read_to_string)));
        let why = format!("no file with numbers says\n{}", missing.join("\n"));
        failures.extend(
            (!missing.is_empty()).then(|| ("each optional pass is tested".to_owned(), why)),
        );
        count += 1;
    }
    for (name, why) in &failures {
        println!("FAILED {name}\n    {}", why.trim().replace('\n', "\n    "));
    }
    println!("{} passed, {} failed", count - failures.len(), failures.len());
    Ok(failures.is_empty())
}

fn run_apart(file: &Path, flags: &[String]) -> Result<(), String> {
    let child =
        env::current_exe().and_then(|this| Command::new(this).args(flags).arg(file).output());
    let child = child.map_err(|error| format!("cannot start a process for it: {error}"))?;
    print!("{}", String::from_utf8_lossy(&child.stdout));
    let said = String::from_utf8_lossy(&child.stderr);
    match child.status.code() {
        Some(0) => Ok(()),
        Some(_) => Err(said.into_owned()),
        None => Err(format!("{said}it ended with {}", child.status)),
    }
}

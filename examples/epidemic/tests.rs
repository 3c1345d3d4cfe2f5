//! Runs the program with different numbers of steps.

use std::process::{Command, Output};

fn run(steps: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_epidemic")).arg(steps).output().unwrap()
}

fn peak_bytes(steps: &str) -> f64 {
    let done = run(steps);
    assert!(done.status.success(), "{done:?}");
    let printed = String::from_utf8(done.stdout).unwrap();
    printed.strip_prefix("peak memory: ").unwrap().split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn ten_times_the_steps_take_the_same_memory() {
    let (short, long) = (peak_bytes("100000"), peak_bytes("1000000"));
    assert!((long - short).abs() < 0.1 * short, "{short} bytes became {long}");
}

#[test]
fn a_bad_number_of_steps_gets_the_usage() {
    for steps in ["0", "21", "many"] {
        let done = run(steps);
        assert!(!done.status.success() && done.stderr.starts_with(b"usage: "), "{done:?}");
    }
}

//! A file fails whenever what it says is not so.

use autodiff_filetests::{Options, check, missing_tests};

const SQUARES: &str = "
function @f(x: ptr, n: i64) -> f64 {
    jump loop
loop:
    i = phi [entry, loop] (0, next)
    p = phi [entry, loop] (1.0, q)
    q = fmul(p, powi(load(x[i]), 2))
    next = add(i, 1)
    branch icmp eq(next, n), done, loop
done:
    return q
}
";

const RIGHT: &str = "at ([2, 3], 2) value 36 gradient [36, 24]";

#[track_caller]
fn fails(directives: &str, program: &str, expected: &str) {
    let complaint = check(&format!("{directives}\n{program}"), &Options::default()).unwrap_err();
    assert!(complaint.contains(expected), "{complaint}");
}

#[test]
fn wrong_numbers_fail() {
    check(&format!("{RIGHT}{SQUARES}"), &Options::default()).unwrap();
    fails("at ([2, 3], 2) value 35 gradient [36, 24]", SQUARES, "itself gives 36.0, not 35.0");
    fails("at ([2, 3], 2) value 36 gradient [36, 25]", SQUARES, "finite differences give");
    let wrong = "at ([2, 3], 2) value 36 gradient [36, 24.0000001] kink";
    for mode in ["forward", "forward-batch", "reverse", "reverse-batch", "reverse-split"] {
        let expected = format!("in {mode}: line 1: at ([2, 3], 2), the gradient is [36.0, 24.0]");
        fails(&format!("in {mode}: {wrong}"), SQUARES, &expected);
    }
    fails(&format!("{RIGHT} tape 8"), SQUARES, "the tape takes");
    fails("at ([2, 3], 3) value 0 gradient [0, 0]", SQUARES, "a read out of bounds");
}

#[test]
fn wrong_claims_about_passes_fail() {
    fails("fires undo-stores", SQUARES, "line 1: `undo-stores` does not fire");
    fails("must not fire reload", SQUARES, "line 1: `reload` fires in reverse");
    fails("in forward*: fires reload", SQUARES, "`reload` does not fire");
    fails("off reload\nfires reload", SQUARES, "line 2: `reload` does not fire");
}

#[test]
fn refusals_warnings_and_panics_must_be_those_expected() {
    let opaque = "function @f(x: f64) -> f64 {\n return opaque unknown \"a riddle\" (x)\n}";
    fails("compiles", opaque, "an unexpected refusal: cannot differentiate a riddle");
    fails("refuses \"a riddle\"\nrefuses \"more\"", opaque, "no refusal says `more`");
    fails("refuses \"a riddle\"", SQUARES, "no refusal says `a riddle`");
    fails("warns \"static\"", SQUARES, "no warning says `static`");
    fails("at ([2, 3], 2) panics \"bounds\"", SQUARES, "no panic says `bounds`");
}

#[test]
fn a_panic_of_the_engine_fails() {
    let malformed = "function @f(x: f64) -> f64 {\n call replay(null, null, 0, 0, 0)\n return x\n}";
    fails("compiles", malformed, "the engine panics: the step of a replay is not a constant");
}

#[test]
fn a_file_that_could_not_fail_is_an_error() {
    fails("", SQUARES, "the file expects nothing");
    fails("modes forward\nin reverse: fires reload", SQUARES, "line 2: the file runs in none");
    fails("off reload\nmust not fire reload", SQUARES, "line 2: a pass that is off cannot fire");
    fails("refuses \"\"", SQUARES, "line 1: an empty text says nothing");
}

#[test]
fn a_bad_directive_names_its_line() {
    fails("\nfires magic", SQUARES, "line 2: no pass is named `magic`");
    fails("off tape", SQUARES, "line 1: `tape` is not optional");
    fails("in sideways: compiles", SQUARES, "line 1: no mode is named `sideways`");
    fails("at ([2]) value 4 gradient [4]", SQUARES, "line 1: the function takes 2 arguments");
    fails("at ([2], 1) value 4 gradient []", SQUARES, "must have 1 entries");
    fails("at ([2], 1) value y gradient [4]", SQUARES, "a parameter or a function, found `y`");
    fails("compiles\n\nsymbol @g", SQUARES, "line 3: expected a role");
}

#[test]
fn blessing_writes_only_printed_text() {
    let (stale, bless) = (
        format!("in reverse: after tape\n| old\n{RIGHT}{SQUARES}"),
        Options { bless: true, ..Options::default() },
    );
    fails(&stale, "", "line 1: the text differs");
    let blessed = check(&stale, &bless).unwrap().blessed.unwrap();
    assert!(blessed.contains("saves") && !blessed.contains("| old"), "{blessed}");
    assert!(check(&blessed, &Options::default()).is_ok());
    assert!(check(&stale.replace("[36, 24]", "[36, 25] kink"), &bless).is_err());
}

#[test]
fn a_pass_needs_both_kinds_of_test_with_numbers() {
    let missing = missing_tests(&[format!("fires reload\n{RIGHT}"), "fires recompute".to_owned()]);
    let lacks = |directive: &str| missing.iter().any(|it| it == directive);
    assert!(!lacks("fires reload") && lacks("must not fire reload") && lacks("fires recompute"));
}

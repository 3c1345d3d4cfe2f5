//! What the interpreter computes, and what it stops at.

use autodiff_interpret::{Machine, Stop, Target};
use autodiff_ir::Listing;

const SYMBOLS: &str = r#"
symbol @alloc alloc
symbol @realloc realloc
symbol @dealloc dealloc
symbol @table constant [7, 8]
function @panic() {
    resume
}
function @dangling() -> ptr {
    return stack 8
}
function @reserves(data: ptr, context: ptr) {
    top = call runtime reserve [ptr] (context, null, 100000)
    store(offset(result 0 (top), i64 load(data)), 1)
    return
}
"#;

/// Runs `f() -> i64`, whose lines are parted by `|`.
fn run(body: &str) -> Result<u64, Stop> {
    let text = format!("function @f() -> i64 {{\n{}\n}}{SYMBOLS}", body.replace('|', "\n"));
    let listing = Listing::parse(&text).unwrap();
    let machine = Machine::new(&listing, None);
    let results = machine.call(Target::Listed(listing.find("f").unwrap()), &[])?;
    machine.finish().map(|()| results[0])
}

#[track_caller]
fn faults(body: &str, expected: &str) {
    match run(body) {
        Err(Stop::Fault(why)) => assert!(why.starts_with(expected), "{why}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn integers_keep_to_their_width() {
    assert_eq!(run("return zero_extend(add(i8 200, 100))"), Ok(44));
    assert_eq!(run("return sign_extend(ashr(i8 -8, 2))"), Ok(-2i64 as u64));
    assert_eq!(run("return zero_extend(sdiv(i16 -7, 2))"), Ok(0xfffd));
    assert_eq!(run("return zero_extend(byte_swap(i32 0x01020304))"), Ok(0x04030201));
    assert_eq!(run("return zero_extend(i3 bitcast(fcmp olt([1.0, 5.0, nan], 2.0)))"), Ok(1));
    assert_eq!(run("return zero_extend(icmp ne(i256 bitcast([0, 0, 0, 1]), 0))"), Ok(1));
}

#[test]
fn a_template_says_what_an_operation_means() {
    assert_eq!(run("return float_to_signed(round \"floor\" (2.5))"), Ok(2));
    assert_eq!(run("return float_to_signed(round(2.5))"), Ok(3));
    faults("return i64 opaque pure \"a riddle\" (1)", "no function says what a riddle does");
}

#[test]
fn phis_change_together() {
    let swaps = "jump l|l:|a = phi [entry, l] (1, b)|b = phi [entry, l] (2, a)|\
                 branch icmp eq(a, 1), l, done|done:|return b";
    assert_eq!(run(swaps), Ok(1));
}

#[test]
fn fresh_memory_is_garbage_and_growing_keeps_the_rest() {
    assert_eq!(run("return i64 load(stack 8)"), Ok(0x5a5a_5a5a_5a5a_5a5a));
    let grows = "p = call @alloc(8, 8)|store(p, 5)|q = call @realloc(p, 8, 8, 16)|";
    assert_eq!(run(&format!("{grows}a: i64 = load(q)|call @dealloc(q, 16, 8)|return a")), Ok(5));
    faults(&format!("{grows}return i64 load(p)"), "a read of memory that was freed");
}

#[test]
fn bad_accesses_are_faults() {
    faults("return i64 load(offset(@table, 16))", "a read out of bounds");
    faults("return i64 load(offset(@table, 4))", "a misaligned access");
    faults("return i64 load(null)", "a read outside every allocation");
    faults("return i64 load(call @dangling())", "a read of memory that was freed");
    faults("store(@table, 1)|return 0", "a write to constant memory");
    faults("p = stack 16|copy(p[1], offset(p, 4), 8)|return 0", "a copy between runs that overlap");
}

#[test]
fn bad_frees_and_leaks_are_faults() {
    let with = |rest| format!("p = call @alloc(16, 8)|{rest}|return 0");
    faults(&with(""), "a leak of 16 bytes");
    faults(&with("call @dealloc(p, 8, 8)"), "a free that does not fit");
    faults(&with("call @dealloc(p, 16, 8)|call @dealloc(p, 16, 8)"), "a second free");
}

#[test]
fn code_that_does_not_end_is_stopped() {
    faults("jump l|l:|jump l", "no end after");
    faults("return udiv(1, 0)", "a division by zero");
    faults("unreachable", "`unreachable`");
}

#[test]
fn false_claims_are_faults() {
    let parallel = "p = stack 24|jump l|l: parallel|i = phi [entry, l] (0, j)|j = add(i, 1)|\
                    store(p[j], i64 load(p[READ]))|branch icmp eq(j, 2), done, l|done:|return 0";
    assert_eq!(run(&parallel.replace("READ", "j")), Ok(0));
    faults(&parallel.replace("READ", "i"), "two iterations of a parallel loop meet");
    faults("p = stack 8|store class 1 (p, 1)|return i64 load class 2 (p)", "accesses of two alias");
}

#[test]
fn the_runtime_calls_back_and_its_memory_is_known() {
    let with = |at| format!("p = stack 8|store(p, {at})|call runtime enter(@reserves, p)|return 0");
    assert_eq!(run(&with(99992)), Ok(0));
    faults(&with(100000), "a write out of bounds");
}

#[test]
fn panics_unwind_through_the_runtime_and_land() {
    assert_eq!(run("call runtime refuse(\"no\", 2)|return 0"), Err(Stop::Panic("no".to_owned())));
    assert_eq!(run("call runtime run unwind l (@panic, null)|return 0|l:|return 1"), Ok(1));
}

//! The text form: printing, parsing and verifying.

use autodiff_ir::{Constant, Function, Listing, Program, Recorder, Role, Type, Value, verify};

const EVERYTHING: &str = r#"function "a::<\"b\">\n\u{1b}" from sym3 (v0: ptr, v1: f64x2, v2: i64) -> (f64, i1) {
    var0: i64
    v40: i64 = const -8
    v41: f64 = const 1e-300
    v42: f64x2 = const [-0.0, 0x7ff8000000000001]
    v43: ptr = const sym1 -16
    v44: ptr = const "é; \\"
    v45: i8 = const 0
    v46: ptr = const fn2
    v47: i128 = const 0x80000000000000000000000000000000
    v48: i32 = const template9
block7:
    v3: ptr = stack 16 align 8
    v4: ptr = offset nuw exact (v0, v40) @loc4
    v5: f64 = load align 8 volatile ordering 2 class 3 (v4)
    v6 = store align 16 (v3, v1)
    v7 = copy align 1 (v3, v43, v2)
    v8 = move align 2 (v3, v44, v2)
    v9 = fill align 4 (v3, v45, v2)
    v10 = set var0 (v2)
    v11 = call sym2 template0 [f64, i1] unwind block1 (v5, v46, v47)
    v12: f64 = result 0 (v11)
    v13: i1 = result 1 (v11)
    jump block2
block1:
    v30 = opaque landing template1 [ptr, i32]
    v31: ptr = result 0 (v30)
    v32: i64 = get var0
    v33 = call sym4 template4 [] (v32, v5)
    v34 = call indirect template5 [] (v31)
    v35 = call seed_f32 [] (v0, v3, v2)
    v36 = call fn1 []
    v37 = call runtime refuse [] (v44, v2)
    resume (v31, v48)
block2: cold parallel
    v14: f64 = phi [block7, block2] (v12, v16)
    v15: f64 = fmul relaxed (v14, v41)
    v16: f64 = powi template2 (v15, v48)
    v17: i1 = fcmp une (v16, v5)
    branch v17, block2, block3
block3:
    v18: f64x2 = shuffle [3, 0] (v1, v42)
    v19: f64x2 = insert_lane (v18, v16, v2)
    v20: f64 = extract_lane (v19, v2)
    v21: i64 = bitcast (v20)
    v22: i64 = add nuw nsw (v21, v2)
    v23: i64 = byte_swap (v22)
    v24: i64 = freeze (v23)
    v25: i1 = icmp slt (v24, v2)
    v26: f64 = select (v25, v20, v5)
    v27: ptr = thread_local sym8
    switch v24 [0: block4, 18446744073709551615: block4] block5
block5:
    unreachable
block4:
    return (v26, v13)
}
"#;

#[test]
fn every_form_reads_back() {
    let function = Function::parse(EVERYTHING).unwrap();
    assert_eq!(function.name, "a::<\"b\">\n\u{1b}");
    assert_eq!(verify(&function), Ok(()));
    assert_eq!(function.to_string(), EVERYTHING);
}

#[test]
fn parsed_constants_are_shared() {
    let mut function = Function::parse(EVERYTHING).unwrap();
    let minus_eight = Constant::Bits((-8i64 as u64).into());
    assert_eq!(function.constant(Type::I64, minus_eight), Value::from_u32(40));
}

/// The complaint about `EVERYTHING` with one change.
#[track_caller]
fn check(old: &str, new: &str, expected: &str) {
    assert!(EVERYTHING.contains(old));
    let function = Function::parse(&EVERYTHING.replacen(old, new, 1));
    let complaint = function.and_then(|function| verify(&function)).unwrap_err();
    assert!(complaint.ends_with(expected), "{complaint}");
}

#[test]
fn bad_syntax_names_its_line() {
    check("stack 16", "heap 16", "line 13: expected an operation, found `heap`");
    check("v3: ptr", "v3: f65", "line 13: expected a type, found `f65`");
    check("jump block2", "jump", "expected a block, but the line ends");
    check("jump block2", "jump block6", "line 24: `block6` is not defined");
    check("v6 =", "v5 =", "`v5` is defined twice");
    check("block5:", "block4:", "`block4` is defined twice");
    check("(v14, v41)", "(v14, total)", "line 37: `total` is not defined");
    check("v13)\n}", "v13)", "the text ends early");
}

#[test]
fn types_must_fit() {
    check("(v14, v41)", "(v14, v2)", "it cannot take (f64, i64) to f64");
    check("[3, 0]", "[4, 0]", "it cannot take (f64x2, f64x2) to f64x2");
    check("v13: i1 = result 1", "v13: i1 = result 2", "there is no such result");
    check("branch v17", "branch v16", "the condition is no `i1`");
    check("return (v26, v13)", "return (v26)", "the function has other results");
    check("set var0 (v2)", "set var0 (v5)", "it cannot take (f64) to void");
}

#[test]
fn phis_list_their_predecessors() {
    check("[block7, block2] (v12, v16)", "[block7] (v12)", "the predecessors are [block2, block7]");
    check("(v12, v16)", "(v16, v16)", "v16 is not defined on every path");
    check("block1:\n", "block1:\nv50: i64 = phi [block7] (v2)\n", "where panics land has no phis");
    check("branch v17, block2", "branch v17, block7", "something jumps to the entry");
}

#[test]
fn values_are_defined_before_their_uses() {
    check("(v14, v41)", "(v16, v41)", "v16 is not defined on every path");
    check("(v14, v41)", "(v39, v41)", "v39 is in no block that can run");
    check("(v14, v41)", "(v90, v41)", "block2 names a value that does not exist");
}

#[test]
fn a_panic_skips_the_rest_of_its_block() {
    check("(v32, v5)", "(v32, v12)", "v12 is not defined on every path");
}

const PROGRAM: &str = r#"; Names, literals and nesting.
symbol @table constant [1.5, i32 7, zeros 4, @twice, @table 8]
symbol @puts "libc::puts" inactive writes 2
symbol @jumpy defined unliftable "it jumps"

function @f(x: ptr, n: i64) -> f32 {
    jump loop
loop:
    i = phi [entry, loop] (0, next)
    a: f32 = load(x[i])
    next = add(i, 1)
    branch icmp ult(next, n), loop, done
done:
    b: f32 = call indirect(ptr load(@table 16), a)
    return fmul(call @twice(b), 3)
}

function @twice(a: f32) -> f32 {
    return fadd(a, a)
}

function @unused(a: f32) -> f32 {
    return a
}
"#;

#[test]
fn what_is_left_out_follows_from_the_rest() {
    let listing = Listing::parse(PROGRAM).unwrap();
    let text = listing.body_of(listing.find("f").unwrap()).unwrap().to_string();
    for piece in ["i64 = phi", "i64 = const 4", "f32 = load align 4", "f32 = const 3.0", "[f32]"] {
        assert!(text.contains(piece), "no `{piece}` in {text}");
    }
}

#[test]
fn a_listing_answers_as_a_program() {
    let mut listing = Listing::parse(PROGRAM).unwrap();
    let names = ["table", "libc::puts", "jumpy", "twice", "unused"];
    let [table, puts, jumpy, twice, unused] = names.map(|name| listing.find(name).unwrap());
    assert_eq!(listing.role(puts), Role::Inactive { writes: 2 });
    assert_eq!(listing.body(jumpy).unwrap_err(), "it jumps");
    let pointees = listing.pointees(table).into_iter().map(|it| (it.at, it.symbol, it.offset));
    assert_eq!(Vec::from_iter(pointees), [(16, twice, 0), (24, table, 8)]);
    let call = *listing.templates.iter().find(|it| !it.1.accepts.is_empty()).unwrap().0;
    assert!(listing.accepts(call, unused) && !listing.accepts(call, table));
    assert_eq!(listing.possible_targets(call), [twice]);
}

#[test]
fn a_printed_listing_reads_back() {
    let printed = Listing::parse(PROGRAM).unwrap().to_string();
    assert_eq!(Listing::parse(&printed).unwrap().to_string(), printed);
}

#[test]
fn a_recording_holds_what_was_asked() {
    let mut listing = Listing::parse(PROGRAM).unwrap();
    let [f, twice] = ["f", "twice"].map(|name| listing.find(name).unwrap());
    let mut recorder = Recorder::new(&mut listing);
    let body = recorder.body(f).unwrap();
    let mut copy = Listing::parse(&recorder.finish().to_string()).unwrap();
    assert_eq!(format!("{:#}", copy.body(f).unwrap()), format!("{body:#}"));
    assert_eq!(copy.name(twice), "twice");
    assert_eq!(copy.body(twice).unwrap_err(), "its body is not listed");
}

#[test]
fn a_bad_program_names_its_line() {
    let check = |old, new, start: &str| {
        let complaint = Listing::parse(&PROGRAM.replacen(old, new, 1)).unwrap_err();
        assert!(complaint.starts_with(start), "{complaint}");
    };
    check("call @twice", "call @thrice", "line 15: `thrice` is not defined");
    check("add(i, 1)", "add(i, 1.5)", "line 11: `1.5` is no constant of type i64");
    check("fadd(a, a)", "fadd(a, i64 1)", "line 19: in `twice`, block0: `v2: f32 = fadd");
    check("(0, next)", "(next, next)", "line 9: the type does not follow from the operands");
    check(
        "    jump loop\n",
        "    stack 8\n",
        "line 8: the block before this one has no terminator",
    );
    check("inactive", "idle", "line 3: expected a role");
    check("@unused", "@twice", "line 22: `twice` is defined twice");
}

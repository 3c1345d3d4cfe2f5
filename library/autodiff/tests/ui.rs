//! Pins the error for each misuse of the macros. `TRYBUILD=overwrite` updates the expectations.

#[test]
fn misuse_is_reported_at_the_guilty_token() {
    trybuild::TestCases::new().compile_fail("../../tests/ui/*.rs");
}

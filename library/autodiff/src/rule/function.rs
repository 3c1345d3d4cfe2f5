//! What the library needs of a function that has rules.

/// A function from a list of arguments `V`, such as `(a, (b, ()))`, to `R`.
pub trait Function<V, R>: Copy {
    const IS_STAND_IN: bool;

    /// The same rules, for a body that only repeats what this one has given.
    fn with_stand_in(self, body: impl Fn(V) -> R + Copy) -> impl Function<V, R>;

    fn call_body(self, values: V) -> R;

    /// Lets the innermost derivative, if there is one, meet the rule for its mode.
    fn call(self, values: V) -> R;
}

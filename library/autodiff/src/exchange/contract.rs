//! What a rule that talks to other processes must do.

use super::port::Meeting;

/// One call that passes data between processes, with its arguments and the ports of its buffers.
///
/// The methods are ordinary code to an enclosing derivative. So for second derivatives, they must make
/// the call itself, and pass their own messages, by further exchanges.
///
/// # Safety
///
/// The engine does not look at the methods. So these must take active floats only through ports. They
/// must write nothing that the program reads later, except behind a port or what
/// [`overwrites`](crate::overwrites) declares. The `Output` must hold no pointer.
pub unsafe trait Exchange: Sized {
    /// What the call returns. It is a constant.
    type Output: Copy;
    /// What the reverse sweep needs.
    type Kept: 'static;
    /// What the exchanges of one derivative share.
    type Ledger: Ledger;

    /// Makes the call, in ordinary code.
    fn run(self) -> Self::Output;

    /// Makes the call inside a derivative. In forward mode it also passes the tangents.
    fn record(
        self,
        ledger: &mut Self::Ledger,
        meeting: Meeting,
    ) -> (Self::Output, Option<Self::Kept>);

    /// Passes the adjoints, of all directions at once. A pullback may have it do so again.
    fn reverse(kept: &Self::Kept, ledger: &mut Self::Ledger);
}

/// The state of a derivative's exchanges, such as the messages that are under way. Each call of a
/// derivative has its own.
pub trait Ledger: Default + 'static {
    /// Finishes what is under way: after each reverse sweep, and before the ledger is dropped, unless
    /// by a panic.
    fn settle(&mut self);
}

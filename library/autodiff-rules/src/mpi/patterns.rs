//! The linear maps that collective calls are, on floats that lie side by side.

use alloc::vec::Vec;
use core::ffi::c_int;

use super::abi::{DOUBLE, Handle, SUM};
use super::library::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    ReduceScatter,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
}

impl Form {
    pub fn reduces(self) -> bool {
        matches!(self, Form::Reduce | Form::Allreduce | Form::ReduceScatter)
    }

    fn transposed(self) -> Form {
        match self {
            Form::Bcast => Form::Reduce,
            Form::Reduce => Form::Bcast,
            Form::ReduceScatter => Form::Allgather,
            Form::Allgather => Form::ReduceScatter,
            Form::Gather => Form::Scatter,
            Form::Scatter => Form::Gather,
            Form::Barrier | Form::Allreduce | Form::Alltoall => self,
        }
    }

    /// Whether what it sends is divided among the ranks.
    pub fn sends_blocks(self) -> bool {
        matches!(self, Form::ReduceScatter | Form::Scatter | Form::Alltoall)
    }

    pub fn receives_blocks(self) -> bool {
        self.transposed().sends_blocks()
    }
}

/// The lengths of a buffer's blocks, and where each starts. There are none if this rank has no such buffer.
#[derive(Default)]
pub struct Lengths {
    pub counts: Vec<c_int>,
    starts: Vec<c_int>,
    pub total: c_int,
}

impl Lengths {
    /// It is `None` if they are more than MPI can count.
    pub fn new(lengths: impl Iterator<Item = usize>) -> Option<Lengths> {
        let mut new = Lengths::default();
        for length in lengths {
            let count = c_int::try_from(length).ok()?;
            new.counts.push(count);
            new.starts.push(new.total);
            new.total = new.total.checked_add(count)?;
        }
        Some(new)
    }
}

/// This rank's part in a map. Reductions are sums.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub form: Form,
    pub root: c_int,
    pub sent: &'a Lengths,
    pub received: &'a Lengths,
}

impl Pattern<'_> {
    pub fn transposed(self) -> Self {
        Pattern { form: self.form.transposed(), sent: self.received, received: self.sent, ..self }
    }

    /// How long MPI takes the two buffers to be. What is missing of the first is zero.
    pub fn room(self) -> [c_int; 2] {
        match self.form {
            Form::Bcast | Form::Reduce => [self.sent.total.max(self.received.total); 2],
            _ => [self.sent.total, self.received.total],
        }
    }

    /// A broadcast has only one buffer.
    pub unsafe fn run(self, from: *const u8, to: *mut u8, comm: Handle) -> c_int {
        let (Pattern { root, .. }, [sent, received]) = (self, self.room());
        let [[sends, from_starts], [receives, to_starts]] =
            [self.sent, self.received].map(|it| [it.counts.as_ptr(), it.starts.as_ptr()]);
        // SAFETY: the caller's buffers have that room.
        unsafe {
            match self.form {
                Form::Barrier => SUCCESS,
                Form::Bcast => PMPI_Bcast(to, sent, DOUBLE, root, comm),
                Form::Reduce => PMPI_Reduce(from, to, sent, DOUBLE, SUM, root, comm),
                Form::Allreduce => PMPI_Allreduce(from, to, sent, DOUBLE, SUM, comm),
                Form::ReduceScatter => PMPI_Reduce_scatter(from, to, sends, DOUBLE, SUM, comm),
                Form::Gather => {
                    PMPI_Gatherv(from, sent, DOUBLE, to, receives, to_starts, DOUBLE, root, comm)
                }
                Form::Scatter => PMPI_Scatterv(
                    from,
                    sends,
                    from_starts,
                    DOUBLE,
                    to,
                    received,
                    DOUBLE,
                    root,
                    comm,
                ),
                Form::Allgather => {
                    PMPI_Allgatherv(from, sent, DOUBLE, to, receives, to_starts, DOUBLE, comm)
                }
                Form::Alltoall => PMPI_Alltoallv(
                    from,
                    sends,
                    from_starts,
                    DOUBLE,
                    to,
                    receives,
                    to_starts,
                    DOUBLE,
                    comm,
                ),
            }
        }
    }
}

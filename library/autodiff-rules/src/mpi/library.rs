//! The functions of MPI that the rules call, by the second names that have no stand-ins.

use core::ffi::c_int;

use super::abi::{BYTE, Handle, Status};

pub const SUCCESS: c_int = 0;
pub const ANY_TAG: c_int = -1;

type CopyAttribute =
    unsafe extern "C" fn(Handle, c_int, *mut u8, *mut u8, *mut u8, *mut c_int) -> c_int;
type DeleteAttribute = unsafe extern "C" fn(Handle, c_int, *mut u8, *mut u8) -> c_int;
type Counts = *const c_int;

#[rustfmt::skip]
unsafe extern "C" {
    pub fn PMPI_Abort(comm: Handle, status: c_int) -> c_int;
    pub fn PMPI_Finalized(flag: *mut c_int) -> c_int;
    pub safe fn PMPI_Wtime() -> f64;

    fn PMPI_Comm_rank(comm: Handle, rank: *mut c_int) -> c_int;
    fn PMPI_Comm_size(comm: Handle, size: *mut c_int) -> c_int;
    fn PMPI_Comm_test_inter(comm: Handle, flag: *mut c_int) -> c_int;
    pub fn PMPI_Comm_split(comm: Handle, colour: c_int, key: c_int, new: *mut Handle) -> c_int;
    pub fn PMPI_Comm_free(comm: *mut Handle) -> c_int;
    pub fn PMPI_Comm_create_keyval(copy: CopyAttribute, delete: DeleteAttribute, key: *mut c_int,
        state: *mut u8) -> c_int;
    pub fn PMPI_Comm_get_attr(comm: Handle, key: c_int, value: *mut *const u8, flag: *mut c_int) -> c_int;
    pub fn PMPI_Comm_set_attr(comm: Handle, key: c_int, value: *const u8) -> c_int;

    pub fn PMPI_Type_size(datatype: Handle, bytes: *mut c_int) -> c_int;
    pub fn PMPI_Type_get_extent(datatype: Handle, lower: *mut isize, extent: *mut isize) -> c_int;
    pub fn PMPI_Type_get_envelope(datatype: Handle, integers: *mut c_int, addresses: *mut c_int,
        datatypes: *mut c_int, combiner: *mut c_int) -> c_int;
    pub fn PMPI_Type_get_contents(datatype: Handle, most_integers: c_int, most_addresses: c_int,
        most_datatypes: c_int, integers: *mut c_int, addresses: *mut isize, datatypes: *mut Handle) -> c_int;
    pub fn PMPI_Type_free(datatype: *mut Handle) -> c_int;

    pub fn PMPI_Isend(from: *const u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int,
        comm: Handle, request: *mut Handle) -> c_int;
    pub fn PMPI_Recv(to: *mut u8, count: c_int, datatype: Handle, peer: c_int, tag: c_int,
        comm: Handle, status: *mut Status) -> c_int;
    pub fn PMPI_Iprobe(peer: c_int, tag: c_int, comm: Handle, flag: *mut c_int, status: *mut Status) -> c_int;
    pub fn PMPI_Test(request: *mut Handle, flag: *mut c_int, status: *mut Status) -> c_int;
    pub fn PMPI_Wait(request: *mut Handle, status: *mut Status) -> c_int;
    pub fn PMPI_Request_get_status(request: Handle, flag: *mut c_int, status: *mut Status) -> c_int;
    fn PMPI_Test_cancelled(status: *const Status, flag: *mut c_int) -> c_int;
    fn PMPI_Get_elements_x(status: *const Status, datatype: Handle, count: *mut i64) -> c_int;

    pub fn PMPI_Bcast(both: *mut u8, count: c_int, datatype: Handle, root: c_int, comm: Handle) -> c_int;
    pub fn PMPI_Reduce(from: *const u8, to: *mut u8, count: c_int, datatype: Handle, op: Handle,
        root: c_int, comm: Handle) -> c_int;
    pub fn PMPI_Allreduce(from: *const u8, to: *mut u8, count: c_int, datatype: Handle, op: Handle,
        comm: Handle) -> c_int;
    pub fn PMPI_Reduce_scatter(from: *const u8, to: *mut u8, counts: Counts, datatype: Handle,
        op: Handle, comm: Handle) -> c_int;
    pub fn PMPI_Gatherv(from: *const u8, count: c_int, sent: Handle, to: *mut u8, counts: Counts,
        starts: Counts, received: Handle, root: c_int, comm: Handle) -> c_int;
    pub fn PMPI_Scatterv(from: *const u8, counts: Counts, starts: Counts, sent: Handle, to: *mut u8,
        count: c_int, received: Handle, root: c_int, comm: Handle) -> c_int;
    pub fn PMPI_Allgatherv(from: *const u8, count: c_int, sent: Handle, to: *mut u8, counts: Counts,
        starts: Counts, received: Handle, comm: Handle) -> c_int;
    pub fn PMPI_Alltoallv(from: *const u8, from_counts: Counts, from_starts: Counts, sent: Handle,
        to: *mut u8, to_counts: Counts, to_starts: Counts, received: Handle, comm: Handle) -> c_int;
}

/// The integer that a call fills in.
#[inline]
pub fn answer(ask: impl FnOnce(*mut c_int) -> c_int) -> c_int {
    let mut answer = 0;
    ask(&raw mut answer);
    answer
}

/// The rank of this process, and the number of ranks.
pub unsafe fn rank_and_size(comm: Handle) -> (usize, usize) {
    // SAFETY: the caller's communicator is valid.
    let (rank, size) =
        unsafe { (answer(|it| PMPI_Comm_rank(comm, it)), answer(|it| PMPI_Comm_size(comm, it))) };
    (rank as usize, size as usize)
}

pub unsafe fn joins_two_groups(comm: Handle) -> bool {
    // SAFETY: the caller's communicator is valid.
    answer(|flag| unsafe { PMPI_Comm_test_inter(comm, flag) }) != 0
}

/// How many bytes a receive has got.
pub unsafe fn received_bytes(status: &Status) -> usize {
    let mut bytes = 0;
    // SAFETY: the caller's status is that of a receive.
    unsafe {
        if answer(|flag| PMPI_Test_cancelled(status, flag)) == 0 {
            PMPI_Get_elements_x(status, BYTE, &raw mut bytes);
        }
    }
    bytes as usize
}

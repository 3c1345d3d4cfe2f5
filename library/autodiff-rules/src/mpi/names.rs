//! The stand-ins. Each only says what its arguments mean, and which of them the call writes.
//!
//! Those that pass data must also be listed in the file `foreign`.

use core::ffi::c_int;
use core::ptr::null;

use autodiff::exchange::exchange;
use autodiff::{instead_of, overwrites};

use super::abi::{self, COMM_NULL, COMM_WORLD, Handle, STATUS_IGNORE, Status};
use super::channel::{self, KEY};
use super::collectives::Blocks::{self, Each, Listed, One, Own};
use super::collectives::{Collective, Side};
use super::datatypes::Buffer;
use super::library::SUCCESS;
use super::messages::{Message, Transfer};
use super::patterns::Form;
use super::requests::{Completion, Done, Probe};
use super::route::Route;
use super::unseen::unseen;

type Int = c_int;
type Ints = *const c_int;
type Data = *mut u8;

/// A stand-in for each of the names. Its body knows that name and the original by the two after `as`.
macro_rules! stand_ins {
    ($($($function:ident)|+ ($($parameters:tt)*) as $name:ident, $original:ident $body:block)*) => {
        $(stand_ins!(@each [$($function)+] ($($parameters)*) $name $original $body);)*
    };
    (@each [$($function:ident)+] $parameters:tt $name:ident $original:ident $body:block) => {
        $(const _: () = {
            #[instead_of(unsafe concat!("MPI_", stringify!($function)))]
            unsafe extern "C" fn stand_in $parameters -> c_int {
                let ($name, $original) = (concat!("MPI_", stringify!($function)), original);
                // SAFETY: the caller keeps the function's contract.
                unsafe { $body }
            }
        };)+
    };
}

/// Declares `count` items that the call fills in.
#[inline(always)]
unsafe fn fills<T>(items: *mut T, count: c_int) {
    // SAFETY: the caller's promise.
    unsafe { overwrites(items.cast(), count.max(0) as usize * size_of::<T>()) }
}

#[inline(always)]
unsafe fn reports(statuses: *mut Status, count: c_int) {
    if statuses != STATUS_IGNORE {
        // SAFETY: the caller's promise.
        unsafe { fills(statuses, count) }
    }
}

#[inline(always)]
fn message(start: Data, count: Int, datatype: Handle, peer: Int, tag: Int) -> Option<Message> {
    Some(Message { buffer: Buffer { start, datatype }, count, peer, tag })
}

#[inline(always)]
fn side(start: Data, datatype: Handle, blocks: Blocks) -> Side {
    Side { buffer: Buffer { start, datatype }, blocks }
}

#[inline(always)]
fn transfer(name: &'static str, comm: Handle) -> Transfer<'static> {
    Transfer::on(Route::new(name, comm))
}

#[inline(always)]
fn collective(
    name: &'static str,
    comm: Handle,
    form: Form,
    [send, receive]: [Side; 2],
) -> Collective<'static> {
    Collective { send, receive, ..Collective::new(Route::new(name, comm), form) }
}

stand_ins! {
    Send | Ssend | Bsend | Rsend(from: Data, n: Int, ty: Handle, peer: Int, tag: Int, comm: Handle)
    as name, call {
        Transfer { send: message(from, n, ty, peer, tag), ..transfer(name, comm) }
            .make(&mut |_| call(from, n, ty, peer, tag, comm))
    }
    Isend | Issend | Ibsend | Irsend(
        from: Data, n: Int, ty: Handle, peer: Int, tag: Int, comm: Handle, request: *mut Handle
    ) as name, call {
        fills(request, 1);
        Transfer { send: message(from, n, ty, peer, tag), ..transfer(name, comm) }
            .make(&mut |_| call(from, n, ty, peer, tag, comm, request))
    }
    Recv(to: Data, n: Int, ty: Handle, peer: Int, tag: Int, comm: Handle, status: *mut Status)
    as name, call {
        reports(status, 1);
        Transfer { receive: message(to, n, ty, peer, tag), status, ..transfer(name, comm) }
            .make(&mut |status| call(to, n, ty, peer, tag, comm, status))
    }
    Irecv(to: Data, n: Int, ty: Handle, peer: Int, tag: Int, comm: Handle, request: *mut Handle)
    as name, call {
        fills(request, 1);
        let receive = message(to, n, ty, peer, tag);
        Transfer { receive, request: Some(request), ..transfer(name, comm) }
            .make(&mut |_| call(to, n, ty, peer, tag, comm, request))
    }
    Mrecv(to: Data, n: Int, ty: Handle, probed: *mut Handle, status: *mut Status) as name, call {
        let (receive, matched) = (message(to, n, ty, 0, 0), Some(*probed));
        fills(probed, 1);
        reports(status, 1);
        Transfer { receive, matched, status, ..transfer(name, COMM_NULL) }
            .make(&mut |status| call(to, n, ty, probed, status))
    }
    Imrecv(to: Data, n: Int, ty: Handle, probed: *mut Handle, request: *mut Handle) as name, call {
        let (receive, matched) = (message(to, n, ty, 0, 0), Some(*probed));
        fills(probed, 1);
        fills(request, 1);
        Transfer { receive, matched, request: Some(request), ..transfer(name, COMM_NULL) }
            .make(&mut |_| call(to, n, ty, probed, request))
    }
    Sendrecv(
        from: Data, m: Int, sent: Handle, target: Int, first: Int,
        to: Data, n: Int, got: Handle, source: Int, second: Int, comm: Handle, status: *mut Status
    ) as name, call {
        reports(status, 1);
        let send = message(from, m, sent, target, first);
        Transfer { send, receive: message(to, n, got, source, second), status, ..transfer(name, comm) }
            .make(&mut |it| call(from, m, sent, target, first, to, n, got, source, second, comm, it))
    }
    Sendrecv_replace(
        both: Data, n: Int, ty: Handle, target: Int, first: Int, source: Int, second: Int,
        comm: Handle, status: *mut Status
    ) as name, call {
        reports(status, 1);
        let send = message(both, n, ty, target, first);
        Transfer { send, receive: message(both, n, ty, source, second), status, ..transfer(name, comm) }
            .make(&mut |it| call(both, n, ty, target, first, source, second, comm, it))
    }

    Mprobe(peer: Int, tag: Int, comm: Handle, message: *mut Handle, status: *mut Status)
    as name, call {
        fills(message, 1);
        reports(status, 1);
        let run = &mut |it| call(peer, tag, comm, message, it);
        exchange(Probe { route: Route::new(name, comm), flag: None, message, status, run })
    }
    Improbe(
        peer: Int, tag: Int, comm: Handle, flag: *mut Int, message: *mut Handle, status: *mut Status
    ) as name, call {
        fills(flag, 1);
        fills(message, 1);
        reports(status, 1);
        let run = &mut |it| call(peer, tag, comm, flag, message, it);
        exchange(Probe { route: Route::new(name, comm), flag: Some(flag), message, status, run })
    }
}

/// Makes a call that may complete requests, and declares those and the statuses.
#[inline(always)]
unsafe fn complete(
    name: &'static str,
    (requests, count): (*mut Handle, Int),
    done: Done,
    statuses: *mut Status,
    run: &mut dyn FnMut(*mut Status) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        fills(requests, count);
        reports(statuses, if let Done::One { .. } = done { 1 } else { count });
    }
    exchange(Completion { name, requests, count, done, statuses, run })
}

stand_ins! {
    Wait(request: *mut Handle, status: *mut Status) as name, call {
        complete(name, (request, 1), Done::All, status, &mut |it| call(request, it))
    }
    Test(request: *mut Handle, flag: *mut Int, status: *mut Status) as name, call {
        fills(flag, 1);
        complete(name, (request, 1), Done::AllIf { flag }, status, &mut |it| call(request, flag, it))
    }
    Request_get_status(request: Handle, flag: *mut Int, status: *mut Status) as name, call {
        fills(flag, 1);
        let (mut copy, done) = (request, Done::AllIf { flag });
        complete(name, (&raw mut copy, 1), done, status, &mut |it| call(request, flag, it))
    }
    Request_free(request: *mut Handle) as name, call {
        complete(name, (request, 1), Done::Never, STATUS_IGNORE, &mut |_| call(request))
    }
    Waitall(n: Int, requests: *mut Handle, statuses: *mut Status) as name, call {
        complete(name, (requests, n), Done::All, statuses, &mut |it| call(n, requests, it))
    }
    Testall(n: Int, requests: *mut Handle, flag: *mut Int, statuses: *mut Status) as name, call {
        fills(flag, 1);
        let run = &mut |it| call(n, requests, flag, it);
        complete(name, (requests, n), Done::AllIf { flag }, statuses, run)
    }
    Waitany(n: Int, requests: *mut Handle, index: *mut Int, status: *mut Status) as name, call {
        fills(index, 1);
        let run = &mut |it| call(n, requests, index, it);
        complete(name, (requests, n), Done::One { index }, status, run)
    }
    Testany(n: Int, requests: *mut Handle, index: *mut Int, flag: *mut Int, status: *mut Status)
    as name, call {
        fills(index, 1);
        fills(flag, 1);
        let run = &mut |it| call(n, requests, index, flag, it);
        complete(name, (requests, n), Done::One { index }, status, run)
    }
    Waitsome | Testsome(
        n: Int, requests: *mut Handle, count: *mut Int, indices: *mut Int, statuses: *mut Status
    ) as name, call {
        fills(count, 1);
        fills(indices, n);
        let run = &mut |it| call(n, requests, count, indices, it);
        complete(name, (requests, n), Done::Some { count, indices }, statuses, run)
    }

    Barrier(comm: Handle) as name, call {
        Collective::new(Route::new(name, comm), Form::Barrier).make(&mut || call(comm))
    }
    Bcast(both: Data, n: Int, ty: Handle, root: Int, comm: Handle) as name, call {
        Collective { root, ..collective(name, comm, Form::Bcast, [side(both, ty, One(n)); 2]) }
            .make(&mut || call(both, n, ty, root, comm))
    }
    Reduce(from: Data, to: Data, n: Int, ty: Handle, op: Handle, root: Int, comm: Handle)
    as name, call {
        let sides = [side(from, ty, One(n)), side(to, ty, One(n))];
        Collective { op, root, ..collective(name, comm, Form::Reduce, sides) }
            .make(&mut || call(from, to, n, ty, op, root, comm))
    }
    Allreduce(from: Data, to: Data, n: Int, ty: Handle, op: Handle, comm: Handle) as name, call {
        let sides = [side(from, ty, One(n)), side(to, ty, One(n))];
        Collective { op, ..collective(name, comm, Form::Allreduce, sides) }
            .make(&mut || call(from, to, n, ty, op, comm))
    }
    Reduce_scatter_block(from: Data, to: Data, n: Int, ty: Handle, op: Handle, comm: Handle)
    as name, call {
        let sides = [side(from, ty, Each(n)), side(to, ty, One(n))];
        Collective { op, ..collective(name, comm, Form::ReduceScatter, sides) }
            .make(&mut || call(from, to, n, ty, op, comm))
    }
    Reduce_scatter(from: Data, to: Data, counts: Ints, ty: Handle, op: Handle, comm: Handle)
    as name, call {
        let sides = [side(from, ty, Listed { counts, starts: null() }), side(to, ty, Own(counts))];
        Collective { op, ..collective(name, comm, Form::ReduceScatter, sides) }
            .make(&mut || call(from, to, counts, ty, op, comm))
    }
    Gather(from: Data, m: Int, sent: Handle, to: Data, n: Int, got: Handle, root: Int, comm: Handle)
    as name, call {
        let sides = [side(from, sent, One(m)), side(to, got, Each(n))];
        Collective { root, ..collective(name, comm, Form::Gather, sides) }
            .make(&mut || call(from, m, sent, to, n, got, root, comm))
    }
    Gatherv(
        from: Data, m: Int, sent: Handle,
        to: Data, counts: Ints, starts: Ints, got: Handle, root: Int, comm: Handle
    ) as name, call {
        let sides = [side(from, sent, One(m)), side(to, got, Listed { counts, starts })];
        Collective { root, ..collective(name, comm, Form::Gather, sides) }
            .make(&mut || call(from, m, sent, to, counts, starts, got, root, comm))
    }
    Scatter(from: Data, m: Int, sent: Handle, to: Data, n: Int, got: Handle, root: Int, comm: Handle)
    as name, call {
        let sides = [side(from, sent, Each(m)), side(to, got, One(n))];
        Collective { root, ..collective(name, comm, Form::Scatter, sides) }
            .make(&mut || call(from, m, sent, to, n, got, root, comm))
    }
    Scatterv(
        from: Data, counts: Ints, starts: Ints, sent: Handle,
        to: Data, n: Int, got: Handle, root: Int, comm: Handle
    ) as name, call {
        let sides = [side(from, sent, Listed { counts, starts }), side(to, got, One(n))];
        Collective { root, ..collective(name, comm, Form::Scatter, sides) }
            .make(&mut || call(from, counts, starts, sent, to, n, got, root, comm))
    }
    Allgather(from: Data, m: Int, sent: Handle, to: Data, n: Int, got: Handle, comm: Handle)
    as name, call {
        collective(name, comm, Form::Allgather, [side(from, sent, One(m)), side(to, got, Each(n))])
            .make(&mut || call(from, m, sent, to, n, got, comm))
    }
    Allgatherv(
        from: Data, m: Int, sent: Handle, to: Data, counts: Ints, starts: Ints, got: Handle, comm: Handle
    ) as name, call {
        let sides = [side(from, sent, One(m)), side(to, got, Listed { counts, starts })];
        collective(name, comm, Form::Allgather, sides)
            .make(&mut || call(from, m, sent, to, counts, starts, got, comm))
    }
    Alltoall(from: Data, m: Int, sent: Handle, to: Data, n: Int, got: Handle, comm: Handle)
    as name, call {
        collective(name, comm, Form::Alltoall, [side(from, sent, Each(m)), side(to, got, Each(n))])
            .make(&mut || call(from, m, sent, to, n, got, comm))
    }
    Alltoallv(
        from: Data, lengths: Ints, origins: Ints, sent: Handle,
        to: Data, counts: Ints, starts: Ints, got: Handle, comm: Handle
    ) as name, call {
        let send = side(from, sent, Listed { counts: lengths, starts: origins });
        collective(name, comm, Form::Alltoall, [send, side(to, got, Listed { counts, starts })])
            .make(&mut || call(from, lengths, origins, sent, to, counts, starts, got, comm))
    }
}

/// Has the functions that make a communicator give it a channel, in a program whose derivatives use those.
macro_rules! makers {
    ($($function:ident($($parameter:ident: $ty:ty),*) => $made:expr;)*) => {
        $(const _: () = {
            #[instead_of(unsafe concat!("MPI_", stringify!($function)), everywhere_if_used = KEY)]
            unsafe extern "C" fn stand_in($($parameter: $ty),*) -> c_int {
                // SAFETY: the caller keeps the function's contract, by which all ranks are here.
                unsafe {
                    let code = original($($parameter),*);
                    if code == SUCCESS && $made != COMM_NULL {
                        unseen(|| drop(channel::open($made)));
                    }
                    code
                }
            }
        };)*
    };
}

makers! {
    Init(count: Data, words: Data) => COMM_WORLD;
    Init_thread(count: Data, words: Data, asked: Int, given: Data) => COMM_WORLD;
    Comm_dup(old: Handle, new: *mut Handle) => *new;
    Comm_dup_with_info(old: Handle, info: Handle, new: *mut Handle) => *new;
    Comm_split(old: Handle, colour: Int, key: Int, new: *mut Handle) => *new;
    Comm_split_type(old: Handle, kind: Int, key: Int, info: Handle, new: *mut Handle) => *new;
    Comm_create(old: Handle, group: Handle, new: *mut Handle) => *new;
    Comm_create_group(old: Handle, group: Handle, tag: Int, new: *mut Handle) => *new;
    Cart_create(old: Handle, n: Int, sizes: Ints, wraps: Ints, reorder: Int, new: *mut Handle) => *new;
    Cart_sub(old: Handle, kept: Ints, new: *mut Handle) => *new;
    Graph_create(old: Handle, n: Int, ends: Ints, edges: Ints, reorder: Int, new: *mut Handle) => *new;
    Dist_graph_create(
        old: Handle, n: Int, sources: Ints, degrees: Ints, targets: Ints, weights: Ints,
        info: Handle, reorder: Int, new: *mut Handle
    ) => *new;
    Dist_graph_create_adjacent(
        old: Handle, m: Int, sources: Ints, inward: Ints, n: Int, targets: Ints, outward: Ints,
        info: Handle, reorder: Int, new: *mut Handle
    ) => *new;
    Intercomm_create(own: Handle, leader: Int, old: Handle, other: Int, tag: Int, new: *mut Handle) => *new;
    Intercomm_merge(old: Handle, is_high: Int, new: *mut Handle) => *new;
}

/// The `mpi` crate reads its handles from constants in C. With their values, the engine knows each
/// buffer's type.
macro_rules! constants {
    ($($name:ident = $value:ident),*) => {$(
        #[instead_of(unsafe concat!("RSMPI_", stringify!($name)))]
        static $name: Handle = abi::$value;
    )*};
}

constants! {
    DOUBLE = DOUBLE, FLOAT = FLOAT, C_BOOL = C_BOOL,
    DOUBLE_COMPLEX = C_DOUBLE_COMPLEX, FLOAT_COMPLEX = C_FLOAT_COMPLEX,
    INT8_T = INT8_T, INT16_T = INT16_T, INT32_T = INT32_T, INT64_T = INT64_T,
    UINT8_T = UINT8_T, UINT16_T = UINT16_T, UINT32_T = UINT32_T, UINT64_T = UINT64_T
}

#[repr(transparent)]
struct Nowhere(*mut Status);

// SAFETY: nothing follows the pointer.
unsafe impl Sync for Nowhere {}

#[instead_of(unsafe "RSMPI_STATUS_IGNORE")]
static NO_STATUS: Nowhere = Nowhere(STATUS_IGNORE);

//! Refuses a derivative with threads, where the library cannot run them.

const WHY: &str =
    "cannot differentiate across threads: that needs Linux, and the `std` feature of `autodiff`";

pub(super) extern "C-unwind" fn enter(_: *mut u8, _: *mut u8) {
    panic!("{WHY}");
}

pub(super) extern "C-unwind" fn suspend(_: *mut u8, _: *mut u8, _: *mut u8) {
    panic!("{WHY}");
}

type Pointer = *mut u8;

pub(super) extern "C-unwind" fn spawn(
    _: Pointer,
    _: Pointer,
    _: Pointer,
    _: Pointer,
    _: Pointer,
    _: Pointer,
    _: usize,
    _: Pointer,
    _: usize,
) -> usize {
    panic!("{WHY}");
}

pub(super) extern "C-unwind" fn leave(_: Pointer) -> usize {
    panic!("{WHY}");
}

pub(super) extern "C-unwind" fn resume(_: Pointer, _: usize) {
    panic!("{WHY}");
}

pub(super) extern "C-unwind" fn offer(_: Pointer) {
    panic!("{WHY}");
}

pub(super) use {offer as abandon, offer as retrace, offer as rewind, offer as settle};

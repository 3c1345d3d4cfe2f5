//! MPICH, and the libraries that share its binary interface. A handle is a number.

use core::ffi::c_int;
use core::ptr::without_provenance_mut;

/// A communicator, a datatype, an operation, a request, or the like.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq)]
pub struct Handle(c_int);

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Status {
    private: [c_int; 2],
    pub source: c_int,
    pub tag: c_int,
    error: c_int,
}

pub const ANY_SOURCE: c_int = -2;
pub const PROC_NULL: c_int = -1;
pub const TAG_UB: c_int = 0x6440_0001;
pub const COMBINER_NAMED: c_int = 1;
pub const ORDER_C: c_int = 56;
pub const IN_PLACE: *mut u8 = without_provenance_mut(usize::MAX);
pub const STATUS_IGNORE: *mut Status = without_provenance_mut(1);

pub const COMM_WORLD: Handle = Handle(0x4400_0000);
pub const COMM_NULL: Handle = Handle(0x0400_0000);
pub const SUM: Handle = Handle(0x5800_0003);
pub const PROD: Handle = Handle(0x5800_0004);
pub const MIN: Handle = Handle(0x5800_0002);
pub const MAX: Handle = Handle(0x5800_0001);
pub const MINLOC: Handle = Handle(0x5800_000b);
pub const MAXLOC: Handle = Handle(0x5800_000c);
pub const DOUBLE: Handle = Handle(0x4c00_080b);
pub const FLOAT: Handle = Handle(0x4c00_040a);
pub const C_DOUBLE_COMPLEX: Handle = Handle(0x4c00_1041);
pub const C_FLOAT_COMPLEX: Handle = Handle(0x4c00_0840);
pub const DOUBLE_INT: Handle = Handle(0x8c00_0001_u32 as c_int);
pub const FLOAT_INT: Handle = Handle(0x8c00_0000_u32 as c_int);
pub const BYTE: Handle = Handle(0x4c00_010d);
pub const C_BOOL: Handle = Handle(0x4c00_013f);
pub const CHAR: Handle = Handle(0x4c00_0101);
pub const UNSIGNED_CHAR: Handle = Handle(0x4c00_0102);
pub const INT: Handle = Handle(0x4c00_0405);
pub const UNSIGNED: Handle = Handle(0x4c00_0406);
pub const LONG: Handle = Handle(0x4c00_0807);
pub const UNSIGNED_LONG: Handle = Handle(0x4c00_0808);
pub const LONG_LONG_INT: Handle = Handle(0x4c00_0809);
pub const UNSIGNED_LONG_LONG: Handle = Handle(0x4c00_0819);
pub const INT8_T: Handle = Handle(0x4c00_0137);
pub const INT16_T: Handle = Handle(0x4c00_0238);
pub const INT32_T: Handle = Handle(0x4c00_0439);
pub const INT64_T: Handle = Handle(0x4c00_083a);
pub const UINT8_T: Handle = Handle(0x4c00_013b);
pub const UINT16_T: Handle = Handle(0x4c00_023c);
pub const UINT32_T: Handle = Handle(0x4c00_043d);
pub const UINT64_T: Handle = Handle(0x4c00_083e);

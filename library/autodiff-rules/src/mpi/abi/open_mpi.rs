//! Open MPI. A handle is the address of an object.

use core::ffi::c_int;
use core::ptr::{null_mut, without_provenance_mut};

/// A communicator, a datatype, an operation, a request, or the like.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq)]
pub struct Handle(*const u8);

// SAFETY: only MPI follows the pointer, and the program has chosen its level of thread safety.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    error: c_int,
    cancelled: c_int,
    bytes: usize,
}

pub const ANY_SOURCE: c_int = -1;
pub const PROC_NULL: c_int = -2;
pub const TAG_UB: c_int = 0;
pub const COMBINER_NAMED: c_int = 0;
pub const ORDER_C: c_int = 0;
pub const IN_PLACE: *mut u8 = without_provenance_mut(1);
pub const STATUS_IGNORE: *mut Status = null_mut();

macro_rules! handles {
    ($($name:ident = $symbol:ident,)*) => {
        unsafe extern "C" {
            $(static $symbol: u8;)*
        }
        $(pub const $name: Handle = Handle(&raw const $symbol);)*
    };
}

handles! {
    COMM_WORLD = ompi_mpi_comm_world,
    COMM_NULL = ompi_mpi_comm_null,
    SUM = ompi_mpi_op_sum,
    PROD = ompi_mpi_op_prod,
    MIN = ompi_mpi_op_min,
    MAX = ompi_mpi_op_max,
    MINLOC = ompi_mpi_op_minloc,
    MAXLOC = ompi_mpi_op_maxloc,
    DOUBLE = ompi_mpi_double,
    FLOAT = ompi_mpi_float,
    C_DOUBLE_COMPLEX = ompi_mpi_c_double_complex,
    C_FLOAT_COMPLEX = ompi_mpi_c_float_complex,
    DOUBLE_INT = ompi_mpi_double_int,
    FLOAT_INT = ompi_mpi_float_int,
    BYTE = ompi_mpi_byte,
    C_BOOL = ompi_mpi_c_bool,
    CHAR = ompi_mpi_char,
    UNSIGNED_CHAR = ompi_mpi_unsigned_char,
    INT = ompi_mpi_int,
    UNSIGNED = ompi_mpi_unsigned,
    LONG = ompi_mpi_long,
    UNSIGNED_LONG = ompi_mpi_unsigned_long,
    LONG_LONG_INT = ompi_mpi_long_long_int,
    UNSIGNED_LONG_LONG = ompi_mpi_unsigned_long_long,
    INT8_T = ompi_mpi_int8_t,
    INT16_T = ompi_mpi_int16_t,
    INT32_T = ompi_mpi_int32_t,
    INT64_T = ompi_mpi_int64_t,
    UINT8_T = ompi_mpi_uint8_t,
    UINT16_T = ompi_mpi_uint16_t,
    UINT32_T = ompi_mpi_uint32_t,
    UINT64_T = ompi_mpi_uint64_t,
}

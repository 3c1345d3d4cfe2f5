//! Everything that is recognised by its name, its path or its source file.
//!
//! A new release of std may call for a change here. No other module compares such names, although
//! they do read LLVM's intrinsics, whose names are opcodes.

mod c;
mod facts;
mod idioms;
mod maths;
mod mpi;
mod names;
mod roles;
mod stand_ins;
mod symbols;
mod systems;
mod threads;

pub use c::{
    EnzymeCall, EnzymeRule, FROM_C, RUNTIME_TABLE, enzyme_annotation, enzyme_call, enzyme_marker,
    enzyme_table, is_cxx_string, is_defined_in_c,
};
pub use facts::{Catalog, Facts, Special};
pub use idioms::{
    Assembly, FENCE, assembly, ends_asinh, gets_hash_keys, is_fence, is_in_float_method,
    is_intrinsic, is_zeroing_test,
};
pub use maths::{
    Known, Pair, c_name, claimed_bessel, is_veiled as is_veiled_maths, own_name,
    recognise as maths, unclaimed_name,
};
pub use names::{is_std, readable};
pub use roles::{filled_buffer, is_rust_allocator, of as role, pause};
pub use stand_ins::{
    copies, entry_to_keep, fits_entry, foreign_original, has_inner_path, identity, is_registration,
    is_written_in, seam_family, shown,
};
pub use symbols::{
    PERSONALITY, bulk_memory, is_errno, leads_to_backtrace, marker, name, prints_backtrace,
};
pub use systems::fresh_bytes;
pub use threads::{
    MAIN, futex, is_bookkeeping, is_exported_by_std, is_scheduler, is_variable_of_std,
    role_in_seam, serves_one_thread, waits,
};

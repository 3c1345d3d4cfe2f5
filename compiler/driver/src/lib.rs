//! The toolchain's rustc and rustdoc.

//! Automatic differentiation of ordinary Rust.

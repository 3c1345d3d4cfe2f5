//! The attribute and derive macros of autodiff.

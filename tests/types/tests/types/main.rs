//! Checks the views, arrays and geometry of other crates, with several versions in one program.

#![deny(warnings)]

mod array_ref;
#[cfg(feature = "faer")]
mod faer_matrices;

/// A module that runs the tests of `$file` on one version of a crate, which they call `this`.
macro_rules! version {
    ($module:ident, $version:ident, $file:literal) => {
        #[path = "."]
        mod $module {
            use $version as this;

            #[path = $file]
            mod tests;
        }
    };
}

version!(ndarray_17, ndarray, "ndarray.rs");
version!(nalgebra_35, nalgebra, "nalgebra.rs");

#[cfg(feature = "older")]
#[path = "."]
mod older {
    version!(ndarray_16, ndarray_0_16, "ndarray.rs");
    version!(nalgebra_33, nalgebra_0_33, "nalgebra.rs");
    version!(nalgebra_34, nalgebra_0_34, "nalgebra.rs");
    version!(glam_30, glam_0_30, "glam.rs");
    version!(glam_31, glam_0_31, "glam.rs");
    version!(glam_32, glam_0_32, "glam.rs");
    version!(glam_33, glam_0_33, "glam.rs");
}

/// The message with which `action` panics.
#[track_caller]
fn panic_message<T>(action: impl FnOnce() -> T) -> String {
    let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(action));
    let payload = caught.err().expect("a panic");
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or_else(|| payload.downcast_ref::<String>().cloned()).expect("a textual panic")
}

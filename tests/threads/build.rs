//! Links GCC's ThreadSanitizer, if the engine is to instrument the tests for it.

fn main() {
    println!("cargo::rerun-if-env-changed=AUTODIFF_CHECK_RACES");
    if std::env::var_os("AUTODIFF_CHECK_RACES").is_some() {
        println!("cargo::rustc-link-lib=tsan");
    }
}

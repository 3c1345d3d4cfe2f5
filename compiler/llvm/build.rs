//! Compiles the shim against LLVM 22's headers. Nothing is linked: the symbols are the host's.

use std::env;
use std::path::PathBuf;

const HEADERS_VARIABLE: &str = "AUTODIFF_LLVM_INCLUDE";
const DEFAULT_HEADERS: &str = "/usr/lib/llvm-22/include";

fn main() {
    println!("cargo::rerun-if-changed=shim/shim.cpp");
    println!("cargo::rerun-if-env-changed={HEADERS_VARIABLE}");
    let listed = env::var_os(HEADERS_VARIABLE).unwrap_or_else(|| DEFAULT_HEADERS.into());
    let folders: Vec<PathBuf> = env::split_paths(&listed).collect();
    if !folders.iter().any(|folder| folder.join("llvm/Plugins/PassPlugin.h").exists()) {
        println!(
            "cargo::error=LLVM 22's headers are not in {}: build with `./x.py`, or set {HEADERS_VARIABLE}",
            listed.display()
        );
        return;
    }
    let mut build = cc::Build::new();
    for folder in &folders {
        build.flag("-isystem").flag(folder);
    }
    // The flags match those of rustc's LLVM. The shim does no work of its own worth optimising.
    build.cpp(true).std("c++17").define("NDEBUG", None).flag("-fno-rtti").flag("-fno-exceptions");
    build.flag("-fvisibility-inlines-hidden").opt_level(1).debug(false);
    build.file("shim/shim.cpp").compile("autodiff_shim");
}

//! Compiles the shim against LLVM's headers. Nothing is linked: the symbols are the host's.

use std::env;
use std::path::PathBuf;

const HEADERS_VARIABLE: &str = "AUTODIFF_LLVM_INCLUDE";
const MAJOR: &str = if cfg!(feature = "llvm-23") { "23" } else { "22" };

fn main() {
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rerun-if-env-changed={HEADERS_VARIABLE}");
    let listed = env::var_os(HEADERS_VARIABLE)
        .unwrap_or_else(|| format!("/usr/lib/llvm-{MAJOR}/include").into());
    let folders: Vec<PathBuf> = env::split_paths(&listed).collect();
    if !folders.iter().any(|folder| folder.join("llvm/Plugins/PassPlugin.h").exists()) {
        println!(
            "cargo::error=LLVM {MAJOR}'s headers are not in {}: build with `./x.py`, or set {HEADERS_VARIABLE}",
            listed.display()
        );
        return;
    }
    let mut build = cc::Build::new();
    for folder in &folders {
        build.flag("-isystem").flag(folder);
    }
    // The flags match those of rustc's LLVM.
    build.cpp(true).std("c++17").define("NDEBUG", None).flag("-fno-rtti").flag("-fno-exceptions");
    build.flag("-fvisibility-inlines-hidden").opt_level(1).debug(false);
    build.files(["shim", "merge", "parts", "takeover"].map(|name| format!("shim/{name}.cpp")));
    build.define("EXPECTED_MAJOR", MAJOR).compile("autodiff_shim");
}

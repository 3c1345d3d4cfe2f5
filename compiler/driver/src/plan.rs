//! Turns one rustc command line into the calls that build it with the engine.
//!
//! A library may end up inside a derivative, so it always keeps its bitcode and its line tables.
//! A final artifact that uses `autodiff` is linked with fat LTO, where the engine runs. Anything
//! else is built exactly as the base toolchain would.

use crate::arguments::Arguments;

/// Whether rustc will run LLVM at all, rather than check a crate or answer a question.
pub fn generates_code(arguments: &Arguments) -> bool {
    // These two are printed on the way, as a part of a build.
    let is_query = |request: &str| {
        !matches!(request.split('=').next(), Some("native-static-libs" | "link-args"))
    };
    let is_code = |output: &str| {
        matches!(output.split('=').next(), Some("link" | "obj" | "asm" | "llvm-ir" | "llvm-bc"))
    };
    arguments.has_input()
        && !arguments.values("--print").any(is_query)
        && (!arguments.has("--emit") || arguments.items("--emit").any(is_code))
}

/// The crate types asked for: those that other crates link into themselves, and the final ones.
fn crate_types(arguments: &Arguments) -> (Vec<&str>, Vec<&str>) {
    if arguments.has("--test") || !arguments.has("--crate-type") {
        return (Vec::new(), vec!["bin"]);
    }
    arguments.items("--crate-type").partition(|kind| matches!(*kind, "lib" | "rlib"))
}

pub fn has_final_artifact(arguments: &Arguments) -> bool {
    !crate_types(arguments).1.is_empty()
}

/// The calls to make with the plugin loaded, in order. There are none if it is not needed.
pub fn calls(arguments: &Arguments, links_autodiff: bool) -> Vec<Arguments> {
    let (libraries, artifacts) = crate_types(arguments);
    let mut call = arguments.clone();
    keep_bitcode_and_lines(&mut call);
    match (libraries.is_empty(), links_autodiff) {
        (true, false) => Vec::new(),
        (false, false) => vec![call],
        (true, true) => vec![with_fat_lto(call, &artifacts)],
        // rustc refuses LTO in a call that also writes an rlib.
        (false, true) => {
            let mut second = with_fat_lto(call.clone(), &artifacts);
            call.set("--crate-type", &libraries.join(","));
            second.set("--crate-type", &artifacts.join(","));
            leave_the_rest_to_the_first_call(&mut second);
            vec![call, second]
        }
    }
}

/// Whether the linker will throw away whatever debug information the call makes.
pub fn strips_lines(call: &Arguments) -> bool {
    let (libraries, artifacts) = crate_types(call);
    call.codegen("strip").is_some_and(|level| level != "none")
        && libraries.is_empty()
        && !artifacts.contains(&"staticlib")
        && only_links(call)
}

/// Whether some of the call's code may reach the linker in further objects. They must be ELF, and no
/// other output may have to hold them.
pub fn can_link_objects(call: &Arguments) -> bool {
    let (libraries, artifacts) = crate_types(call);
    let needs_one_module =
        |it: &str| it.contains("sanitizer") || it.starts_with("virtual-function");
    libraries.is_empty()
        && artifacts.iter().all(|kind| matches!(*kind, "bin" | "cdylib"))
        && call.values("--target").all(|target| target.contains("-linux-"))
        && only_links(call)
        && call.codegen("linker-plugin-lto").is_none()
        && !call.values("-Z").any(needs_one_module)
}

pub fn is_unoptimised(call: &Arguments) -> bool {
    call.codegen("opt-level").is_none_or(|level| level == "0") && !call.has("-O")
}

/// Whether all the code and debug information that the call makes goes to the linker alone.
fn only_links(call: &Arguments) -> bool {
    call.items("--emit").all(|output| matches!(output, "link" | "dep-info" | "metadata"))
        && call.codegen("split-debuginfo").is_none_or(|kind| kind == "off")
}

fn keep_bitcode_and_lines(call: &mut Arguments) {
    call.push("-C", "embed-bitcode=yes");
    let has_lines = match call.codegen("debuginfo") {
        Some(level) => !matches!(level, "0" | "none" | "line-directives-only"),
        None => call.has("-g"),
    };
    // Cargo strips a binary whose profile has no debug information, so these do not reach it.
    if !has_lines {
        call.push("-C", "debuginfo=line-tables-only");
    }
}

/// Each link of a dev build reads all of the library's own bitcode, so there should be little of it.
pub fn keep_small(library: &mut Arguments) {
    library.push("-C", "debuginfo=line-tables-only");
    if is_unoptimised(library) {
        library.push("-C", "codegen-units=1");
        // Its functions are then compiled by the crates that call them.
        library.push("-Z", "hint-mostly-unused");
    }
}

fn with_fat_lto(mut call: Arguments, artifacts: &[&str]) -> Arguments {
    call.push("-C", "lto=fat");
    if artifacts.iter().any(|kind| matches!(*kind, "dylib" | "proc-macro")) {
        call.push("-Z", "dylib-lto");
    }
    // The engine must see std's code, such as that which grows a vector.
    if call.codegen("prefer-dynamic").is_some() && !artifacts.contains(&"dylib") {
        call.push("-C", "prefer-dynamic=no");
    }
    call
}

/// Keeps the second call from repeating lints, or overwriting metadata and the incremental cache.
fn leave_the_rest_to_the_first_call(call: &mut Arguments) {
    call.set("--cap-lints", "allow");
    let outputs: Vec<_> =
        call.items("--emit").filter(|it| !matches!(*it, "metadata" | "dep-info")).collect();
    if !outputs.is_empty() {
        call.set("--emit", &outputs.join(","));
    }
    if let Some(cache) = call.codegen("incremental") {
        call.push("-C", &format!("incremental={cache}/linked"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(line: &str, links_autodiff: bool) -> Vec<Arguments> {
        calls(&Arguments::from_line(line), links_autodiff)
    }

    #[test]
    fn checks_and_queries_generate_no_code() {
        for line in ["a.rs --emit=dep-info,metadata", "- --print=cfg", "-vV", "--explain E0001"] {
            assert!(!generates_code(&Arguments::from_line(line)), "{line}");
        }
        for line in ["a.rs", "- --emit=llvm-ir=a.ll", "a.rs --print native-static-libs"] {
            assert!(generates_code(&Arguments::from_line(line)), "{line}");
        }
    }

    #[test]
    fn lines_are_dropped_early_only_if_nothing_would_keep_them() {
        let strips = |line: &str| strips_lines(&Arguments::from_line(line));
        assert!(strips("a.rs --crate-type bin -Cstrip=debuginfo --emit=dep-info,link"));
        for rest in
            ["-Cstrip=none", "--crate-type staticlib", "--emit=asm", "-Csplit-debuginfo=packed"]
        {
            assert!(!strips(&format!("a.rs -Cstrip=symbols {rest}")), "{rest}");
        }
    }

    #[test]
    fn only_links_for_linux_get_further_objects() {
        let can = |rest: &str| can_link_objects(&Arguments::from_line(&format!("a.rs {rest}")));
        for rest in ["--test", "--crate-type cdylib", "--target aarch64-unknown-linux-musl"] {
            assert!(can(rest), "{rest}");
        }
        for rest in [
            "--crate-type staticlib",
            "--emit=link,asm",
            "--target wasm32-wasip1",
            "-Csplit-debuginfo=packed",
            "-Zsanitizer=cfi",
        ] {
            assert!(!can(rest), "{rest}");
        }
    }

    #[test]
    fn a_binary_without_the_library_is_left_alone() {
        assert_eq!(plan("a.rs --crate-type bin -Cembed-bitcode=no", false), []);
    }

    #[test]
    fn a_library_keeps_bitcode_and_lines_but_gets_no_lto() {
        let [call] = &plan("a.rs --crate-type lib -Cembed-bitcode=no", false)[..] else { panic!() };
        assert_eq!(call.codegen("embed-bitcode"), Some("yes"));
        assert_eq!(call.codegen("debuginfo"), Some("line-tables-only"));
        assert_eq!(call.codegen("lto"), None);
    }

    #[test]
    fn fat_lto_wins_and_full_debug_information_stays() {
        let [call] = &plan("a.rs --test -Clto=thin -Cdebuginfo=2", true)[..] else { panic!() };
        assert_eq!(call.codegen("lto"), Some("fat"));
        assert_eq!(call.codegen("debuginfo"), Some("2"));
    }

    #[test]
    fn an_rlib_is_built_apart_from_final_artifacts() {
        let line = "a.rs --crate-type cdylib --crate-type rlib,staticlib --emit=dep-info,link";
        let [first, second] = &plan(line, true)[..] else { panic!() };
        assert!(first.items("--crate-type").eq(["rlib"]));
        assert_eq!(first.codegen("lto"), None);
        assert!(second.items("--crate-type").eq(["cdylib", "staticlib"]));
        assert!(second.items("--emit").eq(["link"]));
        assert_eq!(second.codegen("lto"), Some("fat"));
    }
}

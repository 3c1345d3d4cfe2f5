//! The toolchain's `rustdoc`, which builds doctests with our `rustc` if they can use `autodiff`.

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use crate::arguments::Arguments;
use crate::dependencies;
use crate::failure::Result;
use crate::process::exec;
use crate::toolchain::Toolchain;

/// Starts a test as rustdoc would by itself, so that merged doctests each get a process.
const START: &str = r#"RUSTDOC_DOCTEST_BIN_PATH="$0" exec "$0" "$@""#;

pub fn run(toolchain: &Toolchain, words: &[OsString]) -> Result<ExitCode> {
    let mut command = toolchain.base_command("rustdoc")?;
    command.args(words);
    if let Some(arguments) = Arguments::read(words)
        && arguments.has("--test")
        && !arguments.words().any(|word| word.split('=').next() == Some("--test-builder"))
        && dependencies::uses_autodiff(toolchain, &arguments)?
    {
        command.args(["-Zunstable-options", "--test-builder"]).arg(toolchain.shim("rustc"));
        if !toolchain.allows_unstable(&arguments) {
            // rustdoc's own harness for merged doctests needs these features.
            command.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=test,rustc_attrs");
            // The tests must not inherit the variable.
            if !arguments.words().any(|word| word.starts_with("--test-runtool")) {
                let restored = match env::var("RUSTC_BOOTSTRAP") {
                    Ok(value) => format!("RUSTC_BOOTSTRAP={value}"),
                    Err(_) => "-uRUSTC_BOOTSTRAP".to_owned(),
                };
                let words = [&restored, "sh", "-c", START];
                command.arg("--test-runtool=env");
                command.args(words.map(|word| format!("--test-runtool-arg={word}")));
            }
        }
    }
    exec(&mut command)
}

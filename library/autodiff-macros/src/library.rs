//! The path of the `autodiff` crate, which a manifest may have renamed.
//!
//! rustc's own command line has the name, as `--extern NAME=…/libautodiff-HASH.rlib`. Unlike the
//! manifest, it needs no parser and knows nothing of workspaces, targets or build systems.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};

const USUAL_NAME: &str = "autodiff";

/// Write `#LIBRARY::item` in `quote!`.
pub const LIBRARY: Library = Library;

pub struct Library;

impl Library {
    pub fn at(&self, span: Span) -> TokenStream {
        static NAME: LazyLock<String> = LazyLock::new(|| name(&arguments(), is_ours));
        let name = Ident::new(&NAME, span);
        quote_spanned!(span=> ::#name)
    }
}

impl ToTokens for Library {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.at(Span::call_site()));
    }
}

/// The compiler's arguments, with the lines of each `@file` in its place.
fn arguments() -> Vec<String> {
    let expand = |argument: String| match argument.strip_prefix('@').map(fs::read_to_string) {
        Some(Ok(lines)) => lines.lines().map(str::to_owned).collect(),
        _ => vec![argument],
    };
    env::args_os().flat_map(|argument| expand(argument.to_string_lossy().into_owned())).collect()
}

fn name(arguments: &[String], is_ours: impl Fn(&Path) -> bool) -> String {
    let externs = arguments.iter().enumerate().filter_map(|(at, argument)| match &argument[..] {
        "--extern" => arguments.get(at + 1).map(String::as_str),
        _ => argument.strip_prefix("--extern="),
    });
    let candidates: Vec<_> = externs
        .filter_map(|spelled| {
            let (name, file) = spelled.split_once('=')?;
            let crate_name = Path::new(file).file_stem()?.to_str()?.split('-').next()?;
            // Options such as `priv:` may come before the name.
            let name = name.rsplit(':').next()?;
            (crate_name.strip_prefix("lib") == Some(USUAL_NAME)).then_some((name, Path::new(file)))
        })
        .collect();
    let is_alone = candidates.iter().all(|(name, _)| *name == candidates[0].0);
    let ours = candidates.iter().find(|(_, file)| is_alone || is_ours(file));
    ours.map_or(USUAL_NAME, |(name, _)| name).to_owned()
}

/// Tells the library from another crate of its name. A crate's metadata names its dependencies.
fn is_ours(file: &Path) -> bool {
    let wanted = env!("CARGO_CRATE_NAME").as_bytes();
    fs::read(file).is_ok_and(|bytes| bytes.windows(wanted.len()).any(|window| window == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name_in(line: &str) -> String {
        let arguments: Vec<_> = line.split(' ').map(str::to_owned).collect();
        name(&arguments, |file| file.starts_with("ours"))
    }

    #[test]
    fn the_name_is_that_of_the_library_file() {
        assert_eq!(name_in("rustc --extern ad=deps/libautodiff-01.rmeta"), "ad");
        assert_eq!(name_in("rustc --extern=priv:ad=libautodiff.rlib"), "ad");
        assert_eq!(name_in("rustc --extern m=libautodiff_macros-01.so --extern core"), "autodiff");
    }

    #[test]
    fn a_namesake_is_passed_over() {
        let line =
            "--extern autodiff=other/libautodiff-01.rlib --extern ad=ours/libautodiff-02.rlib";
        assert_eq!(name_in(line), "ad");
    }
}

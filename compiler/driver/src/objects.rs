//! Lets the plugin give the linker further objects, such as those that earlier links have made.
//!
//! The plugin keeps the objects beside the library. It lists those that this link needs in a file of
//! arguments, which the linker is given in advance.

use std::env;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

use crate::arguments::Arguments;
use crate::plan;
use crate::toolchain::Toolchain;

/// The file of arguments, and what stands for the options in the names of objects that are kept.
const VARIABLES: [&str; 2] = ["AUTODIFF_OBJECTS", "AUTODIFF_KEPT_OBJECTS"];

/// The options that differ between the programs of a project, and have no bearing on machine code.
const INCIDENTAL: [&str; 6] =
    ["metadata", "extra-filename", "incremental", "link-arg", "link-args", "strip"];

/// Does nothing where the objects could not be used or stored. The module then has all the code.
pub fn offer(toolchain: &Toolchain, link: &Arguments, library: &Path, rustc: &mut Command) {
    if !plan::can_link_objects(link) {
        return;
    }
    let folder = library.with_file_name("autodiff-objects");
    let call = (env::current_dir().ok(), Vec::from_iter(link.words()));
    let list = folder.join(format!("{}.list", digest(call)));
    if fs::create_dir_all(folder).and_then(|()| fs::write(&list, "")).is_err() {
        return;
    }
    rustc.arg(format!("-Zpre-link-arg=@{}", list.display())).env(VARIABLES[0], list);
    // An optimised function depends on the whole program.
    if plan::is_unoptimised(link) {
        // The plugin reads files as if to import from them, for which LLVM would cut types short.
        rustc.arg("-Cllvm-args=-import-full-type-definitions");
        rustc.env(VARIABLES[1], digest((&toolchain.identity, options(link))));
    }
}

/// Keeps a command from inheriting what was offered to the link that started it.
pub fn withdraw(command: &mut Command) {
    VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
}

fn options(link: &Arguments) -> Vec<&str> {
    let matters = |it: &&str| !INCIDENTAL.contains(&it.split('=').next().unwrap_or_default());
    let settings = link.values("-C").chain(link.values("-Z")).filter(matters);
    settings.chain(link.values("--target")).collect()
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn programs_share_objects_unless_their_machine_code_may_differ() {
        let link = Arguments::from_line(
            "a.rs -Cmetadata=1 -Cextra-filename=-1 -Ctarget-cpu=native --target x -Cllvm-args=-y",
        );
        assert_eq!(options(&link), ["target-cpu=native", "llvm-args=-y", "x"]);
    }
}

//! The installed toolchain: our own files, and the base Rust release that does the compiling.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::arguments::Arguments;
use crate::failure::Result;

/// Written by the installer, one `key=value` a line.
const SETTINGS: &str = "toolchain.conf";

pub struct Toolchain {
    root: PathBuf,
    base: PathBuf,
    /// A hash of the plugin, the driver and the patches.
    pub identity: String,
    nightly: bool,
}

impl Toolchain {
    /// Finds the toolchain around this executable, and checks that its base is as it was.
    pub fn find() -> Result<Self> {
        let executable =
            env::current_exe().map_err(|error| format!("cannot locate the toolchain: {error}"))?;
        let root = executable.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned();
        let path = root.join(SETTINGS);
        let damaged = |cause: &dyn std::fmt::Display| {
            format!("cannot read {} ({cause}); install the toolchain again", path.display())
        };
        let text = fs::read_to_string(&path).map_err(|error| damaged(&error))?;
        let setting = |key: &str| {
            let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
            value.ok_or_else(|| damaged(&format!("`{key}` is missing")))
        };

        let (name, base) = (setting("base-name")?, PathBuf::from(setting("base")?));
        if !base.join("bin/rustc").exists() {
            return Err(format!(
                "this toolchain is based on `{name}`, which was removed; restore it with \
                 `rustup toolchain install {name}`, or install this toolchain again"
            ));
        }
        // The compiler's library has a hash in its name, so an update in place shows here,
        // before another LLVM loads the plugin.
        if !base.join(setting("base-library")?).exists() {
            return Err(format!(
                "this toolchain is based on `{name}`, which has changed since; install this \
                 toolchain again"
            ));
        }
        let identity = setting("identity")?.to_owned();
        Ok(Self { root, base, identity, nightly: setting("nightly")? == "true" })
    }

    /// Whether the base compiler would accept unstable features in this crate without our help.
    pub fn allows_unstable(&self, arguments: &Arguments) -> bool {
        match env::var("RUSTC_BOOTSTRAP").unwrap_or_default().as_str() {
            "1" => true,
            "-1" => false,
            crates => {
                let is_listed = |name| crates.split(',').any(|listed| listed == name);
                self.nightly || arguments.values("--crate-name").any(is_listed)
            }
        }
    }

    /// The link through which `program` reaches this executable.
    pub fn shim(&self, program: &str) -> PathBuf {
        self.root.join("bin").join(program)
    }

    /// Holds the patches and the rules, where the repository's `library` has them.
    pub fn library(&self) -> PathBuf {
        self.root.join("library")
    }

    /// Holds the `autodiff` library, which all versions of the toolchain share.
    pub fn shared_library(&self) -> PathBuf {
        self.root.ancestors().nth(2).unwrap_or(&self.root).join("library")
    }

    /// Holds the links that stand in for C compilers while cargo runs.
    pub fn wrappers(&self) -> PathBuf {
        self.root.join("lib/wrappers")
    }

    /// One of LLVM's programs that come with rustc.
    pub fn llvm_tool(&self, name: &str) -> Result<PathBuf> {
        let hosts = fs::read_dir(self.base.join("lib/rustlib")).into_iter().flatten().flatten();
        let found = hosts.map(|host| host.path().join("bin").join(name)).find(|it| it.exists());
        found.ok_or_else(|| {
            format!(
                "the base toolchain at {} has no `{name}`; install it with rustup",
                self.base.display()
            )
        })
    }

    /// Where those programs find LLVM.
    pub fn llvm_library_path(&self) -> PathBuf {
        self.base.join("lib")
    }

    /// The major version of rustc's LLVM.
    pub fn llvm_version(&self) -> Option<u32> {
        let mut files = fs::read_dir(self.base.join("lib")).ok()?.flatten();
        files.find_map(|it| {
            it.file_name().to_str()?.strip_prefix("libLLVM-")?.split('-').next()?.parse().ok()
        })
    }

    pub fn plugin(&self) -> PathBuf {
        self.root.join("lib").join(self.plugin_name())
    }

    pub fn base_command(&self, program: &str) -> Result<Command> {
        let path = self.base.join("bin").join(program);
        if !path.exists() {
            return Err(format!(
                "the base toolchain at {} has no `{program}`; add it with `rustup component add`",
                self.base.display()
            ));
        }
        Ok(Command::new(path))
    }

    /// A bare file name, because rustc splits a plugin's path at spaces and commas. It holds the
    /// identity, so that another engine invalidates incremental caches.
    pub fn plugin_name(&self) -> String {
        format!("libautodiff_plugin-{}.so", self.identity)
    }

    /// The `LD_LIBRARY_PATH` under which [`Self::plugin_name`] is found.
    pub fn library_path(&self) -> OsString {
        ahead_of("LD_LIBRARY_PATH", self.root.join("lib").into_os_string())
    }

    /// The `LD_PRELOAD` that has the plugin there from the start. It takes itself off the list.
    pub fn preloaded(&self) -> OsString {
        ahead_of("LD_PRELOAD", self.plugin_name().into())
    }
}

/// The list in a variable, with one more entry at its start.
fn ahead_of(variable: &str, mut list: OsString) -> OsString {
    if let Some(inherited) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
        list.push(":");
        list.push(inherited);
    }
    list
}

//! What happens at each point of the host's pipelines.

use std::marker::PhantomData;
use std::sync::LazyLock;

use crate::api::{self, Hooks, Module, Node, PluginInfo, Session};
use crate::{Host, fences, finish, objects, protect, writes};

/// The part of a pass plugin that works on the whole program.
pub trait Plugin {
    /// Called once a program, which it may [`Host::finish`]. It must not unwind.
    fn link(host: Host);
    /// Says why the linker is going to fail, unless rustc finds an error of its own first.
    fn warn(message: String);
}

/// What a plugin's `llvmGetPassPluginInfo` returns.
pub fn plugin_info<P: Plugin>() -> PluginInfo {
    api::plugin_info::<Stages<P>>()
}

/// Whether this compilation ends in a fat link. Only the driver knows.
///
/// A library needs nothing held back: its bitcode is written before the vectorisers run.
static LINKS_FAT: LazyLock<bool> =
    LazyLock::new(|| std::env::var_os("AUTODIFF_FINAL_LTO").is_some_and(|value| value == "1"));

struct Stages<P>(PhantomData<P>);

impl<P: Plugin> Hooks for Stages<P> {
    fn start(module: Module, optimised: bool) {
        // Even a dev build inlines what is `#[inline(always)]`.
        protect::hide_targets(module);
        if optimised {
            protect::protect(module);
        }
    }

    fn before_pass(function: Node, pass: &[u8]) {
        if fences::are_needed_before(pass) {
            fences::raise(function);
        }
    }

    fn machine_code(module: Module) -> bool {
        if !*LINKS_FAT {
            protect::release(module);
        }
        !*LINKS_FAT
    }

    fn link(session: Session, module: Module, optimised: bool) {
        P::link(Host::new(session, module, optimised));
    }

    fn linked(module: Module) {
        extern "C" fn finish<P: Plugin>() {
            objects::finish_apart().unwrap_or_else(P::warn);
        }
        writes::announce(module);
        module.before_linker(finish::<P>);
    }

    fn holds_back(pass: &[u8], is_before_link: bool) -> bool {
        match is_before_link {
            true => *LINKS_FAT && protect::is_held_back(pass),
            false => finish::is_too_slow(pass),
        }
    }
}

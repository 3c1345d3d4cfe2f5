//! Tells whether a program can have a second thread at all. If not, no derivative need look out for one.

use autodiff_ir::Role;

use crate::Host;
use crate::api::Node;
use crate::known;
use crate::uses::is_live_apart_from;

impl Host {
    /// Whether the module is a whole program that starts no thread, and calls nothing that might.
    /// Its dead code must be gone.
    pub(crate) fn has_one_thread(&mut self) -> bool {
        let functions = Vec::from_iter(self.module.functions());
        let is_main = |it: Node| !it.is_declaration() && it.name() == known::MAIN;
        if self.has_c || !functions.iter().any(|&it| is_main(it)) {
            return false;
        }
        let mut globals = functions.iter().copied().chain(self.module.variables());
        let doubt = globals.find(|&global| match global.is_declaration() {
            true => self.may_start_thread(global, &functions),
            false => {
                global.is_function() && !global.is_private() && !known::is_exported_by_std(global)
            }
        });
        doubt.inspect(|it| tracing::debug!("`{}` may run another thread", known::name(*it)));
        doubt.is_none()
    }

    fn may_start_thread(&mut self, global: Node, all: &[Node]) -> bool {
        let is_harmless = match self.facts(global).role {
            Role::Threading | Role::Messaging { .. } => false,
            Role::Bodiless => {
                global.intrinsic_name().is_some()
                    || known::marker(global).is_some()
                    || known::serves_one_thread(global)
            }
            // Another library's table may lead to any of its functions.
            _ if !global.is_function() => known::is_variable_of_std(global),
            _ => true,
        };
        // The runtime starts threads only in the place of the program's own.
        let schedulers = || all.iter().copied().filter(|&it| known::is_scheduler(it)).collect();
        !is_harmless && is_live_apart_from(global, schedulers())
    }
}

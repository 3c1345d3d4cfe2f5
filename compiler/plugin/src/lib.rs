//! The LLVM pass plugin that rustc loads.
//!
//! It joins the host to the engine and speaks to the user. It holds no calculus.

#![deny(unsafe_code)]

mod bootstrap;
mod c;
mod derive;
mod diagnostic;
mod failure;
mod interpose;
mod log;
mod profile;
mod progress;
mod report;
mod reproducer;
mod rules;
mod settings;

use std::rc::Rc;

use autodiff_llvm::{Host, Plugin, PluginInfo};

use crate::derive::Deriver;
use crate::diagnostic::{Diagnostic, Level};
use crate::settings::Settings;

/// The symbol that LLVM looks for.
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    autodiff_llvm::plugin_info::<Autodiff>()
}

struct Autodiff;

impl Plugin for Autodiff {
    fn link(mut host: Host) {
        let (settings, faults) = Settings::from_environment();
        log::start(&settings);
        if let Some(outcome) = c::export_runtime(&host) {
            stop_compiler(outcome.is_err().into());
        }
        host.read_stand_ins();
        let Settings { keeps_lines, checks_races, .. } = settings;
        let (advice, c_faults) = c::take_in(&mut host);
        let deriver = Rc::new(Deriver::new(settings, advice));
        let mut faults =
            Vec::from_iter(faults.into_iter().map(|it| Diagnostic::new(Level::Error, it)));
        faults.extend(c_faults);
        faults.extend(host.check_merging().err().map(|it| Diagnostic::new(Level::Error, it)));
        if faults.is_empty() {
            faults.extend(rules::add(&mut host));
        }
        if !faults.is_empty() {
            faults.into_iter().for_each(|fault| deriver.say(fault));
            deriver.emit_diagnostics();
            stop_compiler(1);
        }
        let outcome = failure::catch(|| match host.derive_all(deriver.clone()) {
            true => {
                progress::finish();
                tracing::info_span!("finish")
                    .in_scope(|| host.finish(keeps_lines, checks_races))
                    .map(|()| true)
            }
            false => Ok(false),
        });
        let succeeded = outcome.flatten().unwrap_or_else(|reason| {
            deriver.say(report::internal_failure("this program", &reason, None));
            false
        });
        deriver.emit_diagnostics();
        if !succeeded {
            stop_compiler(1);
        }
    }

    fn warn(message: String) {
        Diagnostic::new(Level::Warning, message).emit(Settings::from_environment().0.format);
    }
}

/// Ends the compiler. LLVM's own ways to do so add a message of theirs, or abort.
#[allow(unsafe_code)]
fn stop_compiler(status: i32) -> ! {
    unsafe extern "C" {
        // Unlike `exit`, it runs no destructor under the feet of rustc's other threads.
        safe fn _exit(status: i32) -> !;
    }
    _exit(status)
}

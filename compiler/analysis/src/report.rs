//! Prints what the analyses found.

use std::fmt;

use crate::Analysis;
use crate::instance::Site;

impl fmt::Display for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (object, data) in self.spread.memory.objects.iter() {
            if self.spread.memory.is_constant(object) {
                continue;
            }
            write!(f, "{object}: {:?}", data.origin)?;
            if self.demand.twinned.contains(object) {
                let region = self.storage.regions.leader(object);
                write!(f, ", shadowed by {:?} with {region}", self.storage.of_object(object))?;
            }
            writeln!(f)?;
            for cell in &data.cells {
                writeln!(f, "    {} bytes at {}: {}", cell.bytes, cell.offsets, cell.content)?;
            }
        }
        for (instance, data) in self.spread.instances.all.iter() {
            let fate = if self.is_rewritten(instance) { "rewritten" } else { "called as it is" };
            writeln!(f, "\n{instance}: {}, {fate}", data.function().name)?;
            for value in data.function().parameters.iter().copied().chain(data.values()) {
                let site = Site { instance, value };
                let content = self.spread.content(site);
                let notes = [
                    (!content.is_empty()).then(|| content.to_string()),
                    self.form(site).map(|form| format!("needs {form:?}")),
                    self.has_effect(site).then(|| "changes shadows".to_owned()),
                    self.is_reloadable(site).then(|| "reloadable".to_owned()),
                    self.spread.instances.callee(site).map(|callee| format!("calls {callee}")),
                ];
                let notes: Vec<String> = notes.into_iter().flatten().collect();
                if !notes.is_empty() {
                    writeln!(f, "    {value}: {}", notes.join(", "))?;
                }
            }
        }
        Ok(())
    }
}

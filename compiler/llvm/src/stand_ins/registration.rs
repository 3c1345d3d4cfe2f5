//! Reads the statics that `#[instead_of]` writes.

use crate::api::{Module, Node};
use crate::known;
use crate::uses::{addresses_in, leading_bytes};

/// What a function stands in for.
pub enum Target {
    /// The C function of this name, if the program only declares it.
    Foreign(String),
    /// The function that has this path in its crate, in every crate that has one.
    InEveryCrate(String),
}

pub struct Registration {
    pub stand_in: Node,
    pub target: Target,
}

/// Reads the registrations and empties them, so that they keep nothing alive.
pub fn take_all(module: Module) -> Vec<Registration> {
    let take = |variable: Node| {
        let registration = read(module, variable);
        variable.set_initializer(variable.content_type().zero());
        registration
    };
    module.variables().filter(|&it| known::is_registration(it)).filter_map(take).collect()
}

/// The layout is that of the library's `StandIn`.
fn read(module: Module, variable: Node) -> Option<Registration> {
    let [(_, text, _), (_, stand_in, _)] = addresses_in(module, variable)[..] else { return None };
    let name = String::from_utf8(leading_bytes(text.initializer()?)).ok()?;
    let target = match name.strip_prefix("*::") {
        Some(path) => Target::InEveryCrate(path.to_owned()),
        None => Target::Foreign(name),
    };
    Some(Registration { stand_in, target })
}

impl Registration {
    /// The functions of the program that it names.
    pub fn targets(&self, module: Module) -> Vec<Node> {
        match &self.target {
            Target::Foreign(name) => {
                Vec::from_iter(module.function(name).filter(|it| it.is_declaration()))
            }
            Target::InEveryCrate(path) => {
                module.functions().filter(|&it| known::has_inner_path(it, path)).collect()
            }
        }
    }
}

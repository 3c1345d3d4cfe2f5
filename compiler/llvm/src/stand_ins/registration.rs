//! Reads the statics that `#[instead_of]` writes.

use autodiff_ir::Position;

use crate::api::{Module, Node};
use crate::known;
use crate::positions::definition;
use crate::uses::{addresses_in, leading_bytes};

/// What a function stands in for.
#[derive(PartialEq)]
pub enum Target {
    /// The C function of this name, if the program only declares it.
    Foreign(String),
    /// The C constant of this name. The stand-in is a static.
    Constant(String),
    /// The function that has this path in its crate, in every crate that has one.
    InEveryCrate(String),
    /// The Rust function with this [`known::identity`], of which each crate may have a copy.
    Instance(String),
}

pub struct Registration {
    pub stand_in: Node,
    pub target: Target,
    /// The symbol of the function whose address the attribute took, or else the name that it gives.
    pub symbol: String,
    /// The symbol of a static. If a derivative uses that, ordinary code meets the stand-in too.
    pub everywhere_if_used: Option<String>,
    pub is_built_in: bool,
    pub position: Option<Position>,
}

/// Reads the registrations and empties them, so that they keep nothing alive.
pub fn take_all(module: Module, is_built_in: bool) -> Vec<Registration> {
    let take = |variable: Node| {
        let registration = read(module, variable, is_built_in);
        variable.set_initializer(variable.content_type().zero());
        registration
    };
    let mut all: Vec<_> =
        module.variables().filter(|&it| known::is_registration(it)).filter_map(take).collect();
    all.sort_by_key(|it| it.position.clone().map(|at| (at.file, at.line)));
    all
}

/// The layout is that of the library's `StandIn`.
fn read(module: Module, variable: Node, is_built_in: bool) -> Option<Registration> {
    let mut addresses = addresses_in(module, variable);
    let has_condition = addresses.len() == 3;
    let condition = addresses.pop_if(|last| has_condition && last.1.is_variable());
    let (symbol, stand_in, is_defined) = match addresses[..] {
        [(_, text, _), (_, stand_in, _)] => {
            (String::from_utf8(leading_bytes(text.initializer()?)).ok()?, stand_in, false)
        }
        [_, (_, stand_in, _), (_, target, _)] => {
            (target.name(), stand_in, !target.is_declaration())
        }
        _ => return None,
    };
    let target = match symbol.strip_prefix("*::") {
        Some(path) => Target::InEveryCrate(path.to_owned()),
        None if stand_in.is_variable() => Target::Constant(symbol.clone()),
        None if is_defined => Target::Instance(known::identity(&symbol)),
        None => Target::Foreign(symbol.clone()),
    };
    let position = stand_in.is_function().then(|| definition(stand_in)).flatten();
    let everywhere_if_used = condition.map(|it| it.1.name());
    Some(Registration { stand_in, target, symbol, everywhere_if_used, is_built_in, position })
}

impl Registration {
    /// The globals of the program that it names.
    pub fn targets(&self, module: Module) -> Vec<Node> {
        match &self.target {
            Target::Foreign(name) => {
                let is_foreign = |it: &Node| {
                    it.is_declaration() || !self.is_built_in && it.has_flag(known::FROM_C)
                };
                Vec::from_iter(module.function(name).filter(is_foreign))
            }
            Target::Constant(name) => {
                Vec::from_iter(module.global(name).filter(|it| it.is_variable()))
            }
            Target::InEveryCrate(path) => {
                module.functions().filter(|&it| known::has_inner_path(it, path)).collect()
            }
            Target::Instance(_) => known::copies(module, &self.symbol),
        }
    }
}

//! Adds the built-in rules to the module, once it is known which of them it can reach.

use std::collections::BTreeSet;

use autodiff_ir::Marker;
use rustc_hash::FxHashSet;

use crate::api::{Linkage, Module, Node, Ty};
use crate::uses::is_live;
use crate::{Host, known};

/// What a program can reach that a built-in rule might stand in for.
pub struct Reached {
    /// The families of the seams, and their types of float.
    pub seams: BTreeSet<String>,
    /// The functions that it only declares, each with its parameters, as in `ldexp(fi)`.
    pub foreign: BTreeSet<String>,
}

impl Host {
    /// Takes the program's own stand-ins out of the module. All that follows needs them.
    pub fn read_stand_ins(&mut self) {
        self.stand_ins.read(self.module, false);
    }

    /// It is `None` if the program asks for no derivative.
    pub fn reached(&self) -> Option<Reached> {
        let (module, roots) = (self.module, self.stand_ins.functions());
        let is_used = |function: &Node| is_live(*function, &roots);
        let declared = || module.functions().filter(|it| it.is_declaration());
        self.asks_for_derivative().then_some(())?;
        let seams = module.functions().filter_map(|it| Some((known::seam_family(it)?, it)));
        let foreign = declared().filter(|it| it.intrinsic_name().is_none());
        Some(Reached {
            seams: seams.filter(|it| is_used(&it.1)).flat_map(|it| it.0).collect(),
            foreign: foreign.filter(is_used).map(with_parameters).collect(),
        })
    }

    /// The path of a seam that the program can reach, and that nothing stands in for.
    pub fn seam_without_rules(&self) -> Option<String> {
        let (module, roots) = (self.module, self.stand_ins.functions());
        let mut seams = module.functions().filter(|&it| known::seam_family(it).is_some());
        let is_lacking = |&it: &Node| !self.stand_ins.serves_seam(it) && is_live(it, &roots);
        let seam = self.asks_for_derivative().then(|| seams.find(is_lacking))??;
        Some(known::shown(&seam.name()))
    }

    fn asks_for_derivative(&self) -> bool {
        let asks = |it: Node| it.is_declaration() && known::marker(it) == Some(Marker::Describe);
        self.module.functions().any(asks)
    }

    /// Links in a crate that was compiled against the program's own library.
    pub fn add_rules(&mut self, bitcode: &[u8]) -> Result<(), String> {
        if !self.module.is_merged_lazily() {
            return self.add_stand_ins(bitcode);
        }
        self.module.merge(bitcode);
        self.module.check_merging()?;
        self.stand_ins.read(self.module, true);
        Ok(())
    }

    /// Links in built-in stand-ins that need nothing but what the module has.
    pub fn add_stand_ins(&mut self, bitcode: &[u8]) -> Result<(), String> {
        let rules = self.module.context().parse(bitcode).ok_or("LLVM cannot read their bitcode")?;
        link(self.module, rules, true)?;
        self.stand_ins.read(self.module, true);
        Ok(())
    }
}

/// Libraries that share their functions' names may differ in these.
fn with_parameters(function: Node) -> String {
    let letter = |ty: Ty| match ty {
        _ if ty.is_pointer() => 'p',
        _ if ty.is_integer() => 'i',
        _ => 'f',
    };
    let letters = function.content_type().parameters().into_iter().map(letter);
    format!("{}({})", function.name(), String::from_iter(letters))
}

/// What `other` defines is visible outside the module afterwards, unless it `is_hidden`.
pub fn link(module: Module, other: Module, is_hidden: bool) -> Result<(), String> {
    let is_external = |it: &Node| !it.is_private();
    // rustc has made all that is not exported internal, and a link would not find it.
    let mut private = FxHashSet::default();
    for global in other.functions().chain(other.variables()).filter(is_external) {
        let (name, own) = (global.name(), module.global(&global.name()));
        let is_wanted = own.is_some_and(|it| it.is_declaration()) && !global.is_declaration();
        if name.starts_with("llvm.") || own.as_ref().is_some_and(is_external) && !is_wanted {
            continue;
        }
        if global.is_declaration() {
            let Some(own) = own else { continue };
            own.set_linkage(Linkage::LLVMExternalLinkage);
        } else if !is_hidden {
            continue;
        }
        private.insert(name);
    }
    if !module.absorb(other) {
        return Err("LLVM cannot link their bitcode".to_owned());
    }
    for global in private.iter().filter_map(|name| module.global(name)) {
        global.set_linkage(Linkage::LLVMInternalLinkage);
    }
    Ok(())
}

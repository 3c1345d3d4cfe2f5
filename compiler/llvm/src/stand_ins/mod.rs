//! Puts the functions marked `#[instead_of]` in their targets' places while derivatives are written.
//!
//! Each use of a target becomes one of a *forwarder*, which calls the stand-in. So calls, pointers
//! and vtables all lead there. Afterwards the target gets its uses back, and only what was copied
//! for a derivative still holds the stand-in. The calls that a stand-in itself makes of its target stay.

mod faults;
mod forwarders;
mod registration;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::api::{Linkage, Module, Node, Session, Ty};
use crate::known;
use crate::uses::{addresses_in, calls_of, is_live, is_live_apart_from};
pub use faults::Fault;
use forwarders::{define_unreachable, forwarder, rust_forwarder, serves, takes_place_of};
use registration::{Registration, Target};

#[derive(Default)]
pub struct StandIns {
    registrations: Vec<Registration>,
    /// Each forwarder with its target.
    replaced: Vec<(Node, Node)>,
    /// The forwarders that stay if a derivative uses the static of this name.
    lasting: FxHashMap<Node, String>,
    /// The constants that seams give.
    tables: FxHashSet<Node>,
    /// The forwarders that give them.
    seams: FxHashSet<Node>,
}

impl StandIns {
    /// Those of the built-in rules must come after the program's own.
    pub fn read(&mut self, module: Module, is_built_in: bool) {
        self.registrations.extend(registration::take_all(module, is_built_in));
    }

    pub fn functions(&self) -> FxHashSet<Node> {
        self.registrations.iter().map(|it| it.stand_in).collect()
    }

    pub fn serves_seam(&self, seam: Node) -> bool {
        self.registrations.iter().any(|it| match &it.target {
            Target::InEveryCrate(path) => {
                known::has_inner_path(seam, path) && takes_place_of(it.stand_in, seam)
            }
            _ => false,
        })
    }

    /// Whether one of them is for the C function of this name.
    pub fn is_for_foreign(&self, name: &str) -> bool {
        self.registrations.iter().any(|it| matches!(&it.target, Target::Foreign(it) if it == name))
    }

    /// What keeps the user's stand-ins from working. It must be asked before they are installed.
    pub fn faults(&self, module: Module) -> Vec<Fault> {
        faults::find(module, &self.registrations)
    }

    /// Drops the program's dead code, and puts the stand-ins of what is left in place.
    pub fn install(&mut self, session: Session, module: Module) {
        let wanted = self.wanted(module);
        let pinned: FxHashMap<Node, Linkage> =
            wanted.iter().map(|it| (it.0.stand_in, it.0.stand_in.linkage())).collect();
        pinned.keys().for_each(|function| function.set_linkage(Linkage::LLVMExternalLinkage));
        session.run_on_module("globaldce");
        pinned.iter().for_each(|(function, &linkage)| function.set_linkage(linkage));

        let mut is_free: FxHashSet<Node> = module.functions().chain(module.variables()).collect();
        let (mut replaced, mut tables) = (Vec::new(), FxHashSet::default());
        let (mut own_calls, mut seams) = (Vec::new(), FxHashSet::default());
        let mut foreign = Vec::<(Node, Vec<Node>)>::new();
        let mut conditions = FxHashMap::default();
        for (registration, mut targets) in wanted {
            let stand_in = registration.stand_in;
            targets.retain(|target| is_free.contains(target));
            for target in targets {
                let own = calls_of(target).into_iter();
                own_calls.extend(
                    own.filter(|&it| known::is_written_in(it, stand_in)).map(|it| (it, target)),
                );
                let forwarder = match registration.target {
                    Target::Foreign(_) => {
                        conditions.entry(target).or_insert(registration.everywhere_if_used.clone());
                        match foreign.iter_mut().find(|it| it.0 == target) {
                            Some((_, stand_ins)) => stand_ins.push(stand_in),
                            None => foreign.push((target, vec![stand_in])),
                        }
                        continue;
                    }
                    Target::Constant(_) => stand_in,
                    _ if !takes_place_of(stand_in, target) => continue,
                    Target::Instance(_) => rust_forwarder(stand_in, target),
                    Target::InEveryCrate(_) => {
                        tables.extend(constants_of(module, stand_in));
                        let forwarder = rust_forwarder(stand_in, target);
                        seams.insert(forwarder);
                        forwarder
                    }
                };
                is_free.remove(&target);
                target.replace_uses(forwarder);
                replaced.push((forwarder, target));
            }
        }
        for (target, stand_ins) in foreign {
            replaced.extend(replace_foreign(target, &stand_ins).map(|it| (it, target)));
        }
        own_calls.into_iter().for_each(|(call, target)| call.set_callee(target));
        let condition = |it: &(Node, Node)| Some((it.0, conditions.get(&it.1)?.clone()?));
        self.lasting = replaced.iter().filter_map(condition).collect();
        (self.replaced, self.tables, self.seams) = (replaced, tables, seams);
    }

    /// The registrations that have a live target. A stand-in is live only once it is among them.
    fn wanted(&self, module: Module) -> Vec<(&Registration, Vec<Node>)> {
        let mut all: Vec<_> =
            self.registrations.iter().map(|it| (it, it.targets(module))).collect();
        let mut roots = FxHashSet::default();
        while let Some((registration, _)) = all.iter().find(|(registration, targets)| {
            !roots.contains(&registration.stand_in) && targets.iter().any(|&it| is_live(it, &roots))
        }) {
            roots.insert(registration.stand_in);
        }
        all.retain(|it| roots.contains(&it.0.stand_in));
        all
    }

    /// Gives the targets their uses back.
    pub fn remove(&self, module: Module) {
        let (lasting, passing): (Vec<_>, Vec<_>) =
            self.replaced.iter().partition(|it| self.lasting.contains_key(&it.0));
        passing.into_iter().for_each(|(forwarder, target)| forwarder.replace_uses(target));
        let apart = FxHashSet::from_iter(self.lasting.keys().copied());
        for (forwarder, target) in lasting {
            let condition = module.global(&self.lasting[&forwarder]);
            if !condition.is_some_and(|it| is_live_apart_from(it, apart.clone())) {
                forwarder.replace_uses(target);
            }
        }
        for registration in &self.registrations {
            let Target::Foreign(name) = &registration.target else { continue };
            let original = module.function(&known::foreign_original(name));
            let Some(original) = original.filter(|it| it.is_declaration()) else { continue };
            // The user may call a stand-in like any other function.
            match module.function(name) {
                _ if registration.is_built_in => define_unreachable(original),
                Some(target) => original.replace_uses(target),
                None => original.set_name(name),
            }
        }
    }

    /// The target whose place a function has taken.
    pub fn target_of(&self, function: Node) -> Option<Node> {
        self.replaced.iter().find(|it| it.0 == function).map(|it| it.1)
    }

    pub fn is_seam(&self, function: Node) -> bool {
        self.seams.contains(&function)
    }

    /// The constants that seams give. Calls through them are resolved as they are prepared.
    pub fn tables(&self) -> &FxHashSet<Node> {
        &self.tables
    }
}

/// The constants that a function names, and those that they point to.
fn constants_of(module: Module, function: Node) -> FxHashSet<Node> {
    let operands = function.instructions().flat_map(Node::operands);
    let mut pending: Vec<Node> = operands.map(|it| module.strip_offsets(it).0).collect();
    let mut found = FxHashSet::default();
    while let Some(next) = pending.pop() {
        if next.is_variable() && next.is_read_only() && found.insert(next) {
            pending.extend(addresses_in(module, next).into_iter().map(|it| it.1));
        }
    }
    found
}

/// Has each use of a C function lead to the first stand-in that serves it. Gives the forwarders.
fn replace_foreign(target: Node, stand_ins: &[Node]) -> impl Iterator<Item = Node> {
    let (module, declared) = (target.module(), target.content_type());
    // Each crate declares the function as it likes, and its calls keep that signature.
    let calls = calls_of(target);
    let signatures: Vec<Ty> = calls.iter().map(|call| call.call_type()).chain([declared]).collect();
    let mut forwarders = Vec::<Node>::new();
    for &ty in &signatures {
        let stand_in = stand_ins.iter().find(|it| serves(it.content_type(), ty));
        if let Some(&stand_in) =
            stand_in.filter(|_| !forwarders.iter().any(|it| it.content_type() == ty))
        {
            forwarders.push(forwarder(stand_in, ty, stand_in, stand_in.content_type()));
        }
    }
    let forwarder_for = |ty| forwarders.iter().copied().find(|it| it.content_type() == ty);
    forwarder_for(declared).into_iter().for_each(|forwarder| target.replace_uses(forwarder));
    for call in calls {
        call.set_callee(forwarder_for(call.call_type()).unwrap_or(target));
    }

    if let Some(placeholder) = module.function(&known::foreign_original(&target.name())) {
        let calls = calls_of(placeholder);
        for &stand_in in stand_ins {
            let ty = stand_in.content_type();
            let served = signatures.iter().copied().filter(|&it| serves(ty, it));
            let longest = served.max_by_key(|it| it.parameter_count()).unwrap_or(ty);
            let original = forwarder(stand_in, ty, target, longest);
            if ty == placeholder.content_type() {
                placeholder.replace_uses(original);
            }
            calls.iter().filter(|it| it.call_type() == ty).for_each(|it| it.set_callee(original));
        }
    }
    forwarders.into_iter()
}

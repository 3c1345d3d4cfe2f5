//! Keeps the number of objects that a pointer can lead to small, which keeps the analysis quick.

use autodiff_ir::{Role, Symbol, Type};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashSet;

use super::Solver;
use crate::memory::{Content, Object, Offsets, Origin};
use crate::site::Site;

/// A pointer that can lead to more objects of one kind than this makes one object of them.
const MOST_TARGETS: usize = 16;

impl Solver<'_> {
    /// The address of a function or a global.
    pub fn address(&mut self, symbol: Symbol, offset: i64) -> Content {
        let role = self.cloner.program.role(symbol);
        if role == Role::MutableData {
            return Content::foreign();
        }
        if !self.symbols.contains_key(&symbol) {
            let object = match role {
                Role::ConstantData if self.is_plain(symbol) => Object::PLAIN,
                Role::ConstantData => self.found.memory.add(Origin::Constant, 1),
                _ => self.found.memory.add(Origin::Code, 1),
            };
            self.found.memory.objects[object]
                .functions
                .extend((role != Role::ConstantData).then_some(symbol));
            self.symbols.insert(symbol, object);
            if object != Object::PLAIN && role == Role::ConstantData {
                for pointee in self.cloner.program.pointees(symbol) {
                    let (at, content) =
                        (pointee.at as i64, self.address(pointee.symbol, pointee.offset));
                    self.found.memory.write(
                        object,
                        Offsets::exactly(at),
                        Type::POINTER.bytes(),
                        &content,
                    );
                }
            }
        }
        match self.symbols[&symbol] {
            Object::PLAIN => Content::pointer(Object::PLAIN, Offsets::ANY),
            object => Content::pointer(object, Offsets::exactly(offset)),
        }
    }

    fn is_plain(&mut self, symbol: Symbol) -> bool {
        let (mut seen, mut pending) = (FxHashSet::default(), vec![symbol]);
        while let Some(symbol) = pending.pop() {
            if self.cloner.program.role(symbol) != Role::ConstantData {
                return false;
            }
            let pointees =
                self.cloner.program.pointees(symbol).into_iter().map(|pointee| pointee.symbol);
            pending.extend(pointees.filter(|&pointee| seen.insert(pointee)));
        }
        true
    }

    /// Merges the objects that a value can point to, if they are too many.
    pub fn limit_targets(&mut self, site: Site) {
        if self.found.content(site).targets.len() <= MOST_TARGETS {
            return;
        }
        for kind in [Origin::Merged, Origin::Constant, Origin::Code] {
            let is_of_kind = |&object: &Object| match self.found.memory.objects[object].origin {
                Origin::Stack(_) | Origin::Heap(_) => {
                    kind == Origin::Merged && !self.found.is_of_probe(object)
                }
                origin => origin == kind,
            };
            let list: Vec<Object> = self.found.objects(site).filter(is_of_kind).collect();
            if list.len() > MOST_TARGETS {
                self.merge(list, kind);
            }
        }
    }

    pub fn merge(&mut self, mut list: Vec<Object>, kind: Origin) -> Object {
        let objects = &self.found.memory.objects;
        let align = list.iter().map(|&member| objects[member].align).min().unwrap_or(1);
        // Whatever points to one that takes in the others need not be looked at again.
        let can_lead = |&it: &Object| {
            kind == Origin::Merged && objects[it].origin == kind && objects[it].align == align
        };
        let largest =
            list.iter().copied().filter(can_lead).max_by_key(|&it| self.holders[it].len());
        let leader = largest.unwrap_or_else(|| self.found.memory.add(kind, align));
        list.retain(|&it| it != leader);
        let mut members = EntitySet::new();
        members.extend(list.iter().copied());

        let holders = list.iter().flat_map(|&it| std::mem::take(&mut self.holders[it]));
        for instance in FxHashSet::from_iter(holders) {
            self.holders[leader].insert(instance);
            for (value, content) in self.found.contents[instance].iter_mut() {
                if content.rename(&members, leader) {
                    let users = self.users[instance][value].iter();
                    self.pending.extend(users.map(|&value| Site { instance, value }));
                }
            }
        }
        self.found.memory.rename(&members, leader);
        self.slots.values_mut().for_each(|slot| _ = slot.0.rename(&members, leader));
        let exposed = self.found.exposed.values_mut().flatten();
        let named =
            self.found.allocated.values_mut().chain(self.symbols.values_mut()).chain(exposed);
        named.filter(|object| members.contains(**object)).for_each(|object| *object = leader);
        if members.iter().any(|member| self.pairs.revealed.contains(member)) {
            self.pairs.revealed.insert(leader);
        }
        let mut has_grown = false;
        for member in list {
            self.pending.extend(std::mem::take(&mut self.readers[member]));
            has_grown |= self.found.memory.absorb(leader, member);
        }
        if has_grown {
            self.revisit_readers(leader);
        }
        leader
    }
}

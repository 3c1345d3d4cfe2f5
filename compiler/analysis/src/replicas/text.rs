//! Finds the pointers into the buffers of C++ strings. In the user's memory those hold only text.
//!
//! Use cannot show that: a short string lies within its struct, and a copy of unknown length seems to
//! reach the fields behind it.

use autodiff_ir::flow::closure;
use autodiff_ir::{Kind, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::usage::{FLOAT, Usage};
use crate::operands::moved_operands;
use crate::site::Site;
use crate::touch::{Source, Touch};

impl Usage<'_> {
    /// The pointers that come from a string, and from nothing that has floats. There are none if the
    /// function may put a float into a string.
    pub fn find_buffers(&self) -> FxHashSet<Site> {
        let instances = self.program.instances;
        let roots = self.buffers_of_strings();
        if roots.is_empty() {
            return roots;
        }
        let (mut children, mut others) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        let is_pointer = |&site: &Site| instances.instruction(site).ty.is_pointer();
        for site in instances.sites().filter(is_pointer).filter(|it| !roots.contains(it)) {
            let mut parents = Vec::from_iter(instances.returned_to(site));
            let moved = moved_operands(instances.function(site), site.value);
            parents.extend(moved.iter().map(|&it| site.with(it)));
            if let Op::Parameter(at) = instances.instruction(site).op {
                let callers = &instances.all[site.instance].callers;
                parents.extend(callers.iter().map(|&it| instances.arg(it, at as usize)));
            }
            let is_other = parents.is_empty() && self.leads_to_floats(site);
            others.extend((is_other || !parents.iter().all(is_pointer)).then_some(site));
            parents.into_iter().for_each(|it| children.entry(it).or_default().push(site));
        }
        let next = |site: Site| children.get(&site).into_iter().flatten().copied();
        let buffers = &closure(roots, next) - &closure(others, next);
        let is_buffer = |site: Site| buffers.contains(&site);
        let brings_floats = |site: Site| match instances.touch(site) {
            Some(Touch::Write { pointer, source, .. }) if is_buffer(site.with(pointer)) => {
                match source {
                    Source::Memory(it) => {
                        !is_buffer(site.with(it)) && self.leads_to_floats(site.with(it))
                    }
                    Source::Value(it) => self.may_store_float(site, site.with(it), &buffers),
                    _ => false,
                }
            }
            _ => false,
        };
        if instances.sites().any(brings_floats) { FxHashSet::default() } else { buffers }
    }

    /// What strings hold as their pointer, and the addresses of their own room for characters.
    fn buffers_of_strings(&self) -> FxHashSet<Site> {
        let instances = self.program.instances;
        let place = |mut pointer: Site, mut distance: i64| {
            let function = instances.function(pointer);
            while let (Op::Offset(_), &[base, by]) = function.parts(pointer.value)
                && let Some(by) = function.signed_of(by)
            {
                (pointer, distance) = (pointer.with(base), distance.wrapping_add(by));
            }
            (pointer, distance)
        };
        let (mut found, mut rooms) = (FxHashSet::default(), FxHashSet::default());
        for site in instances.sites() {
            let (pointer, moved) = match instances.touch(site) {
                Some(Touch::Read { pointer, .. }) => (pointer, site),
                Some(Touch::Write { pointer, source: Source::Value(it), .. }) => {
                    (pointer, site.with(it))
                }
                _ => continue,
            };
            for field in self.own_fields(site).filter(|it| it.kind == Kind::Text) {
                found.extend((field.start == 0).then_some(moved));
                // The room follows the pointer and the length.
                rooms.insert(place(site.with(pointer), field.start + 2 * field.bytes as i64));
            }
        }
        let is_room = |&site: &Site| !rooms.is_empty() && rooms.contains(&place(site, 0));
        found.extend(instances.sites().filter(is_room));
        found
    }

    fn leads_to_floats(&self, pointer: Site) -> bool {
        self.program.content(pointer).objects().any(|it| self.program.memory.holds_floats(it))
    }

    fn may_store_float(&self, store: Site, value: Site, buffers: &FxHashSet<Site>) -> bool {
        let instances = self.program.instances;
        let is_character = instances.read(value).is_some_and(|it| buffers.contains(&it.0));
        // A long string keeps its capacity where a short one has its characters.
        let is_capacity = instances.instruction(value).ty.is_int()
            && self.own_fields(store).any(|it| it.start == 0 && it.kind == Kind::Integer);
        !is_character && !is_capacity && !self.program.content(value).floats.is_none()
    }

    /// Whether an access moves characters into a string or out of one, and they are not used as floats.
    pub fn moves_text(&self, access: Site) -> bool {
        let is_buffer = |side: Site| self.buffers.contains(&side);
        let is_text = |side: Site| match self.program.is_untyped(side) {
            true => is_buffer(side),
            false => self.of_memory(side, 0, Some(1)).sharp & FLOAT == 0,
        };
        self.program.sides(access).any(is_buffer)
            && self.program.sides(access).all(is_text)
            && self.of_value(access).direct & FLOAT == 0
    }
}

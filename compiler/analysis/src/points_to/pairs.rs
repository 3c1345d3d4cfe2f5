//! Follows the user's memory that is paired with a replica.
//!
//! Nothing is known of its shape, so each pointer that is read from it leads to an object of its own,
//! and `replicas` says what else a read finds. Those objects only keep types apart. Their bytes may
//! be the same, so a pointer that is written to one is found in all, and in the end they become one.

use autodiff_ir::{Marker, Value, Width};
use cranelift_entity::EntitySet;

use super::solver::Solver;
use crate::memory::{Cell, Content, Extent, Floats, Object, Offsets, Origin};
use crate::replicas::{self, Holds, Program, Run};
use crate::site::Site;

impl Solver<'_> {
    fn program(&self) -> Program<'_> {
        let found = &self.found;
        let (instances, memory, contents) = (&found.instances, &found.memory, &found.contents);
        let (host, revealed) = (&*self.cloner.program, &self.pairs.revealed);
        Program { host, instances, memory, contents, revealed }
    }

    pub(super) fn is_untyped(&self, pointer: Site) -> bool {
        self.found.replicas.paired.is_some() && self.program().is_untyped(pointer)
    }

    /// The object that keeps what is written to any paired memory.
    fn hub(&mut self, site: Site) -> Object {
        let memory = &mut self.found.memory;
        *self.found.replicas.paired.get_or_insert_with(|| memory.add(Origin::Paired(site), 1))
    }

    /// To whatever does not go by runs, such memory seems to hold floats and pointers everywhere.
    fn add_paired(&mut self, site: Site) -> Object {
        let hub = Content::pointer(self.hub(site), Offsets::ANY);
        let object = self.found.memory.add(Origin::Paired(site), 1);
        let content = Content { floats: Floats::of(Width::F64), ..hub };
        self.found.memory.write(object, Offsets::ANY, 1, &content);
        object
    }

    pub(super) fn visit_pair(&mut self, site: Site, args: &[Value]) -> Content {
        if !self.found.allocated.contains_key(&site) {
            let object = self.add_paired(site);
            let is_alone = args[Marker::Pair.position("is_alone")];
            let is_alone = self.found.instances.function(site).bits_of(is_alone) == Some(1);
            self.pairs.alone.extend(is_alone.then_some(object));
            self.found.allocated.insert(site, object);
        }
        Content::pointer(self.found.allocated[&site], Offsets::ZERO)
    }

    pub(super) fn visit_reveal(&mut self, site: Site, args: &[Value]) {
        self.hub(site);
        self.found.operations.insert(site.instance);
        let reach = self.found.memory.reach(self.content(site, args[0]).objects());
        self.subscribe(site, reach.iter().copied());
        for &object in &reach {
            let is_ours = matches!(
                self.found.memory.objects[object].origin,
                Origin::Stack(_) | Origin::Heap(_) | Origin::Merged | Origin::Lent(_)
            );
            if is_ours && self.pairs.revealed.insert(object) {
                let content = Content::floats(Floats::of(Width::F64));
                self.write(object, &content);
                self.revisit_readers(object);
            }
        }
        if self.found.exposed.insert(site, reach).is_none() {
            self.found.replicas.reveals.push(site);
        }
    }

    /// What a read of untyped memory finds, with offsets that count from its start.
    pub(super) fn cells_by_runs(
        &mut self,
        site: Site,
        pointer: Value,
        extent: Extent,
    ) -> Vec<Cell> {
        let from = self.content(site, pointer);
        let hub = self.hub(site);
        self.subscribe(site, from.objects().chain([hub]));
        // A load of a pointer need not wait for the inference.
        let is_pointer = self.found.instances.instruction(site).ty.is_pointer();
        let at_once =
            is_pointer.then_some(Run { start: 0, bytes: extent.bytes, holds: Holds::Pointers });
        let runs = self.found.replicas.runs.get(&site).cloned().unwrap_or(Vec::from_iter(at_once));
        let mut cells = Vec::new();
        for Run { start, bytes, holds } in runs {
            let (unit, content) = match (holds, holds.width()) {
                (_, Some(width)) => (width.bytes(), Content::floats(Floats::of(width))),
                (Holds::Pointers, _) => (8, self.pointers_read(site, &from, start, bytes)),
                (Holds::Unclear, _) => (1, Content::floats(Floats::ANY)),
                _ => continue,
            };
            let pieces =
                if bytes == Some(unit) { Offsets::ZERO } else { Offsets::pieces(unit, bytes) };
            cells.push(Cell {
                offsets: pieces.plus(Offsets::exactly(start as i64)),
                bytes: unit,
                content,
            });
        }
        cells
    }

    fn pointers_read(
        &mut self,
        site: Site,
        from: &Content,
        start: u64,
        bytes: Option<u64>,
    ) -> Content {
        let (mut found, mut is_paired) = (Content::default(), false);
        let (hub, memory) = (self.hub(site), &self.found.memory);
        for &(object, offsets) in &from.targets {
            let is_users = matches!(memory.objects[object].origin, Origin::Paired(_));
            let place =
                (if is_users { hub } else { object }, offsets.plus(Offsets::exactly(start as i64)));
            memory.cells_at(place, bytes).for_each(|cell| _ = found.join(&cell.content));
            is_paired |= is_users;
        }
        if is_paired {
            let known = self.pairs.children.get(&(site, start)).copied();
            let child = known.unwrap_or_else(|| self.add_paired(site));
            self.pairs.children.insert((site, start), child);
            found.join(&Content::pointer(child, Offsets::ZERO));
            // A replica may share what it points to, which is then constant.
            found.join(&Content::pointer(Object::PLAIN, Offsets::ANY));
        }
        Content { floats: Floats::NONE, ..found }
    }

    /// Infers what the accesses move, and says whether any has to be looked at again.
    pub(super) fn settle_runs(&mut self) -> bool {
        if self.found.replicas.paired.is_none() {
            return false;
        }
        let new = replicas::of_all_accesses(self.program());
        let old = std::mem::take(&mut self.found.replicas.runs);
        let changed = new.iter().filter(|(site, runs)| old.get(site) != Some(runs));
        let changed: Vec<Site> = changed.map(|it| *it.0).collect();
        changed.iter().for_each(|&site| self.revisit(site));
        self.found.replicas.runs = new;
        !changed.is_empty()
    }

    /// Makes one object of all that may share bytes, and finds those whose replicas can be seen.
    pub(super) fn join_pairs(&mut self) {
        let Some(hub) = self.found.replicas.paired else { return };
        for width in [Width::F32, Width::F64] {
            let Some(least) = self.cloner.program.float_alignment(width) else { continue };
            let (instances, replicas) = (&self.found.instances, &mut self.found.replicas);
            // A copy has the alignment of its type, unless that is `void` or `char`.
            let fits = |&&site: &&Site| {
                instances.touch(site).is_some_and(|it| !(4..least).contains(&it.extent().align))
            };
            replicas.may_meet.extend(replicas.runs.keys().filter(fits).map(|&it| (it, width)));
        }
        let is_written = |(_, child): &(_, &Object)| self.pairs.written.contains(**child);
        self.found.replicas.written_through =
            self.pairs.children.iter().filter(is_written).map(|it| *it.0).collect();

        let objects = &self.found.memory.objects;
        let is_shared = |&it: &Object| {
            matches!(objects[it].origin, Origin::Paired(_)) && !self.pairs.alone.contains(it)
        };
        let hub = self.merge(objects.keys().filter(is_shared).collect(), objects[hub].origin);
        self.found.replicas.paired = Some(hub);
        let floats = Content::floats(Floats::of(Width::F64));
        self.found.memory.write(hub, Offsets::ANY, 1, &floats);

        let found = &mut self.found;
        let revealed = found.replicas.reveals.iter().flat_map(|it| &found.exposed[it]).copied();
        let mut pending: Vec<Object> =
            self.pairs.alone.iter().chain([hub]).chain(revealed).collect();
        let mut visible = EntitySet::new();
        while let Some(object) = pending.pop() {
            let can_have_one = object != Object::FOREIGN && !found.memory.is_constant(object);
            if can_have_one && visible.insert(object) {
                let cells = found.memory.objects[object].cells.iter();
                pending.extend(cells.flat_map(|cell| cell.content.objects()));
            }
        }
        found.replicas.visible = visible;
        for exposed in found.exposed.values_mut() {
            let aliases = exposed.iter().filter_map(|&it| found.replicas.alias_of(it));
            exposed.extend(aliases.collect::<Vec<_>>());
        }
    }
}

//! Chooses what each twin and each needed value keeps as its shadow.
//!
//! Objects that one instruction may touch form a *region* and choose together. A region keeps
//! derivatives if all that it ever shadows is whole floats of one width. Every other keeps bytes,
//! which always works.

mod foreign;
mod pieces;

use autodiff_ir::bits::byte_move;
use autodiff_ir::{Cast, IntOp, Op, Type, Width};
use autodiff_passes::{Options, Pass, Pipeline};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

pub(crate) use self::foreign::handed_over;
use self::pieces::{Misfits, before_cuts, computes_float, first_tear};
use crate::activity::Activity;
use crate::memory::{Extent, Floats, Object, Origin, Partition};
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Source, Touch, touch};

/// What a shadow holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Bytes that move forward just as the primal's do. Those of an address are the distance to
    /// its twin, or zero. Those of a float are its tangent, or else its ticket.
    Bytes,
    /// The derivatives of floats of this width, one for each direction: adjoints, which move
    /// backward, or the tangents of a batch.
    Derivatives(Width),
}

pub struct ShadowLayout {
    pub regions: Partition,
    /// All that a region's shadow may hold, by its leader. `ANY` stands for anything impure.
    held: SecondaryMap<Object, Floats>,
    /// The objects that share a pointer with memory that has no twin.
    pub beside_twinless: EntitySet<Object>,
    /// The objects whose address may lose its low bytes, where alignment makes them zero.
    pub cut_addresses: EntitySet<Object>,
    /// The values that pass on a float which is later cut into pieces, or what may be no such float.
    uncut: FxHashSet<Site>,
    /// Whether shadow bytes name a float's derivatives, instead of holding its tangent.
    pub uses_tickets: bool,
    /// Whether the shadows of foreign memory are in spans, instead of pages.
    pub uses_spans: bool,
    /// Where a forward derivative may first take a float apart.
    pub tear: Option<Site>,
    force_general: bool,
    /// The leader of the region whose twins are replicas.
    replicas: Option<Object>,
}

impl ShadowLayout {
    pub(crate) fn choose(
        points_to: &PointsTo,
        activity: &Activity,
        shared: &EntitySet<Object>,
        options: Options,
        pipeline: &Pipeline,
    ) -> ShadowLayout {
        let mut regions = Partition::default();
        let (mut cuts, mut followed) = (Vec::new(), Vec::new());
        let (mut beside_twinless, mut cut_addresses) = (EntitySet::new(), EntitySet::new());
        for site in points_to.instances.sites() {
            let function = points_to.instances.function(site);
            if matches!(function[site.value].op, Op::Int(IntOp::And | IntOp::ShiftRight, _))
                && activity.needs(site)
                && byte_move(function, site.value).is_some()
            {
                cut_addresses.extend(points_to.objects(site));
            }
            let mut share = |pointer, extent: Option<Extent>| {
                let targets = &points_to.content(site.with(pointer)).targets;
                let twinned = || targets.iter().filter(|to| activity.twinned.contains(to.0));
                let leader = regions.merge(twinned().map(|target| target.0));
                let has_distance = activity.carries_address(points_to.content(site.with(pointer)));
                followed.extend(leader.filter(|_| has_distance).map(|_| site.with(pointer)));
                if leader == Some(Object::FOREIGN) || twinned().count() < targets.len() {
                    twinned().for_each(|target| _ = beside_twinless.insert(target.0));
                }
                if let Some(extent) = extent {
                    cuts.extend(twinned().map(|&to| (to.0, points_to.memory.grain(to, extent))));
                }
            };
            let is_effect = activity.effects.contains(&site);
            match touch(function, site.value) {
                Some(Touch::Read { pointer, extent }) if is_effect || activity.needs(site) => {
                    share(pointer, Some(extent));
                }
                Some(Touch::Write { pointer, extent, source, also_reads }) if is_effect => {
                    // An exchange is not worth a transposed form of its own.
                    let extent = if also_reads { Extent::fixed(1, 1) } else { extent };
                    share(pointer, Some(extent));
                    if let Source::Memory(from) = source {
                        let found = points_to.read(site.with(from), extent);
                        if activity.carries(&found) {
                            share(from, Some(extent));
                        }
                    }
                }
                None if is_effect && !points_to.allocated.contains_key(&site) => {
                    share(function[site.value].args[0], None);
                }
                _ => {}
            }
        }
        let replicas = regions.merge(points_to.replicas.visible.iter());
        let mut held = SecondaryMap::<Object, Floats>::new();
        let uses_spans = !shared.contains(Object::FOREIGN)
            && foreign::may_use_spans(points_to, activity, options)
            && pipeline.fires(Pass::ForeignSpans);
        let is_foreign_plain = uses_spans
            && pipeline.is_on(Pass::ForeignAdjoints)
            && foreign::may_keep_adjoints(points_to, activity, options);
        for object in activity.twinned.iter() {
            let cells = points_to.memory.objects[object].cells.iter();
            for content in cells.map(|cell| &cell.content) {
                let is_impure = object == Object::FOREIGN && !is_foreign_plain
                    || shared.contains(object)
                    || activity.carries_address(content);
                held[regions.leader(object)] |=
                    if is_impure { Floats::ANY } else { content.floats };
            }
        }
        let mut is_cut = EntitySet::new();
        for (object, grain) in cuts {
            if (points_to.memory.objects[object].cells.iter())
                .any(|cell| cell.content.floats.cut(grain).is_split())
            {
                is_cut.insert(regions.leader(object));
            }
            let floats = &mut held[regions.leader(object)];
            *floats = floats.cut(grain);
        }
        // A raw pointer's extent is unknown, so only the user's own shadow can be its twin.
        let is_raw =
            |at: &Object| matches!(points_to.memory.objects[*at].origin, Origin::LentRaw(_));
        let has_raw = activity.twinned.iter().any(|at| is_raw(&at));
        let force_general = !pipeline.is_on(Pass::DirectShadows) && !has_raw;
        let mut uncut =
            before_cuts(points_to, activity, &|object| is_cut.contains(regions.leader(object)));
        let is_pure = |raw: Object| held[regions.leader(raw)].pure().is_some();
        let tear = (!options.reverse).then(|| first_tear(points_to, activity)).flatten();
        let uses_tickets = options.uses_tickets()
            || tear.is_some() && activity.twinned.iter().filter(is_raw).all(is_pure);
        if uses_tickets {
            let mut misfits = Misfits::find(points_to, activity, &regions, followed);
            for raw in activity.twinned.iter().filter(is_raw) {
                misfits.regions.remove(&regions.leader(raw));
            }
            misfits.regions.into_iter().for_each(|region| held[region] = Floats::ANY);
            uncut.extend(misfits.values);
            _ = held.values().any(|it| it.pure().is_some()) && pipeline.fires(Pass::DirectShadows);
            let is_direct = held[Object::FOREIGN].pure().is_some() && !force_general;
            pipeline.note(Pass::ForeignAdjoints, is_direct);
        }
        ShadowLayout {
            regions,
            held,
            uncut,
            beside_twinless,
            cut_addresses,
            uses_tickets,
            uses_spans,
            tear,
            force_general,
            replicas,
        }
    }

    pub fn has_replica(&self, object: Object) -> bool {
        object != Object::FOREIGN && self.replicas == Some(self.regions.leader(object))
    }

    pub fn of_object(&self, object: Object) -> Form {
        match self.held[self.regions.leader(object)].pure() {
            // Each access of a replica has a width of its own.
            _ if self.uses_tickets && self.has_replica(object) => Form::Derivatives(Width::F64),
            Some(width) if self.uses_tickets && !self.force_general => Form::Derivatives(width),
            _ => Form::Bytes,
        }
    }

    pub fn of_value(&self, points_to: &PointsTo, activity: &Activity, site: Site) -> Form {
        let function = points_to.instances.function(site);
        let (instruction, content) = (&function[site.value], points_to.content(site));
        let (ty, args) = (instruction.ty, &instruction.args);
        let Some(width) = content.floats.pure() else { return Form::Bytes };
        let bits = 8 * width.bytes();
        if !self.uses_tickets || activity.carries_address(content) || ty.bits() % bits != 0 {
            return Form::Bytes;
        }
        let transposes = match instruction.op {
            ref op if computes_float(op) => true,
            Op::Load(_) => {
                let objects = || points_to.objects(site.with(args[0]));
                let twinned = objects().find(|&object| activity.twinned.contains(object));
                if objects().any(|object| self.has_replica(object)) {
                    let is_direct = twinned != Some(Object::FOREIGN)
                        && points_to.replicas.only_floats(site) == Some(width);
                    return if is_direct { Form::Derivatives(width) } else { Form::Bytes };
                }
                return twinned.map_or(Form::Bytes, |object| self.of_object(object));
            }
            _ if self.force_general || self.uncut.contains(&site) => false,
            // A ticket would make a counter in foreign memory look active.
            _ if ty == Type::word()
                && content.objects().any(|it| it == Object::FOREIGN)
                && self.of_object(Object::FOREIGN) == Form::Bytes =>
            {
                false
            }
            Op::Phi(_) | Op::Parameter(_) | Op::Freeze | Op::Cast(Cast::Bits, _) => true,
            Op::Int(..) => points_to.is_tally(site),
            Op::Result(_) => points_to.instances.returned_to(site).is_some(),
            Op::Select => function[args[0]].ty.lanes.is_none() || ty.lane_bits() == bits,
            Op::ExtractLane | Op::InsertLane | Op::Shuffle(_) => {
                ty.lane_bits() == bits
                    && ty.lanes != Some(1)
                    && function[args[0]].ty.lanes != Some(1)
            }
            _ => false,
        };
        if transposes { Form::Derivatives(width) } else { Form::Bytes }
    }
}

//! Chooses what each twin and each needed value keeps as its shadow.
//!
//! Objects that one instruction may touch form a *region* and choose together. A region keeps
//! derivatives if all that it ever shadows is whole floats of one width. Every other keeps bytes,
//! which always works.

use autodiff_ir::{Cast, Op, Width};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashSet;

use crate::content::Floats;
use crate::demand::Demand;
use crate::instance::Site;
use crate::memory::{Extent, Object, Origin};
use crate::partition::Partition;
use crate::pieces::{Misfits, before_cuts, computes_float, tears_floats};
use crate::spread::Spread;
use crate::touch::{Source, Touch, touch};
use crate::{Analysis, Options};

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

pub struct Storage {
    pub regions: Partition,
    /// All that a region's shadow may hold, by its leader. `ANY` stands for anything impure.
    held: SecondaryMap<Object, Floats>,
    /// The objects that share a pointer with memory that has no twin.
    pub beside_twinless: EntitySet<Object>,
    /// The values that pass on a float which is later cut into pieces, or what may be no such float.
    uncut: FxHashSet<Site>,
    uses_tickets: bool,
    force_general: bool,
}

impl Analysis {
    /// Whether shadow bytes name a float's derivatives, instead of holding its tangent.
    pub fn uses_tickets(&self) -> bool {
        self.storage.uses_tickets
    }
}

impl Storage {
    pub fn choose(spread: &Spread, demand: &Demand, options: Options) -> Storage {
        let mut regions = Partition::default();
        let (mut cuts, mut followed) = (Vec::new(), Vec::new());
        let mut beside_twinless = EntitySet::new();
        for site in spread.instances.sites() {
            let function = spread.instances.all[site.instance].function();
            let mut share = |pointer, extent: Option<Extent>| {
                let targets = &spread.content(site.with(pointer)).targets;
                let twinned = || targets.iter().filter(|to| demand.twinned.contains(to.0));
                let leader = regions.merge(twinned().map(|target| target.0));
                followed.extend(leader.map(|_| site.with(pointer)));
                if leader == Some(Object::FOREIGN) || twinned().count() < targets.len() {
                    twinned().for_each(|target| _ = beside_twinless.insert(target.0));
                }
                if let Some(extent) = extent {
                    cuts.extend(twinned().map(|&to| (to.0, spread.memory.grain(to, extent))));
                }
            };
            let is_effect = demand.effects.contains(&site);
            match touch(function, site.value) {
                Some(Touch::Read { pointer, extent }) if is_effect || demand.needs(site) => {
                    share(pointer, Some(extent));
                }
                Some(Touch::Write { pointer, extent, source, also_reads }) if is_effect => {
                    // An exchange is not worth a transposed form of its own.
                    let extent = if also_reads { Extent::fixed(1, 1) } else { extent };
                    share(pointer, Some(extent));
                    if let Source::Memory(from) = source {
                        let found = spread.read(site.with(from), extent);
                        if demand.carries(&found) {
                            share(from, Some(extent));
                        }
                    }
                }
                None if is_effect && !spread.allocated.contains_key(&site) => {
                    share(function[site.value].args[0], None);
                }
                _ => {}
            }
        }
        let mut held = SecondaryMap::<Object, Floats>::new();
        for object in demand.twinned.iter() {
            let cells = spread.memory.objects[object].cells.iter();
            for content in cells.map(|cell| &cell.content) {
                let is_impure = object == Object::FOREIGN || demand.carries_address(content);
                held[regions.leader(object)] |=
                    if is_impure { Floats::ANY } else { content.floats };
            }
        }
        let mut is_cut = EntitySet::new();
        for (object, grain) in cuts {
            if (spread.memory.objects[object].cells.iter())
                .any(|cell| cell.content.floats.cut(grain).is_split())
            {
                is_cut.insert(regions.leader(object));
            }
            let floats = &mut held[regions.leader(object)];
            *floats = floats.cut(grain);
        }
        // A raw pointer's extent is unknown, so only the user's own shadow can be its twin.
        let is_raw = |at: &Object| matches!(spread.memory.objects[*at].origin, Origin::LentRaw(_));
        let force_general = options.force_general && !demand.twinned.iter().any(|at| is_raw(&at));
        let mut uncut =
            before_cuts(spread, demand, &|object| is_cut.contains(regions.leader(object)));
        let uses_tickets = options.uses_tickets()
            || !demand.twinned.iter().any(|at| is_raw(&at)) && tears_floats(spread, demand);
        if uses_tickets {
            let mut misfits = Misfits::find(spread, demand, &regions, followed);
            for raw in demand.twinned.iter().filter(is_raw) {
                misfits.regions.remove(&regions.leader(raw));
            }
            misfits.regions.into_iter().for_each(|region| held[region] = Floats::ANY);
            uncut.extend(misfits.values);
        }
        Storage { regions, held, uncut, beside_twinless, uses_tickets, force_general }
    }

    pub fn of_object(&self, object: Object) -> Form {
        match self.held[self.regions.leader(object)].pure() {
            Some(width) if self.uses_tickets && !self.force_general => Form::Derivatives(width),
            _ => Form::Bytes,
        }
    }

    pub fn of_value(&self, spread: &Spread, demand: &Demand, site: Site) -> Form {
        let function = spread.instances.all[site.instance].function();
        let (instruction, content) = (&function[site.value], spread.content(site));
        let (ty, args) = (instruction.ty, &instruction.args);
        let Some(width) = content.floats.pure() else { return Form::Bytes };
        let bits = 8 * width.bytes();
        if !self.uses_tickets || demand.carries_address(content) || ty.bits() % bits != 0 {
            return Form::Bytes;
        }
        let transposes = match instruction.op {
            ref op if computes_float(op) => true,
            Op::Load(_) => {
                let mut objects = spread.content(site.with(args[0])).objects();
                let twinned = objects.find(|&object| demand.twinned.contains(object));
                return twinned.map_or(Form::Bytes, |object| self.of_object(object));
            }
            _ if self.force_general || self.uncut.contains(&site) => false,
            Op::Phi(_) | Op::Parameter(_) | Op::Freeze | Op::Cast(Cast::Bits, _) => true,
            Op::Result(_) => spread.instances.returned_to(site).is_some(),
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

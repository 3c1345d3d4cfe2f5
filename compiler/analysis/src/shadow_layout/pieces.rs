//! Traces back the moves that must keep bytes, because what they move may not be a whole float.
//!
//! Where derivatives turn into bytes, each gets a new ticket. That is right for a whole float only.

use autodiff_ir::bits::byte_move;
use autodiff_ir::{Cast, Instruction, IntOp, Op, Owner, Width};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::activity::Activity;
use crate::memory::{Content, Extent, Floats, Object, Partition};
use crate::operands::moved_operands;
use crate::points_to::PointsTo;
use crate::site::Site;
use crate::touch::{Source, Touch, touch};

/// The optimiser may take the halves of a float from two copies of it. They fit together only if
/// both copies carry one ticket, so every move on the way to a cut keeps bytes. So does one on the way to
/// the `or` that ends a blend, whose cleared side must have no ticket.
pub fn before_cuts(
    points_to: &PointsTo,
    activity: &Activity,
    is_cut: &dyn Fn(Object) -> bool,
) -> FxHashSet<Site> {
    let instances = &points_to.instances;
    let blends = |site: Site| {
        let Instruction { op, args, .. } = instances.instruction(site);
        matches!(op, Op::Int(IntOp::Or, _))
            && args.iter().all(|&it| !points_to.content(site.with(it)).floats.is_none())
    };
    let cuts = |&site: &Site| activity.needs(site) && (is_split(points_to, site) || blends(site));
    let stored_to_cut =
        |site: Site| match (&instances.instruction(site).op, &instances.instruction(site).args[..])
        {
            (Op::Store(_), &[pointer, value]) if activity.effects.contains(&site) => {
                points_to.objects(site.with(pointer)).any(is_cut).then(|| site.with(value))
            }
            _ => None,
        };
    let mut pending: Vec<Site> =
        instances.sites().filter(cuts).chain(instances.sites().filter_map(stored_to_cut)).collect();
    let mut found = FxHashSet::default();
    while let Some(site) = pending.pop() {
        if is_needed_move(points_to, activity, site) && found.insert(site) {
            step_back(points_to, site, &mut pending);
        }
    }
    found
}

/// The values, and the leaders of regions, whose bytes are later used as something else than the
/// varied float that they may hold.
///
/// What is a float in one variant of an enum may be a constant of the other width in another, or the
/// address of a constant. Its shadow must stay zero, so on the way there only arithmetic may issue a
/// ticket.
#[derive(Default)]
pub struct Misfits {
    pub values: FxHashSet<Site>,
    pub regions: FxHashSet<Object>,
}

impl Misfits {
    /// `followed` lists the pointers whose shadows are taken as distances.
    pub fn find(
        points_to: &PointsTo,
        activity: &Activity,
        regions: &Partition,
        followed: Vec<Site>,
    ) -> Misfits {
        let instances = &points_to.instances;
        let function = |site: Site| instances.function(site);
        let operands = |site: Site| {
            moved_operands(function(site), site.value).iter().map(move |&it| site.with(it))
        };
        let mut trace = Trace { points_to, activity, regions, found: Misfits::default() };

        let has_floats = |content: &Content| !content.floats.is_none();
        // An offset from what may be a float is only an address, so the way back starts at any.
        trace.back_from(followed, &|content| !content.targets.is_empty());
        // Shadows add up as their integers do, so that of an offset must be zero as well.
        let mut offsets = Vec::new();
        for &site in &trace.found.values {
            if let Instruction { op: Op::Int(..), args, .. } = instances.instruction(site) {
                let is_address =
                    |at: usize| !points_to.content(site.with(args[at])).targets.is_empty();
                offsets
                    .extend((0..2).filter(|at| is_address(1 - at)).map(|at| site.with(args[at])));
            }
        }
        trace.back_from(offsets, &has_floats);

        // A piece that is converted to a number may be an integer of another variant, too.
        let is_math = |&site: &Site| match instances.instruction(site).op {
            Op::Math(..) => true,
            ref op => computes_float(op) && operands(site).any(|it| is_split(points_to, it)),
        };
        for width in [Width::F32, Width::F64] {
            let needed = instances.sites().filter(|&site| activity.needs(site));
            let others = (needed.filter(is_math).flat_map(operands))
                .filter(|&it| instances.instruction(it).ty.width() != Some(width));
            trace.back_from(others.collect(), &|content| content.floats.has(Floats::of(width)));
        }
        trace.found
    }
}

struct Trace<'a> {
    points_to: &'a PointsTo,
    activity: &'a Activity,
    regions: &'a Partition,
    found: Misfits,
}

impl Trace<'_> {
    /// Adds the moves, in registers and in memory, that bring to `pending` what `may_misfit`.
    fn back_from(&mut self, mut pending: Vec<Site>, may_misfit: &dyn Fn(&Content) -> bool) {
        let Trace { points_to, activity, regions, .. } = *self;
        pending.retain(|&site| may_misfit(points_to.content(site)));
        if pending.is_empty() {
            return;
        }
        let touch = |site: Site| points_to.instances.touch(site);
        let behind = |pointer: Site| {
            let objects = points_to.objects(pointer);
            objects.filter(|&to| activity.twinned.contains(to)).map(|object| regions.leader(object))
        };
        let mut writes = FxHashMap::<Object, Vec<_>>::default();
        for &site in &activity.effects {
            if let Some(Touch::Write { pointer, source, extent, .. }) = touch(site)
                && let Some(region) = behind(site.with(pointer)).next()
            {
                writes.entry(region).or_default().push((site, source, extent));
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(site) = pending.pop() {
            if !may_misfit(points_to.content(site))
                || !is_needed_move(points_to, activity, site)
                || !seen.insert(site)
            {
                continue;
            }
            step_back(points_to, site, &mut pending);
            // An atomic exchange hands over what it read as its result.
            let instruction = points_to.instances.instruction(site);
            let is_result = matches!(instruction.op, Op::Result(_));
            let reader = if is_result { site.with(instruction.args[0]) } else { site };
            let Some(access) = touch(reader) else { continue };
            let mut read: Vec<Object> = behind(site.with(access.pointer())).collect();
            while let Some(region) = read.pop() {
                self.found.regions.insert(region);
                for (write, source, extent) in writes.remove(&region).unwrap_or_default() {
                    match source {
                        Source::Value(value) => pending.push(write.with(value)),
                        Source::Memory(from)
                            if may_misfit(&points_to.read(write.with(from), extent)) =>
                        {
                            read.extend(behind(write.with(from)));
                        }
                        _ => {}
                    }
                }
            }
        }
        self.found.values.extend(seen);
    }
}

fn is_split(points_to: &PointsTo, site: Site) -> bool {
    points_to.content(site).floats.is_split()
}

fn is_needed_move(points_to: &PointsTo, activity: &Activity, site: Site) -> bool {
    activity.needs(site) && !computes_float(&points_to.instances.instruction(site).op)
}

pub fn computes_float(op: &Op) -> bool {
    matches!(op, Op::Math(..) | Op::Cast(Cast::SignedToFloat | Cast::UnsignedToFloat, _))
}

/// Adds the values that `site` passes on, and those that must take its form.
fn step_back(points_to: &PointsTo, site: Site, pending: &mut Vec<Site>) {
    let instances = &points_to.instances;
    let data = &instances.all[site.instance];
    pending.extend(moved_operands(data.function(), site.value).iter().map(|&it| site.with(it)));
    pending.extend(instances.returned_to(site));
    for &caller in &data.callers {
        if let Op::Parameter(index) = instances.instruction(site).op {
            pending.push(instances.arg(caller, index as usize));
        }
        // Every caller takes a result in the same form.
        let results = instances.all[caller.instance].code.results_of(caller.value);
        pending.extend(
            results
                .filter(|it| data.code.returned()[it.0] == site.value)
                .map(|it| caller.with(it.1)),
        );
    }
}

/// The first instruction that may take a float apart. Then only tickets can show if what the program
/// later uses as a float is whole.
pub fn first_tear(points_to: &PointsTo, activity: &Activity) -> Option<Site> {
    points_to.instances.sites().find(|&site| {
        let function = points_to.instances.function(site);
        let (instruction, floats) = (&function[site.value], points_to.content(site).floats);
        let bits = instruction.ty.lane_bits();
        let cuts = |pointer, extent| cuts_float(points_to, site.with(pointer), extent);
        match (&instruction.op, touch(function, site.value)) {
            (Op::Call(_), _) => false,
            (Op::Load(it) | Op::Store(it) | Op::Copy { access: it, .. } | Op::Fill(it), _)
                if it.owner != Owner::Program =>
            {
                false
            }
            (_, Some(Touch::Write { .. })) if !activity.effects.contains(&site) => false,
            (_, Some(Touch::Write { pointer, source: Source::Memory(from), extent, .. })) => {
                cuts(from, extent) || cuts(pointer, extent)
            }
            (_, Some(Touch::Write { pointer, extent, .. })) => cuts(pointer, extent),
            _ if floats.is_none() || !activity.needs(site) => false,
            (_, Some(Touch::Read { pointer, extent })) => cuts(pointer, extent),
            (Op::Int(..), _) if byte_move(function, site.value).is_none() => {
                // A constant that may be meant for one `f64` or for two `f32`s.
                let is_wide = |constant: u128| (constant as i64).unsigned_abs() >> 23 != 0;
                let is_mixed = bits == 64 && floats.origin().is_none();
                !bits.is_multiple_of(32)
                    || is_mixed && function.bits_of(instruction.args[1]).is_some_and(is_wide)
            }
            (Op::Int(..) | Op::Cast(Cast::Truncate, _) | Op::ByteSwap, _) => floats.is_split(),
            (Op::ExtractLane | Op::InsertLane | Op::Shuffle(_) | Op::Select, _) => {
                let is_narrow = floats.origin().is_none_or(|it| bits < 8 * it.bytes());
                function[instruction.args[0]].ty.lanes.is_some() && is_narrow && floats.is_split()
            }
            _ => false,
        }
    })
}

/// Whether an access may be too short, or out of line, for the floats that it meets.
fn cuts_float(points_to: &PointsTo, pointer: Site, extent: Extent) -> bool {
    let memory = &points_to.memory;
    !points_to.instances.is_inactive(pointer)
        && points_to.content(pointer).targets.iter().any(|&target| {
            let grain = memory.grain(target, extent);
            memory.cells_at(target, extent.bytes).any(|it| it.content.floats.is_cut_by(grain))
        })
}

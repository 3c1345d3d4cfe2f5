//! What a value or a piece of memory may hold: the lattice of the forward analysis.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use autodiff_ir::Width;
use cranelift_entity::{EntitySet, entity_impl};
use smallvec::{SmallVec, smallvec};

use super::offsets::Offsets;

/// Stands for all the memory that one instruction allocates.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object(u32);
entity_impl!(Object, "object");

impl Object {
    /// All writable memory that the derivative neither allocated nor was told about: what `Const`
    /// arguments reach, statics and thread-locals. Any part of it may alias any other.
    pub const FOREIGN: Object = Object(0);
    /// All constant globals that lead to no function and no writable memory.
    pub const PLAIN: Object = Object(1);
}

/// The kinds of *varied* float, one that a differentiated input can reach, among some bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Floats(u8);

impl Floats {
    pub const NONE: Floats = Floats(0);
    const F32: Floats = Floats(1);
    const F64: Floats = Floats(2);
    /// Some float may be in pieces, or out of line.
    const SPLIT: Floats = Floats(4);
    /// Some float went through integer arithmetic, which only the run can judge.
    pub const EDITED: Floats = Floats(8);
    pub const ANY: Floats = Floats(15);

    pub fn of(width: Width) -> Floats {
        match width {
            Width::F32 => Floats::F32,
            Width::F64 => Floats::F64,
        }
    }

    pub fn is_none(self) -> bool {
        self == Floats::NONE
    }

    pub fn has(self, other: Floats) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn is_split(self) -> bool {
        self.has(Floats::SPLIT)
    }

    /// The width, if these are whole and aligned floats of one width.
    pub fn pure(self) -> Option<Width> {
        [Width::F32, Width::F64].into_iter().find(|&width| self == Floats::of(width))
    }

    /// The width of every float that these bytes came from, if there is just one.
    pub fn origin(self) -> Option<Width> {
        Floats(self.0 & (Floats::F32.0 | Floats::F64.0)).pure()
    }

    /// Whether cutting the bytes at multiples of `grain` may take a float apart.
    pub fn is_cut_by(self, grain: u64) -> bool {
        let splits =
            |width: Width| self.has(Floats::of(width)) && !grain.is_multiple_of(width.bytes());
        splits(Width::F32) || splits(Width::F64)
    }

    /// What is left after such cuts.
    pub fn cut(self, grain: u64) -> Floats {
        if self.is_cut_by(grain) { self | Floats::SPLIT } else { self }
    }

    /// What is left after integer arithmetic.
    pub fn edited(self) -> Floats {
        if self.is_none() { self } else { self | Floats::EDITED }
    }
}

impl BitOr for Floats {
    type Output = Floats;
    fn bitor(self, other: Floats) -> Floats {
        Floats(self.0 | other.0)
    }
}

impl BitOrAssign for Floats {
    fn bitor_assign(&mut self, other: Floats) {
        self.0 |= other.0;
    }
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Content {
    pub floats: Floats,
    /// Where addresses among the bytes may point, sorted by object.
    pub targets: SmallVec<[(Object, Offsets); 1]>,
}

/// A small vector's own `clone` goes item by item.
impl Clone for Content {
    fn clone(&self) -> Content {
        Content { floats: self.floats, targets: SmallVec::from_slice(&self.targets) }
    }
}

impl Content {
    pub fn floats(floats: Floats) -> Content {
        Content { floats, targets: SmallVec::new() }
    }

    pub fn pointer(object: Object, offsets: Offsets) -> Content {
        Content { floats: Floats::NONE, targets: smallvec![(object, offsets)] }
    }

    /// A pointer to memory that existed before the derivative was called.
    pub fn foreign() -> Content {
        Content::pointer(Object::FOREIGN, Offsets::ANY)
    }

    pub fn is_empty(&self) -> bool {
        self.floats.is_none() && self.targets.is_empty()
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> + '_ {
        self.targets.iter().map(|target| target.0)
    }

    /// Whether `bytes` behind this pointer may meet `other_bytes` behind the other.
    pub fn overlaps(&self, bytes: Option<u64>, other: &Content, other_bytes: Option<u64>) -> bool {
        self.targets.iter().any(|&(object, at)| {
            other.targets.iter().filter(|it| it.0 == object).any(|&(_, other_at)| match bytes {
                Some(bytes) => at.overlaps(bytes, other_at, other_bytes),
                None => other_bytes.is_none_or(|length| other_at.overlaps(length, at, None)),
            })
        })
    }

    /// Whether joining `other` would change nothing.
    pub fn covers(&self, other: &Content) -> bool {
        let mut own = self.targets.iter();
        let has = |&(object, offsets): &(Object, Offsets)| {
            own.find(|it| it.0 >= object).is_some_and(|it| it.0 == object && it.1.covers(offsets))
        };
        self.floats.has(other.floats) && other.targets.iter().all(has)
    }

    /// Adds `other`, and says whether that changed anything.
    pub fn join(&mut self, other: &Content) -> bool {
        let mut changed = !self.floats.has(other.floats);
        self.floats |= other.floats;
        if self.targets.is_empty() {
            self.targets.extend_from_slice(&other.targets);
            return changed || !other.targets.is_empty();
        }
        let known = self.targets.len();
        let mut at = 0;
        for &(object, offsets) in &other.targets {
            while at < known && self.targets[at].0 < object {
                at += 1;
            }
            match self.targets[..known].get_mut(at) {
                Some(target) if target.0 == object => changed |= target.1.join(offsets),
                _ => self.targets.push((object, offsets)),
            }
        }
        if self.targets.len() > known {
            self.targets.sort_by_key(|target| target.0);
            changed = true;
        }
        changed
    }

    /// Adds `other` as it is after cuts at multiples of `grain`.
    pub fn join_cut(&mut self, other: &Content, grain: u64) {
        self.join(other);
        self.floats |= other.floats.cut(grain);
    }

    /// Points to `leader` wherever it pointed to one of `members`, and says whether it did.
    pub fn rename(&mut self, members: &EntitySet<Object>, leader: Object) -> bool {
        let mut renamed = self.targets.iter().filter(|it| members.contains(it.0)).map(|it| it.1);
        let Some(mut offsets) = renamed.next() else { return false };
        renamed.for_each(|it| _ = offsets.join(it));
        self.targets.retain(|target| !members.contains(target.0));
        self.join(&Content::pointer(leader, offsets))
    }

    /// The same addresses, moved by `distance`.
    pub fn moved(mut self, distance: Offsets) -> Content {
        for target in self.targets.iter_mut().filter(|target| target.0 > Object::PLAIN) {
            target.1 = target.1.plus(distance);
        }
        self
    }

    pub fn cut(mut self, grain: u64) -> Content {
        self.floats = self.floats.cut(grain);
        self
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let kinds = [
            (Floats::F32, "f32"),
            (Floats::F64, "f64"),
            (Floats::SPLIT, "split"),
            (Floats::EDITED, "edited"),
        ];
        let floats = kinds.iter().filter(|kind| self.floats.has(kind.0)).map(|kind| kind.1.into());
        let targets = self.targets.iter().map(|(object, offsets)| format!("{object}[{offsets}]"));
        write!(f, "{{{}}}", floats.chain(targets).collect::<Vec<String>>().join(", "))
    }
}

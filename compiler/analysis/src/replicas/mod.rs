//! Memory whose shadow is a *replica*, as C programs pass them: a copy of its structure.
//!
//! A replica holds a derivative for each float, the replica's address for each address, and the same
//! number for each integer. Such bytes cannot be moved without knowing what they are, and C does not
//! say. So `usage` works it out from what the program does with them, `declared` adds what its
//! structs show, `text` what its strings do, and `runs` settles what each access moves.

mod declared;
mod runs;
mod text;
mod usage;

use autodiff_ir::{Op, Role, Width};
use cranelift_entity::EntitySet;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::runs::of_all_accesses;
pub(crate) use self::usage::Program;
use crate::instance::Instances;
use crate::memory::Object;
use crate::site::Site;

/// What some bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Floats(Width),
    /// They are only moved, so nothing says what they are. The run must check the guess.
    PerhapsFloats(Width),
    Pointers,
    Integers,
    /// Several of these, in no known order.
    Unclear,
}

impl Holds {
    pub fn width(self) -> Option<Width> {
        match self {
            Holds::Floats(width) | Holds::PerhapsFloats(width) => Some(width),
            _ => None,
        }
    }
}

/// A part of an access, which holds one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub start: u64,
    /// `None` if it is all of an access whose length only the run can tell.
    pub bytes: Option<u64>,
    pub holds: Holds,
}

#[derive(Default)]
pub struct Replicas {
    /// All memory that `pair` leads to, but for what is said to be alone.
    pub paired: Option<Object>,
    /// The objects whose replicas the user or a rule can see.
    pub visible: EntitySet<Object>,
    /// What each access moves. It is empty in a derivative without replicas.
    pub runs: FxHashMap<Site, Vec<Run>>,
    /// The reads of a pointer through which varied floats are written, and its place in each read.
    pub written_through: FxHashSet<(Site, u64)>,
    /// The accesses that may meet floats of a width, by all that the program does with those.
    pub may_meet: FxHashSet<(Site, Width)>,
    /// The calls of the `reveal` marker.
    pub reveals: Vec<Site>,
    /// Whether the `rehearse` marker was met.
    pub is_rehearsed: bool,
}

impl Replicas {
    /// The width, if an access moves nothing but floats of one width.
    pub fn only_floats(&self, access: Site) -> Option<Width> {
        match self.runs.get(&access)?[..] {
            [only] if !self.may_be_other_width(access, only.holds) => only.holds.width(),
            _ => None,
        }
    }

    /// Whether a call frees the buffer of a string, whose replica has no seeds.
    pub fn frees_text(&self, call: Site) -> bool {
        self.runs.contains_key(&call)
    }

    /// Whether the width is a guess that may be wrong. That does no harm until two adjoints are added.
    pub fn may_be_other_width(&self, access: Site, holds: Holds) -> bool {
        let Holds::PerhapsFloats(width) = holds else { return false };
        self.may_meet.contains(&(access, if width == Width::F32 { Width::F64 } else { Width::F32 }))
    }

    /// The object under whose name the bytes of `object` can be reached as well.
    pub fn alias_of(&self, object: Object) -> Option<Object> {
        let paired = self.paired?;
        (object == paired)
            .then_some(Object::FOREIGN)
            .or((object == Object::FOREIGN).then_some(paired))
    }
}

/// The pointer to what an instruction makes on the stack, writes or frees.
pub(crate) fn changed_by(instances: &Instances, site: Site) -> Option<Site> {
    match (&instances.instruction(site).op, instances.role(site)) {
        (Op::Stack { .. }, _) => Some(site),
        (_, Some(Role::Reallocate { rust: false })) => None,
        _ => instances.written(site).map(|it| it.0),
    }
}

//! Disjoint sets of objects.

use cranelift_entity::SecondaryMap;

use super::content::Object;

/// Each set is known by its least member.
#[derive(Default)]
pub struct Partition {
    parent: SecondaryMap<Object, Option<Object>>,
}

impl Partition {
    pub fn leader(&self, mut object: Object) -> Object {
        while let Some(parent) = self.parent[object] {
            object = parent;
        }
        object
    }

    /// Merges the sets of all `objects`, and returns the result's leader.
    pub fn merge(&mut self, objects: impl IntoIterator<Item = Object>) -> Option<Object> {
        let members: Vec<_> = objects.into_iter().flat_map(|at| [at, self.leader(at)]).collect();
        let leader = *members.iter().min()?;
        for member in members.into_iter().filter(|&member| member != leader) {
            self.parent[member] = Some(leader);
        }
        Some(leader)
    }
}

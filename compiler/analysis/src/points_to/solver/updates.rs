//! Keeps constant memory constant through an update in place.
//!
//! In `p[i] = f(p[j], c)`, `p` may lead to an object with varied floats or to one without, such as the
//! first of a chain of layers. The load and the store meet the same one. So if `c` is constant, the
//! store makes no float varied in an object that had none.

use autodiff_ir::{Function, Op, Value};
use autodiff_passes::Pass;
use rustc_hash::FxHashSet;

use super::Solver;
use crate::instance::InstanceData;
use crate::memory::Content;
use crate::site::Site;

/// A longer formula is not looked at.
const MOST_STEPS: usize = 64;

impl Solver<'_> {
    /// Leaves out of `pointer` the objects that a store of `value` keeps constant.
    pub fn spare_constants(&mut self, store: Site, value: Value, pointer: &mut Content) {
        let (data, stored) =
            (&self.found.instances.all[store.instance], self.found.content(store.with(value)));
        let is_varied = |object| self.found.memory.holds_floats(object);
        if !matches!(data.function()[store.value].op, Op::Store(_))
            || stored.floats.pure().is_none()
            || !stored.targets.is_empty()
            || pointer.objects().all(is_varied)
        {
            return;
        }
        let Some(others) = other_inputs(data, store.value) else { return };
        if !self.union(store, &others).floats.is_none()
            || !self.cloner.pipeline.fires(Pass::SpareConstants)
        {
            return;
        }
        // The stored value is varied already, so nothing else would bring the store up again.
        for other in others {
            let users = &mut self.users[store.instance][other];
            users.extend((!users.contains(&store.value)).then_some(store.value));
        }
        self.subscribe(store, pointer.objects());
        pointer.targets.retain(|target| self.found.memory.holds_floats(target.0));
    }
}

/// What the stored value is computed from, apart from loads through the store's own base pointer.
fn other_inputs(data: &InstanceData, store: Value) -> Option<Vec<Value>> {
    let function = data.function();
    let [pointer, value] = function[store].args[..] else { return None };
    // Round a loop, the base may have changed since the load.
    let is_carried = |phi| data.homes[phi].is_some_and(|it| data.loops.headed_by(it).is_some());
    let (mut others, mut seen, mut pending) = (Vec::new(), FxHashSet::default(), vec![value]);
    while let Some(value) = pending.pop() {
        match function.parts(value) {
            _ if !seen.insert(value) => {}
            _ if seen.len() > MOST_STEPS => return None,
            (Op::Load(_), &[from]) if base(function, from) == base(function, pointer) => {}
            (Op::Math(..), args) | (Op::Select, [_, args @ ..]) => pending.extend(args),
            (Op::Phi(_), args) if !is_carried(value) => pending.extend(args),
            _ => others.push(value),
        }
    }
    Some(others)
}

fn base(function: &Function, mut pointer: Value) -> Value {
    while let (Op::Offset(_), &[from, _]) = function.parts(pointer)
        && function.bits_of(from).is_none()
    {
        pointer = from;
    }
    pointer
}

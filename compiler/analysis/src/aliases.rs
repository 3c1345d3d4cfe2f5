//! Groups the objects whose primal bytes one access may touch.

use autodiff_ir::{Program, Role};
use cranelift_entity::EntitySet;

use crate::instance::Instance;
use crate::memory::{Object, Origin};
use crate::partition::Partition;
use crate::spread::Spread;
use crate::touch::{Touch, role_of, touch};

pub fn find(program: &dyn Program, spread: &Spread) -> Partition {
    let mut aliases = Partition::default();
    let (mut written, mut cloned) = (EntitySet::new(), Vec::new());
    for site in spread.instances.sites() {
        let instruction = spread.instances.instruction(site);
        if site.instance != Instance::ROOT
            && role_of(program, &instruction.op) == Some(Role::Outside)
        {
            cloned.extend(spread.content(site.with(instruction.args[1])).objects());
        }
        if let Some(touch) = touch(spread.instances.all[site.instance].function(), site.value) {
            let objects = || spread.content(site.with(touch.pointer())).objects();
            aliases.merge(objects());
            if let Touch::Write { .. } = touch {
                objects().for_each(|object| _ = written.insert(object));
            }
        }
    }
    // Memory that came from outside is also foreign memory, under another name.
    let is_outside = |&object: &Object| match spread.memory.objects[object].origin {
        Origin::Foreign | Origin::Adopted(_) | Origin::LentRaw(_) => true,
        Origin::Lent(_) => written.contains(object),
        _ => false,
    };
    // So is what unseen code was given, since it may hand the address back, and what a rule's
    // copies of its arguments may point to.
    let exposed = spread.exposed.values().flatten().copied().chain(spread.memory.reach(cloned));
    aliases.merge(spread.memory.objects.keys().filter(is_outside).chain(exposed));
    aliases
}

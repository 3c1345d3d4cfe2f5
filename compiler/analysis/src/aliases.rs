//! Groups the objects whose primal bytes one access may touch.

use autodiff_ir::Role;
use cranelift_entity::EntitySet;

use crate::memory::{Object, Origin, Partition};
use crate::points_to::PointsTo;
use crate::site::Instance;
use crate::touch::Touch;

pub fn find(points_to: &PointsTo) -> Partition {
    let mut aliases = Partition::default();
    let (mut written, mut cloned) = (EntitySet::new(), Vec::new());
    for site in points_to.instances.sites() {
        let may_clone =
            site.instance != Instance::ROOT && !points_to.operations.contains(site.instance);
        if may_clone && points_to.instances.role(site) == Some(Role::Outside) {
            cloned.extend(points_to.objects(points_to.instances.arg(site, 1)));
        }
        if let Some(touch) = points_to.instances.touch(site) {
            let objects = || points_to.objects(site.with(touch.pointer()));
            aliases.merge(objects());
            if let Touch::Write { .. } = touch {
                objects().for_each(|object| _ = written.insert(object));
            }
        }
    }
    // Memory that came from outside is also foreign memory, under another name.
    let is_outside = |&object: &Object| match points_to.memory.objects[object].origin {
        Origin::Foreign | Origin::Adopted(_) | Origin::LentRaw(_) => true,
        Origin::Paired(_) => points_to.replicas.paired == Some(object),
        Origin::Lent(_) => written.contains(object),
        _ => false,
    };
    // So is what unseen code was given, since it may hand the address back, and what a rule's
    // copies of its arguments may point to.
    let exposed =
        points_to.exposed.values().flatten().copied().chain(points_to.memory.reach(cloned));
    aliases.merge(points_to.memory.objects.keys().filter(is_outside).chain(exposed));
    aliases
}

//! Prints what the analyses found.

use std::fmt::{self, Display};

use crate::activity::Activity;
use crate::memory::Object;
use crate::points_to::PointsTo;
use crate::shadow_layout::ShadowLayout;
use crate::site::Site;

/// A line for each object and each value of which there is something to say.
pub fn notes(
    points_to: &PointsTo,
    of_object: impl Fn(Object) -> Option<String>,
    of_value: impl Fn(Site) -> Option<String>,
) -> impl Display {
    fmt::from_fn(move |f| {
        for object in points_to.memory.objects.keys() {
            of_object(object).map_or(Ok(()), |note| writeln!(f, "{object}: {note}"))?;
        }
        for (instance, data) in points_to.instances.all.iter() {
            writeln!(f, "{instance}: {}", data.function().name)?;
            for value in data.function().parameters.iter().copied().chain(data.values()) {
                let note = of_value(Site { instance, value });
                note.map_or(Ok(()), |note| writeln!(f, "    {value}: {note}"))?;
            }
        }
        Ok(())
    })
}

pub(crate) fn points_to(found: &PointsTo) -> impl Display {
    let of_object = |object| {
        let data = &found.memory.objects[object];
        let cells = data
            .cells
            .iter()
            .map(|it| format!("\n    {} bytes at {}: {}", it.bytes, it.offsets, it.content));
        (!found.memory.is_constant(object))
            .then(|| format!("{:?}{}", data.origin, String::from_iter(cells)))
    };
    notes(found, of_object, |site| match found.instances.callee(site) {
        Some(callee) => Some(format!("calls {callee}")),
        None => (!found.content(site).is_empty()).then(|| found.content(site).to_string()),
    })
}

pub(crate) fn activity(points_to: &PointsTo, found: &Activity) -> impl Display {
    let of_object = |object| found.twinned.contains(object).then(|| "has a twin".to_owned());
    notes(points_to, of_object, |site| {
        let effect = found.effects.contains(&site).then_some("changes shadows");
        effect.or(found.needs(site).then_some("active")).map(str::to_owned)
    })
}

pub(crate) fn layout(
    points_to: &PointsTo,
    activity: &Activity,
    found: &ShadowLayout,
) -> impl Display {
    let of_object = |object| {
        let (form, region) = (found.of_object(object), found.regions.leader(object));
        activity.twinned.contains(object).then(|| format!("{form:?}, in the region of {region}"))
    };
    notes(points_to, of_object, |site| {
        if found.tear == Some(site) {
            return Some("may take a float apart".to_owned());
        }
        activity.needs(site).then(|| format!("{:?}", found.of_value(points_to, activity, site)))
    })
}

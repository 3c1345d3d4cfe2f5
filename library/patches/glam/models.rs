// The models of one precision. The module that includes this defines `Real`, `Vec2`, `Vec3` and
// `Quat`. Each function takes the crate's value first, and gives it back with the right slopes.

use crate::__autodiff::smooth::{self, Rules};

/// In a derivative, takes the slopes of the model if there is one at this point.
#[inline]
fn with_slopes_of<V: Into<[Real; N]>, const N: usize>(
    value: V,
    model: impl FnOnce(&Rules<Real>) -> Option<V>,
    build: impl FnOnce([Real; N]) -> V,
) -> V {
    let Some(rules) = smooth::rules() else { return value };
    let Some(model) = model(rules) else { return value };
    let (value, model) = (value.into(), model.into());
    build(core::array::from_fn(|i| (rules.with_slopes)(value[i], model[i])))
}

#[inline]
fn quat(value: Quat, model: impl FnOnce(&Rules<Real>) -> Option<Quat>) -> Quat {
    with_slopes_of(value, model, Quat::from_array)
}

#[inline]
fn vec3(value: Vec3, model: impl FnOnce(&Rules<Real>) -> Option<Vec3>) -> Vec3 {
    with_slopes_of(value, model, Vec3::from_array)
}

fn from_parts(vector: Vec3, scalar: Real) -> Quat {
    Quat::from_xyzw(vector.x, vector.y, vector.z, scalar)
}

fn slerp_weights(rules: &Rules<Real>, cos: Real, s: Real) -> Option<[Real; 2]> {
    Some([(rules.slerp_weight)(cos, 1.0 - s)?[0], (rules.slerp_weight)(cos, s)?[0]])
}

#[inline]
pub fn from_scaled_axis(value: Quat, v: Vec3) -> Quat {
    quat(value, |rules| {
        let [cos, sinc] = (rules.cos_sinc)(0.25 * v.length_squared())?;
        Some(from_parts(v * (0.5 * sinc), cos))
    })
}

#[inline]
pub fn to_scaled_axis(value: Vec3, q: Quat) -> Vec3 {
    vec3(value, |rules| Some(q.xyz() * (2.0 * (rules.angle_ratio)(q.xyz().length_squared(), q.w)?)))
}

#[inline]
pub fn from_rotation_arc(value: Quat, from: Vec3, to: Vec3) -> Quat {
    quat(value, |_| {
        let cos = from.dot(to);
        (cos > 1.0 - 4.0 * Real::EPSILON).then(|| from_parts(from.cross(to), 1.0 + cos).normalize())
    })
}

#[inline]
pub fn angle_between(value: Real, from: Quat, to: Quat) -> Real {
    let Some(rules) = smooth::rules() else { return value };
    let cos = from.dot(to);
    (rules.as_root)(value, (rules.acos_squared)(cos.max(-cos)).map(|square| 4.0 * square))
}

#[inline]
pub fn slerp(value: Quat, start: Quat, end: Quat, s: Real) -> Quat {
    slerp_long(value, start, if start.dot(end) < 0.0 { -end } else { end }, s)
}

#[inline]
pub fn slerp_long(value: Quat, start: Quat, end: Quat, s: Real) -> Quat {
    quat(value, |rules| {
        let [first, second] = slerp_weights(rules, start.dot(end), s)?;
        Some(start * first + end * second)
    })
}

#[inline]
pub fn vector_slerp(value: Vec3, start: Vec3, end: Vec3, s: Real) -> Vec3 {
    vec3(value, |rules| {
        let (from, to) = (start.length(), end.length());
        let [first, second] = slerp_weights(rules, start.dot(end) / (from * to), s)?;
        Some((start * (first / from) + end * (second / to)) * (from + (to - from) * s))
    })
}

/// Within reach, the result has the target's direction, whatever axis the crate turns about.
#[inline]
pub fn rotate_towards(value: Vec3, start: Vec3, target: Vec3, max_angle: Real) -> Vec3 {
    vec3(value, |_| {
        (start.angle_between(target) < max_angle)
            .then(|| target * (start.length() / target.length()))
    })
}

/// The crate takes an arc cosine, whose slope is infinite for vectors along one line.
#[inline]
pub fn angle_to(value: Real, from: Vec2, to: Vec2) -> Real {
    let model = |rules: &Rules<Real>| {
        let (sin, cos) = (from.perp_dot(to), from.dot(to));
        let tan = sin / cos;
        Some([tan * (rules.angle_ratio)(tan * tan, 1.0)?])
    };
    with_slopes_of([value], model, |angle| angle)[0]
}

//! Elastic energy of a sheet of triangles: St Venant-Kirchhoff stretching of each triangle, and
//! bending between the normals of each two that share an edge.

use std::collections::HashMap;

use crate::harness::Lcg;

type Vec3 = [f64; 3];

struct Triangle {
    corners: [u32; 3],
    rest_area: f64,
    /// The inverse of the matrix whose columns are the two edges from the first corner, at rest.
    rest_inverse: [[f64; 2]; 2],
}

pub struct Data {
    triangles: Vec<Triangle>,
    /// Pairs of triangles.
    hinges: Vec<[u32; 2]>,
    mu: f64,
    lambda: f64,
    bending: f64,
}

/// `x` holds the positions of the vertices, which lie on an irregular grid at rest.
pub fn setup(large: bool) -> (Vec<f64>, Data) {
    let side: u32 = if large { 600 } else { 80 };
    let mut rng = Lcg(23);
    let rest: Vec<[f64; 2]> = (0..side * side)
        .map(|i| [i % side, i / side].map(|site| f64::from(site) + rng.uniform(-0.2, 0.2)))
        .collect();
    let mut x = rng.vector(3 * rest.len(), -0.1, 0.1);
    for (position, &[u, v]) in x.as_chunks_mut().0.iter_mut().zip(&rest) {
        *position = add(*position, [1.05 * u, 0.97 * v, (0.3 * u).sin() * (0.2 * v).cos()]);
    }

    let mut triangles = Vec::new();
    for a in (0..side * (side - 1)).filter(|a| a % side + 1 < side) {
        let (b, c, d) = (a + 1, a + side + 1, a + side);
        let rising = rng.uniform(0.0, 1.0) < 0.5;
        for corners in if rising { [[a, b, c], [a, c, d]] } else { [[a, b, d], [b, c, d]] } {
            let [p, q, r] = corners.map(|corner| rest[corner as usize]);
            let (e, f) = ([q[0] - p[0], q[1] - p[1]], [r[0] - p[0], r[1] - p[1]]);
            let det = e[0] * f[1] - e[1] * f[0];
            let rest_inverse = [[f[1] / det, -f[0] / det], [-e[1] / det, e[0] / det]];
            triangles.push(Triangle { corners, rest_area: 0.5 * det, rest_inverse });
        }
    }
    let mut owners = HashMap::new();
    let mut hinges = Vec::new();
    for (index, &Triangle { corners: [a, b, c], .. }) in (0..).zip(&triangles) {
        for (from, to) in [(a, b), (b, c), (c, a)] {
            if let Some(other) = owners.insert((from.min(to), from.max(to)), index) {
                hinges.push([other, index]);
            }
        }
    }
    (x, Data { triangles, hinges, mu: 1.0, lambda: 1.5, bending: 0.2 })
}

fn add(a: Vec3, b: Vec3) -> Vec3 {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

fn sub(a: Vec3, b: Vec3) -> Vec3 {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn scale(s: f64, a: Vec3) -> Vec3 {
    [s * a[0], s * a[1], s * a[2]]
}

fn combine(s: f64, a: Vec3, t: f64, b: Vec3) -> Vec3 {
    add(scale(s, a), scale(t, b))
}

fn dot(a: Vec3, b: Vec3) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: Vec3, b: Vec3) -> Vec3 {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

impl Triangle {
    fn edges(&self, vertices: &[Vec3]) -> (Vec3, Vec3) {
        let [a, b, c] = self.corners.map(|corner| vertices[corner as usize]);
        (sub(b, a), sub(c, a))
    }

    /// The columns of the deformation gradient.
    fn deformation(&self, e: Vec3, f: Vec3) -> (Vec3, Vec3) {
        let m = self.rest_inverse;
        (combine(m[0][0], e, m[1][0], f), combine(m[0][1], e, m[1][1], f))
    }
}

/// The entries uu, vv and uv of Green's strain.
fn strain(u: Vec3, v: Vec3) -> [f64; 3] {
    [0.5 * (dot(u, u) - 1.0), 0.5 * (dot(v, v) - 1.0), 0.5 * dot(u, v)]
}

fn density([uu, vv, uv]: [f64; 3], data: &Data) -> f64 {
    data.mu * (uu * uu + vv * vv + 2.0 * uv * uv) + 0.5 * data.lambda * (uu + vv).powi(2)
}

pub fn objective(x: &[f64], data: &Data) -> f64 {
    let vertices: &[Vec3] = x.as_chunks().0;
    let mut normals = Vec::with_capacity(data.triangles.len());
    let mut energy = 0.0;
    for triangle in &data.triangles {
        let (e, f) = triangle.edges(vertices);
        let (u, v) = triangle.deformation(e, f);
        energy += triangle.rest_area * density(strain(u, v), data);
        let normal = cross(e, f);
        normals.push(scale(1.0 / dot(normal, normal).sqrt(), normal));
    }
    for &[a, b] in &data.hinges {
        energy += data.bending * (1.0 - dot(normals[a as usize], normals[b as usize]));
    }
    energy
}

pub fn by_hand(x: &[f64], dx: &mut [f64], data: &Data) -> f64 {
    let vertices: &[Vec3] = x.as_chunks().0;
    let d_vertices: &mut [Vec3] = dx.as_chunks_mut().0;
    let unit_normal = |triangle: &Triangle| {
        let (e, f) = triangle.edges(vertices);
        let normal = cross(e, f);
        let inverse_length = 1.0 / dot(normal, normal).sqrt();
        (scale(inverse_length, normal), inverse_length)
    };
    let normals: Vec<(Vec3, f64)> = data.triangles.iter().map(unit_normal).collect();
    let mut neighbours = vec![[0.0; 3]; normals.len()];
    let mut energy = 0.0;
    for hinge in &data.hinges {
        let [a, b] = hinge.map(|triangle| triangle as usize);
        energy += data.bending * (1.0 - dot(normals[a].0, normals[b].0));
        neighbours[a] = add(neighbours[a], normals[b].0);
        neighbours[b] = add(neighbours[b], normals[a].0);
    }

    // Stretching waits for this pass, so that each triangle scatters once.
    let around = normals.into_iter().zip(neighbours);
    for (triangle, ((normal, inverse_length), sum)) in data.triangles.iter().zip(around) {
        let (e, f) = triangle.edges(vertices);
        let (u, v) = triangle.deformation(e, f);
        let [uu, vv, uv] = strain(u, v);
        energy += triangle.rest_area * density([uu, vv, uv], data);
        let shear = 2.0 * data.mu * triangle.rest_area;
        let pressure = data.lambda * triangle.rest_area * (uu + vv);
        let d_u = combine(shear * uu + pressure, u, shear * uv, v);
        let d_v = combine(shear * uv, u, shear * vv + pressure, v);
        let across = sub(sum, scale(dot(sum, normal), normal));
        let d_cross = scale(-data.bending * inverse_length, across);
        let m = triangle.rest_inverse;
        let d_e = add(combine(m[0][0], d_u, m[0][1], d_v), cross(f, d_cross));
        let d_f = add(combine(m[1][0], d_u, m[1][1], d_v), cross(d_cross, e));
        let [a, b, c] = triangle.corners.map(|corner| corner as usize);
        d_vertices[a] = sub(d_vertices[a], add(d_e, d_f));
        d_vertices[b] = add(d_vertices[b], d_e);
        d_vertices[c] = add(d_vertices[c], d_f);
    }
    energy
}

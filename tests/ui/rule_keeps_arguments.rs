use autodiff::rule;

struct Mesh(f64);

#[rule(area_reverse, Reverse, Const, Active, Active)]
fn area(mesh: &Mesh, x: f64) -> f64 {
    mesh.0 * x
}

fn area_reverse(mesh: &Mesh, _: f64, _: &f64, seed: f64) -> f64 {
    mesh.0 * seed
}

#[rule(volume_forward, Forward, Const, Dual, Dual)]
fn volume(mesh: Mesh, x: f64) -> f64 {
    mesh.0 * x
}

fn volume_forward(mesh: Mesh, _: f64, dx: f64, _: &f64) -> f64 {
    mesh.0 * dx
}

fn main() {}

use autodiff::Differentiable;

struct Mesh;

#[derive(Differentiable)]
struct Model {
    weight: f64,
    mesh: Mesh,
}

#[derive(Differentiable)]
struct Skipping {
    weight: f64,
    #[differentiable(skip)]
    mesh: Mesh,
}

fn main() {}

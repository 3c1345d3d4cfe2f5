use autodiff::Differentiable;

#[derive(Differentiable)]
union Bits {
    float: f64,
    integer: u64,
}

#[derive(Differentiable)]
#[repr(C, packed)]
struct Packed(u8, f64);

#[derive(Differentiable)]
struct UnknownOption(#[differentiable(ignore)] f64);

#[derive(Differentiable)]
enum SkippedVariant {
    #[differentiable(skip)]
    Only(f64),
}

fn main() {}

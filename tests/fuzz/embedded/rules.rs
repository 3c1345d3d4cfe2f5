#[derive(Clone, autodiff::Differentiable)]
pub struct State<List> {
    pub value: f64,
    pub list: List,
    #[differentiable(skip)]
    pub skipped: f64,
}

/// Gives the bodies below slope zero, as a solver's has.
#[autodiff::inactive]
fn frozen(value: f64) -> f64 {
    value
}

fn tanh_forward(_: f64, tangent: f64, result: &f64) -> f64 {
    tangent * (1.0 - result * result)
}

fn tanh_reverse(_: f64, result: &f64, seed: f64) -> f64 {
    seed * (1.0 - result * result)
}

/// A diagonal Jacobian is its own transpose, so this and the next serve both modes.
fn sines_rule(values: &mut [f64], shadows: &mut [f64]) {
    shadows.iter_mut().zip(values).for_each(|(shadow, value)| *shadow *= value.cos());
}

fn advance_rule(state: &mut State<()>, shadow: &mut State<()>) {
    shadow.value *= state.value.cos();
}

macro_rules! ruled {
    ($module:ident: $($mode:ident $tanh:ident $by_value:ident $by_reference:ident),*) => {
        pub mod $module {
            use super::*;

            $(#[autodiff::rule($tanh, $mode, $by_value, $by_value)])*
            pub fn tanh(value: f64) -> f64 {
                frozen(value).tanh()
            }

            $(#[autodiff::rule(sines_rule, $mode, $by_reference)])*
            pub fn sines(values: &mut [f64]) {
                values.iter_mut().for_each(|value| *value = frozen(*value).sin());
            }

            $(#[autodiff::rule(advance_rule, $mode, $by_reference)])*
            pub fn advance(state: &mut State<()>) {
                state.value = frozen(state.value).sin();
            }
        }
    };
}

ruled!(both_rules: Forward tanh_forward Dual Dual, Reverse tanh_reverse Active Duplicated);
ruled!(forward_rules: Forward tanh_forward Dual Dual);
ruled!(reverse_rules: Reverse tanh_reverse Active Duplicated);

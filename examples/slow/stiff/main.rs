//! Follows a travelling front of Fisher's equation with diffsol's BDF solver and a sparse Jacobian.
//!
//! Diffusion on a fine grid is stiff: an explicit method would need over 10,000 steps. The front has a
//! closed form, against which the result is checked.

use std::error::Error;

use autodiff::{Pattern, jvp, sparse_jacobian, sparsity};
use diffsol::{
    ConstantOp, FaerContext, FaerSparseLU, FaerSparseMat, FaerVec, Matrix, NonLinearOp,
    NonLinearOpJacobian, OdeBuilder, OdeEquations, OdeEquationsRef, OdeSolverMethod, Op,
    ParameterisedOp, UnitCallable, Vector,
};
use faer::sparse::{Pair, SymbolicSparseColMat};

type M = FaerSparseMat<f64>;
type V = FaerVec<f64>;

const POINTS: usize = 2000;
const LENGTH: f64 = 80.0;
const SPACING: f64 = LENGTH / (POINTS + 1) as f64;
const END: f64 = 10.0;

/// `u_t = u_xx + u (1 - u)`, with one beyond the left end and zero beyond the right.
fn rate(u: &[f64]) -> Vec<f64> {
    let at = |i: usize| {
        let left = if i == 0 { 1.0 } else { u[i - 1] };
        let right = u.get(i + 1).copied().unwrap_or(0.0);
        (left - 2.0 * u[i] + right) / (SPACING * SPACING) + u[i] * (1.0 - u[i])
    };
    (0..u.len()).map(at).collect()
}

fn front(t: f64) -> Vec<f64> {
    let place = |i: usize| (i + 1) as f64 * SPACING - 0.45 * LENGTH;
    (0..POINTS)
        .map(|i| (1.0 + (place(i) / 6.0_f64.sqrt() - 5.0 * t / 6.0).exp()).powi(-2))
        .collect()
}

/// The equations, their right-hand side and their initial state, all in one.
///
/// diffsol's builder would look for the pattern by putting NaN through a product with the Jacobian. So the
/// equations are spelled out, and say what their pattern is.
struct Fisher {
    pattern: Pattern,
    context: FaerContext,
}

impl Op for Fisher {
    type T = f64;
    type V = V;
    type M = M;
    type C = FaerContext;

    fn context(&self) -> &FaerContext {
        &self.context
    }

    fn nstates(&self) -> usize {
        POINTS
    }

    fn nout(&self) -> usize {
        POINTS
    }

    fn nparams(&self) -> usize {
        0
    }
}

impl ConstantOp for Fisher {
    fn call_inplace(&self, t: f64, u: &mut V) {
        *u = V::from_vec(front(t), self.context);
    }
}

impl NonLinearOp for Fisher {
    fn call_inplace(&self, u: &V, _: f64, du: &mut V) {
        *du = V::from_vec(rate(&u.clone_as_vec()), self.context);
    }
}

impl NonLinearOpJacobian for Fisher {
    fn jac_mul_inplace(&self, u: &V, _: f64, v: &V, product: &mut V) {
        let (_, tangent) = jvp(rate, &u.clone_as_vec()[..], &v.clone_as_vec()[..]);
        *product = V::from_vec(tangent, self.context);
    }

    fn jacobian_sparsity(&self) -> Option<SymbolicSparseColMat<usize>> {
        let pairs =
            Vec::from_iter(self.pattern.pairs().map(|(row, column)| Pair::new(row, column)));
        Some(SymbolicSparseColMat::try_new_from_indices(POINTS, POINTS, &pairs).ok()?.0)
    }

    fn jacobian_inplace(&self, u: &V, _: f64, jacobian: &mut M) {
        jacobian.inner_mut()[0] = (&sparse_jacobian(rate, &u.clone_as_vec(), &self.pattern)).into();
    }
}

impl<'a> OdeEquationsRef<'a> for Fisher {
    type Rhs = &'a Fisher;
    type Init = &'a Fisher;
    type Mass = ParameterisedOp<'a, UnitCallable<M>>;
    type Out = ParameterisedOp<'a, UnitCallable<M>>;
    type Root = ParameterisedOp<'a, UnitCallable<M>>;
    type Reset = ParameterisedOp<'a, UnitCallable<M>>;
}

impl OdeEquations for Fisher {
    fn rhs(&self) -> &Fisher {
        self
    }

    fn init(&self) -> &Fisher {
        self
    }

    fn mass(&self) -> Option<<Self as OdeEquationsRef<'_>>::Mass> {
        None
    }

    fn set_params(&mut self, _: &V) {}

    fn get_params(&self, _: &mut V) {}
}

fn main() -> Result<(), Box<dyn Error>> {
    let pattern = sparsity(rate, &[0.0; POINTS]);
    println!("{POINTS} unknowns, {} entries, {} colours", pattern.nonzeros(), pattern.colours());

    let equations = Fisher { pattern, context: FaerContext::default() };
    let problem = OdeBuilder::<M>::new().rtol(1e-7).atol([1e-13]).build_from_eqn(equations)?;
    let mut solver = problem.bdf::<FaerSparseLU<f64>>()?;
    let mut steps = 0;
    while solver.state().t < END {
        solver.step()?;
        steps += 1;
    }
    let found = solver.interpolate(END)?.clone_as_vec();
    let errors = found.iter().zip(front(END)).map(|(found, exact)| (found - exact).abs());
    let error = errors.max_by(f64::total_cmp).unwrap_or(f64::NAN);
    println!("{steps} steps, largest error {error:.1e}");
    // With a wrong Jacobian, Newton's method converges only for tiny steps.
    if error < 1e-3 && steps < 500 {
        Ok(())
    } else {
        Err("the front is wrong, or took too many steps".into())
    }
}

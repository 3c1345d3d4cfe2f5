//! Minimises the Rosenbrock function with `argmin`: by L-BFGS with `grad`, and by Newton's method
//! in a trust region with `hessian`.

use argmin::core::{CostFunction, Error, Executor, Gradient, Hessian, State};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::quasinewton::LBFGS;
use argmin::solver::trustregion::{Steihaug, TrustRegion};
use autodiff::{grad, hessian};

const START: [f64; 6] = [1.8, -1.0, 0.5, -0.4, 1.5, 0.8];

/// A curved valley, whose lowest point has every coordinate at 1.
fn rosenbrock(x: &[f64]) -> f64 {
    x.windows(2).map(|w| 100.0 * (w[1] - w[0] * w[0]).powi(2) + (1.0 - w[0]).powi(2)).sum()
}

struct Valley;

impl CostFunction for Valley {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, x: &Vec<f64>) -> Result<f64, Error> {
        Ok(rosenbrock(x))
    }
}

impl Gradient for Valley {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, x: &Vec<f64>) -> Result<Vec<f64>, Error> {
        Ok(grad(rosenbrock, x.as_slice()))
    }
}

impl Hessian for Valley {
    type Param = Vec<f64>;
    type Hessian = Vec<Vec<f64>>;

    fn hessian(&self, x: &Vec<f64>) -> Result<Vec<Vec<f64>>, Error> {
        let matrix = hessian(rosenbrock, x);
        Ok((0..matrix.rows()).map(|row| matrix[row].to_vec()).collect())
    }
}

fn report(method: &str, state: &impl State<Param = Vec<f64>>) -> Result<(), Error> {
    let best = state.get_best_param().ok_or(Error::msg("the solver gave no result"))?;
    let distance = best.iter().map(|x| (x - 1.0).powi(2)).sum::<f64>().sqrt();
    println!("{method:6}  {:3} iterations, {distance:.1e} from the minimum", state.get_iter());
    if distance < 1e-6 { Ok(()) } else { Err(Error::msg(format!("{method} stopped at {best:?}"))) }
}

fn main() -> Result<(), Error> {
    let lbfgs = LBFGS::new(MoreThuenteLineSearch::new(), 7);
    let solved = Executor::new(Valley, lbfgs)
        .configure(|state| state.param(START.to_vec()).max_iters(100))
        .run()?;
    report("L-BFGS", solved.state())?;

    // With a wrong Hessian it would still descend, but not arrive in so few iterations.
    let newton = TrustRegion::new(Steihaug::new().with_max_iters(20));
    let solved = Executor::new(Valley, newton)
        .configure(|state| state.param(START.to_vec()).max_iters(40).target_cost(1e-20))
        .run()?;
    report("Newton", solved.state())
}

//! Simulates a cluster of Lennard-Jones atoms. Only the energy is written down: the forces are its
//! gradient, and the total energy stays constant only if they are right.

use std::process::ExitCode;

use autodiff::{Differentiable, autodiff};

const TIME_STEP: f64 = 0.002;
const STEPS: usize = 2000;

/// In units where an atom's mass and diameter, and the depth of a bond, are all 1.
#[derive(Differentiable)]
struct Cluster {
    positions: Vec<[f64; 3]>,
}

impl Cluster {
    /// Three atoms a side. A cubic lattice is unstable, so a slight twist makes it collapse.
    fn twisted_cube() -> Self {
        let atom = |index: u8| {
            let [x, y, z] = [index % 3, index / 3 % 3, index / 9].map(|k| 1.15 * f64::from(k));
            [x + 0.05 * y * z, y - 0.03 * x * z, z]
        };
        Self { positions: (0..27).map(atom).collect() }
    }

    // Defines `d_energy(&self, gradient: &mut Self, seed: f64) -> f64`.
    #[autodiff(d_energy, Reverse, Duplicated, Active)]
    fn energy(&self) -> f64 {
        let mut energy = 0.0;
        for (index, a) in self.positions.iter().enumerate() {
            for b in &self.positions[..index] {
                let distance_squared: f64 = a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum();
                let attraction = distance_squared.powi(-3);
                energy += 4.0 * attraction * (attraction - 1.0);
            }
        }
        energy
    }

    fn forces(&self) -> Vec<[f64; 3]> {
        let mut downhill = self.zeroed();
        self.d_energy(&mut downhill, -1.0);
        downhill.positions
    }
}

fn advance(values: &mut [[f64; 3]], rates: &[[f64; 3]], time: f64) {
    for (value, rate) in values.as_flattened_mut().iter_mut().zip(rates.as_flattened()) {
        *value += time * rate;
    }
}

fn main() -> ExitCode {
    let mut cluster = Cluster::twisted_cube();
    let mut velocities = vec![[0.0; 3]; cluster.positions.len()];
    let mut forces = cluster.forces();
    let initial_energy = cluster.energy();
    let (mut worst_drift, mut most_kinetic) = (0.0, 0.0);

    println!("step  potential  kinetic      total");
    for step in 1..=STEPS {
        // Velocity Verlet.
        advance(&mut velocities, &forces, TIME_STEP / 2.0);
        advance(&mut cluster.positions, &velocities, TIME_STEP);
        forces = cluster.forces();
        advance(&mut velocities, &forces, TIME_STEP / 2.0);

        let potential = cluster.energy();
        let kinetic: f64 = velocities.as_flattened().iter().map(|v| 0.5 * v * v).sum();
        let drift = (potential + kinetic - initial_energy).abs();
        // Unlike `max`, this keeps a NaN.
        worst_drift = std::cmp::max_by(worst_drift, drift, f64::total_cmp);
        most_kinetic = kinetic.max(most_kinetic);
        if step % (STEPS / 8) == 0 {
            println!("{step:4}  {potential:9.4}  {kinetic:7.4}  {:9.4}", potential + kinetic);
        }
    }

    // Relative to the motion, since atoms that felt no force would conserve energy too.
    let relative_drift = worst_drift / most_kinetic;
    println!("\nthe total strayed by {relative_drift:.1e} of the greatest kinetic energy");
    if relative_drift < 1e-3 {
        ExitCode::SUCCESS
    } else {
        eprintln!("energy is not conserved");
        ExitCode::FAILURE
    }
}

//! The project whose rebuilds `./x.py bench --edit-loop` times: the energy of a jointed arm.

use nalgebra::{DMatrix, DVector, UnitQuaternion, Vector3};

// The benchmark edits this line.
const STIFFNESS: f64 = 1.0;

#[cfg_attr(feature = "derivative", autodiff::autodiff(d_energy, Reverse, Duplicated, Active))]
fn energy(angles: &[f64]) -> f64 {
    let (mut tip, mut turn) = (Vector3::zeros(), UnitQuaternion::identity());
    for joint in angles.chunks(3) {
        turn *= UnitQuaternion::from_euler_angles(joint[0], joint[1], joint[2]);
        tip += turn * Vector3::x();
    }
    let size = angles.len();
    let coupling = DMatrix::from_fn(size, size, |i, j| STIFFNESS / (1 + i.abs_diff(j)) as f64);
    let angles = DVector::from_column_slice(angles);
    (tip - Vector3::new(1.0, 1.5, 0.5)).norm_squared() + angles.dot(&(coupling * &angles))
}

fn main() {
    let angles = std::hint::black_box([0.1, 0.4, -0.3, 0.7, 0.2, -0.5]);
    println!("energy {}", energy(&angles));

    #[cfg(feature = "derivative")]
    {
        let mut gradient = [0.0; 6];
        d_energy(&angles, &mut gradient, 1.0);
        let along_all = |step: f64| energy(&angles.map(|angle| angle + step));
        let slope = (along_all(1e-6) - along_all(-1e-6)) / 2e-6;
        assert!((gradient.iter().sum::<f64>() / slope - 1.0).abs() < 1e-6, "wrong gradient");
    }
}

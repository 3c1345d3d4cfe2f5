"""Lets `scipy.optimize` relax four atoms, by a gradient from the Rust module `cluster`."""

import sys

import cluster
import numpy as np
from numpy.typing import NDArray
from scipy import optimize

Floats = NDArray[np.float64]


def objective(coordinates: Floats) -> tuple[float, Floats]:
    # All x come first, then all y and all z. So Rust is given a transposed view.
    energy, gradient = cluster.energy_and_gradient(coordinates.reshape(3, -1).T)
    return energy, gradient.T.ravel()


def main() -> int:
    start = np.array([0.0, 1.3, 0.2, 0.4, 0.0, 0.1, 1.2, 0.3, 0.0, -0.1, 0.2, 1.4])
    error = optimize.check_grad(lambda x: objective(x)[0], lambda x: objective(x)[1], start)
    result = optimize.minimize(objective, start, jac=True, method="BFGS")
    print(f"the gradient is within {error:.0e} of finite differences")
    print(f"energy {result.fun:.6f} after {result.nfev} evaluations")

    refusal = ""
    try:
        objective(np.zeros(6))
    except ValueError as collision:
        refusal = str(collision)
    print(f"a bad start raises ValueError: {refusal}")

    # In a regular tetrahedron each of the six pairs is at the bottom of its well, of depth 1.
    is_right = error < 1e-5 and abs(result.fun + 6) < 1e-8
    return 0 if is_right and refusal == "atoms 0 and 1 are in one place" else 1


if __name__ == "__main__":
    sys.exit(main())

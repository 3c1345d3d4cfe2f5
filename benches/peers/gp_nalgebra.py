"""benches/linalg/gp_nalgebra.rs, for JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from common import Data, Lcg
from jax.scipy.linalg import cho_solve

DIMENSIONS = 4


def setup(large: bool) -> tuple[np.ndarray, Data]:
    points = Lcg(3).matrix(700 if large else 150, DIMENSIONS, -2.0, 2.0)
    return np.array([0.1, -0.2, 0.3, 0.0, 0.2, -2.0]), (points.T, np.sin(points.sum(axis=1)))


def objective(x: jax.Array, data: Data) -> jax.Array:
    points, targets = data
    distances = sum(jnp.exp(x[d]) * (p[:, None] - p[None, :]) ** 2 for d, p in enumerate(points))
    signal = jnp.exp(x[DIMENSIONS] - 0.5 * distances)
    covariance = signal + jnp.eye(len(targets)) * jnp.exp(x[DIMENSIONS + 1])
    factor = jnp.linalg.cholesky(covariance, symmetrize_input=False)
    return 0.5 * targets @ cho_solve((factor, True), targets) + jnp.log(jnp.diag(factor)).sum()

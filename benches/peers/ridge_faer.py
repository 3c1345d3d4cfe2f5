"""benches/linalg/ridge_faer.rs, for JAX."""

import jax
import jax.numpy as jnp
import numpy as np
from common import Data, Lcg
from jax.scipy.linalg import cho_solve

RIDGE = 0.5


def setup(large: bool) -> tuple[np.ndarray, Data]:
    """faer fills its matrices by columns, and `x` holds the map's columns as rows."""
    rows, inputs, features = (1200, 400, 300) if large else (160, 64, 48)
    random = Lcg(21)
    data = tuple(random.matrix(columns, rows, -1.0, 1.0).T for columns in (inputs, 8, inputs, 8))
    return random.matrix(features, inputs, -0.1, 0.1), data


def objective(x: jax.Array, data: Data) -> jax.Array:
    train, train_targets, test, test_targets = data
    features = train @ x.T
    gram = features.T @ features + RIDGE * jnp.eye(len(x))
    factor = jnp.linalg.cholesky(gram, symmetrize_input=False)
    weights = cho_solve((factor, True), features.T @ train_targets)
    return 0.5 * ((test @ (x.T @ weights) - test_targets) ** 2).sum()

"""benches/linalg/mlp_ndarray.rs, for JAX."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from common import Data, Lcg

LAYERS = 3


def setup(large: bool) -> tuple[list[np.ndarray], Data]:
    batch, width = (512, 384) if large else (64, 64)
    random, scale = Lcg(9), math.sqrt(3 / width)
    data = tuple(random.matrix(batch, width, -1.0, 1.0) for _ in range(2))
    return [random.matrix(width, width, -scale, scale) for _ in range(LAYERS)], data


def objective(x: list[jax.Array], data: Data) -> jax.Array:
    activations, targets = data
    for weights in x:
        z = activations @ weights
        activations = z / (1 + jnp.abs(z))
    return 0.5 * ((activations - targets) ** 2).sum()

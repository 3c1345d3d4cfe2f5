"""What the ports to JAX share."""

import numpy as np

Data = tuple[np.ndarray, ...]


class Lcg:
    """The kernels' generator of random data."""

    def __init__(self, state: int) -> None:
        self.state = state

    def uniform(self, low: float, high: float) -> float:
        self.state = (self.state * 6364136223846793005 + 1) % 2**64
        return low + (high - low) * (self.state >> 11) / 2**53

    def matrix(self, rows: int, columns: int, low: float, high: float) -> np.ndarray:
        """Fills one row after another."""
        entries = [self.uniform(low, high) for _ in range(rows * columns)]
        return np.array(entries).reshape(rows, columns)

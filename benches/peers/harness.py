"""Does for JAX's gradient of a port what harness.rs does for ours: `harness.py PORT small|large`.

It performs the task on each line of the input, and prints the numbers that result on one line.
"""

import importlib
import math
import os
import sys
import time
from collections.abc import Callable, Sequence

MIN_ROUNDS = 7
MIN_SECONDS = 1.5


def confine() -> None:
    """Leaves one core, as ours has. The libraries count the cores when they are loaded."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


def times(works: Sequence[Callable[[], object]]) -> list[float]:
    """The shortest time of each piece of work in seconds, over interleaved rounds."""
    best, rounds, begin = [math.inf] * len(works), 0, time.perf_counter()
    while rounds < MIN_ROUNDS or time.perf_counter() - begin < MIN_SECONDS:
        for at, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[at] = min(best[at], time.perf_counter() - start)
        rounds += 1
    return best


def main(name: str, size: str) -> None:
    confine()
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    # Spares each call a switch of threads.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    port = importlib.import_module(name)
    # The data is an argument, so that it is no more a constant here than in Rust.
    x, data = jax.device_put(port.setup(size == "large"))

    def compiled(function: Callable[..., object]) -> Callable[[], object]:
        executable = jax.jit(function).lower(x, data).compile()
        return lambda: jax.block_until_ready(executable(x, data))

    works = [compiled(port.objective), compiled(jax.value_and_grad(port.objective))]
    for task in sys.stdin:
        if task == "time\n":
            numbers = times(works)
        else:
            results = jax.tree.leaves([work() for work in works])
            numbers = [number for array in results for number in array.ravel().tolist()]
        print(*numbers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

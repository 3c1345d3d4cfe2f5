"""Waiting for several programs at once."""

import os
from collections.abc import Callable, Iterable
from multiprocessing.pool import ThreadPool
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item], at_once: int | None = None
) -> list[Result]:
    # Unlike an executor, this pool does not finish its work after Ctrl-C.
    with ThreadPool(at_once or os.cpu_count()) as pool:
        return pool.map(work, items, chunksize=1)

"""Spreading work over the cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import cv2

T = TypeVar("T")
R = TypeVar("R")


def _run(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    cv2.setNumThreads(1)
    return [function(item) for item in items]


def ordered_map(function: Callable[[T], R], items: Sequence[T], chunk: int = 128) -> Iterator[R]:
    """`map` in one process per core, `chunk` items at a time. Little work stays in this process.

    Processes, because dlib's detector holds the interpreter lock.
    """
    if len(items) > 2 * chunk:
        import joblib

        if (workers := joblib.cpu_count()) > 1:
            with joblib.parallel_config("loky", idle_worker_timeout=5):
                pool = joblib.Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
                parts = (items[start : start + chunk] for start in range(0, len(items), chunk))
                for results in pool(joblib.delayed(_run)(function, part) for part in parts):
                    yield from results
            return
    yield from map(function, items)

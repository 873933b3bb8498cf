"""Threads over blocks of examinees."""

import ctypes
import itertools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from irt_core.arrays import Floats
from irt_core.errors import InputError

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

_BLAS_THREAD_CONTROLS = ("scipy_openblas_{}_num_threads64_", "openblas_{}_num_threads", "MKL_{}_Num_Threads")


class Workers:
    def __init__(self, pool: ThreadPoolExecutor, threads: int) -> None:
        self._pool, self.threads = pool, threads
        self._scratch = threading.local()

    def map(self, work: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> list[_Result]:
        """Results in the order of the tasks, so that sums do not depend on the number of threads."""
        results: list[Any] = [None] * len(tasks)
        turns = itertools.count()

        def drain() -> None:
            while (turn := next(turns)) < len(tasks):
                results[turn] = work(tasks[turn])

        helpers = [self._pool.submit(drain) for _ in range(min(self.threads, len(tasks)) - 1)]
        drain()
        for helper in helpers:
            helper.result()
        return results

    def stream(self, work: Callable[[_Task], _Result], tasks: Sequence[_Task]) -> Iterator[_Result]:
        """As `map`, a few tasks at a time, for results too large to hold all at once."""
        for first in range(0, len(tasks), 2 * self.threads):
            yield from self.map(work, tasks[first : first + 2 * self.threads])

    def scratch(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Floats:
        """This thread's reusable array of that name. Fresh ones would cost more in page faults than
        in use.
        """
        size = math.prod(shape) * np.dtype(dtype).itemsize
        buffers = vars(self._scratch)
        if len(buffers.get(name, ())) < size:
            buffers[name] = np.empty(size, np.uint8)
        array: Floats = buffers[name][:size].view(dtype).reshape(shape)
        return array


@contextmanager
def start_workers(threads: int | None) -> Iterator[Workers]:
    """Workers that end with the block. A pool that outlived it would not survive a fork."""
    if threads is None:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise InputError(f"threads must be 1 or more, not {threads}.")
    with _single_threaded_blas, ThreadPoolExecutor(threads) as pool:
        yield Workers(pool, threads)


class _SingleThreadedBlas:
    """Holds numpy's BLAS to one thread while any workers run, as its own threads would fight ours."""

    def __init__(self) -> None:
        self._lock, self._users, self._previous = threading.Lock(), 0, 1

    def __enter__(self) -> None:
        with self._lock:
            if (controls := _blas_controls()) and not self._users:
                self._previous = controls[0]()
                controls[1](1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if (controls := _blas_controls()) and not self._users:
                controls[1](self._previous)


@cache
def _blas_controls() -> tuple[Callable[[], int], Callable[[int], None]] | None:
    """The getter and setter of the thread count, where the BLAS that numpy links to has them."""
    library = ctypes.CDLL(import_module("numpy._core._multiarray_umath").__file__)
    for pattern in _BLAS_THREAD_CONTROLS:
        names = [pattern.format(verb.title() if "MKL" in pattern else verb) for verb in ("get", "set")]
        if all(hasattr(library, name) for name in names):
            return getattr(library, names[0]), getattr(library, names[1])
    return None


_single_threaded_blas = _SingleThreadedBlas()

"""A pool of threads for GIL-free kernels, with BLAS held to one thread while it is open."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import Any, Self, TypeVar

from threadpoolctl import ThreadpoolController

from ..messages.progress import track

T = TypeVar("T")
R = TypeVar("R")


def thread_count(n_jobs: int | None, cores: int = 0) -> int:
    """As in scikit-learn, −1 is every core and −2 all but one; None is every core too."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    return (
        int(n_jobs) if n_jobs and n_jobs > 0 else max(1, (cores or _cores()) + 1 + (n_jobs or -1))
    )


@cache
def _cores() -> int:
    """Within the affinity mask and a container's quota, which are slow to read for each call."""
    from joblib import cpu_count

    return cpu_count()


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """The limit is process-wide, so the first caller in sets it and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0

    def acquire(self) -> None:
        with self.lock:
            if self.users == 0:
                self.limit = _blas().limit(limits=1)
            self.users += 1

    def release(self) -> None:
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.limit.restore_original_limits()


_serial_blas = _SerialBlas()


class Threads:
    """Threads exist only inside `with`, so none is left behind and a fork finds none."""

    def __init__(self, n_jobs: int | None = None) -> None:
        self.count = thread_count(n_jobs)

    def __enter__(self) -> Self:
        _serial_blas.acquire()
        self._pool: ThreadPoolExecutor | None = None
        return self

    def __exit__(self, *error: object) -> None:
        try:
            if self._pool:
                self._pool.shutdown(cancel_futures=True)
        finally:
            _serial_blas.release()

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        items = list(items)
        if len(items) == 1:
            return map(function, items)
        results = map(function, items) if self.count == 1 else self._map_on_pool(function, items)
        return track(results, len(items))

    def _map_on_pool(self, function: Callable[[T], R], items: list[T]) -> Iterator[R]:
        """Only a few results wait at a time, which bounds their memory."""
        self._pool = self._pool or ThreadPoolExecutor(self.count, "gpukselect")
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > 2 * self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

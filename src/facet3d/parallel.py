"""Work on many items at once: in input order, in bounded memory, on any executor."""

import contextlib
import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from facet3d.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int | None], None]
"""Called with the number of items done and their total, if that is known."""

# Enough that one slow item at the head of the queue leaves no worker idle.
_QUEUED_PER_JOB = 4

_blas_lock = threading.Lock()
_blas_limit = contextlib.ExitStack()
_blas_users = 0
_modules_at_limit = 0


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS from starting threads of its own on cores that are already busy.

    The setting is process-wide and uses may overlap in any order, so the last to leave restores it.
    """
    global _blas_users, _modules_at_limit
    with _blas_lock:
        # An import since the limit was set may have loaded another BLAS, as SciPy does.
        if _blas_users == 0 or _modules_at_limit != len(sys.modules):
            _blas_limit.enter_context(threadpool_limits(1, user_api="blas"))
            _modules_at_limit = len(sys.modules)
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
) -> Generator[Result, None, None]:
    """Like `map`, on `executor` or else on local threads, taking only a few items ahead of the consumer.

    `jobs` is how many items are worked on at once: by default, one for each core.
    """
    with contextlib.closing(submit_ahead(function, items, executor, jobs)) as submitted:
        for _, future in submitted:
            yield future.result()


def submit_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None, jobs: int | None
) -> Generator[tuple[Item, Future[Result]], None, None]:
    """Each item with its future, in order. Closing the generator cancels the work that has not begun."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, not {jobs}.")
    jobs = jobs or core_count()
    waiting = iter(items)
    queued: deque[tuple[Item, Future[Result]]] = deque()
    with single_threaded_blas(), ThreadPoolExecutor(jobs, "facet3d") as threads:
        submit = (executor or threads).submit
        try:
            while True:
                room = _QUEUED_PER_JOB * jobs - len(queued)
                queued.extend((item, submit(function, item)) for item in itertools.islice(waiting, room))
                if not queued:
                    return
                yield queued.popleft()
        finally:
            for _, future in queued:
                future.cancel()


def with_progress(
    results: Iterable[Result], total: int | None, progress: Progress | None
) -> Iterator[Result]:
    """Pass the results on, reporting before the first and with each one."""
    if progress:
        progress(0, total)
    for done, result in enumerate(results, 1):
        if progress:
            progress(done, total)
        yield result

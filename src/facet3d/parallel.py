"""Work on many items at once: in input order, in bounded memory, on any executor."""

import contextlib
import functools
import itertools
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import threadpool_limits

from facet3d.errors import UsageError

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[int, int | None], None]
"""Called with the number of items done and their total, if that is known."""

# Enough that one slow item at the head of the queue leaves no worker idle.
_QUEUED_PER_JOB = 4

_job_limit: ContextVar[int | None] = ContextVar("job_limit", default=None)

_blas_lock = threading.Lock()
_blas_limit = contextlib.ExitStack()
_blas_users = 0
_modules_at_limit = 0


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def job_count(jobs: int | None = None) -> int:
    """`jobs` if it is given, or else the limit that holds here, or else one for each core."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, not {jobs}.")
    return jobs or _job_limit.get() or core_count()


@contextlib.contextmanager
def limited_to(jobs: int | None) -> Iterator[None]:
    """Make `jobs` the default of every map that this thread runs inside, however deep the call."""
    token = _job_limit.set(job_count(jobs))
    try:
        yield
    finally:
        _job_limit.reset(token)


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

    `jobs` is how many items are worked on at once: see `job_count`. Maps inside `function` share those
    jobs, so nesting adds no busy threads.
    """
    jobs = job_count(jobs)
    if executor is None or isinstance(executor, ThreadPoolExecutor):
        spare = jobs // max(len(items), 1) if executor is None and isinstance(items, Sized) else 1
        function = functools.partial(_within, max(spare, 1), function)
    if executor is None and jobs == 1:
        with single_threaded_blas():
            yield from map(function, items)
        return
    with contextlib.closing(submit_ahead(function, items, executor, jobs)) as submitted:
        for _, future in submitted:
            yield future.result()


def _within(jobs: int, function: Callable[[Item], Result], item: Item) -> Result:
    with limited_to(jobs):
        return function(item)


def submit_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None, jobs: int | None
) -> Generator[tuple[Item, Future[Result]], None, None]:
    """Each item with its future, in order. Closing the generator cancels the work that has not begun."""
    jobs, waiting = job_count(jobs), iter(items)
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

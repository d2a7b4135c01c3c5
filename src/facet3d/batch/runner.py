"""The one loop over scans, which every command and library call shares."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar, Unpack, overload

from facet3d.batch.cache import FaceCache
from facet3d.batch.remote import work_elsewhere
from facet3d.batch.tasks import finish, prepare, work
from facet3d.errors import ScanError
from facet3d.parallel import Progress, ordered_map, with_progress
from facet3d.registration import Face, FaceSource, RegistrationOptions

Kept = TypeVar("Kept")


class BatchOptions(RegistrationOptions, total=False):
    """The options of `register`, and where the work is done.

    Attributes:
        executor: any `concurrent.futures.Executor`; by default, threads. Other processes need no shared disk.
        jobs: how many scans to work on at once; by default, one for each core.
        cache: a folder that keeps registered faces, by content, for the next run.
    """

    executor: Executor | None
    jobs: int | None
    cache: str | os.PathLike[str] | None


def local_jobs(options: BatchOptions) -> int | None:
    """With an executor, `jobs` counts its workers and says nothing about this machine."""
    return None if options.get("executor") else options.get("jobs")


@overload
def register_all(
    sources: Iterable[FaceSource],
    then: None = None,
    *,
    progress: Progress | None = None,
    **options: Unpack[BatchOptions],
) -> Iterator[Face | ScanError]: ...


@overload
def register_all(
    sources: Iterable[FaceSource],
    then: Callable[[Face], Kept],
    *,
    progress: Progress | None = None,
    **options: Unpack[BatchOptions],
) -> Iterator[Kept | ScanError]: ...


def register_all(
    sources: Iterable[FaceSource],
    then: Callable[[Face], Any] | None = None,
    *,
    progress: Progress | None = None,
    **options: Unpack[BatchOptions],
) -> Iterator[Any]:
    """Register every source, and yield its Face, or the ScanError that refused it, in input order.

    Only a few scans are held at a time. `then` runs on the worker and its result is yielded in place of
    the Face, so that a caller can keep a template and let the rest go.
    """
    executor = options.pop("executor", None)
    jobs = options.pop("jobs", None)
    folder = options.pop("cache", None)
    faces = FaceCache(folder) if folder else None
    if executor is None or isinstance(executor, ThreadPoolExecutor):
        results = ordered_map(
            lambda source: finish(work(then, prepare(options, faces, source))),
            sources,
            executor=executor,
            jobs=jobs,
        )
    else:
        tasks = ordered_map(functools.partial(prepare, options, faces, portable=True), sources)
        results = (finish(done) for done in work_elsewhere(then, tasks, executor, jobs))
    return with_progress(results, len(sources) if isinstance(sources, Sized) else None, progress)

"""Scans for other processes travel several at a time: sending a task costs as much as registering a scan."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future

from facet3d.batch.cluster import Cluster, WorkerLostError
from facet3d.batch.tasks import Done, Task, Then, work
from facet3d.errors import ScanError
from facet3d.parallel import single_threaded_blas, submit_ahead
from facet3d.scans import Upload

_MAX_SCANS = 64
_MAX_BYTES = 4 << 20
_ASSUMED_BYTES = 1 << 18  # for a face or an array
_KILLS_WORKERS = (
    "every worker that read it died, most likely short of memory. Give them more, or crop the scan."
)


def work_elsewhere(then: Then, tasks: Iterable[Task], executor: Executor, jobs: int | None) -> Iterator[Done]:
    """The outcome of each task, in order."""
    function = functools.partial(_work_on_chunk, then)
    cluster = executor if isinstance(executor, Cluster) else None

    def collect(chunk: list[Task], future: Future[list[Done]]) -> Iterator[Done]:
        try:
            yield from cluster.result_of(future) if cluster else future.result()
        except WorkerLostError:
            if len(chunk) == 1:
                yield Done(ScanError("too_large", _KILLS_WORKERS, path=chunk[0].path))
                return
            # One at a time, so that only the scan at fault is refused.
            for task in chunk:
                yield from collect([task], executor.submit(function, [task]))

    submitted = submit_ahead(function, _chunks(tasks), executor, jobs or (cluster.jobs if cluster else None))
    with contextlib.closing(submitted):
        for chunk, future in submitted:
            yield from collect(chunk, future)


def _work_on_chunk(then: Then, chunk: list[Task]) -> list[Done]:
    with single_threaded_blas():
        return [work(then, task) for task in chunk]


def _chunks(tasks: Iterable[Task]) -> Iterator[list[Task]]:
    chunk: list[Task] = []
    size = 0
    for task in tasks:
        chunk.append(task)
        size += len(task.source.content) if isinstance(task.source, Upload) else _ASSUMED_BYTES
        if len(chunk) == _MAX_SCANS or size >= _MAX_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk

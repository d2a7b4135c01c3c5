"""Register many scans on any executor, with progress and a cache."""

from facet3d.batch.cluster import connect
from facet3d.batch.runner import BatchOptions, register_all
from facet3d.parallel import Progress, core_count, ordered_map, single_threaded_blas, with_progress

__all__ = [
    "BatchOptions",
    "Progress",
    "connect",
    "core_count",
    "ordered_map",
    "register_all",
    "single_threaded_blas",
    "with_progress",
]

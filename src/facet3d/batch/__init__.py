"""Register many scans on any executor, with progress and a cache."""

from facet3d.batch.cluster import connect
from facet3d.batch.runner import BatchOptions, local_jobs, register_all

__all__ = ["BatchOptions", "connect", "local_jobs", "register_all"]

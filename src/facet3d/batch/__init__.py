"""Register many scans on any executor, with progress and a cache."""

from facet3d.batch.cluster import connect
from facet3d.batch.runner import BatchOptions, register_all

__all__ = ["BatchOptions", "connect", "register_all"]

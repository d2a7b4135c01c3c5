"""How large a scan may be. A reader checks what a header announces here before anything is decoded."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from facet3d.errors import ScanError

MAX_POINTS = 20_000_000
MAX_TRIANGLES = 2 * MAX_POINTS  # A closed surface has two triangles to a vertex.
MAX_BYTES = 1 << 30  # For a file, and again for what it unpacks to.

_ROW_BYTES = 12  # A point or a triangle takes at least this much memory.

_allowance: ContextVar[int] = ContextVar("allowance", default=MAX_BYTES)


@contextmanager
def allowing(most_bytes: int | None) -> Iterator[None]:
    """Lower the limits in this thread, so that unpacked content, points and triangles each fit."""
    token = _allowance.set(most_bytes or MAX_BYTES)
    try:
        yield
    finally:
        _allowance.reset(token)


def check_points(count: int) -> None:
    _check(count, min(MAX_POINTS, _allowance.get() // _ROW_BYTES), "points")


def check_triangles(count: int) -> None:
    _check(count, min(MAX_TRIANGLES, _allowance.get() // _ROW_BYTES), "triangles")


def check_bytes(count: int) -> None:
    _check(count, allowed_bytes(), "bytes")


def allowed_bytes() -> int:
    return min(MAX_BYTES, _allowance.get())


def _check(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise too_large(f"{limit:,} {unit}")


def too_large(limit: str) -> ScanError:
    return ScanError("too_large", f"the scan is over the limit of {limit}. Crop it to the head, or thin it.")

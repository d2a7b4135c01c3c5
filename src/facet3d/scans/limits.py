"""How large a scan may be."""

from facet3d.errors import ScanError

MAX_POINTS = 20_000_000
MAX_TRIANGLES = 2 * MAX_POINTS  # A closed surface has two triangles to a vertex.
MAX_BYTES = 1 << 30  # For a file, and again for what it unpacks to.
BEST_DEFLATE = 1032  # No deflate stream unpacks to more than this many times its size.


def check_points(count: int) -> None:
    if count > MAX_POINTS:
        raise too_large(f"{MAX_POINTS:,} points")


def check_triangles(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise too_large(f"{MAX_TRIANGLES:,} triangles")


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise too_large(f"{MAX_BYTES:,} bytes")


def too_large(limit: str) -> ScanError:
    return ScanError("too_large", f"the scan is over the limit of {limit}. Crop it to the head, or thin it.")

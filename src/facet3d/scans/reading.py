"""From whatever a user has to a Scan."""

import os
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from facet3d.errors import ScanError, UsageError
from facet3d.scans import formats, limits
from facet3d.scans.camera import CameraSource
from facet3d.scans.formats.file import ScanFile
from facet3d.scans.formats.npy import scan_of_array
from facet3d.scans.scan import Scan
from facet3d.scans.upload import Upload, file_content

# glibc hands freed memory back to the system until it has seen a block this large freed. Faulting those
# pages in again for each scan took four times as long as reading a PLY. The block is never touched.
np.empty(24 << 20, np.uint8)


class _Mesh(Protocol):
    @property
    def vertices(self) -> Any: ...


ScanSource = str | os.PathLike[str] | Upload | Scan | ArrayLike | _Mesh


def read_scan(
    path: str | os.PathLike[str], *, camera: CameraSource | None = None, depth_scale: float | None = None
) -> Scan:
    """Read a scan file. Raises `ScanError`, with a code, rather than return part of one.

    Args:
        camera: for a depth image, in place of the camera file beside it or one folder above.
        depth_scale: for a depth image, counts per metre (1000) or metres per count (0.001).
    """
    name = os.fspath(path)
    upload = Upload.from_path(name) if camera is None else Upload(name, file_content(name))
    return as_scan(upload, camera=camera, depth_scale=depth_scale)


def as_scan(
    source: ScanSource, *, camera: CameraSource | None = None, depth_scale: float | None = None
) -> Scan:
    """A Scan from a path, an `Upload`, an array of points or depths, or a trimesh or Open3D object."""
    if isinstance(source, Scan):
        return source
    if isinstance(source, str | os.PathLike):
        return read_scan(source, camera=camera, depth_scale=depth_scale)
    if isinstance(source, Upload):
        camera = source.camera if camera is None else camera
        with limits.allowing(source.max_unpacked):
            return formats.read(ScanFile(source.name, source.content, camera, depth_scale))
    return _scan_of_geometry(source) or scan_of_array(_as_array(source), camera, depth_scale)


def _scan_of_geometry(shape: Any) -> Scan | None:
    """Objects are known by their attributes, so that neither library is imported."""
    if hasattr(shape, "to_geometry"):  # A trimesh scene.
        shape = shape.to_geometry()
    if hasattr(shape, "vertices"):
        # trimesh has both, and its `triangles` are coordinates.
        faces = shape.faces if hasattr(shape, "faces") else getattr(shape, "triangles", None)
        return Scan(np.array(shape.vertices), None if faces is None else np.array(faces))
    if hasattr(shape, "point") and hasattr(shape, "to_legacy"):  # Open3D's tensor types.
        return Scan(_tensor(shape.point, "positions"))
    if hasattr(shape, "vertex") and hasattr(shape, "to_legacy"):
        return Scan(_tensor(shape.vertex, "positions"), _tensor(shape.triangle, "indices"))
    if hasattr(shape, "points"):
        return Scan(np.array(shape.points))
    return None


def _tensor(attributes: Any, name: str) -> Any:
    return attributes[name].cpu().numpy().copy() if name in attributes else np.empty((0, 3), int)


def _as_array(source: Any) -> Any:
    if isinstance(source, np.ma.MaskedArray):
        is_counts = source.dtype.kind != "f" and source.shape[-1] != 3
        return source.filled(0) if is_counts else np.ma.filled(source.astype(float), np.nan)
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise ScanError("unreadable", "the rows have different lengths. Give N x 3 numbers.") from error
    if array.ndim == 0:
        raise UsageError(
            f"A {type(source).__name__} is not a scan. Give a path, an Upload(name, content), "
            "an N x 3 array, or a trimesh or Open3D object."
        )
    return array

"""From whatever a user has to a Scan."""

import hashlib
import os
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from facet3d.errors import ScanError, UsageError
from facet3d.scans import formats, limits
from facet3d.scans.camera import CameraSource
from facet3d.scans.camera.files import OWN_ENDINGS, find_camera
from facet3d.scans.formats import ARRAY_SUFFIXES, FRAME_SUFFIXES, TEXT_SUFFIXES, split_suffix
from facet3d.scans.formats.cloud.arrays import read_array
from facet3d.scans.formats.depth.table import separator_of
from facet3d.scans.formats.file import ScanFile
from facet3d.scans.formats.mesh.buffers import buffers_beside
from facet3d.scans.frame import Frame
from facet3d.scans.scan import Scan


@dataclass(frozen=True)
class Upload:
    """What is needed to read a scan with no disk: for a server, or for a worker on another machine.

    Attributes:
        name: the file's name or path. It tells the format and appears in messages, and is never opened.
        content: the file's bytes.
        camera: the bytes of a depth image's camera file.
        max_unpacked: a lower limit than the usual on the bytes that it may unpack to, for a file from
            somebody else. Its points and its triangles must each fit too, at 12 bytes apiece.
        buffers: the .bin files that a glTF names, by their names.
    """

    name: str
    content: bytes = field(repr=False)
    camera: bytes | None = field(default=None, repr=False)
    max_unpacked: int | None = field(default=None, repr=False)
    buffers: Mapping[str, bytes] = field(default_factory=dict, repr=False, hash=False)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "Upload":
        """Load a file, with a depth image's camera file or a glTF's buffers."""
        return _loaded(os.fspath(path), with_camera=True)

    def digest(self) -> str:
        """A hash of the scan with its camera and buffers, whatever the file is called."""
        digest = hashlib.sha256(self.content)
        digest.update(hashlib.sha256(self.camera or b"").digest())
        for name in sorted(self.buffers) if split_suffix(self.name)[1] == ".gltf" else ():
            digest.update(hashlib.sha256(self.buffers[name]).digest())
        return digest.hexdigest()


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
    upload = _loaded(os.fspath(path), with_camera=camera is None)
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
            content = formats.read(ScanFile(source.name, source.content, camera, source.buffers))
            return _scan_of(content, depth_scale, source.name)
    return _scan_of_geometry(source) or _scan_of(read_array(_as_array(source), camera), depth_scale)


def read_frame(source: str | os.PathLike[str] | Upload, camera: CameraSource | None = None) -> Frame:
    """A depth image as it is stored, with its camera, which is found as for `read_scan`."""
    upload = source if isinstance(source, Upload) else _loaded(os.fspath(source), with_camera=camera is None)
    with limits.allowing(upload.max_unpacked):
        content = formats.read(ScanFile(upload.name, upload.content, camera or upload.camera, upload.buffers))
    if isinstance(content, Scan):
        raise ScanError("not_depth", "this holds points, not a depth frame. Give frames.", path=upload.name)
    return content


def _scan_of(content: Scan | Frame, depth_scale: float | None, path: str | None = None) -> Scan:
    try:
        if isinstance(content, Frame):
            content = Scan.from_depth(content.depth, content.camera, depth_scale=depth_scale)
    except ScanError as error:
        raise error.at(path) from None
    except MemoryError:
        raise limits.too_large("this machine's memory").at(path) from None
    content.path = path
    return content


def _file_content(name: str) -> bytes:
    path = Path(name)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
            raise ScanError("unreadable", f"this is {what}. Give the path of a scan file.", path=name)
        limits.check_bytes(status.st_size)
        return path.read_bytes()
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise ScanError("unreadable", f"{cause}. Check the path.", path=name) from error
    except MemoryError:
        raise limits.too_large("this machine's memory").at(name) from None
    except ScanError as error:
        raise error.at(name) from None


def _loaded(name: str, with_camera: bool) -> Upload:
    path, content = Path(name), _file_content(name)
    stem, suffix = split_suffix(path.name)
    is_depth = suffix in FRAME_SUFFIXES + ARRAY_SUFFIXES or (
        suffix in TEXT_SUFFIXES and (name.lower().endswith(".gz") or separator_of(content))
    )
    try:
        own_endings = (*OWN_ENDINGS, ".csv") if suffix == ".raw" else OWN_ENDINGS
        camera = find_camera(path, stem, own_endings) if is_depth and with_camera else None
        return Upload(
            name, content, camera, buffers=buffers_beside(path, content) if suffix == ".gltf" else {}
        )
    except ScanError as error:
        raise error.at(name) from None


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

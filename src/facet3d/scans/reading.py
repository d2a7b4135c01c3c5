"""From whatever a user has to a Scan."""

import hashlib
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from facet3d.errors import ScanError, UsageError
from facet3d.scans import formats, limits
from facet3d.scans.camera import CameraSource, camera_file_content, read_camera
from facet3d.scans.formats import DEPTH_SUFFIXES, split_suffix
from facet3d.scans.formats.cloud.npy import scan_of_array
from facet3d.scans.formats.file import ScanFile
from facet3d.scans.scan import Scan

CAMERA_NAMES = ("intrinsics.json", "intrinsic.json", "camera_intrinsic.json", "camera_intrinsics.json")
_SPELLINGS = [spell(name) for spell in (str.lower, str.capitalize, str.upper) for name in CAMERA_NAMES]
_OWN_CAMERA_ENDINGS = ("_metadata.csv", ".json")


@dataclass(frozen=True)
class Upload:
    """What is needed to read a scan with no disk: for a server, or for a worker on another machine.

    Attributes:
        name: the file's name or path. It tells the format and appears in messages, and is never opened.
        content: the file's bytes.
        camera: the bytes of a depth image's camera file.
        max_unpacked: a lower limit than the usual on the bytes that it may unpack to, for a file from
            somebody else. Its points and its triangles must each fit too, at 12 bytes apiece.
    """

    name: str
    content: bytes = field(repr=False)
    camera: bytes | None = field(default=None, repr=False)
    max_unpacked: int | None = field(default=None, repr=False)

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> "Upload":
        """Load a file and, for a depth image, the camera file beside it or one folder above."""
        name = os.fspath(path)
        try:
            return cls(name, _file_content(name), _find_camera(Path(name)))
        except ScanError as error:
            raise error.at(name) from None

    def digest(self) -> str:
        """A hash of the scan and its camera, whatever the file is called."""
        digest = hashlib.sha256(self.content)
        digest.update(hashlib.sha256(self.camera or b"").digest())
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
    name = os.fspath(path)
    upload = Upload.from_path(name) if camera is None else Upload(name, _file_content(name))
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


def _find_camera(image: Path) -> bytes | None:
    stem, suffix = split_suffix(image.name)
    if suffix not in DEPTH_SUFFIXES:
        return None
    # Strings, because Path objects would take longer than the rest of the search.
    folder = os.path.abspath(image.parent)  # noqa: PTH100
    for ending in (*_OWN_CAMERA_ENDINGS, ".csv") if suffix == ".raw" else _OWN_CAMERA_ENDINGS:
        content = _content_if_there(folder, stem + ending)
        if content is not None and (suffix == ".raw" or _is_camera(content)):
            return content
    for place in (folder, str(Path(folder).parent)):
        for name in _SPELLINGS:
            if (content := _content_if_there(place, name)) is not None:
                return content
    return None


def _content_if_there(folder: str, name: str) -> bytes | None:
    path = folder + os.sep + name
    return camera_file_content(path) if os.path.isfile(path) else None  # noqa: PTH113


def _is_camera(content: bytes) -> bool:
    """A file named after the image may be any kind of note about it."""
    try:
        read_camera(content)
    except ScanError:
        return False
    return True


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

"""A scan file held in memory, with its camera file."""

import hashlib
import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import camera_file_content, read_camera
from facet3d.scans.formats import DEPTH_SUFFIXES, split_suffix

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
            return cls(name, file_content(name), _find_camera(Path(name)))
        except ScanError as error:
            raise error.at(name) from None

    def digest(self) -> str:
        """A hash of the scan and its camera, whatever the file is called."""
        digest = hashlib.sha256(self.content)
        digest.update(hashlib.sha256(self.camera or b"").digest())
        return digest.hexdigest()


def file_content(name: str) -> bytes:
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

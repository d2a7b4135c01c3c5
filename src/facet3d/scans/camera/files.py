"""Finding the camera file of a depth frame."""

import functools
import os
import re
from pathlib import Path

from facet3d.errors import ScanError
from facet3d.scans.camera.fields import cameras_in
from facet3d.scans.camera.syntax import MAX_CAMERA_BYTES

_USUAL_NAMES = ("intrinsics.json", "intrinsic.json", "camera_intrinsic.json", "camera_intrinsics.json")
_SPELLINGS = [spell(name) for spell in (str.lower, str.capitalize, str.upper) for name in _USUAL_NAMES]
# These, and a file that is named after the frame, may be any kind of note. They count if they state a camera.
_OTHER_NAMES = (
    *(
        f"{stem}.{kind}"
        for stem in ("intrinsics", "calibration", "camera_info", "camera")
        for kind in ("yaml", "yml")
    ),
    *("calibration.json", "camera_info.json", "camera.json", "metadata.json"),
    *("intrinsics.txt", "camera_matrix.txt", "camera_matrix.csv"),
)
_NAMES = [*_SPELLINGS, *_OTHER_NAMES]
OWN_ENDINGS = ("_metadata.csv", ".json", ".yaml", ".yml")
ENDINGS = (*OWN_ENDINGS, ".csv", ".tsv", ".txt")  # Of any camera file.
_MENTIONS_A_CAMERA = re.compile(rb"(?i)\bfx\b|intrinsic|camera.?matrix|\bk\W*:")


def find_camera(image: Path, stem: str, own_endings: tuple[str, ...] = OWN_ENDINGS) -> bytes | None:
    """The frame's own camera file, or else the one beside it or one folder above."""
    # Strings, because Path objects would take longer than the rest of the search.
    folder = os.path.abspath(image.parent)  # noqa: PTH100
    own = [stem + ending for ending in own_endings]
    for place, names in (folder, own), (folder, _NAMES), (str(Path(folder).parent), _NAMES):
        for name in names:
            if name != image.name and os.path.isfile(path := place + os.sep + name):  # noqa: PTH113
                content = camera_file_content(path)
                if name in _SPELLINGS or _states_a_camera(content):
                    return content
    return None


def is_camera_name(name: str) -> bool:
    return name.lower() in _NAMES or name.lower().endswith("_metadata.csv")


def camera_file_content(path: str | os.PathLike[str]) -> bytes:
    try:
        with Path(path).open("rb") as file:
            # One more than the limit, so that a larger file is refused and not cut short.
            return file.read(min(os.fstat(file.fileno()).st_size or MAX_CAMERA_BYTES, MAX_CAMERA_BYTES) + 1)
    except OSError as error:
        raise ScanError(
            "camera", f"cannot open the camera file {path}: {error.strerror}. Check the path."
        ) from error


@functools.lru_cache(maxsize=4)
def _states_a_camera(content: bytes) -> bool:
    """A faulty camera file counts too, so that it is refused and no other is taken in its place."""
    try:
        return bool(cameras_in(content))
    except ScanError:
        return _MENTIONS_A_CAMERA.search(content) is not None

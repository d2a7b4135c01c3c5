"""Telling the scans in a folder from what lies beside them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from facet3d.errors import DatasetError, ScanError
from facet3d.scans.camera.files import is_camera_name
from facet3d.scans.datasets.dataset import Skipped
from facet3d.scans.datasets.order import natural
from facet3d.scans.formats import ARRAY_SUFFIXES, IMAGE_SUFFIXES, PICTURE_SUFFIXES, SUFFIXES, split_suffix
from facet3d.scans.formats.cloud.layout import find_layout, plain_text
from facet3d.scans.formats.databases import is_texas_range
from facet3d.scans.formats.depth.table import separator_of

# Of several files that differ only in their suffix, the first in this order stands for the scan.
SCAN_SUFFIXES = (".face", *SUFFIXES)

_HIDDEN = re.compile(r"\.|~\$|__macosx$|thumbs\.db$|desktop\.ini$|@eadir$")
_LANDMARK_SUFFIXES = (".lm2", ".lm3", ".bnd", ".pse", ".pp", ".lnd", ".ljson")
_LANDMARK_NAME = re.compile(r"landmark|keypoint|fiducial|(?<![a-z])(lmks?|ldmks?|lm3d)(?![a-z])")
_TEXTURE_NAME = re.compile(r"(?<![a-z])(texture|albedo|normals?map|infrared|ir|confidence|bump)(?![a-z])")
_GENERAL_TEXT = (".txt", ".csv", ".tsv")
_MOST_LANDMARKS = 500  # The densest common scheme has 478.
_PEEK_BYTES = 1 << 16
_PICTURE = "a picture or texture"
_LANDMARKS = "landmarks"


def find_scans(folder: str | os.PathLike[str]) -> tuple[list[Path], list[Skipped]]:
    """Every scan under a folder in natural order, and the other files, with why they were passed over."""
    scans: list[Path] = []
    skipped: list[Skipped] = []
    for files in _walk(Path(folder), skipped, set()):
        reasons = {path: _why_not_a_scan(path) for path in files}
        candidates = [path for path in files if reasons[path] is None]
        few_points = {path for path in candidates if len(candidates) > 1 and _has_few_points(path)}
        if len(few_points) < len(candidates):
            reasons |= dict.fromkeys(few_points, _LANDMARKS)
        scans += [path for path, reason in reasons.items() if reason is None]
        skipped += [Skipped(path, reason) for path, reason in reasons.items() if reason]
    return scans, skipped


def without_twins(scans: list[Path]) -> tuple[list[Path], list[Skipped]]:
    """Keep one of a scan saved in several formats, which would otherwise be matched against itself."""
    best: dict[tuple[Path, str], Path] = {}
    for path in sorted(scans, key=lambda path: SCAN_SUFFIXES.index(split_suffix(path.name)[1])):
        best.setdefault((path.parent, split_suffix(path.name)[0]), path)
    kept = set(best.values())
    twins = [Skipped(path, "the same scan in another format") for path in scans if path not in kept]
    return [path for path in scans if path in kept], twins


def _walk(folder: Path, skipped: list[Skipped], above: set[Path]) -> Iterator[list[Path]]:
    """Each folder's files. Links are followed, unless they lead back up."""
    try:
        with os.scandir(folder) as listing:
            items = sorted(listing, key=lambda item: (natural(split_suffix(item.name)[0]), item.name))
    except OSError as error:
        raise DatasetError(f"Cannot list {folder}: {error.strerror}. Check the path.") from error
    above = above | {folder.resolve()}
    files, folders = [], []
    for item in items:
        path = folder / item.name
        if _HIDDEN.match(item.name.lower()):
            skipped.append(Skipped(path, "hidden"))
        elif not os.path.isdir(item):  # noqa: PTH112
            files.append(path)
        elif path.resolve() not in above:
            folders.append(path)
    yield files
    for path in folders:
        yield from _walk(path, skipped, above)


def _why_not_a_scan(path: Path) -> str | None:
    """A file that looks like a damaged scan counts as one, so that it is refused in the open."""
    name = path.name.lower()
    stem, suffix = split_suffix(name)
    if is_camera_name(name):
        return "a camera file"
    if suffix in PICTURE_SUFFIXES or suffix == ".mtl":
        return _PICTURE
    if suffix in _LANDMARK_SUFFIXES:
        return _LANDMARKS
    if suffix not in SCAN_SUFFIXES:
        return "not a scan format"
    if _LANDMARK_NAME.search(stem) or path.parent.name.lower() == _LANDMARKS:
        return _LANDMARKS if _size(path) < _PEEK_BYTES else None
    # What `register --out` draws has no camera. Other data sets give real frames the same ending.
    if name.endswith(".depth.png") and path.with_name(path.name[: -len("depth.png")] + "shaded.png").exists():
        return _PICTURE
    if suffix in (*IMAGE_SUFFIXES, ".exr"):
        return _PICTURE if _TEXTURE_NAME.search(stem) or _is_picture(path) else None
    if suffix == ".raw" and re.search("color|colour|infrared", stem):
        return _PICTURE
    if suffix in _GENERAL_TEXT and not name.endswith(".gz") and not _has_rows_of_points(_peek(path)):
        return "text without points"
    return None


def _is_picture(path: Path) -> bool:
    start = _peek(path, 256)
    if is_texas_range(path.name) or len(start) < 26:
        return False
    from facet3d.scans.formats.depth.images import holds_no_depth

    return holds_no_depth(path, start)


def _has_rows_of_points(start: bytes) -> bool:
    try:
        find_layout(plain_text(start))
    except ScanError:
        return separator_of(start) is not None
    return True


def _has_few_points(path: Path) -> bool:
    """Whether a file in one of the formats that landmarks come in is too short to be a scan."""
    suffix = path.suffix.lower()
    if suffix not in (*_GENERAL_TEXT, ".pts", ".asc", *ARRAY_SUFFIXES) or not 0 < _size(path) < _PEEK_BYTES:
        return False
    content = _peek(path)
    rows = len(content) // 24 if suffix in ARRAY_SUFFIXES else len(content.splitlines())
    return rows < _MOST_LANDMARKS and separator_of(content) is None


def _size(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


def _peek(path: Path, size: int = _PEEK_BYTES) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""

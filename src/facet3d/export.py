"""Registered faces as files that other programs open, in a tree that mirrors the scans'."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from facet3d import pictures
from facet3d.arrays import Bools, Ints
from facet3d.errors import UsageError
from facet3d.files import write_private
from facet3d.registration import Face, grid
from facet3d.scans.formats import split_suffix
from facet3d.scans.writing import depth_png_bytes, ply_bytes

MESH, DEPTH, SHADED = ".ply", ".depth.png", ".shaded.png"

# A pixel of the depth image is (z + 130 mm) x 400, so nearer is brighter; 0 is outside the crop.
_DEPTH_OFFSET_MM = 130
_COUNTS_PER_MM = 400


def face_files(face: Face) -> dict[str, bytes]:
    """By the ending of their names: a picture, the filled depth image, and a mesh of what was seen."""
    nodes = np.stack([grid.X, grid.Y, face.depth], axis=-1)
    height = np.clip(face.depth + _DEPTH_OFFSET_MM, 1 / _COUNTS_PER_MM, 65534 // _COUNTS_PER_MM)
    return {
        SHADED: pictures.png(pictures.shaded(face)),
        DEPTH: depth_png_bytes(np.where(grid.CROP, height, 0), depth_scale=1000 * _COUNTS_PER_MM),
        MESH: ply_bytes(nodes[face.observed], _triangles(face.observed)),
    }


def write_files(stem: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write what `face_files` gave, for their owner's eyes only."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    paths = [Path(f"{stem}{ending}") for ending in files]
    for path, content in zip(paths, files.values(), strict=True):
        write_private(path, content)
    return paths


def mirrored_stems(scans: Sequence[Path], roots: Iterable[Path], out: Path) -> list[Path]:
    """Where each scan's files go, less their endings: below `out` as it is below the folder of them all.

    `roots` are the folders that were searched for scans. Raises UsageError rather than put a scan at risk.
    """
    out, roots, scans = _absolute(out), [*map(_absolute, roots)], [*map(_absolute, scans)]
    for root in roots:
        if out.resolve().is_relative_to(root.resolve()):
            raise UsageError(f"{out} is inside {root}, where faces would be taken for scans. Choose another.")
    try:
        top = os.path.commonpath([*roots, *(scan.parent for scan in scans)])
    except ValueError:
        raise UsageError("The scans are on different drives. Register one drive's at a time.") from None
    stems = _distinct_stems({scan: out / scan.relative_to(top) for scan in scans})

    inputs = {scan.resolve() for scan in scans}
    for stem in stems.values():
        from_earlier_run = Path(f"{stem}{SHADED}").exists()
        for path in (Path(f"{stem}{MESH}"), Path(f"{stem}{DEPTH}")):
            if path.exists() and (path.resolve() in inputs or not from_earlier_run):
                raise UsageError(f"{path} would be overwritten. Choose another folder for the faces.")
    return [stems[scan] for scan in scans]


def _distinct_stems(named: Mapping[Path, Path]) -> dict[Path, Path]:
    """Drop each suffix, unless it tells two scans apart. Letter case does not, on Windows and macOS."""
    short = {scan: path.parent / split_suffix(path.name)[0] for scan, path in named.items()}
    uses = Counter(str(stem).casefold() for stem in short.values())
    taken: Counter[str] = Counter()
    stems = {}
    for scan, stem in short.items():
        chosen = str(stem if uses[str(stem).casefold()] == 1 else named[scan])
        taken[chosen.casefold()] += 1
        count = taken[chosen.casefold()]
        stems[scan] = Path(chosen if count == 1 else f"{chosen}~{count}")
    return stems


def _absolute(path: Path) -> Path:
    """With ".." removed, but links kept: the tree is mirrored as the user sees it."""
    return Path(os.path.normpath(path.absolute()))


def _triangles(present: Bools) -> Ints:
    """Two for each cell of the grid, facing the viewer, wherever all three corners are present."""
    index = np.where(present, np.cumsum(present).reshape(present.shape) - 1, -1)
    top_left, top_right, low_left, low_right = index[:-1, :-1], index[:-1, 1:], index[1:, :-1], index[1:, 1:]
    corners = np.dstack([top_left, low_left, top_right, top_right, low_left, low_right]).reshape(-1, 3)
    return np.asarray(corners[(corners >= 0).all(axis=1)])

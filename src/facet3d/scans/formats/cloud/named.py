"""Files of several named arrays: NumPy's .npz and MATLAB's .mat."""

import io
import json
from typing import Any

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats import archives, isolated
from facet3d.scans.formats.cloud.arrays import array_of_npy, read_array
from facet3d.scans.formats.file import ScanFile
from facet3d.scans.frame import Frame
from facet3d.scans.scan import Scan
from facet3d.scans.tables import plain_name

_GEOMETRY = (
    *("vertices", "verts", "vertex", "v", "points", "point", "pts", "xyz", "location", "positions"),
    *("pointcloud", "cloud", "pc", "depth", "depthmap", "depthimage"),
)
_TRIANGLES = ("triangles", "faces", "face", "f", "tri", "tris", "triv", "connectivitylist")
_MOST_CAMERA_NUMBERS = 16


def read_npz(file: ScanFile) -> Scan | Frame:
    arrays = {}
    for name, content in archives.members(file.content, (".npy",)).items():
        if b"'|O'" not in content[:128]:  # Pickles, such as a dictionary of notes, are left alone.
            arrays[name[: -len(".npy")]] = array_of_npy(content)
    return _read_arrays(arrays, file, first_index=0)


def read_mat(file: ScanFile) -> Scan | Frame:
    if file.content.startswith((b"MATLAB 7.3", b"\x89HDF")):
        raise ScanError("unreadable", "this MATLAB file is HDF5. Save it again with save(..., '-v7').")
    return _read_arrays(isolated.decoded(_arrays_of_mat, file.content, "MATLAB"), file, first_index=1)


def _arrays_of_mat(content: bytes) -> isolated.Arrays:
    """The numeric variables, and the numeric fields of structs."""
    from scipy.io import loadmat, whosmat

    limits.check_bytes(int(sum(np.prod(shape, dtype=float) for _, shape, _ in whosmat(io.BytesIO(content)))))
    waiting: list[tuple[str, Any]] = list(loadmat(io.BytesIO(content), simplify_cells=True).items())
    for name, value in waiting:
        if isinstance(value, dict):
            waiting += [(f"{name}.{field}", inner) for field, inner in value.items()]
    numeric = (np.ndarray, int, float)
    arrays = {f".{name}": np.asarray(value) for name, value in waiting if isinstance(value, numeric)}
    return {name: array for name, array in arrays.items() if array.dtype.kind in "fiu"}


def _read_arrays(arrays: isolated.Arrays, file: ScanFile, first_index: int) -> Scan | Frame:
    named = [(plain_name(name.rpartition(".")[2]), array) for name, array in arrays.items()]
    by_name = dict(named)
    triangles = next((by_name[name] for name in _TRIANGLES if _are_triangles(by_name.get(name))), None)
    found = [array for name, array in named if name in _GEOMETRY and array.ndim > 1]
    if not found and len({by_name[axis].shape if axis in by_name else axis for axis in "xyz"}) == 1:
        found = [np.stack([by_name[axis].ravel() for axis in "xyz"], axis=1)]
    found = found or [
        array for _, array in named if array.size > _MOST_CAMERA_NUMBERS and array is not triangles
    ]
    if len(found) != 1:
        names = ", ".join(name.strip(".")[:30] for name in list(arrays)[:8])
        raise ScanError(
            "unreadable",
            f"it is not clear which of its arrays ({names!a}) is the scan. Save one named points or depth.",
        )
    small = {
        name: array.tolist()
        for name, array in named
        if array.size <= _MOST_CAMERA_NUMBERS and array.dtype.kind in "fiu"
    }
    camera = file.camera or (json.dumps(small).encode() if small else None)
    if triangles is None or found[0].ndim != 2 or 3 not in found[0].shape:
        return read_array(found[0], camera)
    points, triangles = (array if array.shape[1] == 3 else array.T for array in (found[0], triangles))
    # Arrays travel between MATLAB, which counts from 1, and Python.
    first_index = 0 if triangles.min() == 0 else 1 if triangles.max() == len(points) else first_index
    return Scan(points, triangles.astype(np.int64) - first_index)


def _are_triangles(array: Any) -> bool:
    if array is None or array.ndim != 2 or 3 not in array.shape or array.dtype.kind not in "fiu":
        return False
    return bool(array.size and (abs(array) < 2**31).all() and (array == array.round()).all())

"""Binary glTF: every mesh of the scene, in its place. Buffers outside the file are never opened."""

import json
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats, Ints
from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, cut_off, malformed
from facet3d.scans.formats.meshes import MOST_PARTS, Part, assemble, check_corners, placement
from facet3d.scans.formats.records import copy_rows
from facet3d.scans.scan import Scan

_HEADER = struct.Struct("<4sIII4s")  # Magic, version, size, then the first chunk's size and type.
_LONGEST_JSON = 32 << 20
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_TRIANGLES, _STRIP, _FAN = 4, 5, 6
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}


def read(file: ScanFile) -> Scan:
    content = file.content
    magic, version, size, json_size, kind = _HEADER.unpack(content[: _HEADER.size].ljust(_HEADER.size))
    if (magic, version, kind) != (b"glTF", 2, b"JSON"):
        raise malformed("GLB", "it has no glTF 2 header")
    limits.check_bytes(size)
    if size > len(content):
        raise cut_off(f"it announces {size:,} bytes and holds {len(content):,}")
    if json_size > _LONGEST_JSON:
        raise limits.too_large(f"{_LONGEST_JSON:,} bytes of scene description")
    json_end = _HEADER.size + json_size
    try:
        document = _Document(json.loads(content[_HEADER.size : json_end]), content, json_end + 8)
        with np.errstate(all="ignore"):
            return assemble(document.parts())
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise malformed("GLB", "its scene description does not hold together") from error


class _Document:
    def __init__(self, tree: dict[str, Any], content: bytes, buffer_start: int):
        self.tree = tree
        self.content = content
        self.buffer_start = buffer_start

    def parts(self) -> Iterator[Part]:
        if _COMPRESSIONS & set(self.tree.get("extensionsRequired", ())):
            raise ScanError("unreadable", "its meshes are compressed. Export it without Draco or meshopt.")
        for mesh, scene_from_mesh in self._placed_meshes():
            for primitive in mesh["primitives"]:
                points = self._values(primitive["attributes"]["POSITION"], width=3)
                yield Part(points, self._triangles(primitive, len(points)), scene_from_mesh)

    def _triangles(self, primitive: dict[str, Any], point_count: int) -> Ints | None:
        mode, listed = primitive.get("mode", _TRIANGLES), primitive.get("indices")
        # Some writers save a bare cloud without saying so.
        if mode not in (_TRIANGLES, _STRIP, _FAN) or (
            mode == _TRIANGLES and listed is None and point_count % 3
        ):
            return None
        indices = np.arange(point_count) if listed is None else self._values(listed, width=1)[:, 0]
        if mode == _TRIANGLES:
            return indices.reshape(-1, 3)
        triangles = np.stack([indices[:-2], indices[1:-1], indices[2:]], axis=1)
        if mode == _FAN:
            triangles[:, 0] = indices[:1]
        else:
            triangles[1::2] = triangles[1::2, ::-1]
        return triangles

    def _placed_meshes(self) -> Iterator[tuple[dict[str, Any], Floats]]:
        if not self.tree.get("scenes"):
            yield from ((mesh, np.eye(4)) for mesh in self.tree.get("meshes", ()))
            return
        waiting = [
            (index, np.eye(4)) for index in self.tree["scenes"][self.tree.get("scene", 0)].get("nodes", ())
        ]
        waiting.reverse()
        seen: set[int] = set()
        while waiting:
            index, scene_from_parent = waiting.pop()
            if index in seen or len(seen) == MOST_PARTS:
                raise malformed("GLB", "its nodes form a loop, or are too many")
            seen.add(index)
            node = self.tree["nodes"][index]
            scene_from_node = scene_from_parent @ _parent_from_node(node)
            if "mesh" in node:
                yield self.tree["meshes"][node["mesh"]], scene_from_node
            waiting += [(child, scene_from_node) for child in reversed(node.get("children", []))]

    def _values(self, index: int, width: int) -> NDArray[Any]:
        accessor = self.tree["accessors"][index]
        count = accessor["count"]
        (limits.check_points if width == 3 else check_corners)(count)
        view = self.tree["bufferViews"][accessor["bufferView"]]
        if "sparse" in accessor or "uri" in self.tree["buffers"][view["buffer"]]:
            raise ScanError("unreadable", "its points are sparse or in another file. Export one plain .glb.")
        dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
        offset, stride = accessor.get("byteOffset", 0), view.get("byteStride", width * dtype.itemsize)
        span = offset + (count - 1) * stride + width * dtype.itemsize
        fits = stride >= width * dtype.itemsize and span <= view["byteLength"]
        if (
            not fits
            or min(offset, count, view.get("byteOffset", 0)) < 0
            or (width == 1 and dtype.kind == "f")
        ):
            raise ValueError("an accessor does not fit its view")
        start = self.buffer_start + view.get("byteOffset", 0) + offset
        values = copy_rows(self.content, dtype, start, count, stride, width)
        return values / np.iinfo(dtype).max if accessor.get("normalized") and width == 3 else values


def _parent_from_node(node: dict[str, Any]) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    defaults = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
    return placement(*(np.array(node.get(name, default), float) for name, default in defaults.items()))

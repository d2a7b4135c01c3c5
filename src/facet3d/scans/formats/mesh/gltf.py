"""glTF and GLB: every mesh of the scene, in its place. trimesh gets bytes alone, so it can open no file."""

import base64
import io
import json
import struct
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import trimesh

from facet3d.arrays import Floats, Ints
from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import DECODING_ERRORS, ScanFile, cut_off, malformed
from facet3d.scans.formats.mesh import draco
from facet3d.scans.formats.mesh.buffers import buffer_name
from facet3d.scans.formats.mesh.parts import MOST_PARTS, Part, assemble, check_corners
from facet3d.scans.scan import Scan

_HEADER = struct.Struct("<4sIII4s")  # Magic, version, size, then the first chunk's size and type.
_CHUNK_HEADER = 8
_LONGEST_JSON = 32 << 20
_DRACO = "KHR_draco_mesh_compression"
_MESHOPT = {"EXT_meshopt_compression", "KHR_meshopt_compression"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_LARGEST = {5120: 127, 5121: 255, 5122: 32767, 5123: 65535}  # Of each type of integer, which stands for 1.
_POINTS, _TRIANGLES, _STRIP, _FAN = 0, 4, 5, 6

Shape = tuple[Floats, Ints | None]


def read(file: ScanFile) -> Scan:
    is_binary = file.content.startswith(b"glTF")
    text, packed = _chunks(file.content) if is_binary else (file.content, b"")
    # Text holds its buffers too, so there the description is measured by its punctuation.
    if (len(text) if is_binary else 4 * text.count(b",")) > _LONGEST_JSON:
        raise limits.too_large(f"{_LONGEST_JSON:,} bytes of scene description")
    try:
        tree = json.loads(text)
        primitives = [primitive for mesh in tree.get("meshes", ()) for primitive in mesh["primitives"]]
        _check_size(tree, primitives)
        _check_features(tree, primitives)
        buffers = [_buffer(item.get("uri"), packed, file.buffers) for item in tree.get("buffers", ())]
        with np.errstate(all="ignore"):
            scene = _loaded(tree, buffers)
            unpacked = _unpacked(tree, primitives, buffers)
            shapes = {
                name: other or _shape(geometry, primitive, tree)
                for (name, geometry), primitive, other in zip(
                    scene.geometry.items(), primitives, unpacked, strict=True
                )
            }
            return assemble(Part(*shapes[name], place) for name, place in _placed(scene))
    except DECODING_ERRORS as error:
        raise malformed("glTF", "its scene description does not hold together") from error


def _chunks(content: bytes) -> tuple[bytes, bytes]:
    """A GLB's description and its buffer."""
    _, version, size, json_size, kind = _HEADER.unpack(content[: _HEADER.size].ljust(_HEADER.size))
    if (version, kind) != (2, b"JSON"):
        raise malformed("GLB", "it has no glTF 2 header")
    limits.check_bytes(size)
    if size > len(content):
        raise cut_off(f"it announces {size:,} bytes and holds {len(content):,}")
    end = _HEADER.size + json_size
    return content[_HEADER.size : end], content[end + _CHUNK_HEADER : size]


def _buffer(uri: str | None, packed: bytes, given: Mapping[str, bytes]) -> bytes:
    if uri is None:
        return packed
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    if (name := buffer_name(uri)) is None:
        raise ScanError(
            "unreadable",
            f"its points are in another file, {uri[:60]!a}, that is not a .bin in its own folder. "
            "Export one .glb.",
        )
    if name not in given:
        raise ScanError(
            "unreadable",
            f"its points are in another file, {name[:60]!a}. Keep that beside it, as a file and not a link, "
            "or upload both.",
        )
    return given[name]


def _loaded(tree: dict[str, Any], buffers: list[bytes]) -> Any:
    """trimesh is shown the geometry alone, in forms that it keeps: so each primitive gives one shape."""

    def plain(primitive: dict[str, Any]) -> dict[str, Any]:
        mode = primitive.get("mode", _TRIANGLES)
        return {
            "attributes": {"POSITION": primitive["attributes"]["POSITION"]},
            "mode": {_TRIANGLES: _TRIANGLES, _STRIP: _STRIP, _FAN: _STRIP}.get(mode, _POINTS),
        } | ({"indices": primitive["indices"]} if "indices" in primitive else {})

    shown: dict[str, Any] = {
        name: tree[name] for name in ("scene", "scenes", "nodes", "accessors", "bufferViews") if name in tree
    }
    shown["meshes"] = [
        {"primitives": list(map(plain, mesh["primitives"]))} for mesh in tree.get("meshes", ())
    ]
    shown["buffers"] = [{"uri": str(number)} for number in range(len(buffers))]
    files = {str(number): buffer for number, buffer in enumerate(buffers)}
    text = io.BytesIO(json.dumps(shown).encode())
    return trimesh.load_scene(text, "gltf", resolver=files, process=False, skip_materials=True)


def _unpacked(tree: dict[str, Any], primitives: list[Any], buffers: list[bytes]) -> list[Shape | None]:
    """The shape of each primitive that Draco holds. Where trimesh cannot decode one, it gives zeros."""
    streams = {}
    for number, primitive in enumerate(primitives):
        if _DRACO in primitive.get("extensions", ()):
            view = tree["bufferViews"][primitive["extensions"][_DRACO]["bufferView"]]
            start = view.get("byteOffset", 0)
            streams[number] = memoryview(buffers[view["buffer"]])[start : start + view["byteLength"]]
    limits.check_bytes(sum(map(len, streams.values())))
    counts = [draco.announced(bytes(stream)) for stream in streams.values()]
    limits.check_points(sum(points for points, _ in counts))
    limits.check_triangles(sum(triangles for _, triangles in counts))
    return [
        draco.decode(bytes(streams[number])) if number in streams else None
        for number in range(len(primitives))
    ]


def _shape(geometry: Any, primitive: dict[str, Any], tree: dict[str, Any]) -> Shape:
    points, triangles = np.asarray(geometry.vertices), getattr(geometry, "faces", None)
    if (accessor := tree["accessors"][primitive["attributes"]["POSITION"]]).get("normalized"):
        points = points / _LARGEST[accessor["componentType"]]
    if primitive.get("mode") == _FAN and triangles is not None and len(triangles):
        triangles = np.array(triangles)  # Read as a strip, in which every other triangle is reversed.
        triangles[1::2] = triangles[1::2, ::-1]
        triangles[:, 0] = triangles[0, 0]
    return points, triangles


def _placed(scene: Any) -> list[tuple[str, Floats]]:
    """Asking trimesh for each node's place would take time that grows with the cube of its depth."""
    children = defaultdict(list)
    for parent, child, edge in scene.graph.to_edgelist():
        children[parent].append((child, edge))
    placed: list[tuple[str, Floats]] = []
    waiting = [(scene.graph.base_frame, np.eye(4))]
    for parent, scene_from_parent in waiting:
        for child, edge in children.pop(parent, ()):
            waiting.append((child, scene_from_parent @ edge.get("matrix", np.eye(4))))
            if "geometry" in edge:
                placed.append((edge["geometry"], waiting[-1][1]))
    # A file without a scene holds its meshes where they are.
    return placed or [(name, np.eye(4)) for name in scene.geometry]


def _check_size(tree: dict[str, Any], primitives: list[Any]) -> None:
    """trimesh allocates what the description claims, and again for each use of the same data."""
    children = [child for node in tree.get("nodes", ()) for child in node.get("children", ())]
    roots = tree["scenes"][tree.get("scene", 0)].get("nodes", []) if tree.get("scenes") else []
    if len(set(roots + children)) < len(roots + children):
        raise malformed("glTF", "its nodes form a loop")
    uses = sum(
        len(tree["meshes"][node["mesh"]]["primitives"]) for node in tree.get("nodes", ()) if "mesh" in node
    )
    if max(len(roots + children), len(primitives), uses) > MOST_PARTS:
        raise limits.too_large(f"{MOST_PARTS:,} nodes or meshes")
    accessors = tree.get("accessors", [])
    counts = [abs(accessor["count"]) for accessor in accessors]
    sizes = [count * _WIDTHS[accessor["type"]] for count, accessor in zip(counts, accessors, strict=True)]
    limits.check_points(sum(counts[item["attributes"]["POSITION"]] for item in primitives))
    check_corners(sum(sizes[item["indices"]] for item in primitives if "indices" in item))
    limits.check_bytes(sum(sizes[index] for item in primitives for index in item["attributes"].values()))
    limits.check_bytes(sum(sizes))
    limits.check_bytes(sum(abs(view["byteLength"]) for view in tree.get("bufferViews", ())))


def _check_features(tree: dict[str, Any], primitives: list[Any]) -> None:
    """Refuse what trimesh would leave out, or fill with zeros."""
    if _MESHOPT & set(tree.get("extensionsRequired", ())):
        raise ScanError(
            "unreadable", "its meshes are compressed with meshopt. Export it plain, or with Draco."
        )
    for primitive in primitives:
        points = tree["accessors"][primitive["attributes"]["POSITION"]]
        if "sparse" in points or not ("bufferView" in points or _DRACO in primitive.get("extensions", ())):
            raise ScanError("unreadable", "its points are sparse or left out. Export one plain .glb.")

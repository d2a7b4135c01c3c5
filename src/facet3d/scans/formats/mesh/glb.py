"""Binary glTF: every mesh of the scene, in its place. trimesh gets bytes alone, so it can open no file."""

import io
import json
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import trimesh

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.file import DECODING_ERRORS, ScanFile, cut_off, malformed
from facet3d.scans.formats.mesh.parts import MOST_PARTS, Part, assemble, check_corners
from facet3d.scans.scan import Scan

_HEADER = struct.Struct("<4sIII4s")  # Magic, version, size, then the first chunk's size and type.
_LONGEST_JSON = 32 << 20
_COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
_FAN = 6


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
    try:
        tree = json.loads(content[_HEADER.size : _HEADER.size + json_size])
        primitives = [primitive for mesh in tree.get("meshes", ()) for primitive in mesh["primitives"]]
        _check_size(tree, primitives)
        _check_features(tree, primitives)
        with np.errstate(all="ignore"):
            scene = trimesh.load_scene(io.BytesIO(content[:size]), "glb", process=False, skip_materials=True)
            return assemble(_parts(scene))
    except DECODING_ERRORS as error:
        raise malformed("GLB", "its scene description does not hold together") from error


def _parts(scene: Any) -> Iterator[Part]:
    """Asking trimesh for each node's place would take time that grows with the cube of its depth."""
    children = defaultdict(list)
    for parent, child, edge in scene.graph.to_edgelist():
        children[parent].append((child, edge))
    placed, waiting = [], [(scene.graph.base_frame, np.eye(4))]
    for parent, scene_from_parent in waiting:
        for child, edge in children.pop(parent, ()):
            waiting.append((child, scene_from_parent @ edge.get("matrix", np.eye(4))))
            if "geometry" in edge:
                placed.append((edge["geometry"], waiting[-1][1]))
    # A file without a scene holds its meshes where they are.
    for name, scene_from_mesh in placed or [(name, np.eye(4)) for name in scene.geometry]:
        shape = scene.geometry[name]
        yield Part(np.asarray(shape.vertices), getattr(shape, "faces", None), scene_from_mesh)


def _check_size(tree: dict[str, Any], primitives: list[Any]) -> None:
    """trimesh allocates what the description claims, and again for each use of the same data."""
    children = [child for node in tree.get("nodes", ()) for child in node.get("children", ())]
    roots = tree["scenes"][tree.get("scene", 0)].get("nodes", []) if tree.get("scenes") else []
    if len(set(roots + children)) < len(roots + children):
        raise malformed("GLB", "its nodes form a loop")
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
    if _COMPRESSIONS & set(tree.get("extensionsRequired", ())):
        raise ScanError("unreadable", "its meshes are compressed. Export it without Draco or meshopt.")
    for primitive in primitives:
        points = tree["accessors"][primitive["attributes"]["POSITION"]]
        if (
            "sparse" in points
            or "uri" in tree["buffers"][tree["bufferViews"][points["bufferView"]]["buffer"]]
        ):
            raise ScanError("unreadable", "its points are sparse or in another file. Export one plain .glb.")
        if points.get("normalized") or primitive.get("mode") == _FAN:
            raise ScanError(
                "unreadable", "it holds normalised integers or triangle fans. Export floats and triangles."
            )

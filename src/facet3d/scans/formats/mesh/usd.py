"""USD and USDZ, as iPhone apps export them: every visible mesh and point set, in its place."""

import os
import posixpath
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans.formats import archives, isolated
from facet3d.scans.formats.file import ScanFile, malformed, require_formats
from facet3d.scans.scan import Scan

_LAYERS = (".usd", ".usda", ".usdc")


def read(file: ScanFile) -> Scan:
    from facet3d.scans.formats.mesh.parts import Part, assemble, check_corners, triangulate  # Needs numba.

    require_formats("USD", "pxr")
    arrays = list(isolated.decoded(_arrays_of, file.content, "USD").values())
    parts = []
    for points, sizes, corners, scene_from_part in zip(*[iter(arrays)] * 4, strict=True):
        check_corners(len(corners))
        if sizes.min(initial=0) < 0 or sizes.sum() != len(corners):
            raise malformed("USD", "its polygons do not match their corners")
        parts.append(Part(points, triangulate(sizes, corners), scene_from_part))
    return assemble(parts)


def _arrays_of(content: bytes) -> isolated.Arrays:
    """Four arrays for each part. The library is given layers that can name only each other."""
    from pxr import Usd, UsdUtils

    files = archives.members(content, _LAYERS) if content.startswith(b"PK") else {"": content}
    layers = {posixpath.normpath(name): _layer(data) for name, data in files.items()}
    for name, layer in layers.items():

        def inside(path: str, folder: str = posixpath.dirname(name)) -> str:
            other = layers.get(posixpath.normpath(posixpath.join(folder, path)))
            return str(other.identifier) if other else ""

        if not all(map(inside, filter(None, layer.GetCompositionAssetDependencies()))):
            raise ScanError("unreadable", "part of its scene is in another file. Export one flattened .usdz.")
        UsdUtils.ModifyAssetPaths(layer, inside)
    stage = Usd.Stage.Open(next(iter(layers.values())))
    return {f"part {number}": array for number, array in enumerate(_parts(stage))}


def _layer(content: bytes) -> Any:
    """The library reads its binary form only from a path. On Linux that path is to memory."""
    from pxr import Sdf

    layer = Sdf.Layer.CreateAnonymous(".usdc" if content.startswith(b"PXR-USDC") else ".usda")
    with tempfile.TemporaryDirectory() as folder:
        path = f"/proc/self/fd/{os.memfd_create('layer')}" if sys.platform == "linux" else f"{folder}/layer"
        with open(path, "wb") as file:  # noqa: PTH123
            file.write(content)
        if not layer.Import(path):
            raise ValueError("the layer cannot be read")
    return layer


def _parts(stage: Any) -> Iterator[Any]:
    from pxr import Usd, UsdGeom

    first = Usd.TimeCode.EarliestTime()
    for prim in stage.Traverse(Usd.TraverseInstanceProxies()):
        if not (prim.IsA(UsdGeom.Mesh) or prim.IsA(UsdGeom.Points)):
            continue
        shape, mesh = UsdGeom.PointBased(prim), UsdGeom.Mesh(prim)
        if shape.ComputeVisibility(first) == "invisible" or shape.ComputePurpose() in ("proxy", "guide"):
            continue
        yield np.array(shape.GetPointsAttr().Get(first) or (), np.float32).reshape(-1, 3)
        for polygons in mesh.GetFaceVertexCountsAttr, mesh.GetFaceVertexIndicesAttr:
            yield np.array((mesh and polygons().Get(first)) or (), np.int32)
        yield np.array(shape.ComputeLocalToWorldTransform(first)).T

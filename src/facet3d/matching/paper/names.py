"""The table of named methods, and the sizes that may follow a name, as in `depth-dct:k=8`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from facet3d.errors import UsageError
from facet3d.matching.faceset import Representation
from facet3d.matching.paper.mahalanobis import BlockFusion
from facet3d.projections import DCT, DFT, ICA, NMF, Blocks, CloudDFT, RadialDFT
from facet3d.representations import DistanceVolume, depth_image, distance_volume, ordered_cloud


class _Row(NamedTuple):
    representation: Representation
    projection: Callable[[int], Any]
    k: int
    paper_rank1: float | None
    block: int | None = None
    fusion: BlockFusion | None = None


def _radial_dft(k: int) -> RadialDFT:
    # The paper's table gives this size as "4x4-1".
    return RadialDFT(k * k - 1)


TABLE = {
    "cloud-dft": _Row(ordered_cloud, CloudDFT, 400, 0.9586),
    "cloud-ica": _Row(ordered_cloud, ICA, 50, 0.9979),
    "cloud-nmf": _Row(ordered_cloud, NMF, 50, 0.9979),
    "depth-dft": _Row(depth_image, DFT, 8, 0.9824),
    "depth-dct": _Row(depth_image, DCT, 11, 0.9658),
    "block-dft": _Row(depth_image, DFT, 2, 0.9876, 20),
    "block-dct": _Row(depth_image, DCT, 3, 0.9824, 20),
    "block-dft-ranks": _Row(depth_image, _radial_dft, 4, 0.9813, 20, "ranks"),
    "block-dct-ranks": _Row(depth_image, DCT, 6, 0.9782, 20, "ranks"),
    "depth-ica": _Row(depth_image, ICA, 50, 0.9679),
    "depth-nmf": _Row(depth_image, NMF, 50, 0.9443),
    "voxel-dft": _Row(distance_volume, DFT, 4, 0.9834),
    "block-dft-scores": _Row(depth_image, _radial_dft, 4, None, 20, "scores"),
    "block-dct-scores": _Row(depth_image, DCT, 6, None, 20, "scores"),
}

# The paper's twelve, with the rank-1 rate that it reports for each on 3D-RMA.
PAPER_METHODS = {name: row.paper_rank1 for name, row in TABLE.items() if row.paper_rank1}


def arguments(name: str, settings: str) -> dict[str, Any]:
    """The keywords of `Method` for a row of the table, with sizes such as "k=8,best=50"."""
    row = TABLE[name]
    sizes = _sizes(name, row, settings)
    projection = row.projection(sizes.get("k", row.k))
    return {
        "representation": DistanceVolume(sizes["voxels"]) if "voxels" in sizes else row.representation,
        "projection": Blocks(projection, sizes.get("block", row.block)) if row.block else projection,
        "fusion": row.fusion,
        "shrinkage": sizes.get("shrinkage"),
        "best": sizes.get("best"),
    }


def _sizes(name: str, row: _Row, settings: str) -> dict[str, Any]:
    types: dict[str, type] = {"k": int, "best": int, "shrinkage": float}
    if row.block:
        types["block"] = int
    if row.representation is distance_volume:
        types["voxels"] = int
    sizes = {}
    for setting in filter(None, re.split("[,:]", settings)):
        key, _, value = setting.partition("=")
        if key not in types:
            raise UsageError(
                f"{name} has no size {key!r}. It takes {', '.join(types)}, as in {name}:k={row.k}."
            )
        if key in sizes:
            raise UsageError(f"{key} is given twice for {name}.")
        try:
            sizes[key] = types[key](value)
        except ValueError:
            expected = "a whole number" if types[key] is int else "a number"
            raise UsageError(f"{key} must be {expected} for {name}, not {value!r}.") from None
        if types[key] is int and sizes[key] < 1:
            raise UsageError(f"{key} must be 1 or more for {name}, not {value}.")
    return sizes

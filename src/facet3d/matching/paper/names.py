"""The table of named methods, and the sizes that may follow a name, as in `depth-dct:k=8`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from facet3d.errors import UsageError
from facet3d.matching.own.sizes import COMMON_SIZES, Sizes, checked
from facet3d.matching.paper.mahalanobis import BlockFusion
from facet3d.projections import DCT, DFT, ICA, NMF, Blocks, CloudDFT, Eigenfaces, Fisherfaces, RadialDFT
from facet3d.representations import (
    DepthImage,
    DistanceVolume,
    ObservedSurface,
    SurfaceNormals,
    depth_image,
    distance_volume,
    ordered_cloud,
)
from facet3d.representations.depth import COLUMNS

_BLOCKS_ACROSS = 3


class _Row(NamedTuple):
    representation: Any
    projection: Callable[[int], Any] | None = None
    k: int = 0
    paper_rank1: float | None = None
    blocks: bool = False
    fusion: BlockFusion | None = None
    score: str = "mahalanobis"


def _radial_dft(k: int) -> RadialDFT:
    # The paper's table gives this size as "4x4-1".
    return RadialDFT(k * k - 1)


BASELINES = {
    "eigenfaces": _Row(depth_image, Eigenfaces, 50, score="euclidean"),
    "fisherfaces": _Row(depth_image, Fisherfaces, 50, score="euclidean"),
    "normals": _Row(SurfaceNormals(30), score="cosine"),
    "icp": _Row(ObservedSurface(30), score="icp"),
}

TABLE = {
    "cloud-dft": _Row(ordered_cloud, CloudDFT, 400, 0.9586),
    "cloud-ica": _Row(ordered_cloud, ICA, 50, 0.9979),
    "cloud-nmf": _Row(ordered_cloud, NMF, 50, 0.9979),
    "depth-dft": _Row(depth_image, DFT, 8, 0.9824),
    "depth-dct": _Row(depth_image, DCT, 11, 0.9658),
    "block-dft": _Row(depth_image, DFT, 2, 0.9876, blocks=True),
    "block-dct": _Row(depth_image, DCT, 3, 0.9824, blocks=True),
    "block-dft-ranks": _Row(depth_image, _radial_dft, 4, 0.9813, blocks=True, fusion="ranks"),
    "block-dct-ranks": _Row(depth_image, DCT, 6, 0.9782, blocks=True, fusion="ranks"),
    "depth-ica": _Row(depth_image, ICA, 50, 0.9679),
    "depth-nmf": _Row(depth_image, NMF, 50, 0.9443),
    "voxel-dft": _Row(distance_volume, DFT, 4, 0.9834),
    "block-dft-scores": _Row(depth_image, _radial_dft, 4, blocks=True, fusion="scores"),
    "block-dct-scores": _Row(depth_image, DCT, 6, blocks=True, fusion="scores"),
    **BASELINES,
}

# The paper's twelve, with the rank-1 rate that it reports for each on 3D-RMA.
PAPER_METHODS = {name: row.paper_rank1 for name, row in TABLE.items() if row.paper_rank1}


def arguments(name: str, sizes: Sizes) -> dict[str, Any]:
    """The keywords of `Method` for a row of the table."""
    row = TABLE[name]
    types = _size_types(row)
    if unknown := sizes.keys() - types.keys():
        raise UsageError(f"{name} has no size {min(unknown)!r}. It takes {', '.join(types)}.")
    checked(name, sizes, types)
    representation = row.representation
    if own := {key: sizes[key] for key in sizes.keys() & {"resolution", "voxels"}}:
        representation = replace(DepthImage() if representation is depth_image else representation, **own)
    projection = row.projection(sizes.get("k", row.k)) if row.projection else None
    if row.blocks:
        assert projection
        projection = Blocks(
            projection, sizes.get("block", sizes.get("resolution", COLUMNS) // _BLOCKS_ACROSS)
        )
    common = {"score": row.score} | {key: sizes[key] for key in sizes.keys() & COMMON_SIZES}
    return {"representation": representation, "projection": projection, "fusion": row.fusion, **common}


def _size_types(row: _Row) -> dict[str, type]:
    own = {
        "block": row.blocks,
        "resolution": row.representation is depth_image or isinstance(row.representation, DepthImage),
        "voxels": isinstance(row.representation, DistanceVolume),
    }
    first: dict[str, type] = {"k": int} if row.projection else {}
    return first | COMMON_SIZES | {key: int for key, has in own.items() if has}

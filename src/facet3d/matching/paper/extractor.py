"""Face to feature vector: a representation, then a projection."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

import numpy as np

from facet3d import projections
from facet3d.arrays import Floats, Ints
from facet3d.errors import ModelError, UsageError
from facet3d.matching.default.network import Network
from facet3d.matching.faceset import FaceSet, Representation
from facet3d.matching.matcher import State
from facet3d.matching.own.encoder import Encoder
from facet3d.matching.own.seeding import blaming, fitted_copy
from facet3d.projections import FixedProjection, Projection
from facet3d.registration.face import Face
from facet3d.representations import (
    DepthImage,
    DistanceVolume,
    ObservedSurface,
    SurfaceNormals,
    depth_image,
    ordered_cloud,
)
from facet3d.tensorfile import Arrays

# Model files name their parts by these keys, so none may change.
_REPRESENTATIONS: dict[str, Representation] = {"cloud": ordered_cloud, "depth": depth_image}
_SIZED_REPRESENTATIONS: dict[str, Any] = {
    "depth": DepthImage,
    "normals": SurfaceNormals,
    "surface": ObservedSurface,
    "volume": DistanceVolume,
}
_ENCODER = "onnx"
_PROJECTIONS: dict[str, type[Projection]] = {
    "blocks": projections.Blocks,
    "cloud-dft": projections.CloudDFT,
    "dct": projections.DCT,
    "dft": projections.DFT,
    "eigenfaces": projections.Eigenfaces,
    "fisherfaces": projections.Fisherfaces,
    "ica": projections.ICA,
    "nmf": projections.NMF,
    "radial-dft": projections.RadialDFT,
}


class Transformer(Protocol):
    """Any scikit-learn transformer."""

    def fit(self, X: Any, y: Any, /) -> Any: ...

    def transform(self, X: Any, /) -> Any: ...


@dataclass(frozen=True, eq=False)
class Extractor:
    """`seed` makes users' own code repeat."""

    representation: Representation
    projection: Transformer | None
    seed: int = 0

    def fitted(self, faces: FaceSet, numbers: Ints) -> "Extractor":
        if self.projection is None or isinstance(self.projection, FixedProjection):
            return self
        return replace(
            self, projection=fitted_copy(self.projection, self._samples(faces), numbers, self.seed)
        )

    def __call__(self, faces: Sequence[Face]) -> Floats:
        """(n, d) float64 features of one or more faces."""
        faces = FaceSet.of(faces)
        if isinstance(self.projection, FixedProjection):
            features = faces.represented(self.representation, self.projection, self.seed)
        elif self.projection is None:
            features = self._samples(faces)
        else:
            with blaming(f"{type(self.projection).__name__} failed"):
                features = self.projection.transform(self._samples(faces))
        if not np.isfinite(features).all():
            raise UsageError(f"{self.projection!r} gave NaN or infinity.")
        return np.asarray(features, np.float64).reshape(len(faces), -1)

    def _samples(self, faces: FaceSet) -> Floats:
        """Our projections get samples in their own shape, also first in a Pipeline. Others get rows."""
        samples = faces.represented(self.representation, seed=self.seed)
        steps = getattr(self.projection, "steps", None)
        first = steps[0][1] if steps else self.projection
        return samples if isinstance(first, Projection) else samples.reshape(len(samples), -1)

    def state(self) -> State:
        learned = vars(self.projection) if self.projection else {}
        arrays = {name: array for name, array in learned.items() if name.endswith("_")}
        if isinstance(self.representation, Encoder):
            arrays["graph"] = np.frombuffer(self.representation.network.graph, np.uint8)
        return arrays, {
            "representation": _describe_representation(self.representation),
            "projection": self.projection and _describe(self.projection),
        }

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "Extractor":
        representation = _build_representation(settings["representation"], arrays)
        projection = settings["projection"] and _build(settings["projection"])
        if projection:
            vars(projection).update({name: array for name, array in arrays.items() if name.endswith("_")})
        return cls(representation, projection)


def reads_only_the_grid(representation: Representation) -> bool:
    """Whether it is one of facet3d's own, none of which needs a face's points."""
    return (
        representation in _REPRESENTATIONS.values() or type(representation) in _SIZED_REPRESENTATIONS.values()
    )


def _describe_representation(representation: Any) -> str | dict[str, Any]:
    if isinstance(representation, Encoder):
        return _ENCODER
    if type(representation) is DistanceVolume:  # untyped, as in format 1, which keeps fingerprints
        return asdict(representation)
    if isinstance(representation, DepthImage):
        return {"type": _key_of(type(representation), _SIZED_REPRESENTATIONS), **asdict(representation)}
    return _key_of(representation, _REPRESENTATIONS)


def _build_representation(description: str | dict[str, Any], arrays: Arrays) -> Representation:
    if description == _ENCODER:
        return Encoder(Network(arrays["graph"].tobytes()))
    if isinstance(description, str):
        return _REPRESENTATIONS[description]
    sizes = dict(description)
    representation: Representation = _SIZED_REPRESENTATIONS[sizes.pop("type", "volume")](**sizes)
    return representation


def _describe(projection: Any) -> dict[str, Any]:
    return {"type": _key_of(type(projection), _PROJECTIONS)} | {
        name: _describe(value) if isinstance(value, Projection) else np.asarray(value).tolist()
        for name, value in projection.get_params(deep=False).items()
    }


def _build(description: dict[str, Any]) -> Projection:
    params = {
        name: _build(value) if isinstance(value, dict) else value for name, value in description.items()
    }
    return _PROJECTIONS[description["type"]](**{name: params[name] for name in params.keys() - {"type"}})


def _key_of(part: Any, table: dict[str, Any]) -> str:
    for key, known in table.items():
        if part is known:
            return key
    raise ModelError(
        f"{getattr(part, '__name__', part)} is not part of facet3d, and a model file holds no code. "
        "Use this method in memory, export it to ONNX, or build it from facet3d's own representations and "
        "projections."
    )

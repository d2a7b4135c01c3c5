"""Faces that remember what was computed from them."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.errors import UsageError
from facet3d.matching.own.seeding import repeatable
from facet3d.projections import FixedProjection
from facet3d.registration.face import Face

Representation = Callable[[Face], Floats]

# A distance volume takes 1 MB, so only a few exist at a time.
_FACES_AT_ONCE = 4


@dataclass
class _Entry:
    makers: tuple[object, ...]
    values: Floats | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class FaceSet(Sequence[Face]):
    """A sequence of faces whose subsets share one memory, so that methods and splits repeat no work.

    The first request for a representation computes it for the whole set. Threads can share a set.
    """

    def __init__(self, faces: Iterable[Face]) -> None:
        self._faces = list(faces)
        self._chosen = np.arange(len(self._faces))
        self._entries: dict[tuple[int, int, str, int], _Entry] = {}

    @classmethod
    def of(cls, faces: Iterable[Face]) -> "FaceSet":
        return faces if isinstance(faces, FaceSet) else cls(faces)

    def __len__(self) -> int:
        return len(self._chosen)

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice) -> "FaceSet": ...
    def __getitem__(self, index: int | slice) -> "Face | FaceSet":
        if isinstance(index, slice):
            return self.take(np.arange(len(self))[index])
        return self._faces[int(self._chosen[index])]

    def take(self, indices: ArrayLike) -> "FaceSet":
        """The faces at these indices, or where this mask is true."""
        subset = FaceSet([])
        subset._faces, subset._entries = self._faces, self._entries
        if np.size(indices):
            subset._chosen = self._chosen[np.asarray(indices)]
        return subset

    def represented(
        self, representation: Representation, projection: FixedProjection | None = None, seed: int = 0
    ) -> Floats:
        """(n, ...) each face's representation, or only its projection if one is given."""
        # A user's own objects may be unhashable or print alike, so identity is the key. Holding on to them
        # keeps their ids from being reused, and the repr tells when a parameter was set since.
        key = id(representation), id(projection), repr(projection), seed
        entry = self._entries.setdefault(key, _Entry((representation, projection)))
        with entry.lock:
            if entry.values is None:
                entry.values = _represent_all(self._faces, repeatable(representation, seed), projection)
            return entry.values[self._chosen]


def _represent_all(
    faces: list[Face], representation: Representation, projection: FixedProjection | None
) -> Floats:
    def represent(start: int) -> Floats:
        arrays = [np.atleast_1d(representation(face)) for face in faces[start : start + _FACES_AT_ONCE]]
        _check_shapes(arrays)
        return projection.transform(np.stack(arrays)) if projection else np.stack(arrays)

    groups = [represent(start) for start in range(0, len(faces), _FACES_AT_ONCE)]
    _check_shapes([group[0] for group in groups])
    everything = np.concatenate(groups)
    if not np.isfinite(everything).all():
        raise UsageError("The representation gave NaN or infinity. Fill in or leave out what is missing.")
    return everything


def _check_shapes(arrays: list[Floats]) -> None:
    shapes = sorted({array.shape for array in arrays})
    if len(shapes) > 1:
        raise UsageError(f"A representation must give every face one shape, not {shapes[0]} and {shapes[1]}.")

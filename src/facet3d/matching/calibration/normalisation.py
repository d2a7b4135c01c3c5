"""Quality-dependent score normalisation: pooling and filled holes raise strangers' scores.

Both draw a template towards the mean face, where everyone lies close together. Without an offset, the
threshold for good single scans would have to be as strict as the one for the poorest burst.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.matching.calibration.curve import MIN_PEOPLE
from facet3d.matching.calibration.impostors import impostors_between
from facet3d.matching.matcher import Matcher, State, encode_all, matcher_from_state, state_of
from facet3d.matching.people import some_scans
from facet3d.matching.roster import Roster
from facet3d.registration import grid
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays


@dataclass(frozen=True, eq=False, repr=False)
class NormalisedMatcher:
    """Another matcher, whose templates gain a last number that is taken off each of their raw scores.

    Attributes:
        for_pooling: the offset for a pool of very many scans. A pool of n gets 1 - 1/n of it.
        for_holes: the offset for a face that is all holes. It goes with the square of their share.
    """

    kind: ClassVar[str] = "discounted"  # its name in model files

    inner: Matcher
    for_pooling: float
    for_holes: float

    @classmethod
    def fit(cls, inner: Matcher, faces: Sequence[Face], numbers: Ints, groups: Ints) -> "NormalisedMatcher":
        """The offsets that best bring strangers in each group, single or pooled, to the same scores."""
        templates, holes = encode_all(inner, faces), _holes(faces)
        causes, levels = [], []
        for group in np.unique(groups):
            scans = np.flatnonzero(groups == group)[some_scans(numbers[groups == group])]
            pooled = Roster(inner, templates[scans], numbers[scans])
            if len(pooled) >= MIN_PEOPLE:
                pooling = np.mean(1 - 1 / np.unique(numbers[scans], return_counts=True)[1])
                causes += [[1, 0, holes[scans].mean()], [1, pooling, holes[scans].mean()]]
                for side in (templates[scans], numbers[scans]), (pooled.templates, np.array(pooled.names)):
                    levels.append(_near_threshold(impostors_between(inner, side, side).scores))
        # Measured from the first group, a cause that never varies gets no offset.
        varying = np.array(causes) - np.array(causes[0]) * [0, 1, 1]
        # Each of the two templates in a comparison bears half.
        _, for_pooling, for_holes = np.maximum(np.linalg.lstsq(varying, levels)[0], 0) / 2
        return cls(inner, float(for_pooling), float(for_holes))

    @property
    def width(self) -> int:
        return self.inner.width + 1

    @property
    def features(self) -> int:
        return self.inner.features

    def encode(self, faces: Sequence[Face]) -> Floats:
        return np.column_stack([self.inner.encode(faces), self.for_holes * _holes(faces)]).astype(np.float32)

    def pool(self, templates: Floats) -> Floats:
        offset = templates[:, -1].mean() + self.for_pooling * (1 - 1 / len(templates))
        return np.append(self.inner.pool(templates[:, :-1]), np.float32(offset))

    def compare(self, probes: Floats, people: Floats) -> Floats:
        return self.inner.compare(probes[:, :-1], people[:, :-1]) - (probes[:, -1:] + people[:, -1])

    def search_vectors(self, templates: Floats) -> Floats:
        return self.inner.search_vectors(templates[:, :-1])

    def state(self) -> State:
        arrays, inner = state_of(self.inner)
        return arrays, {"inner": inner, "for_pooling": self.for_pooling, "for_holes": self.for_holes}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "NormalisedMatcher":
        inner = matcher_from_state(arrays, settings["inner"])
        return cls(inner, float(settings["for_pooling"]), float(settings["for_holes"]))


def _near_threshold(scores: Floats) -> float:
    """About four standard deviations up, judged from the upper half."""
    median, high = np.quantile(scores, [0.5, 0.95])
    return float(median + 2.5 * (high - median))


def _holes(faces: Sequence[Face]) -> Floats:
    # Squared, because small holes are filled from their rims and keep the face's own shape.
    return np.array([np.mean(~face.observed[grid.CROP]) ** 2 for face in faces])

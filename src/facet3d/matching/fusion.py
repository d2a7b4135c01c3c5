"""Several matchers as one: a weighted sum of their raw scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import TooFewScansError
from facet3d.matching.faceset import FaceSet
from facet3d.matching.matcher import Matcher, State, encode_all, matcher_from_state, state_of
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

_FACES_TO_WEIGH_BY = 500


@dataclass(frozen=True, eq=False, repr=False)
class FusedMatcher:
    """Its template is the parts' templates, end to end.

    Attributes:
        weights: bring the parts' raw scores to one scale.
        search_weights: do the same for their search vectors.
    """

    kind: ClassVar[str] = "fusion"

    parts: tuple[Matcher, ...]
    weights: tuple[float, ...]
    search_weights: tuple[float, ...]

    @classmethod
    def weighed(cls, parts: Sequence[Matcher], faces: FaceSet, numbers: Ints) -> "FusedMatcher":
        """Give each part an equal say, judged by how far the best 1% of strangers stand above the median."""
        sample = np.random.default_rng(0).permutation(len(faces))[:_FACES_TO_WEIGH_BY]
        strangers = numbers[sample, None] != numbers[sample]
        if strangers.sum() < 6:
            raise TooFewScansError("Fusing methods needs training scans of three people or more. Add people.")
        weights, search_weights = [], []
        for part in parts:
            templates = encode_all(part, faces.take(sample))
            median, high = np.quantile(part.compare(templates, templates)[strangers], [0.5, 0.99])
            weights.append(float(1 / max(high - median, 1e-6)))
            search_weights.append(float(part.search_vectors(templates).var(axis=0).sum() ** -0.5))
        return cls(tuple(parts), tuple(weights), tuple(search_weights))

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def features(self) -> int:
        return sum(part.features for part in self.parts)

    def encode(self, faces: Sequence[Face]) -> Floats:
        shared = FaceSet.of(faces)
        return np.hstack([part.encode(shared) for part in self.parts])

    def pool(self, templates: Floats) -> Floats:
        return np.hstack(
            [part.pool(own) for part, own in zip(self.parts, self._split(templates), strict=True)]
        )

    def compare(self, probes: Floats, people: Floats) -> Floats:
        shares = zip(self.parts, self.weights, self._split(probes), self._split(people), strict=True)
        return np.asarray(sum(weight * part.compare(ours, theirs) for part, weight, ours, theirs in shares))

    def search_vectors(self, templates: Floats) -> Floats:
        shares = zip(self.parts, self.search_weights, self._split(templates), strict=True)
        return np.hstack([weight * part.search_vectors(own) for part, weight, own in shares])

    def _split(self, templates: Floats) -> list[Floats]:
        ends = np.cumsum([part.width for part in self.parts])
        return [np.ascontiguousarray(own) for own in np.hsplit(templates, ends[:-1])]

    def state(self) -> State:
        states = [state_of(part) for part in self.parts]
        arrays = {f"{i}/{name}": array for i, (own, _) in enumerate(states) for name, array in own.items()}
        parts = [settings for _, settings in states]
        return arrays, {"parts": parts, "weights": self.weights, "search_weights": self.search_weights}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "FusedMatcher":
        parts = []
        for i, own_settings in enumerate(settings["parts"]):
            own = {
                name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{i}/")
            }
            parts.append(matcher_from_state(own, own_settings))
        return cls(tuple(parts), tuple(settings["weights"]), tuple(settings["search_weights"]))

"""The default matcher: one scan of a person is enough, and adding people needs no training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.default.adaptation import whitening
from facet3d.matching.default.network import FEATURES, Network
from facet3d.matching.default.strength import strength
from facet3d.matching.matcher import State
from facet3d.matching.people import People, person_numbers
from facet3d.parallel import ordered_map, single_threaded_blas
from facet3d.registration.face import Face


@dataclass(frozen=True, eq=False, repr=False)
class DefaultMatcher:
    """Projects a face to 128 numbers, and compares two faces by their dot product.

    A template's direction says who it is. Its length, at most 1, says how far that can be trusted.

    Attributes:
        blend: (2 x 128, 128) joins what the network makes of a face and of its mirror image. Their
            errors differ, so the two together recognise better than either.
    """

    network: Network
    blend: Floats

    kind: ClassVar[str] = "default"

    @property
    def features(self) -> int:
        return FEATURES

    @property
    def width(self) -> int:
        return FEATURES

    def encode(self, faces: Sequence[Face]) -> Floats:
        with single_threaded_blas():
            templates = ordered_map(self._template, faces) if len(faces) > 1 else map(self._template, faces)
            return np.array(list(templates), np.float32).reshape(-1, FEATURES)

    def _template(self, face: Face) -> Floats:
        description = self.network.describe(face)
        return _unit(description.features.ravel() @ self.blend) * strength(face.observed, description.oddness)

    def pool(self, templates: Floats) -> Floats:
        mean, length = templates.mean(axis=0), np.linalg.norm(templates, axis=1).mean()
        # Noise shortens a mean. Restoring all of its length would raise strangers' scores too; half does not.
        return np.asarray(_unit(mean) * np.sqrt(np.linalg.norm(mean) * length), np.float32)

    def compare(self, probes: Floats, people: Floats) -> Floats:
        return np.asarray(probes @ people.T)

    def search_vectors(self, templates: Floats) -> Floats:
        return _unit(templates)

    def adapted(self, faces: Sequence[Face], people: People) -> "DefaultMatcher":
        """The same network, trusting less whatever varies between the scans of each of these people."""
        numbers = person_numbers(people, len(faces))
        correction = whitening(self.search_vectors(self.encode(faces)), numbers)
        return replace(self, blend=(self.blend @ correction).astype(np.float32))

    def state(self) -> State:
        arrays, settings = self.network.state()
        return arrays | {"blend": self.blend}, settings

    @classmethod
    def from_state(cls, arrays: dict[str, Any], settings: dict[str, Any]) -> "DefaultMatcher":
        return cls(Network.from_state(arrays, settings), arrays["blend"])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))

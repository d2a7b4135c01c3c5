"""The default matcher: one scan of a person is enough, and adding people needs no training."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.default.adaptation import whitening
from facet3d.matching.default.network import Network
from facet3d.matching.matcher import State, encode_all
from facet3d.matching.people import People, person_numbers
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

FEATURES = 128


class CosineMatcher(ABC):
    """Compares templates by their dot product.

    A template's direction says who it is. Its length, at most 1, says how far that can be trusted.
    """

    @property
    def features(self) -> int:
        return FEATURES

    @property
    def width(self) -> int:
        return FEATURES

    @abstractmethod
    def template(self, face: Face) -> Floats: ...

    def encode(self, faces: Sequence[Face]) -> Floats:
        return np.array([self.template(face) for face in faces], np.float32).reshape(-1, FEATURES)

    def compare(self, probes: Floats, people: Floats) -> Floats:
        return np.asarray(probes @ people.T)

    def search_vectors(self, templates: Floats) -> Floats:
        return unit(templates)


@dataclass(frozen=True, eq=False, repr=False)
class DefaultMatcher(CosineMatcher):
    """
    Attributes:
        network: takes (1, 88, 72) images `depth` and `observed`, and gives a (1, 128) template.
        adaptation: (128, 128) turns templates to suit a user's people and sensor. It ships as the identity.
    """

    network: Network
    adaptation: Floats

    kind: ClassVar[str] = "network"

    def template(self, face: Face) -> Floats:
        (template,) = self.network(depth=face.depth[None], observed=face.observed[None].astype(np.float32))
        return np.asarray(unit(template @ self.adaptation) * np.linalg.norm(template))

    def pool(self, templates: Floats) -> Floats:
        """Scans count by how far they are trusted, and the pool is trusted as they are."""
        lengths = np.linalg.norm(templates, axis=1)
        return np.asarray(unit(lengths @ templates) * lengths.mean(), np.float32)

    def adapted(self, faces: Sequence[Face], people: People) -> "DefaultMatcher":
        """The same network, trusting less whatever varies between the scans of each of these people."""
        correction = whitening(unit(encode_all(self, faces)), person_numbers(people, len(faces)))
        return replace(self, adaptation=(self.adaptation @ correction).astype(np.float32))

    def state(self) -> State:
        return {"graph": np.frombuffer(self.network.graph, np.uint8), "adaptation": self.adaptation}, {}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "DefaultMatcher":
        return cls(Network(arrays["graph"].tobytes()), arrays["adaptation"])


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))

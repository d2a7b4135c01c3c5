"""What every fitted method can do, and the kinds that a model file can hold."""

import pkgutil
from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from facet3d.arrays import Floats
from facet3d.parallel import ordered_map
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

# Named arrays, and settings that JSON can hold.
State = tuple[Arrays, dict[str, Any]]

# Imported on demand, since some kinds hold other matchers.
_KINDS = {
    "default": "facet3d.matching.default.release_1:FirstMatcher",
    "discounted": "facet3d.matching.calibration.normalisation:NormalisedMatcher",
    "embedding": "facet3d.matching.embedding.matcher:EmbeddingMatcher",
    "fusion": "facet3d.matching.fusion:FusedMatcher",
    "mahalanobis": "facet3d.matching.paper.mahalanobis:MahalanobisMatcher",
    "network": "facet3d.matching.default:DefaultMatcher",
}

_FACES_AT_ONCE = 16


class Matcher(Protocol):
    """Turns faces into templates, and compares templates."""

    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """The numbers in a template."""

    @property
    def features(self) -> int:
        """How many of those describe the face's shape."""

    def encode(self, faces: Sequence[Face]) -> Floats:
        """(n, width) float32 templates. A face's template does not depend on the other faces.

        It runs in the calling thread alone. `encode_all` spreads many faces over threads.
        """

    def pool(self, templates: Floats) -> Floats:
        """One (width,) template from (n, width) of the same person."""

    def compare(self, probes: Floats, people: Floats) -> Floats:
        """(p, g) raw scores. Higher is more alike."""

    def search_vectors(self, templates: Floats) -> Floats:
        """(n, d) vectors whose Euclidean nearness approximates `compare`, for shortlists."""

    def state(self) -> State:
        """What a model file keeps. The class's `from_state` reverses it."""


def encode_all(matcher: Matcher, faces: Sequence[Face]) -> Floats:
    """`matcher.encode(faces)`, on as many threads as the caller's `jobs` allows."""
    batches = [faces[start : start + _FACES_AT_ONCE] for start in range(0, len(faces), _FACES_AT_ONCE)]
    return np.concatenate(list(ordered_map(matcher.encode, batches or [faces])))


def state_of(matcher: Matcher) -> State:
    arrays, settings = matcher.state()
    return arrays, {"kind": matcher.kind, "settings": settings}


def matcher_from_state(arrays: Arrays, description: dict[str, Any]) -> Matcher:
    kind = pkgutil.resolve_name(_KINDS[description["kind"]])
    matcher: Matcher = kind.from_state(arrays, description["settings"])
    return matcher

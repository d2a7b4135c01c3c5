"""A matcher that learns no distance: cosine, Euclidean, ICP, or the user's own scoring function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.errors import ModelError, TooFewScansError, UsageError
from facet3d.matching.embedding import icp
from facet3d.matching.faceset import FaceSet
from facet3d.matching.matcher import State
from facet3d.matching.own.seeding import blaming
from facet3d.matching.paper.extractor import Extractor
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

# From (p, d) probes and (g, d) people to (p, g) scores. Higher is more alike.
Scorer = Callable[[Floats, Floats], ArrayLike]

_FACES_IN_THE_MEAN = 200
_LEAST_SHORTFALL = 1e-9


def _cosines(probes: Floats, people: Floats) -> Floats:
    # Rounded, so that equal templates tie wherever they stand in a batch.
    return np.asarray((_unit(probes) @ _unit(people).T).round(12))


def _minus_distances(probes: Floats, people: Floats) -> Floats:
    squares = np.vecdot(probes, probes)[:, None] + np.vecdot(people, people) - 2 * probes @ people.T
    return np.asarray(-np.sqrt(np.maximum(squares, 0)), np.float32)


# Each with its highest possible score. Model files name them by these keys.
SCORES: dict[str, tuple[Scorer, float]] = {
    "cosine": (_cosines, 1),
    "euclidean": (_minus_distances, 0),
    "icp": (icp.minus_distances, 0),
}


@dataclass(frozen=True, eq=False, repr=False)
class EmbeddingMatcher:
    """Its templates are the features themselves, at unit length for the cosine.

    Attributes:
        mean: (width,) of some templates. Search vectors start there, since 8 bits must tell them apart.
        unbounded: the raw score is minus the log of how far the score falls short of its highest. That keeps
            the order, and has no ceiling for a calibration's tail to run into.
    """

    kind: ClassVar[str] = "embedding"

    extractor: Extractor
    score: str | Scorer
    mean: Floats
    unbounded: bool = False

    @classmethod
    def around(
        cls, extractor: Extractor, score: str | Scorer, faces: FaceSet, *, unbounded: bool
    ) -> "EmbeddingMatcher":
        """The faces show how wide a template is. No score depends on them."""
        if not faces:
            raise TooFewScansError("There is no usable scan to start from. Add scans.")
        features = extractor(faces[:_FACES_IN_THE_MEAN])
        mean = (_unit(features) if score == "cosine" else features).mean(axis=0)
        return cls(extractor, score, mean.astype(np.float32), unbounded)

    @property
    def width(self) -> int:
        return len(self.mean)

    @property
    def features(self) -> int:
        return self.width // 2 if self.score == "icp" else self.width

    @property
    def projection(self) -> Any:
        """The fitted transformer."""
        return self.extractor.projection

    def encode(self, faces: Sequence[Face]) -> Floats:
        features = self.extractor(faces) if len(faces) else np.empty((0, self.width))
        return (_unit(features) if self.score == "cosine" else features).astype(np.float32)

    def pool(self, templates: Floats) -> Floats:
        if self.score == "icp":
            return icp.pooled(templates)
        mean = templates.mean(axis=0, dtype=np.float64)
        return np.asarray(_unit(mean) if self.score == "cosine" else mean, np.float32)

    def compare(self, probes: Floats, people: Floats) -> Floats:
        if not len(probes) or not len(people):
            return np.empty((len(probes), len(people)))
        probes, people = probes.astype(np.float64), people.astype(np.float64)
        if callable(self.score):
            return _own_scores(self.score, probes, people)
        scorer, highest = SCORES[self.score]
        scores = np.asarray(scorer(probes, people))
        return -np.log(np.maximum(highest - scores, _LEAST_SHORTFALL)) if self.unbounded else scores

    def search_vectors(self, templates: Floats) -> Floats:
        return (templates - self.mean)[:, : self.features]

    def state(self) -> State:
        check_is_named(self.score)
        arrays, settings = self.extractor.state()
        return arrays | {"mean": self.mean}, settings | {"score": self.score, "unbounded": self.unbounded}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "EmbeddingMatcher":
        if settings["score"] not in SCORES:
            raise ValueError("it names an unknown score")
        extractor = Extractor.from_state(arrays, settings)
        return cls(extractor, settings["score"], arrays["mean"], bool(settings["unbounded"]))


def check_is_named(score: object) -> None:
    if callable(score):
        raise ModelError(
            "A model file holds no code, so it cannot hold your scoring function. "
            'Use this method in memory, or with score="cosine" or "euclidean".'
        )


def _own_scores(score: Scorer, probes: Floats, people: Floats) -> Floats:
    contract = (
        "A scoring function takes (p, d) probes and (g, d) people, and gives (p, g) scores. "
        "For one that takes a pair, pass score=lambda a, b: scipy.spatial.distance.cdist(a, b, yours)"
    )
    with blaming(f"{contract}. Yours failed"):
        scores = np.asarray(score(probes, people), np.float64)
    if scores.shape != (len(probes), len(people)):
        raise UsageError(f"{contract}. Yours gave the shape {scores.shape}.")
    return scores


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1))

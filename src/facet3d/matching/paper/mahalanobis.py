"""The paper's matcher: Mahalanobis distance to each person's mean, whole or block by block."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import TooFewScansError, UsageError
from facet3d.matching.faceset import FaceSet
from facet3d.matching.matcher import State
from facet3d.matching.paper.covariance import most_separating, whitening
from facet3d.matching.paper.extractor import Extractor
from facet3d.projections import Blocks
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays
from facet3d.text import counted

BlockFusion = Literal["ranks", "scores"]

# The covariance of this many features takes 0.3 GB.
MAX_FEATURES = 6000

# Keeps the score of two equal templates finite. One person's scans lie about 1 apart per feature.
_LEAST_SQUARED_DISTANCE = 1e-2


@dataclass(frozen=True, eq=False, repr=False)
class MahalanobisMatcher:
    """Its templates are whitened features, and its raw score is minus the log of their distance.

    Attributes:
        mean: (blocks, d) the mean training features. Without block fusion there is one block.
        whitening: (blocks, d, kept) turns each block's centred features into its part of the template.
        fusion: with either kind, the distance is the sum of the blocks' distances. With "ranks",
            `ranking_scores` orders people by the sum of their ranks instead.
    """

    kind: ClassVar[str] = "mahalanobis"

    extractor: Extractor
    mean: Floats
    whitening: Floats
    fusion: BlockFusion | None

    @classmethod
    def fit(
        cls,
        name: str,
        extractor: Extractor,
        faces: FaceSet,
        numbers: Ints,
        *,
        fusion: BlockFusion | None,
        shrinkage: float | None,
        best: int | None,
    ) -> "MahalanobisMatcher":
        """Learn the projection and the covariance. The other arguments are those of `Method`."""
        _check_repeats(name, len(faces), len(set(numbers)))
        extractor, count = extractor.fitted(faces, numbers), 1
        if fusion and isinstance(extractor.projection, Blocks):
            count = extractor.projection.count(np.shape(extractor.representation(faces[0])))
        blocks = extractor(faces).reshape(len(faces), count, -1)
        width = blocks.shape[2]
        if (best or width) > MAX_FEATURES:
            raise UsageError(
                f"{name} gives {width:,} features. Project them to {MAX_FEATURES:,} or fewer, "
                'or compare them as they are with score="cosine".'
            )
        matrices = []
        for block in blocks.swapaxes(0, 1):
            kept = np.arange(width) if best is None else most_separating(block, numbers, best)
            matrices.append(np.zeros((width, len(kept))))
            matrices[-1][kept] = whitening(block[:, kept], numbers, shrinkage)
        return cls(extractor, blocks.mean(axis=0), np.stack(matrices), fusion)

    @property
    def width(self) -> int:
        return int(self.whitening.shape[0] * self.whitening.shape[2])

    @property
    def features(self) -> int:
        return self.width

    @property
    def projection(self) -> Any:
        """The fitted transformer."""
        return self.extractor.projection

    def project(self, faces: Sequence[Face]) -> Floats:
        """(n, d) the paper's feature vectors, before whitening."""
        return self.extractor(faces) if len(faces) else np.empty((0, self.mean.size))

    def encode(self, faces: Sequence[Face]) -> Floats:
        centred = self.project(faces).reshape(len(faces), *self.mean.shape) - self.mean
        white = centred.swapaxes(0, 1) @ self.whitening
        return np.asarray(white.swapaxes(0, 1).reshape(len(faces), self.width), np.float32)

    def pool(self, templates: Floats) -> Floats:
        return np.asarray(templates.mean(axis=0, dtype=np.float64), np.float32)

    def compare(self, probes: Floats, people: Floats) -> Floats:
        return np.asarray(-np.log(functools.reduce(np.add, self.block_distances(probes, people))))

    def block_distances(self, probes: Floats, people: Floats) -> Iterator[Floats]:
        """The (p, g) Mahalanobis distances in each block."""
        for ours, theirs in zip(*(np.hsplit(side, len(self.mean)) for side in (probes, people)), strict=True):
            # In float32, this expansion of |a - b|² would cancel to noise that depends on the batch.
            a, b = ours.astype(np.float64), theirs.astype(np.float64)
            left = np.column_stack([-2 * a, np.vecdot(a, a), np.ones(len(a))])
            right = np.column_stack([b, np.ones(len(b)), np.vecdot(b, b)])
            squares = (left @ right.T).astype(np.float32)
            yield np.sqrt(np.maximum(squares, _LEAST_SQUARED_DISTANCE, out=squares), out=squares)

    def search_vectors(self, templates: Floats) -> Floats:
        return templates

    def state(self) -> State:
        arrays, settings = self.extractor.state()
        return arrays | {"mean": self.mean, "whitening": self.whitening}, settings | {"fusion": self.fusion}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "MahalanobisMatcher":
        return cls(
            Extractor.from_state(arrays, settings), arrays["mean"], arrays["whitening"], settings["fusion"]
        )


def _check_repeats(name: str, scans: int, people: int) -> None:
    if scans - people < 2:
        raise TooFewScansError(
            f"{name} learns how one person's scans vary, and got {counted(scans, 'scan')} of "
            f"{counted(people, 'person', 'people')} to train on. Add a second scan of two people or "
            "more, train on other people (--train), or use the default method, which needs no training."
        )

"""Methods: recipes that labelled faces turn into matchers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, get_args

import numpy as np

from facet3d.errors import TooFewScansError, UsageError
from facet3d.matching.covariance import most_separating, whitening
from facet3d.matching.extractor import Extractor, Transformer
from facet3d.matching.faceset import FaceSet, Representation
from facet3d.matching.fusion import FusedMatcher
from facet3d.matching.mahalanobis import BlockFusion, MahalanobisMatcher
from facet3d.matching.matcher import Matcher
from facet3d.matching.model import Model
from facet3d.matching.people import People, person_numbers
from facet3d.projections import Blocks
from facet3d.registration.face import Face
from facet3d.text import counted

# The covariance of this many features takes 0.3 GB.
MAX_FEATURES = 6000


@dataclass(frozen=True, eq=False)
class Method:
    """A representation and a projection, matched by Mahalanobis distance.

    Attributes:
        name: labels its results.
        representation: any function from a Face to an array of a fixed shape.
        projection: any scikit-learn transformer, or None to match the representation itself. A copy is
            fitted. It gets one flat row per face, unless it is or begins with one of `facet3d.projections`.
        fusion: match each block of a `Blocks` projection alone, then add up "ranks" or "scores".
        shrinkage: 0 to 1, of the covariance towards a multiple of the identity. None suits it to the data.
        best: keep only this many features (per block, with fusion): those that best separate people.
    """

    learns: ClassVar[bool] = True

    name: str
    representation: Representation
    projection: Transformer | None = None
    _: KW_ONLY
    fusion: BlockFusion | None = None
    shrinkage: float | None = None
    best: int | None = None

    def __post_init__(self) -> None:
        if not callable(self.representation):
            raise UsageError("A Method takes a name, then a function from a Face to an array.")
        if self.fusion not in (None, *get_args(BlockFusion)):
            raise UsageError(f'fusion must be "ranks", "scores" or None, not {self.fusion!r}.')
        if self.fusion and not isinstance(self.projection, Blocks):
            raise UsageError("Only a Blocks projection has blocks to fuse.")
        if self.shrinkage is not None and not 0 <= self.shrinkage <= 1:
            raise UsageError(f"shrinkage must be from 0 to 1, not {self.shrinkage}.")

    def fit(self, faces: Sequence[Face], people: People, *, adapt: bool = False) -> MahalanobisMatcher:
        """Learn the projection and the covariance from these faces, whose persons `people` names."""
        faces, numbers = FaceSet.of(faces), person_numbers(people, len(faces))
        self._check_repeats(len(faces), len(set(numbers)))
        extractor = Extractor(self.representation, self.projection).fitted(faces, numbers)
        blocks = extractor(faces).reshape(len(faces), self._block_count(faces[0]), -1)
        width = blocks.shape[2]
        if (self.best or width) > MAX_FEATURES:
            raise UsageError(
                f"{self.name} gives {width:,} features. Project them to {MAX_FEATURES:,} or fewer."
            )
        matrices = []
        for block in blocks.swapaxes(0, 1):
            kept = np.arange(width) if self.best is None else most_separating(block, numbers, self.best)
            matrices.append(np.zeros((width, len(kept))))
            matrices[-1][kept] = whitening(block[:, kept], numbers, self.shrinkage)
        return MahalanobisMatcher(extractor, blocks.mean(axis=0), np.stack(matrices), self.fusion)

    def _check_repeats(self, scans: int, people: int) -> None:
        if scans - people < 2:
            raise TooFewScansError(
                f"{self.name} learns how one person's scans vary, and got {counted(scans, 'scan')} of "
                f"{counted(people, 'person', 'people')} to train on. Add a second scan of two people or "
                "more, train on other people (--train), or use the default method, which needs no training."
            )

    def _block_count(self, face: Face) -> int:
        if self.fusion and isinstance(self.projection, Blocks):
            return self.projection.count(np.shape(self.representation(face)))
        return 1


@dataclass(frozen=True)
class DefaultMethod:
    """The matcher that ships trained. It learns from faces only when asked to adapt."""

    learns: ClassVar[bool] = False
    name: ClassVar[str] = "default"

    def fit(self, faces: Sequence[Face], people: People, *, adapt: bool = False) -> Matcher:
        shipped: Any = Model.default().matcher
        matcher: Matcher = shipped.adapted(faces, people) if adapt else shipped
        return matcher


@dataclass(frozen=True, eq=False)
class Fusion:
    """Several methods whose scores are added, each on the scale of its own strangers' scores."""

    learns: ClassVar[bool] = True

    methods: Sequence["AnyMethod"]

    @property
    def name(self) -> str:
        return "+".join(method.name for method in self.methods)

    def fit(self, faces: Sequence[Face], people: People, *, adapt: bool = False) -> FusedMatcher:
        faces = FaceSet.of(faces)
        parts = [method.fit(faces, people, adapt=adapt) for method in self.methods]
        return FusedMatcher.weighed(parts, faces, person_numbers(people, len(faces)))


AnyMethod = Method | DefaultMethod | Fusion

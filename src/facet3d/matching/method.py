"""A method: a recipe that labelled faces turn into a matcher."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, get_args

from facet3d.errors import UsageError
from facet3d.matching.faceset import FaceSet, Representation
from facet3d.matching.fusion import FusedMatcher
from facet3d.matching.matcher import Matcher
from facet3d.matching.model import Model
from facet3d.matching.paper import names
from facet3d.matching.paper.extractor import Extractor, Transformer
from facet3d.matching.paper.mahalanobis import BlockFusion, MahalanobisMatcher
from facet3d.matching.people import People, person_numbers
from facet3d.projections import Blocks
from facet3d.registration.face import Face

DEFAULT = "default"
METHOD_NAMES = (DEFAULT, *names.TABLE)


@dataclass(frozen=True, eq=False)
class Method:
    """A recipe for scoring faces. Fitted and calibrated, it becomes a `Model`.

    Most are a representation and a projection, matched by Mahalanobis distance. `Method("default")` is
    the network that ships trained, and a method with `parts` fuses others.

    Attributes:
        name: labels its results.
        representation: any function from a Face to an array of a fixed shape.
        projection: any scikit-learn transformer, or None to match the representation itself. A copy is
            fitted. It gets one flat row per face, unless it is or begins with one of `facet3d.projections`.
        fusion: match each block of a `Blocks` projection alone, then add up "ranks" or "scores".
        shrinkage: 0 to 1, of the covariance towards a multiple of the identity. None suits it to the data.
        best: keep only this many features (per block, with fusion): those that best separate people.
        parts: methods whose scores are added, each on the scale of its own strangers' scores.
    """

    name: str
    representation: Representation | None = None
    projection: Transformer | None = None
    _: KW_ONLY
    fusion: BlockFusion | None = None
    shrinkage: float | None = None
    best: int | None = None
    parts: Sequence["Method"] = ()

    def __post_init__(self) -> None:
        if self.parts and self.representation is not None:
            raise UsageError("A Method has either a representation or parts, not both.")
        if not (callable(self.representation) or self.parts or (self.name == DEFAULT and not self.learns)):
            raise UsageError("A Method takes a name, then a function from a Face to an array.")
        if self.fusion not in (None, *get_args(BlockFusion)):
            raise UsageError(f'fusion must be "ranks", "scores" or None, not {self.fusion!r}.')
        if self.fusion and not isinstance(self.projection, Blocks):
            raise UsageError("Only a Blocks projection has blocks to fuse.")
        if self.shrinkage is not None and not 0 <= self.shrinkage <= 1:
            raise UsageError(f"shrinkage must be from 0 to 1, not {self.shrinkage}.")

    @property
    def learns(self) -> bool:
        """Whether it needs labelled faces. The default method ships trained."""
        return bool(self.parts) or self.representation is not None

    def fit(self, faces: Sequence[Face], people: People, *, adapt: bool = False) -> Matcher:
        """Learn from these faces, whose persons `people` names. The default does so only to `adapt`."""
        if not self.learns:
            shipped: Any = Model.default().matcher
            matcher: Matcher = shipped.adapted(faces, people) if adapt else shipped
            return matcher
        faces, numbers = FaceSet.of(faces), person_numbers(people, len(faces))
        if self.representation is None:
            parts = [part.fit(faces, people, adapt=adapt) for part in self.parts]
            return FusedMatcher.weighed(parts, faces, numbers)
        extractor = Extractor(self.representation, self.projection)
        return MahalanobisMatcher.fit(
            self.name, extractor, faces, numbers, fusion=self.fusion, shrinkage=self.shrinkage, best=self.best
        )


def as_method(method: str | Method) -> Method:
    """The method for a name such as `depth-dct:k=8` or `cloud-ica+default`. A method is returned as it is."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise UsageError(f"Expected a method's name or a facet3d.Method, not {type(method).__name__}.")
    parts = [_named(part) for part in re.sub(r"\s", "", method).lower().split("+")]
    return parts[0] if len(parts) == 1 else Method("+".join(part.name for part in parts), parts=parts)


def _named(text: str) -> Method:
    name, _, settings = text.partition(":")
    name = name.replace("_", "-").replace("nnmf", "nmf")
    if name not in METHOD_NAMES:
        guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, METHOD_NAMES, 1))
        raise UsageError(f"There is no method {name!r}.{guess} Choose from {', '.join(METHOD_NAMES)}.")
    if name == DEFAULT:
        if settings:
            raise UsageError("The default method takes no sizes.")
        return Method(DEFAULT)
    return Method(f"{name}:{settings}" if settings else name, **names.arguments(name, settings))

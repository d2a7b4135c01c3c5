"""A method: a recipe that labelled faces turn into a matcher. And the ways in which users name one."""

import difflib
import enum
import functools
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, get_args

from facet3d.errors import UsageError
from facet3d.matching.embedding.matcher import SCORES, EmbeddingMatcher, Scorer, check_is_named
from facet3d.matching.faceset import FaceSet, Representation
from facet3d.matching.fusion import FusedMatcher
from facet3d.matching.matcher import Matcher, encode_all
from facet3d.matching.model import Model
from facet3d.matching.own import sizes
from facet3d.matching.own.encoder import Encoder
from facet3d.matching.own.loading import imported
from facet3d.matching.own.seeding import blaming, seeded
from facet3d.matching.paper import names
from facet3d.matching.paper.extractor import Extractor, Transformer
from facet3d.matching.paper.mahalanobis import BlockFusion, MahalanobisMatcher
from facet3d.matching.people import People, person_numbers
from facet3d.projections import Blocks, Fisherfaces, FixedProjection
from facet3d.registration.face import Face
from facet3d.representations import ObservedSurface

DEFAULT = "default"
METHOD_NAMES = (DEFAULT, *names.TABLE)
MAHALANOBIS = "mahalanobis"

_SIZES = r"(?::(?P<sizes>[^+]*))?"
_ENCODER = re.compile(rf"(?P<file>.+?\.onnx){_SIZES}", re.IGNORECASE)
_IMPORTABLE = re.compile(rf"(?P<module>.+?\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_][\w.]*){_SIZES}")


class Training(enum.IntEnum):
    """What there is to learn from, or what a method needs."""

    NOTHING = 0
    SCANS = 1
    REPEATS = 2  # several scans of one person

    @classmethod
    def of(cls, people: People) -> "Training":
        return cls.REPEATS if len(people) - len(set(people)) >= 2 else cls.SCANS


@dataclass(frozen=True, eq=False)
class Method:
    """A recipe for scoring faces. Fitted and calibrated, it becomes a `Model`.

    Most are a representation, a projection and a score. `Method("default")` is the network that ships
    trained, and `a + b` fuses two methods.

    Attributes:
        name: labels its results.
        representation: any function from a Face to an array of a fixed shape.
        projection: any scikit-learn transformer, or None to match the representation itself. A copy is
            fitted. It gets one flat row per face, unless it is or begins with one of `facet3d.projections`.
        score: "cosine", "euclidean", "mahalanobis", or a function from (p, d) probes and (g, d) people to
            (p, g) scores that are higher for the more alike. None is Mahalanobis distance, or the cosine
            where there is neither a projection nor a repeat scan to learn from.
        fusion: match each block of a `Blocks` projection alone, then add up "ranks" or "scores".
        shrinkage: 0 to 1, of the covariance towards a multiple of the identity. None suits it to the data.
        best: keep only this many features (per block, with fusion): those that best separate people.
        parts: methods whose scores are added, each on the scale of its own strangers' scores.
    """

    name: str
    representation: Representation | None = None
    projection: Transformer | None = None
    _: KW_ONLY
    score: str | Scorer | None = None
    fusion: BlockFusion | None = None
    shrinkage: float | None = None
    best: int | None = None
    parts: Sequence["Method"] = ()

    def __post_init__(self) -> None:
        if self.parts and (self.representation is not None or self.score is not None):
            raise UsageError("A Method has either a representation and a score, or parts, not both.")
        if not (callable(self.representation) or self.parts or (self.name == DEFAULT and self.is_default)):
            raise UsageError("A Method takes a name, then a function from a Face to an array.")
        if not (callable(self.score) or self.score in (None, MAHALANOBIS, *SCORES)):
            raise UsageError(
                f"score must be cosine, euclidean, mahalanobis or a function, not {self.score!r}."
            )
        if self.score == "icp" and (self.projection or not isinstance(self.representation, ObservedSurface)):
            raise UsageError("Only the method icp has surfaces to align. Choose another score.")
        if self._tunes_mahalanobis and self.score not in (None, MAHALANOBIS):
            raise UsageError(
                f"Block fusion, best and shrinkage go with score=mahalanobis, unlike in {self.name}."
            )
        if self.fusion not in (None, *get_args(BlockFusion)):
            raise UsageError(f'fusion must be "ranks", "scores" or None, not {self.fusion!r}.')
        if self.fusion and not isinstance(self.projection, Blocks):
            raise UsageError("Only a Blocks projection has blocks to fuse.")
        if self.shrinkage is not None and not 0 <= self.shrinkage <= 1:
            raise UsageError(f"shrinkage must be from 0 to 1, not {self.shrinkage}.")

    def __add__(self, other: "MethodSource") -> "Method":
        parts = [part for side in (self, as_method(other)) for part in side.parts or [side]]
        return Method("+".join(part.name for part in parts), parts=parts)

    def __radd__(self, other: "MethodSource") -> "Method":
        return as_method(other) + self

    @property
    def is_default(self) -> bool:
        return not self.parts and self.representation is None

    @property
    def is_fixed(self) -> bool:
        """Whether it is an embedding that scores the same whatever it is fitted on."""
        return self.score is not None and self.needs == Training.NOTHING

    @property
    def needs(self) -> Training:
        """The least that it can be fitted on."""
        if self.representation is None:
            return max((max(part.needs, Training.SCANS) for part in self.parts), default=Training.NOTHING)
        if self.score_given(Training.NOTHING) == MAHALANOBIS or isinstance(self.projection, Fisherfaces):
            return Training.REPEATS
        return Training.NOTHING if isinstance(self.projection, FixedProjection | None) else Training.SCANS

    @property
    def _tunes_mahalanobis(self) -> bool:
        return any(setting is not None for setting in (self.fusion, self.shrinkage, self.best))

    def score_given(self, training: Training) -> str | Scorer:
        """How it compares features, when there is this much to learn from."""
        if self.score is not None:
            return self.score
        bare = self.projection is None and not self._tunes_mahalanobis
        return "cosine" if bare and training < Training.REPEATS else MAHALANOBIS

    def check_can_be_saved(self) -> None:
        """Raise ModelError now, and not after the training, if it holds code."""
        for part in self.parts:
            part.check_can_be_saved()
        if self.representation is not None:
            Extractor(self.representation, self.projection).state()
            check_is_named(self.score)

    def fit(self, faces: Sequence[Face], people: People, *, adapt: bool = False, seed: int = 0) -> Matcher:
        """Learn from these faces, whose persons `people` names. `seed` makes users' own code repeat.

        `adapt` prepares it for calibration. Only then does the default method learn.
        """
        if self.is_default:
            shipped: Any = Model.default().matcher
            matcher: Matcher = shipped
            if adapt:
                matcher = shipped.adapted(encode_all(shipped, faces), person_numbers(people, len(faces)))
            return matcher
        faces, numbers = FaceSet.of(faces), person_numbers(people, len(faces))
        if self.representation is None:
            parts = [part.fit(faces, people, adapt=adapt, seed=seed) for part in self.parts]
            return FusedMatcher.weighed(parts, faces, numbers)
        extractor = Extractor(self.representation, self.projection, seed)
        if (score := self.score_given(Training.of(numbers))) != MAHALANOBIS:
            return EmbeddingMatcher.around(extractor.fitted(faces, numbers), score, faces, unbounded=adapt)
        return MahalanobisMatcher.fit(
            self.name, extractor, faces, numbers, fusion=self.fusion, shrinkage=self.shrinkage, best=self.best
        )


MethodSource = str | os.PathLike[str] | Method | Representation

# From sizes such as "k=8", or "" for none, to the method that has them.
Family = Callable[[str], Method | Model]


def as_method(method: MethodSource, seed: int = 0) -> Method:
    """The method for a name such as `depth-dct:k=8`, `encoder.onnx`, `mine.py:embed` or `cloud-ica+default`.

    A function of a face is an embedding that is compared by the cosine. A Method is returned as it is.
    `seed` is for what users' own code draws at random as it is loaded.
    """
    found = family_of(method, seed)("")
    if not isinstance(found, Method):
        raise UsageError(f"{method} is a trained model, which can be neither fitted again nor fused.")
    return found


def family_of(source: MethodSource | Model, seed: int = 0) -> Family:
    """The method at any sizes, with the user's code or graph loaded once."""
    if not isinstance(source, str | os.PathLike):
        return functools.partial(_own, source, getattr(source, "__name__", "embedding"), seed)
    text = os.fspath(source).strip()
    encoder, code = _ENCODER.fullmatch(text), _IMPORTABLE.fullmatch(text)
    file = encoder or code
    if "+" in text and not (file and Path(file[1]).is_file()):
        fused = functools.reduce(Method.__add__, (as_method(part, seed) for part in text.split("+")))
        return family_of(fused)
    family: Family
    if encoder:
        family = family_of(Method(Path(encoder["file"]).stem, Encoder.load(encoder["file"]), score="cosine"))
        given = encoder["sizes"]
    elif code and _table_name(code["module"]) not in METHOD_NAMES:
        found = imported(code["module"], code["name"], seed)
        family, given = functools.partial(_own, found, code["name"], seed), code["sizes"]
    else:
        name, _, given = re.sub(r"\s", "", text).partition(":")
        family = functools.partial(_named, _table_name(name))
    return lambda more: family(",".join(filter(None, (given, more))))


def _table_name(typed: str) -> str:
    return typed.lower().replace("_", "-").replace("nnmf", "nmf")


def _named(name: str, settings: str) -> Method:
    if name not in METHOD_NAMES:
        guess = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, METHOD_NAMES, 1))
        raise UsageError(
            f"There is no method {name!r}.{guess} Choose from {', '.join(METHOD_NAMES)}, "
            "or give your own as file.py:object or encoder.onnx."
        )
    if name == DEFAULT:
        return _resized(Method(DEFAULT), sizes.parsed(name, settings))
    settings = settings.lower()
    return Method(_labelled(name, settings), **names.arguments(name, sizes.parsed(name, settings)))


def _own(found: Any, name: str, seed: int, settings: str) -> Method | Model:
    """`found` is a method, a model, an embedding, or a function that makes a method from its keywords."""
    given = sizes.parsed(name, settings)
    if callable(found) and sizes.takes_a_face(found):
        found = Method(name, found, score="cosine")
    elif callable(found):
        keywords = {key: given.pop(key) for key in sizes.keywords_of(found) if key in given}
        with blaming(f"{name} failed"), seeded(seed):
            found = found(**keywords)
    if not isinstance(found, Method | Model):
        raise UsageError(
            f"A method must be a facet3d.Method, a name or a function of a face, not {type(found).__name__}."
        )
    if not settings:
        return found
    if isinstance(found, Model):
        raise UsageError(f"{found.name} is a trained model, so it takes no sizes.")
    return replace(_resized(found, given), name=_labelled(found.name, settings))


def _resized(method: Method, given: sizes.Sizes) -> Method:
    if not given:
        return method
    if method.representation is None:
        raise UsageError(f"{method.name} takes no sizes." + " Give them to its parts." * bool(method.parts))
    return replace(method, **sizes.changes(method.name, method.representation, method.projection, given))


def _labelled(name: str, settings: str) -> str:
    return f"{name}{',' if ':' in name else ':'}{settings}" if settings else name

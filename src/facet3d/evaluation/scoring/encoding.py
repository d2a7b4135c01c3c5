"""Registering the scans and keeping as little of each face as the methods need."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.batch import BatchOptions, register_all
from facet3d.errors import ScanError, TooFewScansError
from facet3d.evaluation.corpus import Corpus
from facet3d.matching import FaceSet, Matcher, Method, Model, encode_all
from facet3d.matching.faceset import Representation
from facet3d.matching.own.seeding import repeatable
from facet3d.matching.paper.extractor import reads_only_the_grid
from facet3d.parallel import Progress, job_count, ordered_map
from facet3d.registration import Face
from facet3d.registration.proportions import MOST_PEOPLE, odd_proportions

_FACES_AT_ONCE = 16
_NOTHING = np.empty((0, 3), np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class _SlimFace(Face):
    """A face without its points. Users' own representations might read those, so it carries their results."""

    own: tuple[Floats, ...] = ()


@dataclass(frozen=True)
class _Carried:
    place: int

    def __call__(self, face: Any) -> Floats:
        return np.asarray(face.own[self.place])


@dataclass
class Needs:
    """What to keep of each face.

    Attributes:
        whole: the face itself, to be degraded later.
        matchers: those that are ready, whose templates are kept.
        grid, own: for methods yet to be fitted, the depth grid and users' own representations.
    """

    seed: int
    whole: bool = False
    matchers: list[Matcher] = field(default_factory=list)
    grid: bool = False
    own: dict[int, tuple[_Carried, Representation]] = field(default_factory=dict)

    def noting(self, method: Method | Model) -> Method | Model:
        """Note what it needs, and return it in the form that works on what is kept."""
        if isinstance(method, Method):
            return self._fitted_later(method)
        self.matchers.append(method.matcher)
        return method

    def _fitted_later(self, method: Method) -> Method:
        if method.parts:
            return replace(method, parts=[self._fitted_later(part) for part in method.parts])
        if method.representation is None or reads_only_the_grid(method.representation):
            self.grid = True
            return method
        new = _Carried(len(self.own)), repeatable(method.representation, self.seed)
        return replace(method, representation=self.own.setdefault(id(method.representation), new)[0])

    def kept_of(self, face: Face) -> Face:
        kept: dict[str, Any] = {part.name: getattr(face, part.name) for part in fields(Face)}
        kept |= dict.fromkeys(["points"] if self.grid else ["points", "depth", "observed"], _NOTHING)
        # A copy, since a view would keep the points alive.
        return _SlimFace(**kept, own=tuple(np.array(represent(face)) for _, represent in self.own.values()))


@dataclass(frozen=True, eq=False)
class Encoded:
    """The registered scans, by their place in the corpus.

    Attributes:
        quality: NaN for a scan that was refused or takes no part.
        whole: the faces, if `Needs` asks for them.
        notes: on a depth unit that was inferred, and on faces that are not of human proportions.
    """

    quality: Floats
    refusals: dict[int, ScanError]
    whole: dict[int, Face]
    _ready: dict[int, Floats]
    _faces: FaceSet
    notes: tuple[str, ...] = ()

    @property
    def usable(self) -> Bools:
        return ~np.isnan(self.quality)

    def faces(self, scans: Ints) -> FaceSet:
        """The faces of these usable scans."""
        return self._faces.take(self.usable.cumsum()[scans] - 1)

    def templates(self, matcher: Matcher, scans: Ints) -> Floats:
        """A row for every scan of the corpus, filled in for at least the usable ones among `scans`."""
        if id(matcher) in self._ready:
            return self._ready[id(matcher)]
        templates, scans = np.zeros((len(self.quality), matcher.width), np.float32), scans[self.usable[scans]]
        templates[scans] = encode_all(matcher, self.faces(scans))
        return templates


def encode_scans(
    corpus: Corpus, scans: Ints, needs: Needs, progress: Progress | None, options: BatchOptions
) -> Encoded:
    """Register the ascending `scans` of the corpus. Only a few whole faces exist at any time."""
    refusals: dict[int, ScanError] = {}
    sample: dict[int, Face] = {}

    def accepted(options: BatchOptions) -> Iterator[tuple[int, Face]]:
        results = register_all([corpus.sources[scan] for scan in scans], progress=progress, **options)
        for scan, result in zip(scans.tolist(), results, strict=True):
            if isinstance(result, ScanError):
                refusals[scan] = result if result.path else result.at(corpus.keys[scan])
            else:
                if len(sample) < MOST_PEOPLE:
                    sample.setdefault(corpus.people[scan], replace(result, points=_NOTHING))
                yield scan, result

    # Registering and encoding overlap, so they share one pool to stay within `jobs`.
    with ThreadPoolExecutor(job_count(), "facet3d") as threads:
        stream = accepted(options | {"executor": options.get("executor") or threads})
        encoded = _encode(stream, len(corpus), needs, threads)
    if not encoded.usable.any():
        first = next(iter(refusals.values()))
        raise TooFewScansError(f"Every scan was refused. The first ({first.code}): {first}")
    notes = dict.fromkeys([*(face.note for face in sample.values()), odd_proportions(sample.values())])
    return replace(encoded, refusals=refusals, notes=tuple(filter(None, notes)))


def encode_altered(clean: Encoded, scans: Ints, needs: Needs, alter: Callable[[Face], Face]) -> Encoded:
    """What `alter` makes of the whole faces of these ascending scans."""
    usable = scans[clean.usable[scans]].tolist()
    with ThreadPoolExecutor(job_count(), "facet3d") as threads:
        faces = ordered_map(alter, [clean.whole[scan] for scan in usable], executor=threads)
        return _encode(
            zip(usable, faces, strict=True), len(clean.quality), replace(needs, whole=False), threads
        )


def _encode(stream: Iterator[tuple[int, Face]], scans: int, needs: Needs, threads: Executor) -> Encoded:
    quality = np.full(scans, np.nan)
    matchers = {id(matcher): matcher for matcher in needs.matchers}
    ready: dict[int, Floats] = {
        key: np.zeros((scans, one.width), np.float32) for key, one in matchers.items()
    }
    whole: dict[int, Face] = {}

    def keep(batch: Sequence[tuple[int, Face]]) -> list[Face]:
        places, faces = [scan for scan, _ in batch], FaceSet(face for _, face in batch)
        quality[places] = [face.quality for face in faces]
        whole.update(batch if needs.whole else ())
        for key, matcher in matchers.items():
            ready[key][places] = matcher.encode(faces)
        return [needs.kept_of(face) for face in faces] if needs.grid or needs.own else []

    batches = iter(lambda: list(itertools.islice(stream, _FACES_AT_ONCE)), [])
    faces = FaceSet(itertools.chain.from_iterable(ordered_map(keep, batches, executor=threads)))
    return Encoded(quality, {}, whole, ready, faces)

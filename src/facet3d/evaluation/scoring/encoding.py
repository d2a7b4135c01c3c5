"""Registering the scans and keeping as little of each face as the methods need."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.batch import BatchOptions, register_all
from facet3d.errors import ScanError
from facet3d.evaluation.corpus import Corpus
from facet3d.matching import FaceSet, Matcher, Method
from facet3d.parallel import Progress, job_count, ordered_map
from facet3d.registration import Face
from facet3d.representations import DistanceVolume, depth_image, ordered_cloud

_FACES_AT_ONCE = 16
_NO_POINTS = np.empty((0, 3), np.float32)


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
    """What to keep of each face: templates for ready matchers, slim faces for methods yet to be fitted."""

    matchers: list[Matcher] = field(default_factory=list)
    faces: bool = False
    representations: list[Callable[[Face], Floats]] = field(default_factory=list)

    def fitted_later(self, method: Method) -> Method:
        """Note what the method needs, and return it in the form that works on the faces that are kept."""
        self.faces = True
        if method.representation is None:
            return replace(method, parts=[self.fitted_later(part) for part in method.parts])
        if _reads_only_depth(method.representation):
            return method
        if method.representation not in self.representations:
            self.representations.append(method.representation)
        return replace(method, representation=_Carried(self.representations.index(method.representation)))


@dataclass(frozen=True, eq=False)
class Encoded:
    """The registered scans, by their place in the corpus.

    Attributes:
        usable: False for a scan that was refused or takes no part. Its quality is NaN.
        templates: (scans, width) for each of the ready matchers.
    """

    usable: Bools
    quality: Floats
    refusals: dict[int, ScanError]
    templates: list[Floats]
    _faces: FaceSet

    def faces(self, scans: Ints) -> FaceSet:
        """The faces of these usable scans."""
        return self._faces.take(self.usable.cumsum()[scans] - 1)


def encode_scans(
    corpus: Corpus, scans: Ints, needs: Needs, progress: Progress | None, options: BatchOptions
) -> Encoded:
    """Register the ascending `scans` of the corpus. Only a few whole faces exist at any time."""
    quality = np.full(len(corpus), np.nan)
    templates: list[Floats] = [
        np.zeros((len(corpus), matcher.width), np.float32) for matcher in needs.matchers
    ]
    refusals: dict[int, ScanError] = {}

    def accepted(options: BatchOptions) -> Iterator[tuple[int, Face]]:
        results = register_all([corpus.sources[scan] for scan in scans], progress=progress, **options)
        for scan, result in zip(scans.tolist(), results, strict=True):
            if isinstance(result, ScanError):
                refusals[scan] = result if result.path else result.at(corpus.keys[scan])
            else:
                yield scan, result

    def keep(batch: Sequence[tuple[int, Face]]) -> list[Face]:
        places, faces = [scan for scan, _ in batch], FaceSet(face for _, face in batch)
        quality[places] = [face.quality for face in faces]
        for matcher, known in zip(needs.matchers, templates, strict=True):
            known[places] = matcher.encode(faces)
        return [_slim(face, needs) for face in faces] if needs.faces else []

    # Registering and encoding overlap, so they share one pool to stay within `jobs`.
    with ThreadPoolExecutor(job_count(), "facet3d") as threads:
        stream = accepted(options | {"executor": options.get("executor") or threads})
        batches = iter(lambda: list(itertools.islice(stream, _FACES_AT_ONCE)), [])
        faces = FaceSet(itertools.chain.from_iterable(ordered_map(keep, batches, executor=threads)))
    return Encoded(~np.isnan(quality), quality, refusals, templates, faces)


def _slim(face: Face, needs: Needs) -> Face:
    kept: dict[str, Any] = {part.name: getattr(face, part.name) for part in fields(Face)}
    kept["points"] = _NO_POINTS
    # A copy, since a view would keep the points alive.
    return _SlimFace(**kept, own=tuple(np.array(represent(face)) for represent in needs.representations))


def _reads_only_depth(representation: object) -> bool:
    return representation in (depth_image, ordered_cloud) or type(representation) is DistanceVolume

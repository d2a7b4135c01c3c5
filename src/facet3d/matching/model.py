"""A model: a method that has been fitted and calibrated, and the decisions that it makes."""

import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import MixedBurstError, ModelError, ScanError, UsageError
from facet3d.matching import modelfile
from facet3d.matching.calibration import cohort
from facet3d.matching.calibration.curve import Calibration
from facet3d.matching.calibration.impostors import calibrate
from facet3d.matching.decision import (
    DEFAULT_FMR,
    Candidate,
    Comparison,
    Identification,
    Rates,
    status_of,
)
from facet3d.matching.matcher import Matcher, matcher_from_state, state_of
from facet3d.matching.modelfile import Trainees
from facet3d.matching.people import People
from facet3d.registration import Face, RegistrationOptions, register
from facet3d.registration.quality import is_noisy
from facet3d.tensorfile import DATA

_DEFAULT_RATES = Rates()
_UNLIKE = 0.25  # A score that over half of all strangers reach. Noise seldom takes a person so low.

# With this, a visit's looks together name strangers about as often as one fine scan does. See docs/live.md.
_GAIN, _MOST_NOISE = 0.42, 0.85  # for each mm² of noise, and up to so many mm


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Turns faces into templates, and templates into answers.

    Attributes:
        name: the method that it was trained with.
        feature_version: the version of registration and representations that it was trained on.
        trainees: who training saw, or None where that is not recorded.
    """

    name: str
    matcher: Matcher
    calibration: Calibration
    feature_version: str = modelfile.FEATURE_VERSION
    trainees: Trainees | None = None

    def __repr__(self) -> str:
        return f"Model({self.name!r}, {self.matcher.features} features, {self.calibration!r})"

    @functools.cached_property
    def fingerprint(self) -> str:
        """Equal for models whose templates can be compared: same weights, same feature code running now."""
        arrays, description = state_of(self.matcher)
        return modelfile.digest(arrays, description | {"features": modelfile.FEATURE_VERSION})[:32]

    def encode(self, faces: Sequence[Face]) -> Floats:
        """(n, width) float32 templates."""
        return self.matcher.encode(faces)

    def pool(self, templates: Floats) -> Floats:
        """One (width,) template from (n, width) of one person."""
        return self.matcher.pool(templates)

    def search_vectors(self, templates: Floats) -> Floats:
        return self.matcher.search_vectors(templates)

    def encode_burst(self, faces: Sequence[Face]) -> Floats:
        """One template from the frames of one attempt, which are checked to show one person."""
        if not len(faces):
            raise UsageError("Give at least one scan.")
        templates = self.encode(faces)
        # Starting from the most typical frame, the pool takes in whichever is most like it. So a stranger's
        # frame comes last, and has one chance however long the burst is.
        joined = [int(np.median(self.matcher.compare(templates, templates), axis=0).argmax())]
        while len(joined) < len(templates):
            raw = self.matcher.compare(templates, self.pool(templates[joined])[None])[:, 0]
            raw[joined] = -np.inf
            joined.append(int(raw.argmax()))
            if raw.max() < self.calibration.doubt():
                raise self._disagreement(faces, sorted([joined[0], joined[-1]]), raw.max(keepdims=True))
        return self.pool(templates)

    def _disagreement(self, faces: Sequence[Face], pair: list[int], raw: Floats) -> ScanError:
        """Either way the burst is refused. Only the advice differs."""
        noisy = any(is_noisy(faces[frame].quality, faces[frame].observed) for frame in pair)
        if noisy and self.calibration.scores(raw)[0] > _UNLIKE:
            reason = "the frames are too noisy to tell that they show one person. Move closer to the sensor."
            return ScanError("low_quality", reason, "too_far")
        return MixedBurstError(pair)

    def scores(self, probes: Floats, people: Floats) -> Floats:
        """(p, g) -log10 of the estimated chance that a stranger would match as well, for each pair alone."""
        return self.calibration.scores(self.matcher.compare(probes, people))

    def cohort_shifts(self, raw: Floats, gallery_size: int | None = None) -> Floats:
        """(p,) for `cohort.normalised`, from (p, g) raw scores against everyone, or against the nearest."""
        kept = min(cohort.NEIGHBOURS + 1, raw.shape[1])
        nearest = np.partition(raw, -kept, axis=1)[:, -kept:] if kept else raw
        return cohort.cohort_shifts(self.calibration.scores(nearest), max(gallery_size or 0, raw.shape[1]))

    def search_scores(self, probes: Floats, people: Floats, gallery_size: int | None = None) -> Floats:
        """(p, g) like `scores`, but for a stranger like those enrolled. `identify` decides on these."""
        raw = self.matcher.compare(probes, people)
        return cohort.normalised(self.calibration.scores(raw), self.cohort_shifts(raw, gallery_size))

    def verify(
        self,
        probe: Floats,
        person: Floats,
        rates: Rates = _DEFAULT_RATES,
        *,
        among: Floats | None = None,
        gallery_size: int | None = None,
    ) -> Comparison:
        """Whether two templates are one person.

        Given the (g, width) templates `among` which the person is enrolled, the score is that of `identify`.
        """
        scores = self.scores(probe[None], person[None])
        if among is not None:
            scores = cohort.normalised(
                scores, self.cohort_shifts(self.matcher.compare(probe[None], among), gallery_size)
            )
        score, threshold = float(scores[0, 0]), rates.threshold()
        notes = self.notes(rates) + self._out_of_reach(probe, score, threshold)
        return Comparison(score >= threshold, score, threshold, self.calibration.source, notes)

    def identify(
        self,
        probe: Floats,
        names: Sequence[str],
        people: Floats,
        *,
        rates: Rates = _DEFAULT_RATES,
        top: int = 5,
        gallery_size: int | None = None,
        noise: float = 0,
    ) -> Identification:
        """Who a template is, among distinct `names` with their (g, width) templates.

        If those are only a shortlist, `gallery_size` is the number of people that it was drawn from.
        `noise` is that of the probe's Face.
        """
        if top < 1:
            raise UsageError(f"top must be 1 or more, not {top}.")
        size = max(gallery_size or 0, len(names))
        raw = self.matcher.compare(probe[None], people)[0]
        best = np.argsort(-raw, kind="stable")[: max(top, 2)]
        pairwise = self.calibration.scores(raw[None, best])
        scores = cohort.normalised(pairwise, self.cohort_shifts(raw[None], size))[0]
        scores = (scores * self._gain(noise)).tolist()
        ranked = tuple(Candidate(names[i], score) for i, score in zip(best.tolist(), scores, strict=True))
        threshold = rates.search_threshold(size)
        status = status_of(ranked, threshold)
        name = ranked[0].name if status == "match" else None
        notes = self.notes(rates, size) + self._out_of_reach(probe, max(scores, default=0), threshold)
        return Identification(name, status, threshold, ranked[:top], self.calibration.source, notes)

    def _gain(self, noise: float) -> float:
        """Noise lowers strangers' scores too, and the shipped calibration must hold for the finest scans."""
        is_shipped = self.matcher.kind == "network" and self.calibration.source == "simulation"
        return 1 + _GAIN * min(noise, _MOST_NOISE) ** 2 if is_shipped else 1

    def _out_of_reach(self, probe: Floats, best: float, threshold: float) -> tuple[str, ...]:
        """Scores have a ceiling, and a threshold above it would turn everybody away without saying why."""
        if best >= threshold or self.scores(probe[None], probe[None])[0, 0] >= threshold:
            return ()
        return (
            f"Not even a copy of this scan would reach the threshold of {threshold:.1f}. "
            "Allow a higher error rate (--fmr, --fpir), or verify against one person in place of a search.",
        )

    def notes(self, rates: Rates = _DEFAULT_RATES, gallery_size: int = 0) -> tuple[str, ...]:
        """Sentences on how far these error rates can be trusted."""
        notes = []
        if self.calibration.source == "simulation":
            notes.append(
                "The error rates come from simulated faces. Calibrate on your own people to confirm them."
            )
        fmr = rates.search_fmr(gallery_size) if gallery_size else rates.fmr
        if shortfall := self.calibration.shortfall(fmr):
            too_large = f"A gallery of {gallery_size:,} people is larger than the calibration supports. "
            notes.append(too_large + shortfall if fmr < rates.fmr and gallery_size > 1 else shortfall)
        if self.feature_version != modelfile.FEATURE_VERSION:
            notes.append("The model was trained with another version of facet3d's features. Train it again.")
        return tuple(notes)

    def calibrated(self, templates: Floats, people: People, *, afresh: bool = False) -> "Model":
        """The same matcher, calibrated on (n, width) templates of the user's own people, one per scan.

        The calibration moves as far as these people support. With `afresh` it rests on them alone.
        """
        calibration = calibrate(self.matcher, templates, people, prior=None if afresh else self.calibration)
        if calibration.floor is None:
            calibration = replace(calibration, floor=self.calibration.floor)
        return replace(self, calibration=calibration)

    def recording(self, names: Iterable[object] | None) -> "Model":
        """The same model, with a record that it was trained on these people, or with no such record."""
        return replace(self, trainees=None if names is None else Trainees.of(names))

    def shared_people(self, names: Iterable[object]) -> int | None:
        """How many of these people it was trained on, or None if it has no record."""
        return None if self.trainees is None else self.trainees.count_among(names)

    def to_bytes(self) -> bytes:
        arrays, matcher = state_of(self.matcher)
        header = {
            "name": self.name,
            "features": self.feature_version,
            "calibration": self.calibration.to_json(),
        }
        return modelfile.pack(
            arrays, header | {"matcher": matcher, "trainees": self.trainees and asdict(self.trainees)}
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Model":
        try:
            arrays, header = modelfile.unpack(content)
            matcher = matcher_from_state(arrays, header["matcher"])
            calibration = Calibration.from_json(header["calibration"])
            trainees = Trainees(**header["trainees"]) if header.get("trainees") else None
            return cls(str(header["name"]), matcher, calibration, header["features"], trainees)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ModelError(
                "This is not an intact facet3d model. Copy it again, or make one with `facet3d train`."
            ) from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that only its owner can read: its basis faces derive from the people trained on."""
        modelfile.write(Path(path), self.to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        try:
            return cls.from_bytes(modelfile.read(Path(path)))
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from error

    @staticmethod
    @functools.cache
    def default() -> "Model":
        """The model that ships with the package."""
        return Model.load(DATA / "default.safetensors")


def as_model(model: Model | str | os.PathLike[str] | None) -> Model:
    """A model, the model in a file, or for None the default."""
    if model is None:
        return Model.default()
    return model if isinstance(model, Model) else Model.load(model)


def compare(
    first: Any,
    second: Any,
    *,
    model: Model | str | os.PathLike[str] | None = None,
    fmr: float | None = None,
    **options: Unpack[RegistrationOptions],
) -> Comparison:
    """Whether two scans show one person, at a false match rate of `fmr` (0.01% unless given).

    A scan is anything that `register` takes. Raises ScanError if either is refused.
    """
    model, rates = as_model(model), Rates(DEFAULT_FMR if fmr is None else fmr)
    probe, person = model.encode([register(scan, **options) for scan in (first, second)])
    return model.verify(probe, person, rates)

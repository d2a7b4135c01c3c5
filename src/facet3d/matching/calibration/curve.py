"""From a matcher's raw score to -log10 of the chance that a stranger would score as high."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from statistics import NormalDist
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.errors import TooFewScansError, UsageError
from facet3d.matching.decision import Rates, Source
from facet3d.metrics import trials_needed

MIN_PEOPLE = 5

# A quantile is trusted while this many pairs of people lie above it. The tail is extrapolated from there.
_PAIRS_ABOVE = 10

# The share of one person's pairs of scans that may fall below the floor.
_BELOW_FLOOR = 0.002

# The curve has a point at each of these normal deviates, which span rates from 0.999 to 1e-19.
_DEVIATES = np.arange(-3, 9.1, 0.125)

_ALMOST_ONE = 0.9999


class Sample(NamedTuple):
    """Raw scores under one condition, and how many independent pairs gave them: for strangers, of people."""

    scores: Floats
    pairs: int


@dataclass(frozen=True, repr=False)
class Calibration:
    """A rising curve through the points (`raw`, `levels`), which goes on straight past the last.

    Attributes:
        source: whether the strangers were simulated or the user's own people.
        pairs: how many pairs of different people it rests on.
        floor: the raw score below which two scans are surely not one person. None if too few had two.
        accepted: the share of pairs of one person's scans that matched at the default FMR, or None likewise.
    """

    raw: tuple[float, ...]
    levels: tuple[float, ...]
    source: Source
    pairs: int
    floor: float | None = None
    accepted: float | None = None

    def __post_init__(self) -> None:
        curve = np.array([self.raw, self.levels], float)
        if curve.shape[1] < 2 or not np.isfinite(curve).all() or (np.diff(curve) <= 0).any():
            raise UsageError("A calibration curve must rise.")
        if self.source not in get_args(Source):
            raise UsageError(f'source must be "simulation" or "user", not {self.source!r}.')

    def __repr__(self) -> str:
        return f"Calibration(source={self.source!r}, pairs={self.pairs})"

    @classmethod
    def fit(
        cls,
        conditions: Iterable[Sample],
        *,
        source: Source,
        margin: float = 1.0,
        genuine: Sample | None = None,
        cosines: bool = False,
    ) -> "Calibration":
        """The curve that holds for strangers under the worst condition, each rate multiplied by `margin`.

        Raw scores that are `cosines` are extrapolated as Fisher's z, which is about normal for strangers.
        A normal tail of the cosines themselves would pass 1, and give thresholds that no face can reach.
        """
        if not margin >= 1:
            raise UsageError(f"The margin multiplies the false match rate, so it is 1 or more, not {margin}.")
        raw, pairs = np.full(len(_DEVIATES), -np.inf), 0
        for condition in conditions:
            sample = condition._replace(scores=_fisher_z(condition.scores)) if cosines else condition
            raw, pairs = np.maximum(raw, _raw_at(_DEVIATES, sample)), max(pairs, sample.pairs)
        if not raw[-1] > raw[-2]:
            raise TooFewScansError(
                "Different people get equal scores. Check that no scan is under two names."
            )
        if cosines:
            raw = np.tanh(np.minimum(raw, _fisher_z(np.ones(1))))
        # The margin multiplies the odds, which keeps every rate below 1.
        levels = np.log10(1 + (1 / _rates_above(_DEVIATES) - 1) / margin)
        return cls._through(raw, levels, source, pairs, genuine)

    def updated(self, conditions: Iterable[Sample], genuine: Sample | None = None) -> "Calibration":
        """This curve, moved towards the user's own strangers only as far as their number supports.

        It stays wherever it lies within their sampling error. Beyond the rates that they can measure, it
        keeps its shape.
        """
        levels, raw, pairs = -np.log10(_rates_above(_DEVIATES)), np.full(len(_DEVIATES), -np.inf), 0
        prior = np.interp(levels, self.levels, self.raw)
        for sample in conditions:
            trials, last = _reach(sample)
            deviates = np.minimum(_DEVIATES, last)
            allowance = np.maximum(deviates, 1) / trials ** (1 / 3)
            # Cohort normalisation already guards searches among alike people, so tightening takes more.
            least, most = _quantiles(sample, np.array([deviates - 2 * allowance, deviates + allowance]))
            moved = np.interp(deviates, _DEVIATES, prior).clip(least, most)
            shift = np.interp(moved[-1], prior, _DEVIATES) - last
            # No common rate moves further down than the rarest, or a search would find its neighbours near.
            shifted = np.interp(_DEVIATES + shift, _DEVIATES, prior, left=-np.inf)
            raw, pairs = np.maximum.reduce([raw, moved, shifted]), max(pairs, sample.pairs)
        return self._through(raw, levels, "user", pairs, genuine)

    @classmethod
    def _through(
        cls, raw: Floats, levels: Floats, source: Source, pairs: int, genuine: Sample | None
    ) -> "Calibration":
        # Where scores tie, the lowest level holds.
        rising = np.diff(raw, prepend=-np.inf) > 0
        curve = cls(tuple(raw[rising].tolist()), tuple(levels[rising].tolist()), source, pairs)
        if genuine is None:
            return curve
        accepted = float(np.mean(curve.scores(genuine.scores) >= Rates().threshold()))
        return replace(curve, floor=_floor(genuine), accepted=accepted)

    def scores(self, raw: ArrayLike) -> Floats:
        """-log10 of the false match rate at each raw score."""
        raw = np.asarray(raw)
        slope = (self.levels[-1] - self.levels[-2]) / (self.raw[-1] - self.raw[-2])
        return np.asarray(np.interp(raw, self.raw, self.levels) + slope * np.maximum(raw - self.raw[-1], 0))

    def doubt(self) -> float:
        """The raw score below which two scans that are said to be one person's are taken for two people's."""
        # However alike the genuine pairs were, a score that only 1% of strangers reach is not doubted.
        rare = float(np.interp(2, self.levels, self.raw))
        return rare if self.floor is None else min(self.floor, rare)

    def supports(self, fmr: float) -> bool:
        """Whether enough pairs were seen to measure a rate this low."""
        return self.pairs >= trials_needed(fmr)

    def shortfall(self, fmr: float) -> str | None:
        """What is missing for this rate, as a sentence, or None if it is supported."""
        if self.supports(fmr):
            return None
        people = math.ceil(0.5 + math.sqrt(0.25 + 2 * trials_needed(fmr)))
        return (
            f"A false match rate of 1 in {1 / fmr:,.0f} is extrapolated: the calibration rests on "
            f"{self.pairs:,} pairs of people, and measuring that rate takes {people:,} people."
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Calibration":
        curve: dict[str, Any] = {"raw": tuple(saved["raw"]), "levels": tuple(saved["levels"])}
        return cls(**saved | curve)


def _fisher_z(cosines: Floats) -> Floats:
    return np.asarray(np.arctanh(np.clip(cosines, -_ALMOST_ONE, _ALMOST_ONE)))


def _floor(genuine: Sample) -> float:
    deviate = -NormalDist().inv_cdf(_BELOW_FLOOR)
    return -float(_raw_at(np.array([deviate]), Sample(-genuine.scores, genuine.pairs))[0])


def _raw_at(deviates: Floats, sample: Sample) -> Floats:
    """The scores that are exceeded no more often than a normal variable exceeds `deviates`."""
    trials, last = _reach(sample)
    # An allowance for sampling error. It covered nine in ten draws of 7 to 100 simulated people.
    deviates = deviates + np.maximum(deviates, 0) / trials ** (1 / 3)
    quantiles = _quantiles(sample, np.append(np.minimum(deviates, last), [0, last / 2, last]))
    measured, (median, middle, highest) = quantiles[:-3], quantiles[-3:]
    # The tail goes on as a normal one, which is a straight line here. If the measured part bends
    # upwards, as an exponential tail does, the bend goes on, doubled: it tends to grow.
    slope = (highest - median) / last
    bend = max(highest - 2 * middle + median, 0) * 4 / last**2
    return np.asarray(measured + np.maximum(deviates - last, 0) * (slope + bend * deviates))


def _reach(sample: Sample) -> tuple[int, float]:
    """Its independent trials, and the normal deviate of the lowest rate that they can measure."""
    # Scans of the same two people score alike, so they make one trial between them.
    trials = min(sample.pairs, len(sample.scores))
    return trials, max(-NormalDist().inv_cdf(min(_PAIRS_ABOVE / trials, 0.5)), 1)


def _quantiles(sample: Sample, deviates: Floats) -> Floats:
    # One sort is many times faster than the partitions that np.quantile would make.
    ordered = np.sort(sample.scores)
    return np.asarray(ordered[np.ceil((1 - _rates_above(deviates)) * (len(ordered) - 1)).astype(int)], float)


def _rates_above(deviates: Floats) -> Floats:
    return np.asarray(np.vectorize(math.erfc)(deviates / math.sqrt(2)) / 2)

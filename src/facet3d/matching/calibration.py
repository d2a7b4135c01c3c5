"""From a matcher's raw score to -log10 of the chance that a stranger would score as high."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.errors import TooFewScansError, UsageError
from facet3d.matching.decision import Source

MIN_PEOPLE = 5

# With no error in n independent trials, a rate is known to be below 3 / n only.
_RULE_OF_THREE = 3

# A quantile is trusted while this many pairs of people lie above it. The tail is extrapolated from there.
_PAIRS_ABOVE = 10

_ONE_SIDED_95 = 1.645
_STEP = 0.125


class Impostors(NamedTuple):
    """Raw scores between different people under one condition, and how many pairs of people gave them."""

    scores: Floats
    pairs: int


@dataclass(frozen=True, repr=False)
class Calibration:
    """A rising curve through the points (`raw`, `levels`), which goes on straight past the last.

    Attributes:
        source: whether the strangers were simulated or the user's own people.
        pairs: how many pairs of different people it rests on.
    """

    raw: tuple[float, ...]
    levels: tuple[float, ...]
    source: Source
    pairs: int

    def __post_init__(self) -> None:
        curve = np.array([self.raw, self.levels], float)
        if curve.shape[1] < 2 or not np.isfinite(curve).all() or (np.diff(curve) <= 0).any():
            raise UsageError("A calibration curve must rise.")
        if self.source not in get_args(Source):
            raise UsageError(f'source must be "simulation" or "user", not {self.source!r}.')

    def __repr__(self) -> str:
        return f"Calibration(source={self.source!r}, pairs={self.pairs})"

    @classmethod
    def fit(cls, conditions: Sequence[Impostors], *, source: Source, margin: float = 1.0) -> "Calibration":
        """The curve that holds under the worst of the conditions, with each rate multiplied by `margin`."""
        pairs = max(condition.pairs for condition in conditions)
        # Beyond the last level, every condition is on its straight tail.
        levels = np.arange(0, math.log10(pairs) + 1, _STEP)
        curves = np.array([_raw_at(levels, condition) for condition in conditions])
        raw = curves.max(axis=0)
        raw[-1] = raw[-2] + (curves[:, -1] - curves[:, -2]).max()
        if not raw[-1] > raw[-2]:
            raise TooFewScansError(
                "Different people get equal scores. Check that no scan is under two names."
            )
        rising = np.diff(raw, prepend=-np.inf) > 0
        rising[:-1] = np.diff(raw) > 0
        return cls(
            tuple(raw[rising].tolist()), tuple(_with_margin(levels, margin)[rising].tolist()), source, pairs
        )

    def scores(self, raw: ArrayLike) -> Floats:
        """-log10 of the false match rate at each raw score."""
        raw = np.asarray(raw)
        slope = (self.levels[-1] - self.levels[-2]) / (self.raw[-1] - self.raw[-2])
        return np.asarray(np.interp(raw, self.raw, self.levels) + slope * np.maximum(raw - self.raw[-1], 0))

    def supports(self, fmr: float) -> bool:
        """Whether enough pairs were seen to measure a rate this low."""
        return self.pairs * fmr >= _RULE_OF_THREE

    def shortfall(self, fmr: float) -> str | None:
        """What is missing for this rate, as a sentence, or None if it is supported."""
        if self.supports(fmr):
            return None
        people = math.ceil(0.5 + math.sqrt(0.25 + 2 * _RULE_OF_THREE / fmr))
        return (
            f"A false match rate of 1 in {1 / fmr:,.0f} is extrapolated: the calibration rests on "
            f"{self.pairs:,} pairs of people, and measuring that rate takes {people:,} people."
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Calibration":
        return cls(tuple(saved["raw"]), tuple(saved["levels"]), saved["source"], int(saved["pairs"]))


def _raw_at(levels: Floats, impostors: Impostors) -> Floats:
    """The raw score that strangers reach at a rate of 10^-level or less, with 95% confidence."""
    # Scans of the same two people score alike, so only pairs of people count as independent trials.
    trials = min(impostors.pairs, len(impostors.scores))
    last = max(math.log10(trials / _PAIRS_ABOVE), 0.6)
    # The tail continues the slope of the last decade. Measured tails fall ever faster, so that errs safe.
    before = max(last - 1, 0.2)
    rates = 10 ** -np.append(np.minimum(levels, last), [before, last])
    observed = np.maximum(rates - _ONE_SIDED_95 * np.sqrt(rates * (1 - rates) / trials), 0)
    raw = np.quantile(impostors.scores, 1 - observed).astype(np.float64)
    return np.asarray(raw[:-2] + np.maximum(levels - last, 0) * (raw[-1] - raw[-2]) / (last - before))


def _with_margin(levels: Floats, margin: float) -> Floats:
    """Multiplies the odds of a false match, which keeps rates below 1 and multiplies the small ones."""
    return np.log10(1 + (10**levels - 1) / margin)

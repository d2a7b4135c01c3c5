"""Error rates, the thresholds that follow from them, and the answers that users get."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Bools
from facet3d.errors import UsageError

DEFAULT_FMR = 1e-4
DEFAULT_FPIR = 0.01
LOWEST_RATE = 1e-100  # Far below any use, and far above where the arithmetic overflows.

# Two people who both pass are a near tie unless strangers reach the best score ten times more rarely.
AMBIGUITY_GAP = 1.0

Source = Literal["simulation", "user"]
Status = Literal["match", "unknown", "ambiguous"]


@dataclass(frozen=True)
class Rates:
    """How often a stranger may be accepted: `fmr` in one comparison, `fpir` in a search of everyone."""

    fmr: float = DEFAULT_FMR
    fpir: float = DEFAULT_FPIR

    def __post_init__(self) -> None:
        for name, rate in asdict(self).items():
            if not 0 < rate < 1:
                raise UsageError(f"{name} must lie between 0 and 1, such as 0.001 for 0.1%, not {rate}.")
            if rate < LOWEST_RATE:
                raise UsageError(f"{name} must be {LOWEST_RATE:g} or more, not {rate}.")

    def threshold(self) -> float:
        return -math.log10(self.fmr)

    def search_fmr(self, gallery_size: int) -> float:
        """The rate for each comparison that keeps a search to `fpir`, and is never looser than `fmr`."""
        return min(self.fmr, -math.expm1(math.log1p(-self.fpir) / max(gallery_size, 1)))

    def search_threshold(self, gallery_size: int) -> float:
        return -math.log10(self.search_fmr(gallery_size))


@dataclass(frozen=True)
class Comparison:
    """Whether two faces are one person. It is true when they match.

    Attributes:
        score: -log10 of the estimated chance that a stranger would match as well.
        calibration: whether that estimate comes from simulation or from the user's own people.
        notes: sentences on how far the error rate can be trusted.
    """

    match: bool
    score: float
    threshold: float
    calibration: Source
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.match

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"notes": list(self.notes)}


@dataclass(frozen=True)
class Candidate:
    """`id` is the person's id in a gallery, and None in a search of templates in memory."""

    name: str
    score: float
    id: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Identification:
    """Who a face is. It is true when it names someone.

    Attributes:
        name: None for a stranger, and when two people match about equally well; `status` says which.
        candidates: distinct people, best first, whether or not they pass the threshold.
    """

    name: str | None
    status: Status
    threshold: float
    candidates: tuple[Candidate, ...]
    calibration: Source
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.status == "match"

    def to_json(self) -> dict[str, Any]:
        candidates = [candidate.to_json() for candidate in self.candidates]
        return asdict(self) | {"candidates": candidates, "notes": list(self.notes)}


def is_named(score: ArrayLike, best_other: ArrayLike, threshold: float) -> Bools:
    """Where a search names a person: they pass, and nobody else passes in a near tie or better."""
    score, best_other = np.asarray(score), np.asarray(best_other)
    contested = (best_other >= threshold) & (score - best_other < AMBIGUITY_GAP)
    return np.asarray((score >= threshold) & ~contested)


def status_of(ranked: Sequence[Candidate], threshold: float) -> Status:
    best, second, *_ = *(candidate.score for candidate in ranked[:2]), -math.inf, -math.inf
    if best >= threshold:
        return "match" if is_named(best, second, threshold) else "ambiguous"
    return "unknown"

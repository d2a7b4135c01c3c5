"""Error rates from arrays of scores, as ISO/IEC 19795-1 defines them.

Higher scores are more alike, and a score at or above the threshold is a match. NaN is a comparison that was
not completed, which FMR and FNMR leave out.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Errors:
    """How many comparisons go wrong at each of a list of thresholds.

    The list holds every corner of the ROC curve, so nothing here is interpolated.
    A rate with no comparisons behind it is NaN.

    Attributes:
        thresholds: (t,) ascending, from minus to plus infinity.
        rejected: (t,) genuine scores below each threshold.
        accepted: (t,) impostor scores at or above it.
    """

    thresholds: Floats
    rejected: Ints
    accepted: Ints

    @classmethod
    def from_scores(cls, genuine: ArrayLike, impostor: ArrayLike) -> "Errors":
        genuine, impostor = _sorted(genuine), _sorted(impostor)
        thresholds = corners(genuine)
        accepted = len(impostor) - np.searchsorted(impostor, thresholds)
        return cls(thresholds, np.searchsorted(genuine, thresholds), accepted)

    @property
    def genuine(self) -> int:
        return int(self.rejected[-1])

    @property
    def impostor(self) -> int:
        return int(self.accepted[0])

    @property
    def fmr(self) -> Floats:
        return share(self.accepted, self.impostor)

    @property
    def fnmr(self) -> Floats:
        return share(self.rejected, self.genuine)

    @property
    def eer(self) -> float:
        """The rate at which the ROC curve crosses FMR = FNMR. Where scores tie, it runs straight across."""
        if not self.genuine or not self.impostor:
            return np.nan
        fmr, fnmr = self.fmr, self.fnmr
        after = int(np.argmax(fmr <= fnmr))
        around = [after - 1, after]
        return float(np.interp(0, (fnmr - fmr)[around], fnmr[around]))

    def threshold_at(self, fmr: float) -> float:
        """The lowest listed threshold whose FMR does not exceed `fmr`."""
        return float(self.thresholds[np.argmax(self.fmr <= fmr)]) if self.impostor else np.nan

    def fnmr_at(self, fmr: float) -> float:
        """The lowest FNMR of any threshold whose FMR does not exceed `fmr`."""
        return float(self.fnmr[np.argmax(self.fmr <= fmr)]) if self.impostor else np.nan


def corners(genuine: Floats) -> Floats:
    """Where FNMR changes: each genuine score, the next number above it, and both infinities."""
    scores = genuine.astype(np.float64)
    return np.unique(np.concatenate([[-np.inf, np.inf], scores, np.nextafter(scores, np.inf)]))


def cmc(ranks: ArrayLike, max_rank: int) -> Floats:
    """The share of searches that find their person within rank 1, 2, ... `max_rank`. Never is infinity."""
    ranks = _sorted(ranks, finite=False)
    return share(np.searchsorted(ranks, np.arange(1, max_rank + 1), side="right"), len(ranks))


def frr(fnmr: float, fta: float) -> float:
    """The share of genuine attempts that fail, whether the scan is refused or its score is too low."""
    return fta + fnmr * (1 - fta)


def trials_needed(rate: float) -> int:
    """The fewest trials that can show a rate: no errors in n independent ones bound it only near 3 / n."""
    return round(3 / rate)


def share(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, and NaN for nothing out of nothing."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.true_divide(part, whole))


def _sorted(values: ArrayLike, *, finite: bool = True) -> Floats:
    array = np.asarray(values).ravel()
    array = np.sort(array if array.dtype.kind == "f" else array.astype(np.float64))
    array = array[: len(array) - np.count_nonzero(np.isnan(array))]
    if finite:
        # The top threshold must match nothing, not even an infinite score.
        np.minimum(array, np.finfo(array.dtype).max / 2, out=array)
    return array

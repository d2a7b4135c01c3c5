"""What labelled features say about how people differ, and how one person's scans do."""

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import TooFewScansError, UsageError
from facet3d.parallel import single_threaded_blas

# With this many features for each repeat scan, the default shrinkage is a half.
_FEATURES_PER_REPEAT = 3


def within_person(features: Floats, numbers: Ints) -> Floats:
    """(n, d) each scan's features less the mean of its person's."""
    counts = np.bincount(numbers)
    sums = np.add.reduceat(features[np.argsort(numbers, kind="stable")], np.cumsum(counts) - counts)
    return np.asarray(features - (sums / counts[:, None])[numbers])


def most_separating(features: Floats, numbers: Ints, count: int) -> Ints:
    """The columns with the highest ratio of variance between people to variance within one."""
    if not 1 <= count <= features.shape[1]:
        raise UsageError(
            f"Cannot keep the best {count} of {features.shape[1]} features. Lower best, or raise k to give "
            "more to choose from, as in depth-dct:k=16,best=121."
        )
    within, total = within_person(features, numbers).var(axis=0), features.var(axis=0)
    share_within = np.divide(within, total, out=np.ones_like(total), where=total > 0)
    return np.sort(np.argsort(share_within, kind="stable")[:count])


def whitening(features: Floats, numbers: Ints, shrinkage: float | None) -> Floats:
    """(d, d) the matrix that turns Mahalanobis distance into Euclidean distance.

    The covariance is pooled within persons, then moved by `shrinkage` (0 to 1) towards the multiple of the
    identity that has the same trace. None chooses that share from the number of scans.
    """
    from scipy.linalg import solve_triangular  # slow to import, and only fitting needs it

    residuals, width = within_person(features, numbers), features.shape[1]
    repeats = len(numbers) - int(numbers.max()) - 1
    covariance = residuals.T @ residuals / repeats
    variance = covariance.trace() / width
    if not variance > 1e-12 * features.var(axis=0).mean():
        raise TooFewScansError("Each person's scans are all the same. Add scans from other sessions.")
    if shrinkage is None:
        shrinkage = 1 / (1 + (_FEATURES_PER_REPEAT * repeats / width) ** 2)
    covariance *= 1 - shrinkage
    covariance.flat[:: width + 1] += shrinkage * variance
    try:
        lower = np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError as error:
        raise TooFewScansError(
            f"{repeats} repeat scans cannot give the covariance of {width} features. "
            "Add scans, or raise shrinkage."
        ) from error
    with single_threaded_blas():  # SciPy brings a BLAS of its own
        return np.asarray(solve_triangular(lower, np.eye(width), lower=True).T)

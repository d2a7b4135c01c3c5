"""Non-negative matrix factorisation by Lee and Seung's multiplicative updates, with the Frobenius loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.projections.base import LearnedBasis, as_samples, nearest_rotation, principal_axes

# A multiplicative update never leaves zero, and numbers that dwindle towards it are slow to compute with.
_FLOOR = 1e-9

# What a part starts with where PCA gives it less, as a share of the highest peak.
_LEAST_SHARE = 1e-3

_QUARTIMAX_STEPS = 10

# Keeps the Cholesky factor defined where two basis faces are alike.
_RIDGE = 1e-10


@dataclass
class NMF(LearnedBasis):
    """Non-negative weights of non-negative basis faces. `fit` takes `max_iter` steps and has no random part.

    Every sample, seen in training or not, is encoded alone by non-negative least squares.

    Attributes:
        offset_: a floor under the training samples. Samples are measured from it and clipped at zero.
        components_: (n_components, ...) the basis faces, which the paper calls the columns of W.
    """

    max_iter: int = 5

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        samples = as_samples(X)
        rows = self._training_rows(samples, self.n_components)
        offset, codes, basis = _start(rows, self.n_components)
        rows = np.maximum(rows - offset, 0)
        for _ in range(self.max_iter):
            codes, basis = lee_seung_step(rows, codes, basis)
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)
        self.offset_ = offset.reshape(samples.shape[1:])
        self.components_ = basis.reshape(-1, *samples.shape[1:])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        rows = self._rows_less(X, "offset_")
        basis = self.components_.reshape(self.n_components, -1).astype(np.float64)
        return nonnegative_least_squares(basis, np.maximum(rows, 0, out=rows))


def nonnegative_least_squares(basis: Floats, rows: Floats) -> Floats:
    """For each row, the x >= 0 that minimises |x @ basis - row|."""
    from scipy.optimize import nnls

    # The same problem in as many dimensions as the basis has faces, in place of pixels.
    gram = basis @ basis.T
    lower = np.linalg.cholesky(gram + _RIDGE * gram.diagonal().mean() * np.eye(len(gram)))
    targets = np.linalg.solve(lower, basis @ rows.T).T
    return np.reshape([nnls(lower.T, target)[0] for target in targets], (len(rows), len(basis)))


def lee_seung_step(rows: Floats, codes: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """Better (n, k) codes and (k, d) basis for rows ≈ codes @ basis."""
    codes = np.maximum(codes * (rows @ basis.T) / (codes @ (basis @ basis.T)), _FLOOR)
    return codes, np.maximum(basis * (codes.T @ rows) / (codes.T @ codes @ basis), _FLOOR)


def _start(rows: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """An offset, codes and a basis that are positive and nearly PCA's fit, so that a few updates will do."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    parts = _local_parts(principal_axes(centred, count)[1])
    basis = np.maximum(parts, _LEAST_SHARE * parts.max())
    codes = centred @ parts.T
    # The offset leaves room for faces beyond those trained on.
    room = codes.std(axis=0) - codes.min(axis=0)
    return mean - room @ basis, codes + room, basis


def _local_parts(axes: Floats) -> Floats:
    """Turn orthonormal axes until each is one mostly positive patch (the quartimax rotation)."""
    parts = axes
    for _ in range(_QUARTIMAX_STEPS):
        parts = nearest_rotation((parts * parts * parts) @ axes.T) @ axes
    return np.where((parts * parts * parts).sum(axis=1, keepdims=True) < 0, -parts, parts)

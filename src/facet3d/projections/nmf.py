"""Non-negative matrix factorisation by Lee and Seung's multiplicative updates, with the Frobenius loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.projections.base import LearnedBasis, as_samples
from facet3d.projections.nnls import nonnegative_least_squares
from facet3d.projections.pca import leading_axes

# An update costs little once its product with the data is at hand, so it is repeated.
_CODE_UPDATES, _BASIS_UPDATES = 10, 2

# A multiplicative update never leaves zero, and numbers that dwindle towards it are slow to compute with.
_FLOOR = 1e-9


@dataclass
class NMF(LearnedBasis):
    """Non-negative weights of non-negative basis faces. `fit` takes `max_iter` steps and has no random part.

    Every sample, seen in training or not, is encoded alone by non-negative least squares.

    Attributes:
        offset_: the least training value of each feature. Samples are measured from it and clipped at zero.
        components_: (n_components, ...) the basis faces, which the paper calls the columns of W.
    """

    max_iter: int = 10

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        samples = as_samples(X)
        rows = self._training_rows(samples)
        offset = rows.min(axis=0)
        rows = rows - offset
        codes, basis = _anchored_start(rows, self.n_components)
        for _ in range(self.max_iter):
            _update(codes, basis @ rows.T, basis @ basis.T, _CODE_UPDATES)
            _update(basis, codes @ rows, codes @ codes.T, _BASIS_UPDATES)
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)
        self.offset_ = offset.reshape(samples.shape[1:])
        self.components_ = basis.reshape(-1, *samples.shape[1:])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        rows = self._rows_less(X, "offset_")
        basis = self.components_.reshape(self.n_components, -1).astype(np.float64)
        return nonnegative_least_squares(basis @ basis.T, np.maximum(rows, 0, out=rows) @ basis.T)


def _update(factor: Floats, other_by_data: Floats, other_gram: Floats, times: int) -> None:
    for _ in range(times):
        factor *= other_by_data / (other_gram @ factor)
        np.maximum(factor, _FLOOR, out=factor)


def _anchored_start(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """Codes (count, n) and basis (count, d) that fit well already, so that few updates are needed.

    The codes are the values of a few features that predict the rest, found by successive projection.
    Each basis face is then what one such feature predicts, which is a local part of the face.
    """
    singular, axes = leading_axes(rows, count)
    unexplained = singular[:, None] * axes
    anchors = []
    for _ in range(count):
        anchors.append(np.einsum("kd,kd->d", unexplained, unexplained).argmax())
        direction = unexplained[:, anchors[-1]] / np.linalg.norm(unexplained[:, anchors[-1]])
        unexplained -= np.outer(direction, direction @ unexplained)
    basis = np.linalg.inv(axes[:, anchors]) @ axes
    codes = np.ascontiguousarray(rows[:, anchors].T)
    return np.maximum(codes, 0.01 * codes.mean()), np.maximum(basis, 0.01 / count)

"""Independent component analysis: PCA, then FastICA (Hyvärinen and Oja, 2000)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.projections.base import LearnedBasis, as_samples, nearest_rotation, principal_axes


@dataclass
class ICA(LearnedBasis):
    """Coefficients that are as independent as possible over the training set, each of unit variance.

    Attributes:
        mean_: the mean sample.
        components_: (n_components, ...) the basis faces, which the paper calls the columns of A.
        unmixing_: (d, n_components) turns a flattened, centred sample into its coefficients.
    """

    max_iter: int = 50
    tol: float = 1e-4
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        samples = as_samples(X)
        rows = self._training_rows(samples, self.n_components)
        mean = rows.mean(axis=0)
        centred = rows - mean
        singular, axes = principal_axes(centred, self.n_components)
        spreads = singular[:, None] / len(rows) ** 0.5
        whitening = axes / spreads
        rotation = self._independent_rotation(centred @ whitening.T).astype(rows.dtype)
        self.mean_ = mean.reshape(samples.shape[1:])
        self.unmixing_ = (rotation @ whitening).T
        self.components_ = (rotation @ (axes * spreads)).reshape(-1, *samples.shape[1:])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return np.asarray(self._rows_less(X, "mean_") @ self.unmixing_)

    def _independent_rotation(self, white: Floats) -> Floats:
        """Symmetric FastICA with the log cosh contrast.

        scikit-learn's warns whenever it stops at `max_iter`, which on faces is usual, and only a filter for
        the whole process would silence it.
        """
        start = np.random.default_rng(self.random_state).normal(size=(self.n_components,) * 2)
        rotation = nearest_rotation(start)
        for _ in range(self.max_iter):
            squashed = np.tanh(white @ rotation.T.astype(white.dtype))
            slopes = 1 - np.mean(squashed**2, axis=0)
            previous = rotation
            rotation = nearest_rotation(squashed.T @ white / len(white) - slopes[:, None] * rotation)
            if 1 - np.abs(np.sum(rotation * previous, axis=1)).min() < self.tol:
                break
        return rotation

"""The two classic subspaces: eigenfaces (PCA) and Fisherfaces (PCA, then LDA)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.errors import TooFewScansError, UsageError
from facet3d.projections.base import LearnedBasis, as_samples, principal_axes

_PRINCIPAL_AXES_PER_FISHERFACE = 2


@dataclass
class Eigenfaces(LearnedBasis):
    """Coefficients on the first `n_components` principal axes, or on as many as the samples give.

    Attributes:
        mean_: the mean sample.
        components_: (features, ...) the basis faces.
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        samples = as_samples(X)
        count = min(self.n_components, max(len(samples) - 1, 1), samples[0].size)
        rows = self._training_rows(samples, count)
        mean = rows.mean(axis=0)
        self.mean_ = mean.reshape(samples.shape[1:])
        self.components_ = principal_axes(rows - mean, count)[1].reshape(-1, *samples.shape[1:])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return np.asarray(self._rows_less(X, "mean_") @ self.components_.reshape(len(self.components_), -1).T)


@dataclass
class Fisherfaces(Eigenfaces):
    """Coefficients on the axes that best separate the people `y`: at most one fewer than there are people."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        if y is None:
            raise UsageError("Fisherfaces learns from labelled samples. Pass each one's person as y.")
        people = len(np.unique(y))
        repeats = len(np.asarray(y)) - people
        if repeats < 2 or people < 2:
            raise TooFewScansError("Fisherfaces needs a second scan of two people or more. Add scans.")
        # With as many axes as repeat scans, the scatter within persons is barely invertible: LDA overfits.
        pca = Eigenfaces(min(_PRINCIPAL_AXES_PER_FISHERFACE * self.n_components, repeats // 2)).fit(X)
        axes = LinearDiscriminantAnalysis().fit(pca.transform(X), y).scalings_[:, : self.n_components]
        self.mean_, self.components_ = pca.mean_, np.tensordot(axes.T, pca.components_, 1)
        return self

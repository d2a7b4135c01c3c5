"""scikit-learn's transformer interface, without the second or more that importing it takes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from facet3d.arrays import Floats
from facet3d.errors import TooFewScansError, UsageError

# A singular value below this share of the largest is rounding.
_RESOLUTION = 3e-4


@dataclass
class Projection(ABC):
    """Turns samples (n, ...) into features (n, d). Its dataclass fields are its parameters."""

    @abstractmethod
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self: ...

    @abstractmethod
    def transform(self, X: ArrayLike) -> Floats: ...

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        return self.fit(X, y).transform(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, value in list(params.items()):
            if deep and isinstance(value, Projection):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        for key in sorted(params):
            if key not in self.get_params():
                raise UsageError(f"{self!r} has no parameter {key!r}. It has {', '.join(self.get_params())}.")
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(three_d_array=True),
            requires_fit=not isinstance(self, FixedProjection),
        )


class FixedProjection(Projection):
    """A projection that learns nothing, so a face's features hold for any training set."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        return self


@dataclass
class LearnedBasis(Projection):
    """A projection onto basis faces. After `fit`, `components_` holds them, each shaped like a sample."""

    n_components: int = 50

    def _training_rows(self, samples: Floats, count: int) -> Floats:
        """The samples as rows, which are checked to be enough for `count` components."""
        rows = samples.reshape(len(samples), -1)
        if not 1 <= count <= rows.shape[1]:
            raise UsageError(f"The number of components must be from 1 to {rows.shape[1]}.")
        if not np.isfinite(rows).all():
            raise UsageError("The samples hold NaN or infinity. Fill in what is missing.")
        if len(rows) <= count:
            raise TooFewScansError(
                f"{count} components need {count + 1} training scans, and there are "
                f"{len(rows)}. Add {count + 1 - len(rows)} more, or ask for fewer components "
                f"(:k={max(len(rows) // 2, 1)} after the method's name)."
            )
        return rows

    def _rows_less(self, X: ArrayLike, learned: str) -> Floats:
        """Samples as float64 rows, less the learned origin. In float32, sums would vary with the batch."""
        if not hasattr(self, learned):
            raise UsageError(f"{self!r} is not fitted yet. Call fit first.")
        samples, origin = as_samples(X), getattr(self, learned)
        if samples.shape[1:] != origin.shape:
            raise UsageError(
                f"{self!r} was fitted on samples of shape {origin.shape}, not {samples.shape[1:]}."
            )
        rows: Floats = np.subtract(samples, origin, dtype=np.float64)
        return rows.reshape(len(samples), origin.size)


def principal_axes(centred: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest singular values of (n, d) rows, and their axes as (count, d)."""
    from sklearn.decomposition import PCA

    if (centred != centred[0]).any():
        # ARPACK is exact like the full SVD, and faster, but cannot give every axis.
        solver = "arpack" if count < min(centred.shape) else "full"
        pca = PCA(count, svd_solver=solver, random_state=0).fit(centred)
        if pca.singular_values_[-1] > _RESOLUTION * pca.singular_values_[0]:
            return pca.singular_values_, pca.components_
    raise TooFewScansError(
        f"The training scans vary in fewer than {count} ways. Add scans that are not copies of "
        "the others, or ask for fewer components."
    )


def nearest_rotation(matrix: Floats) -> Floats:
    """The orthogonal matrix nearest to a square one."""
    from scipy.linalg import polar

    return np.asarray(polar(matrix)[0])


def as_samples(X: ArrayLike) -> Floats:
    """X as an array of floats with one sample along the first axis."""
    samples = np.asarray(X)
    if samples.ndim < 2:
        raise UsageError(f"Expected an array of samples, (n, ...), not one of shape {samples.shape}.")
    return samples if samples.dtype == np.float32 else samples.astype(np.float64, copy=False)

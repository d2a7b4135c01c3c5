"""Principal axes and their rotation, which ICA and NMF both start from."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import TooFewScansError

# Below this share of the largest eigenvalue, a float32 Gram matrix holds only rounding.
_RESOLUTION = 1e-7


def leading_axes(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` largest singular values of (n, d) rows, and their right singular vectors as (count, d).

    It decomposes the smaller Gram matrix: faces are far fewer than their pixels.
    """
    wide = rows.shape[0] < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    squares, vectors = np.linalg.eigh(gram)
    squares, vectors = squares[::-1][:count], vectors[:, ::-1][:, :count]
    if not squares[-1] > _RESOLUTION * squares[0]:
        raise TooFewScansError(
            f"The training scans vary in fewer than {count} ways. Add scans that are not copies of "
            "the others, or ask for fewer components."
        )
    singular = np.sqrt(squares)
    return singular, (vectors / singular).T @ rows if wide else vectors.T


def nearest_rotation(matrix: Floats) -> Floats:
    """The orthogonal matrix nearest to a square one."""
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)

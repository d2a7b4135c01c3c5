"""Non-negative least squares for many targets that share a basis."""

import numpy as np

from facet3d.arrays import Floats

_TOLERANCE = 1e-10
_MAX_ROUNDS = 1000

# Exchanging every wrong variable at once nearly always ends within this many rounds, but it can cycle.
# Exchanging only the last one cannot (Murty's rule).
_BOLD_ROUNDS = 12


def nonnegative_least_squares(gram: Floats, products: Floats) -> Floats:
    """For each target t, the x >= 0 that minimises |x B - t|, by block principal pivoting.

    Args:
        gram: (k, k) B Bᵀ.
        products: (n, k) t Bᵀ for each target.
    """
    identity = np.eye(len(gram))
    gram = gram + _TOLERANCE * gram.diagonal().mean() * identity
    solution = products @ np.linalg.inv(gram)
    slack = _TOLERANCE * np.abs(products).max(axis=1, keepdims=True)
    free = np.ones(products.shape, bool)
    for round_ in range(_MAX_ROUNDS):
        wrong = np.where(free, solution < 0, solution @ gram - products < -slack)
        unsettled = np.flatnonzero(wrong.any(axis=1))
        if not len(unsettled):
            break
        if round_ >= _BOLD_ROUNDS:
            wrong &= np.cumsum(wrong, axis=1) == wrong.sum(axis=1, keepdims=True)
        free ^= wrong
        used = free[unsettled]
        systems = np.where(used[:, :, None] & used[:, None, :], gram, identity)
        solution[unsettled] = np.linalg.solve(systems, (products[unsettled] * used)[..., None])[..., 0]
    return np.asarray(np.maximum(solution, 0))

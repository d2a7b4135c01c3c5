"""How large a face is beside the reference, and whether many faces together are of human proportions."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from facet3d.registration import grid
from facet3d.registration.align.resample import Surface
from facet3d.registration.face import Face
from facet3d.registration.reference import reference_face

_INNER = np.abs(grid.X / 52) ** 2.6 + np.abs((grid.Y - 8) / 62) ** 2.6 <= 1
_INNER[::2] = _INNER[:, ::2] = False
_MISFIT = 6.0  # mm; more than the true one, since neighbouring pixels err together.
_STEPS = 8

# What the fit gives for adults, simulated and real. One face's breadth varies by 5%, and its relief by 13%.
_USUAL_BREADTH, _USUAL_RELIEF = 0.985, 0.975
_FEWEST_PEOPLE, MOST_PEOPLE = 10, 50
_FAR_FROM_USUAL = 0.075  # In logs. The medians of the groups that were measured lie within 0.03.


class Proportions(NamedTuple):
    """Against an average adult, who has 1 for both."""

    breadth: float  # Across and down.
    relief: float  # From front to back.


def proportions_of(face: Face | Surface) -> Proportions:
    """Stretch the reference until it fits. Its modes take up what is particular to the person."""
    from scipy.ndimage import map_coordinates

    reference, seen = reference_face(), _INNER & face.observed
    down, across = np.gradient(reference.depth, -grid.PITCH, grid.PITCH)
    x, y, depth = grid.X[seen], grid.Y[seen], face.depth[seen]
    modes = reference.depth_modes[:, seen].T
    prior = np.diag([1e-3] * 7 + [_MISFIT**2] * modes.shape[1])
    breadth, left, up, weights = 1.0, 0.0, 0.0, np.ones(len(x))
    for _ in range(_STEPS):
        u, v = (x - left) / breadth, (y - up) / breadth
        at = [(grid.TOP - v) / grid.PITCH, (u - grid.LEFT) / grid.PITCH]
        z, by_u, by_v = (
            map_coordinates(image, at, order=1, mode="nearest") for image in (reference.depth, across, down)
        )
        terms = np.column_stack([z, -u * by_u - v * by_v, -by_u, -by_v, np.ones_like(x), x, y, modes])
        fit = np.linalg.solve(terms.T * weights @ terms + prior, terms.T @ (weights * depth))
        weights = 1 / (1 + ((terms @ fit - depth) / 3) ** 2)
        relief = max(fit[0], 0.1)
        growth, to_left, to_up = fit[1:4] / relief
        breadth, left, up = (
            breadth * np.exp(np.clip(growth, -0.2, 0.2)),
            left + to_left * breadth,
            up + to_up * breadth,
        )
    return Proportions(float(breadth) / _USUAL_BREADTH, float(relief) / _USUAL_RELIEF)


def odd_proportions(faces: Iterable[Face]) -> str | None:
    """A note with the likely cause, if these faces are together far from human proportions.

    Give one face a person. It takes the first 50, and needs 10: one that is 10% off may be real.
    """
    if len(sample := list(islice(faces, MOST_PEOPLE))) < _FEWEST_PEOPLE:
        return None
    breadth, relief = np.median([proportions_of(face) for face in sample], axis=0)
    if abs(np.log(breadth)) < _FAR_FROM_USUAL:
        return None
    is_small, share = breadth < 1, f"{abs(breadth - 1):.0%}"
    if np.log(relief) / np.log(breadth) > 0.7:
        return (
            f"The faces are about {share} {'smaller' if is_small else 'larger'} than adults' in every "
            f"direction. {'Unless these are children' if is_small else 'Most likely'}, their unit is wrong: "
            "check `depth_scale` or `scale`."
        )
    return (
        f"The faces are about {share} {'narrower and shorter' if is_small else 'wider and taller'} than "
        "adults', but of the usual depth. Most likely the camera's focal length is too "
        f"{'long' if is_small else 'short'}: check that the camera file is for this stream and resolution."
    )

"""Fitting a method on some people and calibrating it on the others."""

from collections.abc import Sequence

import numpy as np

from facet3d.arrays import Ints
from facet3d.errors import TooFewScansError
from facet3d.matching.calibration import MIN_PEOPLE
from facet3d.matching.covariance import People, person_numbers
from facet3d.matching.faceset import FaceSet
from facet3d.matching.impostors import calibrate
from facet3d.matching.method import AnyMethod
from facet3d.matching.model import Model
from facet3d.matching.names import as_method
from facet3d.matching.weakening import WEAKENINGS, weakened
from facet3d.parallel import ordered_map, single_threaded_blas
from facet3d.registration.face import Face

_HELD_OUT_SHARE = 1 / 3
_MIN_FITTED_PEOPLE = 2
_MOST_WEAKENED = 500


def train_model(
    faces: Sequence[Face], people: People, method: str | AnyMethod = "default", *, seed: int = 0
) -> Model:
    """Fit a method on two thirds of the people, and calibrate it on the rest, whom `seed` picks."""
    method, faces, numbers = as_method(method), FaceSet.of(faces), person_numbers(people, len(faces))
    held_out = np.isin(numbers, _held_out_people(numbers, seed))
    with single_threaded_blas():
        try:
            matcher = method.fit(faces.take(~held_out), numbers[~held_out], adapt=True)
        except TooFewScansError as error:
            raise TooFewScansError(
                f"{error} Another {held_out.sum()} scans are held out to calibrate."
            ) from error
        weak, weak_people, weak_kinds = _weak_scans(faces.take(held_out), numbers[held_out])
        calibration = calibrate(
            matcher,
            np.vstack([matcher.encode(faces.take(held_out)), matcher.encode(weak)]),
            [*numbers[held_out], *weak_people],
            groups=["whole"] * int(held_out.sum()) + weak_kinds,
        )
    return Model(method.name, matcher, calibration)


def _held_out_people(numbers: Ints, seed: int) -> Ints:
    count, least = len(set(numbers)), MIN_PEOPLE + _MIN_FITTED_PEOPLE
    if count < least:
        raise TooFewScansError(
            f"Training needs at least {least} people, {MIN_PEOPLE} of them held out to calibrate on, "
            f"and there are {count}. Add {least - count} more."
        )
    return np.random.default_rng(seed).permutation(count)[: max(MIN_PEOPLE, round(count * _HELD_OUT_SHARE))]


def _weak_scans(faces: FaceSet, numbers: Ints) -> tuple[list[Face], list[int], list[str]]:
    """Poor scans of the same people that registration would still accept, with their persons and kinds."""
    jobs = [(i, kind) for i in range(min(len(faces), _MOST_WEAKENED)) for kind in WEAKENINGS]
    results = ordered_map(lambda job: weakened(faces[job[0]], job[1]), jobs)
    kept = [(face, int(numbers[i]), kind) for face, (i, kind) in zip(results, jobs, strict=True) if face]
    return [face for face, _, _ in kept], [person for _, person, _ in kept], [kind for _, _, kind in kept]

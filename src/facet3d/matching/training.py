"""Fitting a method on some people and calibrating it on the others."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from facet3d.arrays import Ints
from facet3d.errors import TooFewScansError
from facet3d.matching.calibration.curve import MIN_PEOPLE
from facet3d.matching.calibration.degradation import DEGRADATIONS, degraded
from facet3d.matching.calibration.impostors import calibrate
from facet3d.matching.calibration.normalisation import NormalisedMatcher
from facet3d.matching.faceset import FaceSet
from facet3d.matching.matcher import encode_all
from facet3d.matching.method import MethodSource, as_method
from facet3d.matching.model import Model
from facet3d.matching.people import People, person_numbers, some_scans
from facet3d.parallel import ordered_map, single_threaded_blas
from facet3d.registration.face import Face

_HELD_OUT_SHARE = 1 / 3
_MIN_FITTED_PEOPLE = 2


def train_model(
    faces: Sequence[Face], people: People, method: MethodSource = "default", *, seed: int = 0
) -> Model:
    """Fit a method on two thirds of the people, and calibrate it on the rest, whom `seed` picks."""
    method, faces, numbers = as_method(method, seed), FaceSet.of(faces), person_numbers(people, len(faces))
    # A fixed embedding learns nothing from anybody, so everybody calibrates it.
    held_out = (
        np.ones(len(numbers), bool) if method.is_fixed else np.isin(numbers, _held_out_people(numbers, seed))
    )
    fitted_on = held_out if method.is_fixed else ~held_out
    with single_threaded_blas():
        try:
            matcher = method.fit(faces.take(fitted_on), numbers[fitted_on], adapt=True, seed=seed)
        except TooFewScansError as error:
            raise TooFewScansError(
                f"{error} Another {held_out.sum()} scans are held out to calibrate."
            ) from error
        strangers, persons, groups = _with_degraded_scans(faces.take(held_out), numbers[held_out])
        # The default matcher allows for pooled and poor scans itself.
        if not method.is_default:
            matcher = NormalisedMatcher.fit(matcher, strangers, persons, groups)
        templates = encode_all(matcher, strangers)
        calibration = calibrate(matcher, templates, persons, groups=groups, copies=groups > 0)
    return Model(method.name, matcher, calibration).recording(people)


def _held_out_people(numbers: Ints, seed: int) -> Ints:
    count, least = len(set(numbers)), MIN_PEOPLE + _MIN_FITTED_PEOPLE
    if count < least:
        raise TooFewScansError(
            f"Training needs at least {least} people, {MIN_PEOPLE} of them held out to calibrate on, "
            f"and there are {count}. Add {least - count} more."
        )
    return np.random.default_rng(seed).permutation(count)[: max(MIN_PEOPLE, round(count * _HELD_OUT_SHARE))]


def _with_degraded_scans(faces: FaceSet, numbers: Ints) -> tuple[FaceSet, Ints, Ints]:
    """The faces and poor scans made from them, with each one's person and group (0, or how it is poor)."""
    scans = [(face, number, 0) for face, number in zip(faces, numbers, strict=True)]
    chosen = some_scans(numbers)
    for group, degradation in enumerate(DEGRADATIONS.values(), 1):
        poor = ordered_map(partial(degraded, degradation=degradation), faces.take(chosen))
        scans += [(face, number, group) for face, number in zip(poor, numbers[chosen], strict=True) if face]
    everyone, persons, groups = zip(*scans, strict=True)
    return FaceSet(everyone), np.array(persons), np.array(groups)

"""Fitting a method on some people and calibrating it on the others."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.errors import TooFewScansError
from facet3d.matching.calibration.curve import MIN_PEOPLE, Sample
from facet3d.matching.calibration.degradation import DEGRADATIONS, degraded
from facet3d.matching.calibration.impostors import calibrate, genuine_among, impostors_between
from facet3d.matching.calibration.normalisation import NormalisedMatcher
from facet3d.matching.default.adaptation import carried_over, cross_fitted
from facet3d.matching.default.matcher import FEATURES, DefaultMatcher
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
    """Fit a method on two thirds of the people, and calibrate it on the rest, whom `seed` picks.

    The default method starts from the shipped model, and moves only as far as these people support.
    """
    method, faces, numbers = as_method(method, seed), FaceSet.of(faces), person_numbers(people, len(faces))
    if method.is_default:
        with single_threaded_blas():
            return _adapted_default(faces, numbers).recording(people)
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
        matcher = NormalisedMatcher.fit(matcher, strangers, persons, groups)
        templates = encode_all(matcher, strangers)
        calibration = calibrate(matcher, templates, persons, groups=groups, copies=groups > 0)
    return Model(method.name, matcher, calibration).recording(people)


def _adapted_default(faces: FaceSet, numbers: Ints) -> Model:
    """Everybody adapts it, and everybody moves its calibration, each fold as adapted to the others."""
    _count_people(numbers)
    shipped = Model.default()
    templates = encode_all(shipped.matcher, faces)
    matcher = cast(DefaultMatcher, shipped.matcher).adapted(templates, numbers)
    scans, adapted = zip(*cross_fitted(templates, numbers, FEATURES), strict=True)
    people = [numbers[own] for own in scans]

    def strangers(folds: Iterable[Floats]) -> Sample:
        samples = [impostors_between(matcher, side, side) for side in zip(folds, people, strict=True)]
        return Sample(np.concatenate([each.scores for each in samples]), sum(each.pairs for each in samples))

    before, after = strangers(templates[own] for own in scans), strangers(adapted)
    prior = carried_over(shipped.calibration, before.scores, after.scores)
    genuine = genuine_among(matcher, np.concatenate(adapted), np.concatenate(people))
    return Model(shipped.name, matcher, replace(prior.updated([after], genuine), floor=prior.floor))


def _count_people(numbers: Ints) -> int:
    count, least = len(set(numbers)), MIN_PEOPLE + _MIN_FITTED_PEOPLE
    if count < least:
        raise TooFewScansError(
            f"Training needs at least {least} people, {MIN_PEOPLE} of them held out to calibrate on, "
            f"and there are {count}. Add {least - count} more."
        )
    return count


def _held_out_people(numbers: Ints, seed: int) -> Ints:
    count = _count_people(numbers)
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

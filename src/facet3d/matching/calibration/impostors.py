"""Calibrating a matcher on strangers, under each condition in which it will be used."""

import itertools
from collections.abc import Iterator

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.errors import TooFewScansError
from facet3d.matching.calibration.curve import MIN_PEOPLE, Calibration, Sample
from facet3d.matching.decision import Source
from facet3d.matching.matcher import Matcher
from facet3d.matching.people import People, person_numbers, scans_of_each
from facet3d.matching.roster import Roster

# Bounds a condition to 16 million scores.
_MOST_TEMPLATES = 4000
_MOST_OF_ONE_PERSON = 40

# A condition with fewer people than this share of them all is too noisy to set everyone's threshold.
_LEAST_SHARE = 0.25

# Templates, and the number of the person in each.
Side = tuple[Floats, Ints]


def calibrate(
    matcher: Matcher,
    templates: Floats,
    people: People,
    *,
    source: Source = "user",
    margin: float = 1.0,
    groups: People | None = None,
    copies: Bools | None = None,
    prior: Calibration | None = None,
) -> Calibration:
    """A calibration that holds for single and pooled templates, within and between `groups`.

    Args:
        templates: (n, width), one per scan, of people whom the matcher was not fitted on.
        people: the person in each scan.
        margin: multiplies every measured rate.
        groups: a label for each scan, such as its sensor.
        copies: marks scans that were made from the others. They serve as strangers only.
        prior: a calibration of this matcher to start from, which moves only as far as these people support.
    """
    numbers = person_numbers(people, len(templates))
    count = len(set(numbers))
    if count < MIN_PEOPLE:
        raise TooFewScansError(
            f"Calibration compares different people. It needs at least {MIN_PEOPLE}, and has {count}. "
            "Add people."
        )
    kinds = np.zeros_like(numbers) if groups is None else person_numbers(groups, len(templates))
    least = max(MIN_PEOPLE, _LEAST_SHARE * min(count, 1000))
    sides = [
        _sampled(side) for side in _sides(matcher, templates, numbers, kinds) if len(set(side[1])) >= least
    ]
    pairings = itertools.combinations_with_replacement(sides or [_sampled((templates, numbers))], 2)
    conditions = (impostors_between(matcher, *pair) for pair in pairings)
    originals = np.ones(len(numbers), bool) if copies is None else ~copies
    genuine = genuine_among(matcher, templates[originals], numbers[originals])
    if prior:
        return prior.updated(conditions, genuine)
    cosines = matcher.kind in ("default", "network")
    return Calibration.fit(conditions, source=source, margin=margin, genuine=genuine, cosines=cosines)


def genuine_among(matcher: Matcher, templates: Floats, numbers: Ints) -> Sample | None:
    repeated = [scans[:_MOST_OF_ONE_PERSON] for scans in scans_of_each(numbers) if len(scans) > 1]
    scores, pairs = [], 0
    for scans in repeated[:_MOST_TEMPLATES]:
        scores.append(matcher.compare(templates[scans], templates[scans])[np.triu_indices(len(scans), 1)])
        pairs += len(scans) - 1
    return Sample(np.concatenate(scores), pairs) if pairs >= MIN_PEOPLE else None


def _sides(matcher: Matcher, templates: Floats, numbers: Ints, kinds: Ints) -> Iterator[Side]:
    """Each group's scans, then its people's pooled templates: with less noise, strangers can lie closer."""
    for kind in np.unique(kinds):
        own, persons = templates[kinds == kind], numbers[kinds == kind]
        yield own, persons
        repeated = np.bincount(persons)[persons] > 1
        pooled = Roster(matcher, own[repeated], persons[repeated])
        yield pooled.templates, np.array(pooled.names, np.intp)


def _sampled(side: Side) -> Side:
    templates, numbers = side
    if len(numbers) <= _MOST_TEMPLATES:
        return side
    # One scan of everyone comes before anyone's second, to keep as many pairs of people as possible.
    shuffled = np.random.default_rng(0).permutation(len(numbers))
    repeat = np.ones(len(numbers), bool)
    repeat[np.unique(numbers[shuffled], return_index=True)[1]] = False
    kept = shuffled[np.argsort(repeat, kind="stable")[:_MOST_TEMPLATES]]
    return templates[kept], numbers[kept]


def impostors_between(matcher: Matcher, probes: Side, enrolled: Side) -> Sample:
    ours, theirs = set(probes[1]), set(enrolled[1])
    both = len(ours & theirs)
    pairs = len(ours) * len(theirs) - both * (both + 1) // 2
    return Sample(matcher.compare(probes[0], enrolled[0])[probes[1][:, None] != enrolled[1]], pairs)

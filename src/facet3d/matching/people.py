"""Which scan is whose."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Ints
from facet3d.errors import UsageError

# The name of the person in each scan.
People = Sequence[Any] | NDArray[Any]


def person_numbers(people: People, scans: int) -> Ints:
    """Each scan's person as a number from 0, in the sorted order of their names."""
    if len(people) != scans:
        raise UsageError(f"There are {scans} scans but {len(people)} names. Give one name for each scan.")
    numbers = {name: number for number, name in enumerate(sorted(set(people)))}
    return np.array([numbers[name] for name in people], np.intp)


def scans_of_each(numbers: Ints) -> Sequence[Ints]:
    """For each person in turn, the indices of their scans."""
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers)))[:-1]


def some_scans(numbers: Ints, people: int = 400, scans: int = 1200) -> Ints:
    """The indices of at most `scans` scans, shared evenly among at most `people` people."""
    chosen = [own for own in scans_of_each(numbers) if len(own)][:people]
    return np.concatenate([own[: scans // len(chosen)] for own in chosen])

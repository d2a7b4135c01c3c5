"""Sorting scans into groups by a manifest's column."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats, Ints

_MOST_NUMBERS = 12
_RANGES = 5
_EMPTY = "(empty)"


class Grouping(NamedTuple):
    labels: list[str]
    of_scan: Ints


def group_by(cells: Sequence[str]) -> Grouping:
    """One group for each value, in any letter case. Many numbers, as for yaw, are cut into fifths."""
    numbers = _numbers(cells)
    if numbers is None:
        spelling: dict[str, str] = {}
        cells = [spelling.setdefault(cell.casefold(), cell or _EMPTY) for cell in cells]
        labels = sorted(spelling.values(), key=lambda label: (label == _EMPTY, label.casefold()))
        place = {label: number for number, label in enumerate(labels)}
        return Grouping(labels, np.array([place[cell] for cell in cells]))

    known = numbers[~np.isnan(numbers)]
    starts = np.unique(known)
    labels = [f"{start:.12g}" for start in starts]
    if len(starts) > _MOST_NUMBERS:
        starts = np.unique(np.quantile(known, np.arange(_RANGES) / _RANGES, method="higher"))
        labels = [f"{low:g} to {high:g}" for low, high in itertools.pairwise([*starts, known.max()])]
    of_scan = np.where(np.isnan(numbers), len(starts), np.searchsorted(starts, numbers, side="right") - 1)
    return Grouping([*labels, _EMPTY], of_scan)


def _numbers(cells: Sequence[str]) -> Floats | None:
    """The cells as numbers, NaN for an empty one, unless some are words or codes such as 007."""
    if any(cell[:1] == "0" and cell[1:2].isdigit() for cell in cells):
        return None
    try:
        return np.array([float(cell.replace(",", ".") or "nan") for cell in cells])
    except ValueError:
        return None

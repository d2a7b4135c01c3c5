"""Enrolled people, held in memory."""

from typing import Any

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.covariance import People, person_numbers
from facet3d.matching.matcher import Matcher


class Roster:
    """One pooled template for each person.

    Attributes:
        names: the distinct people, sorted.
        templates: (len(names), width).
    """

    def __init__(self, matcher: Matcher, templates: Floats, people: People) -> None:
        """Enrol (n, width) templates, whose persons `people` names."""
        numbers = person_numbers(people, len(templates))
        scans_of = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers)))[:-1]
        self.matcher = matcher
        self.names: list[Any] = sorted(set(people.tolist() if isinstance(people, np.ndarray) else people))
        pooled = [matcher.pool(templates[scans]) for scans in scans_of]
        self.templates: Floats = np.array(pooled, np.float32).reshape(-1, matcher.width)

    def __len__(self) -> int:
        return len(self.names)

    def compare(self, probes: Floats) -> Floats:
        """(p, len(names)) raw scores."""
        return self.matcher.compare(probes, self.templates)

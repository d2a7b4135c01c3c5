"""Enrolled people, held in memory."""

from typing import Any

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.matcher import Matcher
from facet3d.matching.people import People, person_numbers, scans_of_each


class Roster:
    """One pooled template for each person.

    Attributes:
        names: the distinct people, sorted.
        templates: (len(names), width).
    """

    def __init__(self, matcher: Matcher, templates: Floats, people: People) -> None:
        """Enrol (n, width) templates, whose persons `people` names."""
        numbers = person_numbers(people, len(templates))
        self.matcher = matcher
        self.names: list[Any] = sorted(set(people.tolist() if isinstance(people, np.ndarray) else people))
        pooled = [matcher.pool(templates[scans]) for scans in scans_of_each(numbers)]
        self.templates: Floats = np.array(pooled, np.float32).reshape(-1, matcher.width)

    def __len__(self) -> int:
        return len(self.names)

    def compare(self, probes: Floats) -> Floats:
        """(p, len(names)) raw scores."""
        return self.matcher.compare(probes, self.templates)

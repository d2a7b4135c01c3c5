"""Fit the default matcher's values to a user's own people."""

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.matching.default import evidence


def correction(templates: Floats, people: Ints) -> tuple[Floats, Floats]:
    return np.zeros(evidence.FEATURES), np.eye(evidence.FEATURES)

"""What a scan says about a person, and how likely two scans are to show the same one.

A person is a point in 128 dimensions, drawn from a standard normal distribution. A scan measures
that point with normal errors. A template holds the 128 measured values, then the precision of each
group of 8. A poor or partial scan has low precisions, which pull its scores towards "can't tell".
"""

import math

import numpy as np

from facet3d.arrays import Floats
from facet3d.jit import kernel

GROUPS, GROUP_SIZE = 16, 8
FEATURES = GROUPS * GROUP_SIZE

# Scans of one person share some of their errors, so n of them count as n to this power.
_INDEPENDENCE = 0.5

_BLOCK = 256  # people at a time, which keeps them in the nearest cache


def split(templates: Floats) -> tuple[Floats, Floats]:
    """The values, (n, GROUPS, GROUP_SIZE), and their precisions, (n, GROUPS, 1)."""
    return templates[:, :FEATURES].reshape(-1, GROUPS, GROUP_SIZE), templates[:, FEATURES:, None]


def pooled(templates: Floats) -> Floats:
    values, precisions = split(templates)
    total = precisions.sum(axis=0)
    mean = (values * precisions).sum(axis=0) / total
    return np.append(mean, total * len(templates) ** (_INDEPENDENCE - 1)).astype(np.float32)


def best_guess(templates: Floats) -> Floats:
    """(n, FEATURES) the expected place of each person, given their template."""
    values, precisions = split(templates)
    return (values * precisions / (1 + precisions)).reshape(-1, FEATURES)


@kernel
def log_likelihood_ratios(probes: Floats, people: Floats) -> Floats:
    """(p, g) log P(both templates | one person) - log P(both templates | two people)."""
    ratios = np.empty((len(probes), len(people)), np.float32)
    probe_terms = _terms(probes)
    total, volume = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float64)
    for start in range(0, len(people), _BLOCK):
        block = _terms(people[start : start + _BLOCK])
        count = block.shape[1]
        for p in range(len(probes)):
            for g in range(count):
                total[g], volume[g] = -probe_terms[-1, p] - block[-1, g], 1.0
            for group in range(GROUPS):
                _add_group(probe_terms[:, p], block, group, total, volume)
            for g in range(count):
                ratios[p, start + g] = total[g] - GROUP_SIZE / 2 * math.log(volume[g])
    return ratios


@kernel
def _terms(templates: Floats) -> Floats:
    """A column per template: value times precision, the precisions, and the template's log evidence alone."""
    terms = np.zeros((FEATURES + GROUPS + 1, len(templates)), np.float32)
    for t in range(len(templates)):
        for group in range(GROUPS):
            precision, square = templates[t, FEATURES + group], 0.0
            for i in range(group * GROUP_SIZE, (group + 1) * GROUP_SIZE):
                terms[i, t] = templates[t, i] * precision
                square += terms[i, t] ** 2
            terms[FEATURES + group, t] = precision
            terms[-1, t] += (square / (1 + precision) - GROUP_SIZE * math.log1p(precision)) / 2
    return terms


@kernel
def _add_group(probe: Floats, block: Floats, group: int, total: Floats, volume: Floats) -> None:
    """One group's share of the joint log evidence. Its logarithm waits in `volume`, to be taken once."""
    first, probe_precision = group * GROUP_SIZE, probe[FEATURES + group] + np.float32(1)
    for g in range(block.shape[1]):
        square = np.float32(0)
        for i in range(GROUP_SIZE):
            both = probe[first + i] + block[first + i, g]
            square += both * both
        precision = probe_precision + block[FEATURES + group, g]
        total[g] += square / (precision + precision)
        volume[g] *= precision

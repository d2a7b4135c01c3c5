"""The two loops that see every score."""

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.jit import kernel


@kernel
def count_impostors(
    starts: Ints,
    references: Ints,
    scores: Floats,
    probe_people: Ints,
    reference_people: Ints,
    group_of: Ints,
    thresholds: Floats,
    step_of: Ints,
    by_halves: Ints,
    by_group: Ints,
) -> None:
    """Add each impostor score to the bin of the highest threshold that it reaches.

    `by_halves[h, bin]` counts pairs with h of their two people in the second half (odd groups).
    `by_group[step_of[bin], group]` counts each pair twice, once for either person's group.
    """
    for row in range(len(probe_people)):
        person = probe_people[row]
        group = group_of[person]
        for pair in range(starts[row], starts[row + 1]):
            other = reference_people[references[pair]]
            if other != person and not np.isnan(scores[pair]):
                found = _bin(thresholds, scores[pair])
                by_halves[(group & 1) + (group_of[other] & 1), found] += 1
                by_group[step_of[found], group] += 1
                by_group[step_of[found], group_of[other]] += 1


@kernel
def _bin(thresholds: Floats, score: float) -> int:
    # Scores arrive in no order, so this search is written without a branch to mispredict.
    low, size = np.uint64(0), np.uint64(len(thresholds) - 1)
    while size > np.uint64(1):
        half = size >> np.uint64(1)
        low += half * np.uint64(thresholds[low + half] <= score)
        size -= half
    return int(low)


@kernel
def rank_candidates(
    starts: Ints,
    references: Ints,
    scores: Floats,
    ranking: Floats,
    probe_people: Ints,
    reference_people: Ints,
) -> tuple[Floats, Ints, Ints, Floats]:
    """For each search: its person's rank, best pair and best rival pair, and the second rival's score.

    A person with several references is judged by the best. Ties count against the probe.
    What is missing has the rank infinity, the pair -1, or the score minus infinity.
    """
    count = len(probe_people)
    ranks, mates, rivals = np.full(count, np.inf), np.full(count, -1), np.full(count, -1)
    second_scores = np.full(count, -np.inf)
    for row in range(count):
        mate = rival = -1
        for pair in range(starts[row], starts[row + 1]):
            if np.isnan(scores[pair]):
                continue
            other = reference_people[references[pair]]
            if other == probe_people[row]:
                if mate < 0 or scores[pair] > scores[mate]:
                    mate = pair
            elif rival < 0:
                rival = pair
            elif scores[pair] > second_scores[row]:
                if other != reference_people[references[rival]]:
                    second_scores[row] = min(scores[pair], scores[rival])
                if scores[pair] > scores[rival]:
                    rival = pair
        mates[row], rivals[row] = mate, rival
        if mate >= 0:
            rank, counted = 1, -1
            for pair in range(starts[row], starts[row + 1]):
                if ranking[pair] >= ranking[mate]:
                    other = reference_people[references[pair]]
                    if other != probe_people[row] and other != counted:
                        rank, counted = rank + 1, other
            ranks[row] = rank
    return ranks, mates, rivals, second_scores

"""Enrolling and comparing: from one matcher's templates to the comparisons of a split."""

import functools

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.evaluation.protocols import Plan, Split
from facet3d.evaluation.scoring.comparisons import (
    Compare,
    Comparisons,
    PairList,
    ScoreMatrix,
    Side,
    arrange,
    score_pairs,
)
from facet3d.matching import Matcher, Model, Roster, ranking_scores
from facet3d.matching.calibration.cohort import normalised
from facet3d.parallel import ordered_map

_BLOCK_SCORES = 1_000_000
_FAINT_SLOPE = 1e-9


def compare_split(
    plan: Plan,
    split: Split,
    fitted: Matcher | Model,
    as_probes: Floats,
    templates: Floats,
    people: Ints,
    usable: Bools,
) -> Comparisons:
    """The arrays have a row for every scan of the corpus. Probes are taken from `as_probes`."""
    matcher = fitted.matcher if isinstance(fitted, Model) else fitted
    compare: Compare = functools.partial(_calibrated, fitted) if isinstance(fitted, Model) else fitted.compare

    def side(scans: Ints) -> Side:
        return Side(scans, people[scans], usable[scans])

    if plan.pairs is not None:
        probes, references, block, _ = arrange(plan.pairs[:, 0], plan.pairs[:, 1], people)
        listed = PairList(side(probes), side(references), block)
        score_pairs(listed, as_probes[probes], templates[references], compare)
        return listed

    probe_templates = as_probes[split.probes]
    if plan.protocol == "all-pairs":
        # Ranks among scans would let a person with many scans push the others down, so scores order them.
        both = side(split.probes)
        others = probe_templates if as_probes is templates else templates[split.probes]
        return ScoreMatrix(both, both, probe_templates, others, compare, among_themselves=True)

    # Each person is shown by their first scan that was not refused.
    gallery = split.gallery[np.argsort(~usable[split.gallery], kind="stable")]
    enrolled = side(gallery[np.unique(people[gallery], return_index=True)[1]])
    accepted = gallery[usable[gallery]]
    pooled = np.zeros((len(enrolled.scans), matcher.width), np.float32)
    roster = Roster(matcher, templates[accepted], people[accepted])
    pooled[enrolled.usable] = roster.templates

    def rank(probes: Floats, scores: Floats) -> Floats:
        return ranking_scores(matcher, probes[:, : matcher.width], roster.templates, scores)

    if isinstance(fitted, Model):  # Score as a gallery of these people would.
        probe_templates = _with_cohort_shifts(fitted, probe_templates, roster)
        compare = functools.partial(_normalised, fitted)
    return ScoreMatrix(side(split.probes), enrolled, probe_templates, pooled, compare, rank)


def _with_cohort_shifts(model: Model, probes: Floats, roster: Roster) -> Floats:
    """As one more column, since a probe is later compared with only part of the roster too."""
    blocks = np.array_split(probes, len(probes) * len(roster) // _BLOCK_SCORES + 1)
    shifts = ordered_map(lambda block: model.cohort_shifts(roster.compare(block)), blocks)
    return np.column_stack([probes, np.concatenate(list(shifts))]).astype(np.float32)


def _normalised(model: Model, probes: Floats, references: Floats) -> Floats:
    return normalised(_calibrated(model, probes[:, :-1], references), probes[:, -1])


def _calibrated(model: Model, probes: Floats, references: Floats) -> Floats:
    """The model's scores. They are level below its calibration, where a faint slope keeps the raw order."""
    raw = model.matcher.compare(probes, references)
    scores = model.calibration.scores(raw)
    below = raw < model.calibration.raw[0]
    scores[below] += _FAINT_SLOPE * (raw[below] - model.calibration.raw[0])
    return scores

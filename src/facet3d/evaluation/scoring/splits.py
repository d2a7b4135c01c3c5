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

_FAINT_SLOPE = 1e-9


def compare_split(
    plan: Plan, split: Split, fitted: Matcher | Model, templates: Floats, people: Ints, usable: Bools
) -> Comparisons:
    """`templates`, `people` and `usable` have a row for every scan of the corpus."""
    matcher = fitted.matcher if isinstance(fitted, Model) else fitted
    compare: Compare = functools.partial(_calibrated, fitted) if isinstance(fitted, Model) else fitted.compare

    def side(scans: Ints) -> Side:
        return Side(scans, people[scans], usable[scans])

    if plan.pairs is not None:
        probes, references, block, _ = arrange(plan.pairs[:, 0], plan.pairs[:, 1], people)
        listed = PairList(side(probes), side(references), block)
        score_pairs(listed, templates[probes], templates[references], compare)
        return listed

    probe_templates = templates[split.probes]
    if plan.protocol == "all-pairs":
        # Ranks among scans would let a person with many scans push the others down, so scores order them.
        both = side(split.probes)
        return ScoreMatrix(both, both, probe_templates, probe_templates, compare, among_themselves=True)

    # Each person is shown by their first scan that was not refused.
    gallery = split.gallery[np.argsort(~usable[split.gallery], kind="stable")]
    enrolled = side(gallery[np.unique(people[gallery], return_index=True)[1]])
    accepted = gallery[usable[gallery]]
    pooled = np.zeros((len(enrolled.scans), matcher.width), np.float32)
    roster = Roster(matcher, templates[accepted], people[accepted])
    pooled[enrolled.usable] = roster.templates

    def search(probes: Floats, pairwise: Floats) -> tuple[Floats, Floats]:
        scores = search_scores(fitted, roster, probes, pairwise) if isinstance(fitted, Model) else pairwise
        return scores, ranking_scores(matcher, probes, roster.templates, scores)

    return ScoreMatrix(side(split.probes), enrolled, probe_templates, pooled, compare, search)


def search_scores(model: Model, roster: Roster, probes: Floats, pairwise: Floats) -> Floats:
    """(p, len(roster)) the scores on which `Model.identify` decides, for a block of probes.

    Ranks, FNIR, FPIR and the share named all come from these. `roster` is everyone enrolled in the split,
    and `pairwise` holds the model's scores of each pair on its own.
    """
    return pairwise


def _calibrated(model: Model, probes: Floats, references: Floats) -> Floats:
    """The model's scores. They are level below its calibration, where a faint slope keeps the raw order."""
    raw = model.matcher.compare(probes, references)
    scores = model.calibration.scores(raw)
    below = raw < model.calibration.raw[0]
    scores[below] += _FAINT_SLOPE * (raw[below] - model.calibration.raw[0])
    return scores

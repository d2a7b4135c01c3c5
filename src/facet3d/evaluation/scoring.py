"""Enrolling and comparing: from one matcher's templates to the comparisons of a split."""

import functools

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.evaluation.comparisons import Compare, Comparisons, Matrix, Side
from facet3d.evaluation.listed import Listed, arrange, score_listed
from facet3d.evaluation.protocols import Plan, Split
from facet3d.matching import Matcher, Model, Roster, ranking_scores

_FAINT_SLOPE = 1e-9


def compare_split(
    plan: Plan, split: Split, scorer: Matcher | Model, templates: Floats, people: Ints, usable: Bools
) -> Comparisons:
    """`templates`, `people` and `usable` have a row for every scan of the cohort."""
    matcher = scorer.matcher if isinstance(scorer, Model) else scorer
    compare: Compare = functools.partial(_calibrated, scorer) if isinstance(scorer, Model) else scorer.compare

    def side(scans: Ints) -> Side:
        return Side(scans, people[scans], usable[scans])

    if plan.pairs is not None:
        probes, references, block, _ = arrange(plan.pairs[:, 0], plan.pairs[:, 1], people)
        listed = Listed(side(probes), side(references), block)
        score_listed(listed, templates[probes], templates[references], compare)
        return listed

    probe_templates = templates[split.probes]
    if plan.protocol == "all-pairs":
        # Ranks among scans would let a person with many scans push the others down, so scores order them.
        both = side(split.probes)
        return Matrix(both, both, probe_templates, probe_templates, compare, among_themselves=True)

    # Each person is shown by their first scan that was not refused.
    gallery = split.gallery[np.argsort(~usable[split.gallery], kind="stable")]
    enrolled = side(gallery[np.unique(people[gallery], return_index=True)[1]])
    accepted = gallery[usable[gallery]]
    pooled = np.zeros((len(enrolled.scans), matcher.width), np.float32)
    pooled[enrolled.usable] = Roster(matcher, templates[accepted], people[accepted]).templates
    rank = functools.partial(ranking_scores, matcher)
    return Matrix(side(split.probes), enrolled, probe_templates, pooled, compare, rank)


def _calibrated(model: Model, probes: Floats, references: Floats) -> Floats:
    """The model's scores. They are level below its calibration, where a faint slope keeps the raw order."""
    raw = model.matcher.compare(probes, references)
    scores = model.calibration.scores(raw)
    below = raw < model.calibration.raw[0]
    scores[below] += _FAINT_SLOPE * (raw[below] - model.calibration.raw[0])
    return scores

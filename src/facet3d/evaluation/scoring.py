"""Enrolling and comparing: from one matcher's templates to the comparisons of a split."""

import functools

import numpy as np

from facet3d.arrays import Bools, Floats, Ints
from facet3d.evaluation.comparisons import Compare, Comparisons, Matrix, Side
from facet3d.evaluation.listed import Listed, arrange, score_listed
from facet3d.evaluation.protocols import Plan, Split
from facet3d.matching import Matcher, Model, Roster, ranking_scores


def compare_split(
    plan: Plan, split: Split, scorer: Matcher | Model, templates: Floats, people: Ints, usable: Bools
) -> Comparisons:
    """`templates`, `people` and `usable` have a row for every scan of the cohort."""
    matcher = scorer.matcher if isinstance(scorer, Model) else scorer
    compare: Compare = scorer.scores if isinstance(scorer, Model) else scorer.compare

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

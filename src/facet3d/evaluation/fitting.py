"""Where each method learns: in advance on other people, or anew in each split."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, TooFewScansError
from facet3d.evaluation.cohort import Cohort
from facet3d.evaluation.comparisons import Comparisons
from facet3d.evaluation.contenders import Contender
from facet3d.evaluation.intake import Intake, Needs, local_jobs, take_in
from facet3d.evaluation.protocols import Plan, Split
from facet3d.evaluation.scoring import compare_split
from facet3d.matching import Matcher, Method, Model
from facet3d.parallel import Progress, ordered_map, with_progress
from facet3d.scans import Dataset
from facet3d.training import labelled_faces

# Ready to encode faces, or still to be fitted in each split.
Scorer = Model | Matcher | Method


def untrained(contender: Contender, plan: Plan) -> Scorer:
    method = contender.method
    if isinstance(method, Model):
        return method
    if not method.learns:
        return Model.default()
    if plan.splits[0].train is None:
        raise TooFewScansError(
            f"{contender.name} has to learn from several scans of each person, and {plan.protocol} "
            "leaves none to learn from. Add --train with other people's scans, give a trained --model, "
            "or use the method default, which needs no training."
        )
    return method


def trained(
    contenders: Sequence[Contender], training: Dataset, progress: Progress | None, options: BatchOptions
) -> tuple[list[Scorer], list[ScanError]]:
    """Every method fitted on `training`, and the scans of it that were refused."""
    refusals: list[ScanError] = []
    faces, people = labelled_faces(training, refusals.append, progress, options)

    def fit(contender: Contender) -> Scorer:
        method = contender.method
        return method if isinstance(method, Model) else method.fit(faces, people, adapt=True)

    return list(ordered_map(fit, contenders, jobs=local_jobs(options))), refusals


def register_for(
    scorers: Sequence[Scorer], cohort: Cohort, plan: Plan, progress: Progress | None, options: BatchOptions
) -> tuple[list[Scorer], Intake]:
    """Register the plan's scans, keeping what these scorers need. They come back fit to work on that."""
    needs = Needs([_matcher(one) for one in scorers if not isinstance(one, Method)])
    scorers = [needs.fitted_later(one) if isinstance(one, Method) else one for one in scorers]
    intake = take_in(cohort, plan.scans, needs, progress, options)
    if not intake.usable.any():
        first = next(iter(intake.refusals.values()))
        raise TooFewScansError(f"Every scan was refused. The first ({first.code}): {first}")
    return scorers, intake


def compare_all(
    scorers: Sequence[Scorer],
    cohort: Cohort,
    plan: Plan,
    intake: Intake,
    progress: Progress | None,
    options: BatchOptions,
) -> Iterator[tuple[int, list[Comparisons]]]:
    """Each scorer's number of features, and its comparisons in each split. All cores share the fitting."""
    ready = iter(intake.templates)
    known = [None if isinstance(scorer, Method) else next(ready) for scorer in scorers]

    def work(task: tuple[int, Split]) -> tuple[int, Comparisons]:
        number, split = task
        scorer, templates = scorers[number], known[number]
        if isinstance(scorer, Method):
            assert split.train is not None
            train, usable = split.train[intake.usable[split.train]], np.flatnonzero(intake.usable)
            scorer = scorer.fit(intake.faces(train), cohort.people[train])
            templates = np.zeros((len(cohort), scorer.width), np.float32)
            templates[usable] = scorer.encode(intake.faces(usable))
        assert templates is not None
        compared = compare_split(plan, split, scorer, templates, cohort.people, intake.usable)
        return _matcher(scorer).features, compared

    tasks = list(itertools.product(range(len(scorers)), plan.splits))
    done = with_progress(ordered_map(work, tasks, jobs=local_jobs(options)), len(tasks), progress)
    for _ in scorers:
        features, comparisons = zip(*itertools.islice(done, len(plan.splits)), strict=True)
        yield features[0], list(comparisons)


def _matcher(scorer: Model | Matcher) -> Matcher:
    return scorer.matcher if isinstance(scorer, Model) else scorer

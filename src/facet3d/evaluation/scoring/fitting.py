"""Where each method learns: in advance on other people, or anew in each split."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, TooFewScansError
from facet3d.evaluation.corpus import Corpus
from facet3d.evaluation.protocols import Plan, Split
from facet3d.evaluation.scoring.comparisons import Comparisons
from facet3d.evaluation.scoring.encoding import Encoded, Needs, encode_scans
from facet3d.evaluation.scoring.splits import compare_split
from facet3d.evaluation.systems import System
from facet3d.matching import Method, Model, encode_all, train_model
from facet3d.parallel import Progress, ordered_map, with_progress
from facet3d.scans import Dataset
from facet3d.training import labelled_faces


def untrained(system: System, plan: Plan) -> Method | Model:
    method = system.method
    if isinstance(method, Model):
        return method
    if method.is_default:
        return Model.default()
    if plan.splits[0].train is None:
        raise TooFewScansError(
            f"{system.name} has to learn from several scans of each person, and {plan.protocol} "
            "leaves none to learn from. Add --train with other people's scans, give a trained --model, "
            "or use the method default, which needs no training."
        )
    return method


def trained(
    systems: Sequence[System], training: Dataset, seed: int, progress: Progress | None, options: BatchOptions
) -> tuple[list[Method | Model], list[ScanError]]:
    """For every method, the model that `train` makes from `training`; and its scans that were refused."""
    refusals: list[ScanError] = []
    faces, people = labelled_faces(training, refusals.append, progress, options)

    def fit(system: System) -> Method | Model:
        method = system.method
        return method if isinstance(method, Model) else train_model(faces, people, method, seed=seed)

    return list(ordered_map(fit, systems)), refusals


def register_for(
    methods: Sequence[Method | Model],
    corpus: Corpus,
    plan: Plan,
    progress: Progress | None,
    options: BatchOptions,
) -> tuple[list[Method | Model], Encoded]:
    """Register the plan's scans, keeping what these methods need. They come back fit to work on that."""
    needs = Needs([one.matcher for one in methods if isinstance(one, Model)])
    methods = [needs.fitted_later(one) if isinstance(one, Method) else one for one in methods]
    encoded = encode_scans(corpus, plan.scans, needs, progress, options)
    if not encoded.usable.any():
        first = next(iter(encoded.refusals.values()))
        raise TooFewScansError(f"Every scan was refused. The first ({first.code}): {first}")
    return methods, encoded


def compare_all(
    methods: Sequence[Method | Model], corpus: Corpus, plan: Plan, encoded: Encoded, progress: Progress | None
) -> Iterator[tuple[int, list[Comparisons]]]:
    """Each method's number of features, and its comparisons in each split. All jobs share the fitting."""
    ready, usable = iter(encoded.templates), encoded.usable
    known = [next(ready) if isinstance(method, Model) else None for method in methods]

    def work(task: tuple[int, Split]) -> tuple[int, Comparisons]:
        number, split = task
        method, templates = methods[number], known[number]
        if isinstance(method, Model):
            assert templates is not None
            compared = compare_split(plan, split, method, templates, corpus.people, usable)
            return method.matcher.features, compared
        assert split.train is not None
        train = split.train[usable[split.train]]
        matcher = method.fit(encoded.faces(train), corpus.people[train])
        templates = np.zeros((len(corpus), matcher.width), np.float32)
        templates[usable] = encode_all(matcher, encoded.faces(np.flatnonzero(usable)))
        return matcher.features, compare_split(plan, split, matcher, templates, corpus.people, usable)

    tasks = list(itertools.product(range(len(methods)), plan.splits))
    # Finished before any is measured, because measuring uses the jobs too.
    done = list(with_progress(ordered_map(work, tasks), len(tasks), progress))
    for start in range(0, len(done), len(plan.splits)):
        features, comparisons = zip(*done[start : start + len(plan.splits)], strict=True)
        yield features[0], list(comparisons)

"""`evaluate`: from labelled scans to error rates, step by step."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Unpack

from facet3d.batch import BatchOptions
from facet3d.errors import ScanError, UsageError
from facet3d.evaluation import fitting
from facet3d.evaluation.bootstrap import Bootstrap
from facet3d.evaluation.breakdown import group_by
from facet3d.evaluation.cohort import Cohort, DatasetSource
from facet3d.evaluation.contenders import Contender, MethodSource, ModelSource, contenders
from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.measure import Meter
from facet3d.evaluation.pairs import PairsSource, read_pairs
from facet3d.evaluation.protocols import Design, make_plan, overlap_note
from facet3d.evaluation.result import Result
from facet3d.matching import DEFAULT_FMR, DEFAULT_FPIR, Model, Rates
from facet3d.parallel import Progress, single_threaded_blas
from facet3d.registration import DEFAULT_MIN_QUALITY, FaceSource
from facet3d.scans import Dataset, load_dataset


def evaluate(
    dataset: DatasetSource | Sequence[FaceSource],
    methods: MethodSource | Iterable[MethodSource] | None = None,
    *,
    protocol: str | None = None,
    labels: Iterable[object] | None = None,
    sessions: Iterable[object] | None = None,
    columns: Mapping[str, Iterable[object]] | None = None,
    train: DatasetSource | None = None,
    model: ModelSource | Iterable[ModelSource] | None = None,
    pairs: PairsSource | None = None,
    sweep: str | Iterable[int] | None = None,
    by: str | Iterable[str] = (),
    fmr: float = DEFAULT_FMR,
    fpir: float = DEFAULT_FPIR,
    train_sessions: int = Design.train_sessions,
    splits: int = Design.splits,
    strangers: float = Design.strangers,
    seed: int = 0,
    progress: Progress | None = None,
    **options: Unpack[BatchOptions],
) -> Evaluation:
    """Measure how well methods recognise the people of a dataset.

    Args:
        dataset: a folder, manifest or Dataset; or faces (anything that `register` takes) with `labels`, and
            optionally their `sessions` and other `columns`.
        methods: names, "paper" for the twelve, "module:object", or Method objects. By default, "default".
        protocol: sessions, one-scan, open-set, all-pairs or lists. By default lists if there is a column
            `role`, sessions if most people have enough scans, and else one-scan.
        train: other people's scans, on which every method learns in place of those tested.
        model: trained models, or their files, to measure as they are.
        pairs: for all-pairs, a CSV file or a list of the (probe, reference) pairs to compare.
        sweep: sizes at which to try each method, such as `range(4, 17)` or "best=20,40,80".
        by: columns to break the results down by.
        fmr, fpir: the rates that set a model's own thresholds.
        train_sessions, splits: for sessions, how many to train on and how many such choices to average.
        strangers: for open-set, the share of people who are never enrolled.
        seed: draws the strangers and the bootstrap.
        progress: is told of each scan registered, and then of each split that a method has been fitted on.
    """
    rates, design = Rates(fmr, fpir), Design(train_sessions, splits, strangers, seed)
    entrants = contenders(methods, model, sweep)
    cohort = _cohort(dataset, labels, sessions, columns)
    groupings = {
        name.lower(): group_by(cohort.column(name)) for name in ([by] if isinstance(by, str) else by)
    }
    plan = make_plan(protocol, cohort, design, None if pairs is None else read_pairs(pairs, cohort))
    meter = Meter(plan.protocol, Bootstrap(len(cohort.names), seed), rates, groupings)
    as_in_paper = plan.protocol == "sessions" and train_sessions == Design.train_sessions and train is None
    results, notes = [], list(plan.notes)
    refusals: list[ScanError] = []

    with single_threaded_blas():
        if train is None:
            scorers = [fitting.untrained(entrant, plan) for entrant in entrants]
        else:
            training = load_dataset(train)
            notes.append(overlap_note(len(set(training.people) & set(cohort.names))))
            scorers, refusals = fitting.trained(entrants, training, progress, options)
        scorers, intake = fitting.register_for(scorers, cohort, plan, progress, options)
        compared = fitting.compare_all(scorers, cohort, plan, intake, progress, options)
        for entrant, scorer, (features, comparisons) in zip(entrants, scorers, compared, strict=True):
            result = meter.measure(
                entrant.name, comparisons, len(intake.refusals), calibrated=isinstance(scorer, Model)
            )
            paper_rank1 = entrant.paper_rank1 if as_in_paper else None
            results.append(replace(result, features=features, paper_rank1=paper_rank1, size=entrant.size))
            if isinstance(scorer, Model):
                notes += _model_notes(entrant, scorer, result, rates, cohort)

    options.pop("executor", None)
    settings: dict[str, Any] = {
        "dataset": _described(dataset),
        "protocol": plan.protocol,
        "methods": [entrant.name for entrant in entrants],
        "models": {
            e.name: s.fingerprint for e, s in zip(entrants, scorers, strict=True) if isinstance(s, Model)
        },
        "train": _described(train),
        "pairs": _described(pairs),
        "by": list(groupings),
        **asdict(rates),
        **asdict(design),
        "min_quality": DEFAULT_MIN_QUALITY,
        **{name: value for name, value in options.items() if name not in ("jobs", "cache")},
    }
    return Evaluation(
        results,
        cohort,
        settings,
        notes=list(dict.fromkeys(notes)),
        refusals=[*refusals, *intake.refusals.values()],
        people_left_out=plan.people_left_out,
        quality=intake.quality,
        refused_scans=intake.refusals,
        options=options,
    )


def _cohort(
    dataset: DatasetSource | Sequence[FaceSource],
    labels: Iterable[object] | None,
    sessions: Iterable[object] | None,
    columns: Mapping[str, Iterable[object]] | None,
) -> Cohort:
    if not isinstance(dataset, str | os.PathLike | Dataset):
        return Cohort.from_memory(list(dataset), labels, sessions, columns)
    if any(given is not None for given in (labels, sessions, columns)):
        raise UsageError("labels, sessions and columns go with a list of faces. A dataset has its own.")
    return Cohort.from_dataset(dataset)


def _model_notes(entrant: Contender, model: Model, result: Result, rates: Rates, cohort: Cohort) -> list[str]:
    notes = []
    if isinstance(entrant.method, Model):
        shared = model.shared_people(cohort.names)
        unknown = "The model does not record whom it was trained on. Make sure that they are not tested."
        notes.append(unknown if shared is None else overlap_note(shared))
    searched = result.people if result.decisions and result.decisions.search_threshold else 0
    fmr = rates.search_fmr(searched) if searched else rates.fmr
    if shortfall := model.calibration.shortfall(fmr):
        notes.append(shortfall)
    return [f"{entrant.name}: {note}" for note in notes]


def _described(source: object) -> str | None:
    if isinstance(source, Dataset):
        source = source.root
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return None if source is None else "(in memory)"

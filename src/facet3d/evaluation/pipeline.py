"""`evaluate`: from labelled scans to error rates, step by step."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Unpack

from facet3d.batch import BatchOptions, local_jobs
from facet3d.errors import ScanError, UsageError
from facet3d.evaluation.corpus import Corpus, DatasetSource, group_by
from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.pairs import PairsSource, read_pairs
from facet3d.evaluation.protocols import Design, make_plan, overlap_note
from facet3d.evaluation.result import Result
from facet3d.evaluation.scoring import fitting
from facet3d.evaluation.statistics.bootstrap import Bootstrap
from facet3d.evaluation.statistics.rates import Meter
from facet3d.evaluation.systems import MethodSource, ModelSource, System, systems_under_test
from facet3d.matching import DEFAULT_FMR, DEFAULT_FPIR, Model, Rates
from facet3d.parallel import Progress, limited_to, single_threaded_blas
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
        train: other people's scans, from which `facet3d.train` makes a model of every method.
        model: trained models, or their files, to measure as they are.
        pairs: for all-pairs, a CSV file or a list of the (probe, reference) pairs to compare.
        sweep: sizes at which to try each method, such as `range(4, 17)` or "best=20,40,80".
        by: columns to break the results down by.
        fmr, fpir: the rates that set a model's own thresholds.
        train_sessions, splits: for sessions, how many to train on and how many such choices to average.
        strangers: for open-set, the share of people who are never enrolled.
        seed: draws the strangers, the bootstrap, and the people whom `train` holds out.
        progress: is told of each scan registered, and then of each split that a method has been fitted on.
    """
    rates, design = Rates(fmr, fpir), Design(train_sessions, splits, strangers, seed)
    systems = systems_under_test(methods, model, sweep)
    corpus = _corpus(dataset, labels, sessions, columns)
    groupings = {
        name.lower(): group_by(corpus.column(name)) for name in ([by] if isinstance(by, str) else by)
    }
    plan = make_plan(protocol, corpus, design, None if pairs is None else read_pairs(pairs, corpus))
    meter = Meter(plan.protocol, Bootstrap(len(corpus.names), seed), rates, groupings)
    as_in_paper = plan.protocol == "sessions" and train_sessions == Design.train_sessions and train is None
    results, notes = [], list(plan.notes)
    refusals: list[ScanError] = []

    with single_threaded_blas(), limited_to(local_jobs(options)):
        if train is None:
            prepared = [fitting.untrained(system, plan) for system in systems]
        else:
            training = load_dataset(train)
            notes.append(overlap_note(len(set(training.people) & set(corpus.names))))
            prepared, refusals = fitting.trained(systems, training, seed, progress, options)
        prepared, encoded = fitting.register_for(prepared, corpus, plan, progress, options)
        compared = fitting.compare_all(prepared, corpus, plan, encoded, progress)
        for system, method, (features, comparisons) in zip(systems, prepared, compared, strict=True):
            result = meter.measure(
                system.name, comparisons, len(encoded.refusals), calibrated=isinstance(method, Model)
            )
            paper_rank1 = system.paper_rank1 if as_in_paper else None
            results.append(replace(result, features=features, paper_rank1=paper_rank1, size=system.size))
            if isinstance(method, Model):
                notes += _model_notes(system, method, result, rates, corpus)

    options["jobs"] = local_jobs(options)
    options.pop("executor", None)
    settings: dict[str, Any] = {
        "dataset": _described(dataset),
        "protocol": plan.protocol,
        "methods": [system.name for system in systems],
        "models": {
            e.name: s.fingerprint for e, s in zip(systems, prepared, strict=True) if isinstance(s, Model)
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
        corpus,
        settings,
        notes=list(dict.fromkeys(notes)),
        refusals=[*refusals, *encoded.refusals.values()],
        people_left_out=plan.people_left_out,
        quality=encoded.quality,
        refused_scans=encoded.refusals,
        options=options,
    )


def _corpus(
    dataset: DatasetSource | Sequence[FaceSource],
    labels: Iterable[object] | None,
    sessions: Iterable[object] | None,
    columns: Mapping[str, Iterable[object]] | None,
) -> Corpus:
    if not isinstance(dataset, str | os.PathLike | Dataset):
        return Corpus.from_memory(list(dataset), labels, sessions, columns)
    if any(given is not None for given in (labels, sessions, columns)):
        raise UsageError("labels, sessions and columns go with a list of faces. A dataset has its own.")
    return Corpus.from_dataset(dataset)


def _model_notes(system: System, model: Model, result: Result, rates: Rates, corpus: Corpus) -> list[str]:
    notes = []
    if isinstance(system.method, Model):
        shared = model.shared_people(corpus.names)
        unknown = "The model does not record whom it was trained on. Make sure that they are not tested."
        notes.append(unknown if shared is None else overlap_note(shared))
    searched = result.people if result.decisions and result.decisions.search_threshold else 0
    fmr = rates.search_fmr(searched) if searched else rates.fmr
    if shortfall := model.calibration.shortfall(fmr):
        notes.append(shortfall)
    return [f"{system.name}: {note}" for note in notes]


def _described(source: object) -> str | None:
    if isinstance(source, Dataset):
        source = source.root
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return None if source is None else "(in memory)"

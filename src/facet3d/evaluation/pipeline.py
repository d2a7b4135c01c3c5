"""`evaluate`: from labelled scans to error rates, step by step."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Unpack

import numpy as np

from facet3d.batch import BatchOptions, local_jobs
from facet3d.errors import ScanError, UsageError
from facet3d.evaluation import notes as remarks
from facet3d.evaluation.corpus import Corpus, DatasetSource, group_by
from facet3d.evaluation.evaluation import Evaluation
from facet3d.evaluation.pairs import PairsSource, read_pairs
from facet3d.evaluation.protocols import Design, make_plans, overlap_note
from facet3d.evaluation.result import SCORE_FILE, Result
from facet3d.evaluation.robustness import with_robustness
from facet3d.evaluation.scoring.degradations import RobustnessSource, levels_to_try
from facet3d.evaluation.scoring.encoding import Encoded, Needs, encode_scans
from facet3d.evaluation.scoring.fitting import Bench, Experiment
from facet3d.evaluation.scoring.scorefile import ScoreFile, ScoresSource, read_score_files
from facet3d.evaluation.statistics.bootstrap import Bootstrap
from facet3d.evaluation.statistics.rates import Meter
from facet3d.evaluation.systems import ModelSource, SystemSource, listed, systems_under_test
from facet3d.matching import DEFAULT_FMR, DEFAULT_FPIR, Model, Rates
from facet3d.parallel import Progress, limited_to, single_threaded_blas
from facet3d.registration import DEFAULT_MIN_QUALITY, FaceSource
from facet3d.scans import Dataset, load_dataset


def evaluate(
    dataset: DatasetSource | Sequence[FaceSource],
    methods: SystemSource | Iterable[SystemSource] | None = None,
    *,
    protocol: str | Iterable[str] | None = None,
    labels: Iterable[object] | None = None,
    sessions: Iterable[object] | None = None,
    columns: Mapping[str, Iterable[object]] | None = None,
    train: DatasetSource | None = None,
    model: ModelSource | Iterable[ModelSource] | None = None,
    scores: ScoresSource = (),
    pairs: PairsSource | None = None,
    sweep: str | Iterable[int] | None = None,
    by: str | Iterable[str] = (),
    robustness: RobustnessSource = False,
    simulated: bool = False,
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
        methods: names, "paper" for the twelve, "baselines", "module:object", ONNX files, Method objects, or
            functions of a face. By default, "default".
        protocol: one or several of sessions, random-sessions, one-scan, open-set, all-pairs and lists. By
            default lists if there is a column `role`, sessions if most have enough scans, and else one-scan.
        train: other people's scans, from which `facet3d.train` makes a model of every method that can learn.
        model: trained models, or their files, to measure as they are.
        scores: score files of other systems, to show beside the methods.
        pairs: for all-pairs, a CSV file or a list of the (probe, reference) pairs to compare.
        sweep: sizes at which to try each method, such as `range(4, 17)` or "best=20,40,80".
        by: columns to break the results down by.
        robustness: True to measure again with degraded probes, or the levels, as in `{"noise": [1, 2]}`.
        simulated: label the results so. A dataset from `facet3d.simulate` is recognised without this.
        fmr, fpir: the rates that set a model's own thresholds.
        train_sessions, splits: for sessions, how many to train on and how many such choices to average.
        strangers: for open-set, the share of people who are never enrolled.
        seed: for everything that is drawn at random, by users' own methods too.
        progress: is told of each scan registered, and then of each split that a method has been fitted on.
    """
    rates, design = Rates(fmr, fpir), Design(train_sessions, splits, strangers, seed)
    levels = levels_to_try(robustness)
    systems = {one.name: one for one in systems_under_test(methods, model, sweep, seed)}
    corpus = _corpus(dataset, labels, sessions, columns)
    plans = make_plans(listed(protocol), corpus, design, None if pairs is None else read_pairs(pairs, corpus))
    everyone, files = read_score_files(scores, corpus, taken=list(systems))
    groupings = {name.lower(): group_by(everyone.column(name), len(corpus)) for name in listed(by)}
    meter = Meter(Bootstrap(len(everyone.names), seed), rates, groupings)
    bench, needs = Bench(list(systems.values()), corpus.people, seed), Needs(seed, whole=bool(levels))
    notes = [note for plan in plans for note in plan.notes]
    refusals: list[ScanError] = []

    with single_threaded_blas(), limited_to(local_jobs(options)):
        if train is not None:
            training = load_dataset(train)
            notes.append(overlap_note(len(set(training.people) & set(corpus.names))))
            refusals = bench.train(training, progress, options)
        experiments = bench.experiments(plans, needs.noting)
        scans = np.unique(np.concatenate([one.plan.scans for one in experiments]))
        encoded = encode_scans(corpus, scans, needs, progress, options)
        experiments = bench.fit(experiments, encoded, progress)
        as_in_paper = train_sessions == Design.train_sessions and train is None
        results = [_measure(one, corpus, encoded, meter, as_in_paper) for one in experiments]
        if levels:
            results = with_robustness(
                results,
                experiments,
                levels,
                people=corpus.people,
                clean=encoded,
                needs=needs,
                meter=meter,
                least_quality=options.get("min_quality") or DEFAULT_MIN_QUALITY,
                progress=progress,
            )
        theirs = [_measure_file(file, meter) for file in files]

    notes += [*encoded.notes, *remarks.on_skipped(bench.skipped)]
    for one, result in zip(experiments, results, strict=True):
        notes += remarks.on_result(
            systems[result.method], one, result, bench.training_in(one.plan), rates, corpus
        )
    for file, result in zip(files, theirs, strict=True):
        notes += [*file.notes, *remarks.on_score_file(result, results[0])]
    options["jobs"] = local_jobs(options)
    options.pop("executor", None)
    settings: dict[str, Any] = {
        "dataset": _described(dataset),
        "protocol": ", ".join(plan.protocol for plan in plans),
        "methods": list(systems),
        "models": {
            one.name: one.method.fingerprint for one in bench.systems if isinstance(one.method, Model)
        },
        "scores": [file.path for file in files],
        "train": _described(train),
        "pairs": _described(pairs),
        "by": list(groupings),
        "robustness": levels,
        **asdict(rates),
        **asdict(design),
        "min_quality": DEFAULT_MIN_QUALITY,
        **{name: value for name, value in options.items() if name not in ("jobs", "cache")},
    }
    return Evaluation(
        [*results, *theirs],
        everyone,
        settings,
        notes=list(dict.fromkeys(notes)),
        refusals=[*refusals, *encoded.refusals.values()],
        skipped=bench.skipped,
        simulated=1.0 if simulated else corpus.simulated_share(),
        quality=np.r_[encoded.quality, np.full(len(everyone) - len(corpus), np.nan)],
        refused_scans=encoded.refusals,
        options=options,
    )


def evaluate_scores(paths: ScoresSource, *, seed: int = 0, simulated: bool = False) -> Evaluation:
    """Measure score files in bob.bio.base's CSV form, each as one method.

    They hold similarities or distances, and NaN is a comparison that could not be made.
    """
    corpus, files = read_score_files(paths, Corpus([], [], np.empty(0, np.intp)))
    if not files:
        raise UsageError("Give at least one score file.")
    meter = Meter(Bootstrap(len(corpus.names), seed), Rates(), {})
    with single_threaded_blas():
        results = [_measure_file(file, meter) for file in files]
    settings = {"scores": [file.path for file in files], "seed": seed}
    notes = [note for file in files for note in file.notes]
    return Evaluation(results, corpus, settings, notes, simulated=float(simulated))


def _measure(
    experiment: Experiment, corpus: Corpus, encoded: Encoded, meter: Meter, as_in_paper: bool
) -> Result:
    system, plan = experiment.system, experiment.plan
    result = meter.measure(
        system.name,
        plan.protocol,
        experiment.compare(corpus.people, encoded),
        refused=int((~encoded.usable[plan.scans]).sum()),
        calibrated=isinstance(system.method, Model),
    )
    return replace(
        result,
        features=experiment.features,
        paper_rank1=system.paper_rank1 if as_in_paper and plan.protocol.endswith("sessions") else None,
        size=system.size,
        people_left_out=plan.people_left_out,
    )


def _measure_file(file: ScoreFile, meter: Meter) -> Result:
    return meter.measure(file.label, SCORE_FILE, [file.pairs], file.refused)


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


def _described(source: object) -> str | None:
    if isinstance(source, Dataset):
        source = source.root
    if isinstance(source, str | os.PathLike):
        return str(os.fspath(source))
    return None if source is None else "(in memory)"

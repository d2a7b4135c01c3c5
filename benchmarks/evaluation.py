"""All scans are simulated. The twelve-method table is one command from raw files, start-up included, beside
the whole run of `baseline.py` on the same files and cores.

The 16 million scores are normal random numbers in the shape of FRGC's all-against-all. The 20,000 scans are
links to a few hundred registered faces under new names, which serves for time and memory only.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import FACET3D, Bench, Row, best_time, run_command
from sklearn.metrics import roc_curve

import facet3d
from facet3d import pictures
from facet3d.evaluation import evaluate_scores
from facet3d.evaluation.scoring.comparisons import ScoreMatrix, Side
from facet3d.evaluation.statistics.bootstrap import Bootstrap
from facet3d.evaluation.statistics.rates import Meter
from facet3d.matching import Rates
from facet3d.metrics import Errors

SESSIONS = 5


def rows(bench: Bench) -> Iterator[Row]:
    dataset = bench.dataset("stripes", people=16 if bench.quick else 60, sessions=SESSIONS)
    # This also compiles the kernels, so that no timing includes that.
    paper = facet3d.evaluate(dataset, "paper", min_quality=0)
    yield twelve_methods(bench, dataset)
    yield from metrics(400 if bench.quick else 4007, bench.seed)
    faces = [face for face in facet3d.register_all(paper.corpus.sources) if isinstance(face, facet3d.Face)]
    yield all_pairs(faces, 200 if bench.quick else 20_000, bench.folder / "many-faces")
    yield from outputs(paper, faces, bench.folder)


def twelve_methods(bench: Bench, own_dataset: Path) -> Row:
    dataset = bench.development_set("stripes") if bench.baseline else own_dataset
    ours = run_command(*FACET3D, "evaluate", dataset, "--method", "paper", "--json")
    rank1 = [record["rank1"] for record in map(json.loads, ours.stdout.splitlines()) if "rank1" in record]
    size = f"{len(facet3d.load_dataset(dataset)):,} stripes scans"
    row = Row("Twelve-method table", "CLI", size, ours.seconds, peak_bytes=ours.peak_bytes)
    row.accuracy = f"mean rank-1 {np.mean(rank1):.2%}"
    if bench.baseline:
        theirs = run_command(sys.executable, bench.baseline / "baseline.py", dataset)
        their_rank1 = [float(found) for found in re.findall(r"rank-1 +([\d.]+)% +[\d.]+ s", theirs.stdout)]
        row.peer, row.peer_seconds = "baseline.py", theirs.seconds
        row.accuracy += f"; baseline {np.mean(their_rank1):.2f}%"
    return row


def metrics(scans: int, seed: int) -> Iterator[Row]:
    random = np.random.default_rng(seed)
    people = np.sort(random.integers(scans // 8.6, size=scans))
    mated = people[:, None] == people
    scores = (random.standard_normal(mated.shape) + 4 * mated).astype(np.float32)
    labels, flat, size = mated.ravel(), scores.ravel(), f"{scores.size:,} scores"

    def exact() -> tuple[float, float]:
        errors = Errors.from_scores(flat[labels], flat[~labels])
        return errors.eer, errors.fnmr_at(0.001)

    def with_intervals() -> object:
        side, numbers = Side(np.arange(scans), people, np.ones(scans, bool)), np.arange(scans)
        matrix = ScoreMatrix(
            side, side, numbers, numbers, lambda rows, columns: scores[rows].take(columns, axis=1)
        )
        return Meter(Bootstrap(people[-1] + 1, seed), Rates(), {}).measure("random", "all-pairs", [matrix], 0)

    theirs = best_time(lambda: roc_curve(labels, flat), repeat=1)
    fpr, tpr, _ = roc_curve(labels, flat, drop_intermediate=False)
    accuracy = f"FNMR at FMR 0.1%: {exact()[1]:.3%}; peer {1 - tpr[fpr <= 0.001].max():.3%}"
    peer = "scikit-learn roc_curve"
    yield Row("ROC, EER and FNMR", "Python", size, best_time(exact, repeat=3), peer, theirs, accuracy)
    yield Row("The same with ranks and intervals", "Python", size, best_time(with_intervals, 3), peer, theirs)


def all_pairs(faces: list[facet3d.Face], scans: int, folder: Path) -> Row:
    paths = [folder / f"{scan // SESSIONS}" / f"{scan}.face" for scan in range(scans)]
    for scan, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        if scan < len(faces):
            faces[scan].save(path)
        else:
            path.hardlink_to(paths[scan % len(faces)])
    done = run_command(*FACET3D, "evaluate", folder, "--protocol", "all-pairs")
    size = f"{scans:,} x {scans:,} registered faces"
    return Row("All pairs, default method", "CLI", size, done.seconds, peak_bytes=done.peak_bytes)


def outputs(paper: facet3d.Evaluation, faces: list[facet3d.Face], folder: Path) -> Iterator[Row]:
    seconds = best_time(lambda: paper.write_report(folder / "report", faces=True), repeat=1)
    yield Row("Report with faces", "Python", "12 methods", seconds)

    compared = facet3d.evaluate(paper.corpus.sources, labels=paper.corpus.people, protocol="all-pairs")
    size = f"{len(paper.corpus) * (len(paper.corpus) - 1):,} scores"
    yield Row("Write score files", "Python", size, best_time(lambda: compared.write_scores(folder), repeat=1))
    seconds = best_time(lambda: evaluate_scores(folder / "default.csv"), repeat=1)
    yield Row("Read and measure a score file", "Python", size, seconds)

    seconds = best_time(lambda: pictures.png(pictures.comparison(*faces[:2])))
    yield Row("Two faces and their difference as PNG", "Python", "1 pair", seconds)

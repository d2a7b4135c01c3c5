"""Whole commands from the shell, start-up included, on the project's own simulated scans.

Kernels are cached. Times are the best of three runs; `simulate` and `demo` run once. The peer of a one-off
command only imports the baseline's libraries and does no work.
"""

import json
import sys
from collections.abc import Iterator

from harness import FACET3D, Bench, Finished, Row, run_command

IMPORT_PEER = "import open3d, sklearn.discriminant_analysis"


def fastest(*arguments: object) -> Finished:
    return min(run_command(*arguments) for _ in range(3))


def row(feature: str, size: str, done: Finished, **more: object) -> Row:
    return Row(feature, "CLI", size, done.seconds, peak_bytes=done.peak_bytes, **more)


def rows(bench: Bench) -> Iterator[Row]:
    people = 10 if bench.quick else 100
    laser = bench.dataset("laser", people=5, sessions=2)
    stripes = bench.dataset("stripes", people=people, sessions=6)
    first, second = laser / "p0000/1.ply", laser / "p0000/2.ply"
    gallery, many = bench.folder / "commands.db", f"{people * 6} stripes scans"
    run_command(*FACET3D, "enroll", gallery, laser)

    peer = {"peer": f"`{IMPORT_PEER}`", "peer_seconds": fastest(sys.executable, "-c", IMPORT_PEER).seconds}
    yield row("`--help`", "", fastest(*FACET3D, "--help"), **peer)
    yield row("`register`", "1 laser scan", fastest(*FACET3D, "register", first), **peer)
    yield row("`compare`", "2 laser scans", fastest(*FACET3D, "compare", first, second), **peer)
    yield row("`identify`", "1 laser scan, 5 people", fastest(*FACET3D, "identify", gallery, second), **peer)

    done = fastest(*FACET3D, "register", stripes, "--json")
    refused = sum(not json.loads(line)["ok"] for line in done.stdout.splitlines())
    yield row("`register`", many, done, accuracy=f"{refused} refused")
    for feature, command in {
        "`register --cache`, second run": ["register", stripes, "--cache", bench.folder / "cache"],
        "`register --out`": ["register", stripes, "--out", bench.folder / "faces"],
        "`train --method cloud-ica`": [
            "train",
            stripes,
            "--method",
            "cloud-ica",
            "--out",
            bench.folder / "m",
        ],
    }.items():
        yield row(feature, many, fastest(*FACET3D, *command))
    yield row("`simulate`", many, run_command(*FACET3D, "simulate", bench.folder / "new", "--people", people))
    yield row("`demo`", "", run_command(*FACET3D, "demo", "--out", bench.folder / "demo"))

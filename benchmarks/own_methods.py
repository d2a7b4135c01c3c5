"""What a researcher does with a method of their own, through Python and the command line, on few and on many
simulated stripes scans. Both read one cache of registered faces, and a command's time includes its start.
The study and the table of protocols use the embedding and `eigenfaces`.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import FACET3D, Bench, Row, best_time, run_command
from onnx import helper, numpy_helper

import facet3d

SESSIONS = 5
EMBEDDING = """
import facet3d
from scipy.spatial.distance import cdist

def embed(face, k=6):
    return face.depth[8::k, 8::k]

scored = facet3d.Method("scored", embed, score=lambda probes, people: -cdist(probes, people, "cityblock"))
"""
OWN, TWO = "mine.py:embed", ["mine.py:embed", "eigenfaces"]
EVALUATIONS: dict[str, dict[str, Any]] = {
    "An embedding, all pairs": {"method": [OWN], "protocol": ["all-pairs"]},
    "A scoring function, all pairs": {"method": ["mine.py:scored"], "protocol": ["all-pairs"]},
    "An ONNX encoder, all pairs": {"method": ["linear.onnx"], "protocol": ["all-pairs"]},
    "A sweep of five sizes": {"method": [OWN], "sweep": "4..8"},
    "Fused with depth-dct": {"method": [f"{OWN}+depth-dct"]},
    "Beside a score file": {"method": [OWN], "protocol": ["one-scan"], "scores": ["embed.csv"]},
    "eigenfaces, fisherfaces and normals": {"method": ["eigenfaces", "fisherfaces", "normals"]},
    "icp, one scan enrolled": {"method": ["icp"], "protocol": ["one-scan"]},
    "Three protocols": {"method": TWO, "protocol": ["random-sessions", "one-scan", "open-set"]},
    "Robustness, 16 levels": {"method": TWO, "protocol": ["one-scan"], "robustness": True},
}


def rows(bench: Bench) -> Iterator[Row]:
    with contextlib.chdir(bench.folder):
        Path("mine.py").write_text(EMBEDDING)
        save_linear_encoder("linear.onnx")
        for people in (14,) if bench.quick else (14, 200):
            dataset = bench.dataset("stripes", people=people, sessions=SESSIONS)
            yield from timings(dataset, f"{people * SESSIONS:,} scans", warm_up=people == 14)


def timings(dataset: Path, size: str, *, warm_up: bool) -> Iterator[Row]:
    def both(feature: str, call: Any, *words: object) -> Iterator[Row]:
        yield Row(feature, "Python", size, best_time(call, 1, warm_up=warm_up))
        done = run_command(*FACET3D, *words, dataset, "--cache", "cache")
        yield Row(feature, "CLI", size, done.seconds, peak_bytes=done.peak_bytes)

    def evaluate(method: list[str], **options: Any) -> facet3d.Evaluation:
        return facet3d.evaluate(dataset, method, cache="cache", **options)

    evaluate([OWN], protocol="one-scan").write_scores(".")
    for feature, options in EVALUATIONS.items():
        words = [
            f"--{name}" if value is True else f"--{name}={value}"
            for name, given in options.items()
            for value in (given if isinstance(given, list) else [given])
        ]
        yield from both(feature, lambda options=options: evaluate(**options), "evaluate", *words)
    yield from both(
        "A report at a column's width",
        lambda: evaluate([OWN]).write_report("report", figure_width=89),
        *("evaluate", "--method", OWN, "--report", "report", "--figure-width", 89),
    )
    yield from both(
        "Calibrate and save an ONNX encoder",
        lambda: facet3d.train(dataset, "linear.onnx", cache="cache", on_refusal=str).save("model"),
        *("train", "--method", "linear.onnx", "--out", "model"),
    )


def save_linear_encoder(path: str) -> None:
    weights = numpy_helper.from_array(np.random.default_rng(0).normal(size=(88 * 72, 128)).astype("f4"), "w")
    nodes = [helper.make_node("Flatten", ["x"], ["flat"]), helper.make_node("MatMul", ["flat", "w"], ["y"])]
    sides = ([helper.make_tensor_value_info(*side)] for side in [("x", 1, (1, 88, 72)), ("y", 1, (1, 128))])
    graph = helper.make_graph(nodes, "linear", *sides, [weights])
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path)

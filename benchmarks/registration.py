"""From file to registered face on all cores, beside `baseline.py --limit 40` (reading and registering)
on the same development sets. A scan is wrong if it is refused, or its nose is off by 20 mm or its pose by
20 degrees.

ICP starts 5 degrees and 5 mm from a known pose, with 2,300 noisy points of the reference face. The peers get
their tree and normals in advance, and small_gicp whichever of one or two threads is faster.
"""

import csv
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import open3d
import small_gicp
from harness import FACET3D, Bench, Row, best_time, peak_memory, run_command
from scipy.spatial.transform import Rotation

import facet3d
from facet3d.facemodel import SENSORS, simulate_scan
from facet3d.registration import reference_face
from facet3d.registration.align import icp


def degrees(rotation: np.ndarray) -> float:
    return float(np.degrees(Rotation.from_matrix(rotation).magnitude()))


def accuracy(truth: list[dict[str, str]], faces: list) -> str:
    """How many are wrong, and how far each person's later poses are from their first."""
    wrong, first, turns, shifts = 0, {}, [], []
    for row, face in zip(truth, faces, strict=True):
        if isinstance(face, facet3d.ScanError):
            wrong += 1
            continue
        nose = np.array([float(row[f"nose_{axis}"]) for axis in "xyz"])
        turn = face.rotation @ [[float(row[f"r{i}{j}"]) for j in range(3)] for i in range(3)]
        wrong += np.linalg.norm(face.nose_tip / face.units_per_mm - nose) > 20 or degrees(turn) > 20
        place, person = face.rotation @ (nose - face.origin / face.units_per_mm), Path(row["path"]).parent
        if person in first:
            turns.append(degrees(turn @ first[person][0].T))
            shifts.append(np.linalg.norm(place - first[person][1]))
        first.setdefault(person, (turn, place))
    (turn, wide_turn), (shift, wide_shift) = np.percentile([turns, shifts], [50, 95], axis=1).T
    return (
        f"{wrong} wrong; repeats to {turn:.1f}°, {shift:.1f} mm "
        f"(95th percentile {wide_turn:.1f}°, {wide_shift:.1f} mm)"
    )


def whole_set(bench: Bench, name: str) -> Row:
    folder = bench.development_set(name) if bench.baseline else bench.dataset(name, people=40, sessions=4)
    truth = list(csv.DictReader((folder / "truth.csv").read_text().splitlines()))
    paths = [folder / row["path"] for row in truth]
    seconds = best_time(lambda: sum(1 for _ in facet3d.register_all(paths)), 3) / len(paths)
    row = Row("Read and register, per scan", "Python", f"{len(paths)} {name} scans", seconds)
    row.accuracy = accuracy(truth, list(facet3d.register_all(paths)))
    if bench.baseline:
        said = run_command(sys.executable, bench.baseline / "baseline.py", folder, "--limit", 40).stdout
        times = re.search(r"read (\S+) ms, register (\S+) ms", said).groups()
        row.peer, row.peer_seconds = "baseline.py", sum(map(float, times)) / 1000
    return row


def icp_rows(bench: Bench) -> Iterator[Row]:
    rng, reference = np.random.default_rng(bench.seed), reference_face()
    points, normals = reference.planes[:, :3].astype(float), reference.planes[:, 3:6].astype(float)
    # The peers trust every part of the face alike, so for once we do too.
    reference = reference._replace(
        planes=np.c_[points, normals, np.ones((len(points), 2))].astype(np.float32)
    )
    axis, shift = (5 * vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, 3)))
    turn = Rotation.from_rotvec(axis, degrees=True)
    scan = turn.inv().apply(rng.permutation(points)[:2300] + rng.normal(0, 0.5, (2300, 3)) - shift)

    def error(pose: np.ndarray) -> str:
        gaps = scan @ pose[:3, :3].T + pose[:3, 3] - turn.apply(scan) - shift
        return f"{np.linalg.norm(gaps, axis=1).mean():.2f} mm"

    def ours() -> np.ndarray:
        pose = np.eye(3, 4)
        icp.align(
            scan.astype(np.float32), 10.0, reference, pose, np.zeros(0, np.float32), np.geomspace(4, 1, 5)
        )
        return pose

    target, source = small_gicp.PointCloud(points), small_gicp.PointCloud(scan)
    tree = small_gicp.KdTree(target)
    small_gicp.estimate_normals(target, tree)

    def theirs(threads: int) -> np.ndarray:
        return small_gicp.align(
            target, source, tree, registration_type="PLANE_ICP", max_correspondence_distance=15,
            translation_epsilon=0.05, num_threads=threads,
        ).T_target_source  # fmt: skip

    pipeline, vectors = open3d.pipelines.registration, open3d.utility.Vector3dVector
    surface, cloud = open3d.geometry.PointCloud(vectors(points)), open3d.geometry.PointCloud(vectors(scan))
    surface.normals = vectors(normals)

    def open3ds() -> np.ndarray:
        method, stop = (
            pipeline.TransformationEstimationPointToPlane(),
            pipeline.ICPConvergenceCriteria(1e-3, 1e-3),
        )
        return pipeline.registration_icp(cloud, surface, 15, np.eye(4), method, stop).transformation

    seconds = best_time(ours, 50)
    peers = {
        "small_gicp": (min(best_time(lambda n=n: theirs(n), 20) for n in (1, 2)), theirs(1)),
        "Open3D": (best_time(open3ds, 20), open3ds()),
    }
    for peer, (peer_seconds, pose) in peers.items():
        errors = f"error {error(ours())}; peer {error(pose)}"
        yield Row("Rigid ICP", "Python", "2,300 points", seconds, peer, peer_seconds, errors)


def rows(bench: Bench) -> Iterator[Row]:
    for name in [*SENSORS, "anyframe"] if bench.baseline else SENSORS:
        yield whole_set(bench, name)
    yield from icp_rows(bench)

    points = simulate_scan(0, 0, sensor="laser", seed=bench.seed).scan.points
    for copies in (1, 10) if bench.quick else (1, 10, 100):
        dense = np.tile(points, (copies, 1))
        dense += np.random.default_rng(bench.seed).standard_normal(dense.shape, np.float32) / 5
        seconds = best_time(lambda dense=dense: facet3d.register(dense), 3)
        yield Row("Register one array", "Python", f"{len(dense):,} points", seconds, peak_bytes=peak_memory())

    folder = bench.dataset("laser", people=40, sessions=4)
    done = run_command(*FACET3D, "register", folder, "--json")
    yield Row("`register`", "CLI", "160 laser scans", done.seconds, peak_bytes=done.peak_bytes)

"""How near the hot kernels come to what one core of this machine can do. Each "peer" here is a limit, so 1.0x
would be perfect: reading the same bytes once, or doing the same arithmetic in one large matrix product.
"""

from collections.abc import Iterator

import numpy as np
from harness import Bench, Row, best_time

import facet3d
from facet3d.facemodel import simulate_scan
from facet3d.gallery.storage.index import nearest_rows
from facet3d.parallel import single_threaded_blas
from facet3d.registration import reference_face, sampling
from facet3d.registration.align import icp
from facet3d.registration.voxels import voxel_means

ENCODER_PRODUCTS = 174e6  # counted from the layers in tools/default_matcher/encoder.py


def reading(array: np.ndarray) -> tuple[str, float]:
    words = array.ravel().view(np.uint32)
    return "reading its input", best_time(words.max, 20)


def arithmetic(products: float) -> tuple[str, float]:
    square = np.ones((512, 512), np.float32)
    return "its multiplications", best_time(lambda: square @ square, 20) * products / 512**3


def rows(bench: Bench) -> Iterator[Row]:
    scan = simulate_scan(0, 0, sensor="laser", seed=bench.seed).scan
    face, model, reference = facet3d.register(scan), facet3d.Model.default(), reference_face()
    pose = np.column_stack([face.rotation, -face.rotation @ face.origin])
    near, few = sampling.around_face(scan, pose), voxel_means(face.points, 4.5)[0]
    unknowns = 6 + reference.modes.shape[1]

    def icp_step() -> None:
        icp.align(few, 14.0, reference, np.eye(3, 4), np.zeros(unknowns - 6, np.float32), np.ones(1))

    people = 10_000 if bench.quick else 1_000_000
    codes = np.random.default_rng(bench.seed).integers(-127, 127, (people, 128), np.int8)
    ones = np.ones(people, np.float32)

    with single_threaded_blas():
        kernels = [
            (
                "Crop",
                f"{len(scan.points):,} points",
                lambda: sampling.around_face(scan, pose),
                reading(scan.points),
            ),
            ("Thin", f"{len(near):,} points", lambda: voxel_means(near, 1.8), reading(near)),
            ("ICP step with shape", f"{len(few):,} points", icp_step, arithmetic(len(few) * unknowns**2 / 2)),
            (
                "Encode",
                "1 face",
                lambda: model.encode([face]),
                arithmetic(ENCODER_PRODUCTS),
            ),
            (
                "Search",
                f"{people:,} people",
                lambda: nearest_rows(codes, ones, ones, codes[0], np.float32(1), 64),
                reading(codes),
            ),
        ]
        for name, size, work, limit in kernels:
            yield Row(name, "Python", size, best_time(work, 20), *limit)

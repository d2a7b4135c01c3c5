"""The robustness study's ways to spoil a registered face, and the levels that they are tried at."""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import UsageError
from facet3d.registration import Face, grid, realign

RobustnessSource = bool | str | Iterable[str] | Mapping[str, Iterable[float]]

_MOST_LEVELS = 20


class Degradation(NamedTuple):
    """`spoil` takes points in face axes, a level and a generator. `misaligns`: they are not aligned again."""

    spoil: Callable[[Floats, float, np.random.Generator], Floats]
    label: str
    unit: str
    levels: tuple[float, ...]
    most: float
    misaligns: bool = False


def _noisy(points: Floats, deviation: float, random: np.random.Generator) -> Floats:
    return points + np.outer(deviation * random.normal(size=len(points)), [0, 0, 1])


def _thinned(points: Floats, percent: float, random: np.random.Generator) -> Floats:
    return points[np.sort(random.permutation(len(points))[int(len(points) * percent / 100) :])]


def _turned(points: Floats, degrees: float, random: np.random.Generator) -> Floats:
    from scipy.spatial.transform import Rotation

    axis, centre = random.normal(size=3), points.mean(axis=0)
    turn = Rotation.from_rotvec(degrees * axis / np.linalg.norm(axis), degrees=True)
    return np.asarray(turn.apply(points - centre) + centre)


def _covered(points: Floats, percent: float, random: np.random.Generator) -> Floats:
    """Without a disc around a random place, which takes that share of the crop."""
    places = np.column_stack([grid.X[grid.CROP], grid.Y[grid.CROP]])
    centre = places[random.integers(len(places))]
    radius = np.percentile(np.linalg.norm(places - centre, axis=1), percent)
    return points.compress(np.linalg.norm(points[:, :2] - centre, axis=1) > radius, axis=0)


DEGRADATIONS = {
    "noise": Degradation(_noisy, "Noise added", " mm", (0.5, 1, 2, 4), 20),
    "sparseness": Degradation(_thinned, "Points dropped", "%", (50, 75, 90, 95), 99),
    "pose": Degradation(_turned, "Pose error", "°", (2, 4, 8, 12), 45, misaligns=True),
    "occlusion": Degradation(_covered, "Face hidden", "%", (10, 20, 35, 50), 90),
}


def degraded(face: Face, kind: str, level: float, seed: int) -> Face:
    """A face gets the same draw at every level and in any order of the scans, so that curves are smooth."""
    degradation = DEGRADATIONS[kind]
    random = np.random.default_rng([seed, zlib.crc32(face.points.tobytes())])
    return realign(degradation.spoil(face.points, level, random), stay=degradation.misaligns)


def levels_to_try(asked: RobustnessSource) -> dict[str, list[float]]:
    """From True for all; from names such as "pose" or "noise=0.5,1"; or from a mapping to the levels."""
    if isinstance(asked, bool):
        asked = DEGRADATIONS.keys() if asked else ()
    if isinstance(asked, Mapping):
        asked = [f"{kind}={','.join(map(str, levels))}" for kind, levels in asked.items()]
    found: dict[str, list[float]] = {}
    for text in [asked] if isinstance(asked, str) else asked:
        kind, _, levels = re.sub(r"\s", "", text).lower().partition("=")
        if kind not in DEGRADATIONS:
            raise UsageError(f"There is no degradation {kind!r}. Choose from: {', '.join(DEGRADATIONS)}.")
        found[kind] = sorted({*found.get(kind, ()), *_levels(kind, levels)} - {0})
    return found


def _levels(kind: str, text: str) -> Iterable[float]:
    known = DEGRADATIONS[kind]
    try:
        levels = (
            [float(one.removesuffix(known.unit.strip())) for one in text.split(",")] if text else known.levels
        )
    except ValueError:
        levels = []
    if not 0 < len(levels) <= _MOST_LEVELS or not all(0 <= level <= known.most for level in levels):
        raise UsageError(
            f"Give up to {_MOST_LEVELS} levels from 0 to {known.most}{known.unit}, "
            f"as in {kind}={','.join(map(str, known.levels))}."
        )
    return levels

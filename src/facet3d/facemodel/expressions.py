"""How one person's face differs from one day and moment to the next."""

import functools

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Bools, Floats
from facet3d.facemodel.fields import blob, facial_field, field, log_uniform
from facet3d.facemodel.model import HeadModel, outwards

# Each names the starts of the head model's units, with their usual strength.
EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "smile": {
        "mouthSmile": 0.7,
        "mouth-corner": 0.25,
        "cheekSquint": 0.6,
        "mouthDimple": 0.2,
        "eyeSquint": 0.3,
    },
    "laugh": {
        "mouthSmile": 0.6,
        "mouth-upward": 0.4,
        "cheekSquint": 0.8,
        "jawOpen": 0.25,
        "mouthUpperUp": 0.4,
    },
    "surprise": {"jawOpen": 0.5, "browInnerUp": 0.9, "browOuterUp": 0.9, "eyeWide": 0.8},
    "fear": {"mouthStretch": 0.7, "jawOpen": 0.2, "browInnerUp": 0.9, "eyeWide": 0.6},
    "anger": {"browDown": 0.9, "mouthPress": 0.6, "eyeSquint": 0.6, "jawForward": 0.3},
    "disgust": {
        "noseSneer": 0.9,
        "mouthUpperUp": 0.5,
        "browDown": 0.7,
        "cheekSquint": 0.5,
        "nose-l": 0.3,
        "nose-r": 0.3,
    },
    "sad": {"mouthFrown": 0.8, "mouthShrug": 0.5, "browInnerUp": 0.7},
    "puff": {"cheekPuff": 0.7, "mouthPucker": 0.25},
    "kiss": {"mouthPucker": 0.7, "mouth-protusion": 0.3},
    "talk": {"jawOpen": 0.3, "mouthFunnel": 0.5, "mouthLowerDown": 0.4},
    "grimace": {},
}

# MakeHuman's units leave the cheeks and nose stiller than people's are. These pulls add to them, on both
# sides of the face: centre, radii and shift in mm, and the units that set each one off.
_PULLS = (
    ((40, 0, -28), (22, 20, 45), (3, 6, 7), ("mouthSmile",)),  # cheeks bunch up
    ((28, -30, -22), (20, 16, 40), (5, 4, -8), ("mouthSmile", "mouthStretch")),  # mouth corners
    ((0, -28, -8), (28, 14, 30), (0, 3.5, -4), ("mouthSmile", "mouthPress")),  # lips thin out
    ((16, -3, -14), (13, 14, 25), (2, 1.2, -1), ("mouthSmile",)),  # nostrils widen
    ((15, -2, -14), (17, 18, 30), (0.5, 4.5, 0), ("noseSneer",)),  # nostrils lift
    ((22, 15, -24), (15, 18, 30), (-0.5, 3.5, 5.5), ("noseSneer",)),  # flesh bunches beside the nose
    ((0, 42, -16), (14, 14, 25), (0, -1, 1.8), ("noseSneer", "browDown")),  # and on its bridge
    ((8, -25, -8), (24, 14, 30), (0, 5, 3), ("noseSneer", "mouthUpperUp")),  # upper lip
    ((20, 62, -20), (24, 16, 30), (-2, -4, 2.2), ("browDown",)),
    ((25, 66, -22), (32, 22, 35), (0, 4.5, 0), ("browInnerUp",)),
    ((38, -34, -30), (28, 28, 50), (5, 0, 10), ("cheekPuff",)),
    ((0, -30, -10), (32, 24, 35), (0, 0, 7), ("cheekPuff", "mouthPucker", "mouthFunnel")),
    ((0, -6, -6), (20, 14, 25), (0, -1.8, 0), ("jawOpen", "mouthPucker")),  # the lip draws the nose down
    ((50, -30, -40), (24, 34, 50), (-3, -2, -2), ("jawOpen", "mouthPucker")),  # cheeks hollow
    ((0, -62, -15), (24, 16, 35), (0, 3, 3), ("mouthShrug",)),  # chin
)

# Centre and radii in mm, and how far the flesh there may move at random.
_MOBILE_FLESH = (
    ((0, -38, -15), (38, 22, 50), 2.8),  # lips
    ((45, -18, -35), (26, 36, 45), 2.0),  # cheeks
    ((0, -75, -25), (45, 25, 50), 1.8),  # chin
    ((32, 18, -28), (22, 18, 30), 1.0),  # below the eyes
    ((24, 62, -22), (30, 18, 30), 0.9),  # brows
    ((14, -2, -12), (15, 15, 20), 0.9),  # nostrils
)


def draw_expression(rng: Generator, model: HeadModel, name: str) -> Floats:
    """Shifts of the coarse vertices. No two are alike, and even a neutral face is not quite at rest."""
    strength = 0.0 if name == "neutral" else rng.uniform(0.3, 1.3)
    weights = _unit_weights(rng, model, name) * strength + rng.exponential(
        rng.uniform(0.003, 0.03), len(model.units)
    )
    weights += _units_of(model, "eyeBlink") * (rng.random() < 0.15) * rng.random()
    shift = np.tensordot(weights.astype(np.float32), model.expression, 1)

    # People's muscles pull in their own ways, which one set of units cannot show.
    shift *= 1 + 0.25 * field(rng, model.mean, 90, 3)
    for centre, radii, pull, starts in _PULLS:
        effort = weights[_units_of(model, *starts)].max() * rng.uniform(0, 1.5)
        if effort > 0.04:
            reach = blob(model.mean, centre + rng.normal(0, 3.5, 3), radii * rng.uniform(0.7, 1.3, 3))
            direction = (pull + rng.normal(0, 0.25 * np.linalg.norm(pull), 3)).astype(np.float32)
            shift += (effort * reach)[:, None] * outwards(model) * direction
    mobility = rng.random(len(_MOBILE_FLESH), np.float32) @ _mobility(model) * (0.06 + strength)
    flesh = 1.3 * facial_field(rng, model.mean, 110, 0.3) + 0.7 * facial_field(rng, model.mean, 45, 0.3)
    return np.asarray(shift + flesh * mobility[:, None], np.float32)


def _unit_weights(rng: Generator, model: HeadModel, name: str) -> Floats:
    weights = np.zeros(len(model.units))
    for start, usual in EXPRESSIONS[name].items():
        weights += _units_of(model, start) * usual * rng.uniform(0.4, 1.5)
    stray = rng.random(len(weights)) < (0.1 if name == "grimace" else 0.02)
    return weights * rng.uniform(0.8, 1.2, len(weights)) + stray * rng.uniform(0, 0.7, len(weights))


@functools.cache
def _units_of(model: HeadModel, *starts: str) -> Bools:
    return np.array([unit.startswith(starts) for unit in model.units])


@functools.cache
def _mobility(model: HeadModel) -> Floats:
    return np.array([blob(model.mean, centre, radii) * reach for centre, radii, reach in _MOBILE_FLESH])


def draw_drift(rng: Generator, model: HeadModel) -> Floats:
    """Shifts from weight, sleep, posture and time. They are least where the skin lies on bone."""
    mean = model.mean
    softness = (1 - 0.7 * blob(mean, (0, 30, -15), (35, 50, 50)))[:, None]
    drift = facial_field(rng, mean, log_uniform(rng, 55, 150), 1) * softness * log_uniform(rng, 0.15, 0.7)
    outward = mean - np.array([0, 0, -90], np.float32)
    weight = blob(mean, (50, -35, -50), (35, 45, 60))[:, None] * outward / 90 * rng.laplace(0, 0.35)
    return np.asarray(drift + weight, np.float32)

"""How one person's face differs from one day and moment to the next."""

import numpy as np
from numpy.random import Generator

from facet3d.arrays import Floats
from facet3d.facemodel.fields import blob, facial_field, field, log_uniform
from facet3d.facemodel.model import head_model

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
    "talk": {"jawOpen": 0.2, "mouthFunnel": 0.4, "mouthLowerDown": 0.3},
    "grimace": {},
}

# Centre and radii in mm, and how far the flesh there may move beyond what the units do.
_MOBILE_FLESH = (
    ((0, -40, -15), (42, 26, 50), 2.2),  # lips
    ((45, -18, -35), (26, 36, 45), 2.4),  # cheeks
    ((0, -75, -25), (45, 25, 50), 1.8),  # chin
    ((34, 20, -28), (22, 18, 30), 1.1),  # below the eyes
    ((24, 62, -22), (30, 18, 30), 0.9),  # brows
    ((16, -2, -14), (12, 14, 16), 0.8),  # nostrils
)


def draw_expression(rng: Generator, name: str) -> Floats:
    """Shifts of the coarse vertices. No two are alike, and even a neutral face is not quite at rest."""
    model = head_model()
    strength = 0.0 if name == "neutral" else rng.uniform(0.3, 1.25)
    weights = np.zeros(len(model.units))
    for start, usual in EXPRESSIONS[name].items():
        weights += np.char.startswith(model.units, start) * usual * rng.uniform(0.4, 1.5)
    weights *= rng.uniform(0.8, 1.2, len(weights))
    weights += (rng.random(len(weights)) < (0.1 if name == "grimace" else 0.02)) * rng.uniform(
        0, 0.7, len(weights)
    )
    weights = weights * strength + rng.exponential(rng.uniform(0.005, 0.035), len(weights))
    weights += np.char.startswith(model.units, "eyeBlink") * (rng.random() < 0.15) * rng.random()
    shift = np.tensordot(weights.astype(np.float32), model.expression, 1)

    # People's muscles pull in their own ways, which one set of units cannot show.
    shift *= 1 + 0.25 * field(rng, model.mean, 90, 3)
    mobility = sum(
        blob(model.mean, centre, radii) * reach * rng.random() for centre, radii, reach in _MOBILE_FLESH
    )
    flesh = 1.3 * facial_field(rng, model.mean, 110, 0.3) + 0.6 * facial_field(rng, model.mean, 45, 0.3)
    return np.asarray(shift + flesh * np.asarray(mobility)[:, None] * (0.12 + strength), np.float32)


def draw_drift(rng: Generator) -> Floats:
    """Shifts from weight, sleep, posture and time. They are least where the skin lies on bone."""
    mean = head_model().mean
    softness = (1 - 0.7 * blob(mean, (0, 30, -15), (35, 50, 50)))[:, None]
    drift = facial_field(rng, mean, log_uniform(rng, 55, 150), 1) * softness * rng.uniform(0.15, 0.7)
    outward = mean - np.array([0, 0, -90], np.float32)
    weight = blob(mean, (50, -35, -50), (35, 45, 60))[:, None] * outward / 90 * rng.normal(0, 0.7)
    return np.asarray(drift + weight, np.float32)

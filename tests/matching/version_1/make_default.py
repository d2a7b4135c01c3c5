"""How default.safetensors and its templates were made. Never make them again: they stand for a model
that a user of the first release adapted. The weights are random, with one layer of every kind.
"""

from pathlib import Path

import numpy as np

from facet3d.matching import Model
from facet3d.matching.default import DefaultMatcher
from facet3d.matching.default.network import FEATURES, GROUPS, PLANES, Layer, Network
from facet3d.registration import Face, reference_face

HERE = Path(__file__).parent
rng = np.random.default_rng(0)


def weights(*shape):
    return rng.normal(0, np.sqrt(2 / np.prod(shape[:-1])), shape).astype(np.float32)


layers = [
    Layer(weights(4, 4, PLANES, 4), weights(50, 4)[0], stride=4, padding=0, residual=False),
    Layer(weights(3, 3, 4, 4), weights(50, 4)[0], stride=2, padding=1, residual=False),
    Layer(weights(3, 3, 4, 4), weights(50, 4)[0], stride=1, padding=1, residual=False),
    Layer(weights(3, 3, 4, 4), weights(50, 4)[0], stride=1, padding=1, residual=True),
    Layer(weights(11, 9, 4, 16), weights(50, 16)[0], stride=1, padding=0, residual=False),
]
network = Network(reference_face().depth.astype(np.float32), layers, weights(17, FEATURES + GROUPS))
blend = rng.integers(-1, 2, (2 * FEATURES, FEATURES)).astype(np.float32)
Model("default", DefaultMatcher(network, blend), Model.default().calibration).save(
    HERE / "default.safetensors"
)

faces = [Face.load(path) for path in sorted(HERE.glob("*.face"))]
np.savetxt(HERE / "default-templates.txt", Model.load(HERE / "default.safetensors").encode(faces).T, "%.6f")

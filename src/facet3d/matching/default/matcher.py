"""The default matcher: one scan of a person is enough, and adding people needs no training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from facet3d.arrays import Floats, Ints
from facet3d.matching.default.adaptation import unit, whitened, whitening
from facet3d.matching.default.network import Network
from facet3d.matching.matcher import State
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

# A template holds the network's features, and then those of the upper face's surface.
FEATURES, SURFACE_FEATURES = 128, 32
WIDTH = FEATURES + SURFACE_FEATURES


def distances(probes: Any, people: Any) -> Any:
    """(..., p, g) between templates, as NumPy arrays or, in training, as torch's.

    The network's distance is 1 less the cosine, times both lengths. Unusual faces have long templates, so
    what two of them share counts for less. The surfaces' distance is the square of the Euclidean one.
    """

    def products(part: slice) -> tuple[Any, Any, Any]:
        ours, theirs = probes[..., part], people[..., part]
        return (ours**2).sum(-1)[..., None], ours @ theirs.mT, (theirs**2).sum(-1)[..., None, :]

    ours, between, theirs = products(slice(FEATURES))
    network = (ours**0.5 * theirs**0.5 - between).clip(1e-6)
    ours, between, theirs = products(slice(FEATURES, None))
    surface = (ours + theirs - 2 * between).clip(1e-6)
    root = ((surface / network) ** 0.5) ** 0.5  # Square roots are far quicker than other powers.
    return network * root * root**0.5  # a geometric mean, weighted 5 to 3


@dataclass(frozen=True, eq=False, repr=False)
class DefaultMatcher:
    """Its raw score is 1 less the `distances` of two templates.

    Attributes:
        network: takes (1, 88, 72) images `depth` and `observed`, and gives a (1, WIDTH) template.
        adaptation: (128, 128) turns the network's features to suit a user's people and sensor.
    """

    network: Network
    adaptation: Floats | None = None

    kind: ClassVar[str] = "network"

    @property
    def features(self) -> int:
        return WIDTH

    @property
    def width(self) -> int:
        return WIDTH

    def encode(self, faces: Sequence[Face]) -> Floats:
        templates = np.empty((len(faces), WIDTH), np.float32)
        for template, face in zip(templates, faces, strict=True):
            images = {"depth": face.depth, "observed": face.observed}
            template[:] = self.network(
                **{name: image[None].astype(np.float32) for name, image in images.items()}
            )
            if self.adaptation is not None:  # One at a time, since rounding depends on a product's size.
                template[:] = whitened(template[None], self.adaptation)
        return templates

    def pool(self, templates: Floats) -> Floats:
        """The mean. Noise would shorten its first part, and so bring it nearer to everybody."""
        mean: Floats = templates.mean(axis=0)
        mean[:FEATURES] = unit(mean[:FEATURES]) * np.linalg.norm(templates[:, :FEATURES], axis=1).mean()
        return mean

    def compare(self, probes: Floats, people: Floats) -> Floats:
        return np.asarray(1 - distances(probes, people))

    def search_vectors(self, templates: Floats) -> Floats:
        return templates

    def adapted(self, templates: Floats, people: Ints) -> "DefaultMatcher":
        """The same network, fitted to the people of these unadapted templates."""
        return DefaultMatcher(self.network, whitening(templates[:, :FEATURES], people))

    def state(self) -> State:
        adaptation = {} if self.adaptation is None else {"adaptation": self.adaptation}
        return {"graph": np.frombuffer(self.network.graph, np.uint8), **adaptation}, {}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "DefaultMatcher":
        return cls(Network(arrays["graph"].tobytes()), arrays.get("adaptation"))

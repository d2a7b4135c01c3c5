"""The default matcher: one scan of a person is enough, and adding people needs no training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching.people import People, person_numbers
from facet3d.matching.default import evidence, network
from facet3d.matching.default.adaptation import correction
from facet3d.matching.matcher import State
from facet3d.parallel import ordered_map, single_threaded_blas
from facet3d.registration.face import Face
from facet3d.tensorfile import Arrays

# Bounds on a precision's logarithm, in training too.
LOG_PRECISIONS = (-6.0, 5.0)


@dataclass(frozen=True, eq=False, repr=False)
class DefaultMatcher:
    """A learned projection of the depth image to a template; `evidence` says what that holds.

    Attributes:
        mean_depth: (88, 72) the face that heights are measured from.
        head: (channels + 1, width) maps the network's output, and a 1, to values and log precisions.
    """

    mean_depth: Floats
    layers: list[network.Layer]
    head: Floats

    kind: ClassVar[str] = "default"

    @property
    def features(self) -> int:
        return evidence.FEATURES

    @property
    def width(self) -> int:
        return evidence.FEATURES + evidence.GROUPS

    def encode(self, faces: Sequence[Face]) -> Floats:
        with single_threaded_blas():
            return np.array(list(ordered_map(self._template, faces)), np.float32).reshape(-1, self.width)

    def _template(self, face: Face) -> Floats:
        planes = network.input_planes(
            face.depth - self.mean_depth, face.observed.astype(np.float32), self.mean_depth
        )
        template = network.forward(self.layers, planes.astype(np.float32)) @ self.head[:-1] + self.head[-1]
        template[self.features :] = np.exp(np.clip(template[self.features :], *LOG_PRECISIONS))
        return np.asarray(template)

    def pool(self, templates: Floats) -> Floats:
        return evidence.pooled(templates)

    def compare(self, probes: Floats, people: Floats) -> Floats:
        probes, people = (np.require(side, np.float32, ["C", "W"]) for side in (probes, people))
        return evidence.log_likelihood_ratios(probes, people)

    def search_vectors(self, templates: Floats) -> Floats:
        guesses = evidence.best_guess(templates)
        return np.asarray(guesses / np.maximum(np.linalg.norm(guesses, axis=1, keepdims=True), 1e-12))

    def adapted(self, faces: Sequence[Face], people: People) -> "DefaultMatcher":
        """The same network, with its last, linear step refitted to these people and their sensor."""
        centre, mixing = correction(self.encode(faces), person_numbers(people, len(faces)))
        head = self.head.copy()
        head[-1, : self.features] -= centre
        head[:, : self.features] = head[:, : self.features] @ mixing
        return replace(self, head=head)

    def state(self) -> State:
        arrays: Arrays = {"mean_depth": self.mean_depth, "head": self.head}
        for i, layer in enumerate(self.layers):
            arrays[f"{i}.weights"], arrays[f"{i}.steps"] = network.quantised(layer.weights)
            arrays[f"{i}.bias"] = layer.bias
        return arrays, {"layers": [[layer.stride, layer.padding, layer.residual] for layer in self.layers]}

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "DefaultMatcher":
        layers = [
            network.Layer(arrays[f"{i}.weights"] * arrays[f"{i}.steps"], arrays[f"{i}.bias"], *layout)
            for i, layout in enumerate(settings["layers"])
        ]
        return cls(arrays["mean_depth"], layers, arrays["head"])

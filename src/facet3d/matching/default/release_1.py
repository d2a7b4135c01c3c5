"""The default matcher of facet3d 0.1, as stored in its galleries and in the models that users adapted.

Their templates and calibrations rest on every number here, so none may change.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facet3d.arrays import Bools, Floats
from facet3d.matching.default.adaptation import unit
from facet3d.matching.default.network import Network
from facet3d.matching.matcher import State
from facet3d.registration import Face, grid
from facet3d.tensorfile import Arrays

FEATURES = 128


@dataclass(frozen=True, eq=False, repr=False)
class FirstMatcher:
    """`settings["layers"]` gives each convolution's stride and padding, and whether it is residual."""

    arrays: Arrays
    settings: dict[str, Any]

    kind: ClassVar[str] = "default"

    @property
    def features(self) -> int:
        return FEATURES

    @property
    def width(self) -> int:
        return FEATURES

    def encode(self, faces: Sequence[Face]) -> Floats:
        return np.array([self._template(face) for face in faces], np.float32).reshape(-1, FEATURES)

    def compare(self, probes: Floats, people: Floats) -> Floats:
        return np.asarray(probes @ people.T)

    def search_vectors(self, templates: Floats) -> Floats:
        return unit(templates)

    def _template(self, face: Face) -> Floats:
        """From the face and its mirror image, shortened if it is unusual or has wide holes."""
        depth, observed = (
            np.array([each, each[:, ::-1]], np.float32) for each in (face.depth, face.observed)
        )
        head = self.arrays["head"]
        last_layer = self._network(planes=_planes(depth, observed, self.arrays["mean_depth"]))
        values, log_precisions = np.hsplit(last_layer.reshape(2, -1) @ head[:-1] + head[-1], [FEATURES])
        features = values / (1 + np.exp(-log_precisions.clip(-6, 5))).repeat(8, axis=1)
        usual = max(np.linalg.norm(values, axis=1).mean() / 8, 1) ** -0.022
        whole = 1 - 0.1 * max(0.82 - _share_seen(face.observed), 0)
        return np.asarray(unit(features.ravel() @ self.arrays["blend"]) * usual * whole)

    def pool(self, templates: Floats) -> Floats:
        mean, length = templates.mean(axis=0), np.linalg.norm(templates, axis=1).mean()
        return np.asarray(unit(mean) * np.sqrt(np.linalg.norm(mean) * length), np.float32)

    def state(self) -> State:
        return self.arrays, self.settings

    @classmethod
    def from_state(cls, arrays: Arrays, settings: dict[str, Any]) -> "FirstMatcher":
        return cls(arrays, settings)

    @cached_property
    def _network(self) -> Network:
        from onnx import TensorProto, helper, numpy_helper

        nodes, weights, earlier, current = [], [], "", "planes"
        for i, (stride, padding, residual) in enumerate(self.settings["layers"]):
            filters = (self.arrays[f"{i}.weights"] * self.arrays[f"{i}.steps"]).transpose(3, 2, 0, 1)
            weights += [
                numpy_helper.from_array(filters, f"w{i}"),
                numpy_helper.from_array(self.arrays[f"{i}.bias"], f"b{i}"),
            ]
            nodes += [
                helper.make_node(
                    "Conv", [current, f"w{i}", f"b{i}"], [f"c{i}"], strides=[stride] * 2, pads=[padding] * 4
                ),
                helper.make_node("Sum", [f"c{i}", earlier] if residual else [f"c{i}"], [f"s{i}"]),
                helper.make_node("Relu", [f"s{i}"], [f"r{i}"]),
            ]
            earlier, current = current, f"r{i}"
        first, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("planes", current)
        )
        graph = helper.make_graph(nodes, "encoder", [first], [last], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return Network(model.SerializeToString())


def _planes(depth: Floats, observed: Floats, mean: Floats) -> Floats:
    def slope(image: Floats, axis: int) -> Floats:
        return np.asarray(2 * np.tanh((np.roll(image, -1, axis) - image) / 2))

    heights, row = depth - mean, np.arange(1, len(mean) + 1)[:, None] / len(mean)
    slopes = [slope(heights, axis) * np.roll(observed, -1, axis) * observed for axis in (-2, -1)]
    places = [mean / 30 + 1, slope(mean, -2) / 2, slope(mean, -1) / 2, 2 * row - 1]
    return np.stack(
        np.broadcast_arrays(heights * observed / 4, *slopes, observed, *places), 1, dtype=np.float32
    )


def _share_seen(observed: Bools) -> float:
    near = np.pad(observed, 3, "edge").astype(np.float32)
    for axis in (0, 1):
        near = sliding_window_view(near, 7, axis).mean(axis=-1)
    return float(np.mean(near[grid.CROP] > 0.3))

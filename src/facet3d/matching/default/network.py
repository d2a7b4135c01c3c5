"""The encoder: a small convolutional network from a depth image to a short vector, run on NumPy."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facet3d.arrays import Floats, Ints
from facet3d.matching.matcher import State
from facet3d.registration.face import Face

PLANES = 8

# The network gives 128 values, and for each group of 8 the logarithm of their precision, within bounds.
GROUPS, GROUP_SIZE = 16, 8
FEATURES = GROUPS * GROUP_SIZE
LOG_PRECISIONS = (-6.0, 5.0)


class Layer(NamedTuple):
    """A convolution and a ReLU. One whose window covers its whole input is a dense layer."""

    weights: Floats  # (window rows, window columns, channels in, channels out)
    bias: Floats  # (channels out,)
    stride: int
    padding: int
    residual: bool  # add the input of the layer before, ahead of the ReLU


class Description(NamedTuple):
    features: Floats  # (2, FEATURES) of the face and its mirror image; the unsure ones are nearer 0
    oddness: float  # about 9; more for a face that is unlike most of those in training


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """The trained weights.

    Attributes:
        mean_depth: (88, 72) the face that heights are measured from.
        head: (channels + 1, FEATURES + GROUPS) maps the last layer, and a 1, to values and log precisions.
    """

    mean_depth: Floats
    layers: list[Layer]
    head: Floats

    def describe(self, face: Face) -> Description:
        depth, observed = (
            np.array([image, image[:, ::-1]], np.float32) for image in (face.depth, face.observed)
        )
        planes = input_planes(depth - self.mean_depth, observed, self.mean_depth)
        outputs = forward(self.layers, planes) @ self.head[:-1] + self.head[-1]
        values, precisions = outputs[:, :FEATURES], np.exp(np.clip(outputs[:, FEATURES:], *LOG_PRECISIONS))
        # The expected true values, if they are standard normal and were measured with these precisions.
        features = values * (precisions / (1 + precisions)).repeat(GROUP_SIZE, axis=1)
        return Description(features, float(np.linalg.norm(values, axis=1).mean()))

    def state(self) -> State:
        arrays: dict[str, Any] = {"mean_depth": self.mean_depth, "head": self.head}
        for i, layer in enumerate(self.layers):
            arrays[f"{i}.weights"], arrays[f"{i}.steps"] = _quantised(layer.weights)
            arrays[f"{i}.bias"] = layer.bias
        return arrays, {"layers": [[layer.stride, layer.padding, layer.residual] for layer in self.layers]}

    @classmethod
    def from_state(cls, arrays: dict[str, Any], settings: dict[str, Any]) -> "Network":
        layers = [
            Layer(arrays[f"{i}.weights"] * arrays[f"{i}.steps"], arrays[f"{i}.bias"], *layout)
            for i, layout in enumerate(settings["layers"])
        ]
        return cls(arrays["mean_depth"], layers, arrays["head"])


def input_planes(heights: Any, observed: Any, mean_depth: Any, xp: Any = np) -> Any:
    """(..., rows, columns, PLANES) from the heights over the mean face, and where they were seen.

    Four planes hold what was measured, and are zero in filled holes. The other four are the same for
    every face, and tell each filter where on it it is. `xp` is NumPy or, in training, torch.
    """

    def slope(image: Any, axis: int) -> Any:
        return 2 * xp.tanh((xp.roll(image, -1, axis) - image) / 2)

    slopes = [slope(heights, axis) * xp.roll(observed, -1, axis) * observed for axis in (-2, -1)]
    row = xp.cumsum(xp.ones_like(mean_depth), 0) / len(mean_depth)
    places = [mean_depth / 30 + 1, slope(mean_depth, -2) / 2, slope(mean_depth, -1) / 2, 2 * row - 1]
    planes = [heights * observed / 4, *slopes, observed, *places]
    return xp.stack([xp.broadcast_to(plane, heights.shape) for plane in planes], -1)


def forward(layers: list[Layer], planes: Floats) -> Floats:
    """(n, outputs) the last layer's, from (n, rows, columns, channels) images."""
    earlier = current = planes
    for layer in layers:
        output = _convolved(current, layer)
        if layer.residual:
            output += earlier
        earlier, current = current, np.maximum(output, 0, out=output)
    return current.reshape(len(planes), -1)


def _convolved(images: Floats, layer: Layer) -> Floats:
    window_rows, window_columns, channels, filters = layer.weights.shape
    if edge := layer.padding:
        count, rows, columns, _ = images.shape
        padded = np.zeros((count, rows + 2 * edge, columns + 2 * edge, channels), np.float32)
        padded[:, edge:-edge, edge:-edge] = images
        images = padded
    # Rows are kept flat, so that each window is copied in a few long runs.
    flat = images.reshape(*images.shape[:2], -1)
    windows = sliding_window_view(flat, (window_rows, window_columns * channels), axis=(1, 2))
    windows = windows[:, :: layer.stride, :: layer.stride * channels]
    patches = windows.reshape(-1, window_rows * window_columns * channels)
    output = (patches @ layer.weights.reshape(-1, filters)).reshape(*windows.shape[:3], filters)
    output += layer.bias
    return np.asarray(output)


def _quantised(weights: Floats) -> tuple[Ints, Floats]:
    """8-bit weights and the step of each filter. Quantising their product gives the same integers again."""
    steps = np.maximum(np.abs(weights).max(axis=(0, 1, 2)) / 127, 1e-12).astype(np.float32)
    return np.rint(weights / steps).astype(np.int8), steps

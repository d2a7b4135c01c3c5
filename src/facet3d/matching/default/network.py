"""The encoder: a small convolutional network from a depth image to a short vector, run on NumPy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facet3d.arrays import Floats, Ints

PLANES = 8


class Layer(NamedTuple):
    """A convolution and a ReLU. One whose window covers its whole input is a dense layer."""

    weights: Floats  # (window rows, window columns, channels in, channels out)
    bias: Floats  # (channels out,)
    stride: int
    padding: int
    residual: bool  # add the input of the layer before, ahead of the ReLU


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
    """The last layer's output, as a flat vector."""
    earlier = current = planes
    for layer in layers:
        output = _convolved(current, layer)
        if layer.residual:
            output += earlier
        earlier, current = current, np.maximum(output, 0, out=output)
    return current.ravel()


def _convolved(image: Floats, layer: Layer) -> Floats:
    window_rows, window_columns, channels, filters = layer.weights.shape
    if edge := layer.padding:
        padded = np.zeros((image.shape[0] + 2 * edge, image.shape[1] + 2 * edge, channels), np.float32)
        padded[edge:-edge, edge:-edge] = image
        image = padded
    # Rows are kept flat, so that each window is copied in a few long runs.
    windows = sliding_window_view(image.reshape(len(image), -1), (window_rows, window_columns * channels))
    windows = windows[:: layer.stride, :: layer.stride * channels]
    patches = windows.reshape(-1, window_rows * window_columns * channels)
    output = (patches @ layer.weights.reshape(-1, filters)).reshape(*windows.shape[:2], filters)
    output += layer.bias
    return np.asarray(output)


def quantised(weights: Floats) -> tuple[Ints, Floats]:
    """8-bit weights and the step of each filter. Quantising their product gives the same integers again."""
    steps = np.maximum(np.abs(weights).max(axis=(0, 1, 2)) / 127, 1e-12).astype(np.float32)
    return np.rint(weights / steps).astype(np.int8), steps

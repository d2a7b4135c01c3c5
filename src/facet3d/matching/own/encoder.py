"""A user's ONNX graph as a representation. Each input gets the image or cloud that its shape asks for."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ModelError
from facet3d.matching.default.network import Network
from facet3d.matching.modelfile import MAX_BYTES
from facet3d.registration import grid
from facet3d.registration.face import Face
from facet3d.representations import DepthImage, ordered_cloud
from facet3d.representations.depth import COLUMNS, ROWS

_TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64, "tensor(bool)": np.bool_}


@dataclass(frozen=True, repr=False)
class Encoder:
    """Called with a face, gives the graph's first output as one row."""

    network: Network

    @classmethod
    def load(cls, path: str) -> "Encoder":
        try:
            if Path(path).stat().st_size > MAX_BYTES // 2:
                raise ModelError(f"An encoder may take up to {MAX_BYTES // 2**21} MB.")
            encoder = cls(Network(Path(path).read_bytes()))
            if not encoder._feeds:
                raise ModelError("This network has no input.")
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}. Check the path.") from error
        except ModelError as error:
            raise ModelError(f"{path}: {error}") from error
        return encoder

    def __call__(self, face: Face) -> Floats:
        output = self.network(**{name: feed(face) for name, feed in self._feeds.items()})
        return np.asarray(output, np.float32).ravel()

    @functools.cached_property
    def _feeds(self) -> dict[str, Callable[[Face], Floats]]:
        return {wanted.name: _feed(wanted.name, wanted.shape, wanted.type) for wanted in self.network.inputs}


def _feed(name: str, shape: list[Any], kind: str) -> Callable[[Face], Floats]:
    """Axes before the last two are for the batch and the channel."""
    sizes = [size if isinstance(size, int) else None for size in shape]
    source = _source(name, *sizes[-2:]) if len(sizes) > 1 and set(sizes[:-2]) <= {1, None} else None
    if source is None:
        raise ModelError(
            f"Its input {name!r} has the shape {shape}. facet3d gives one face at a time: a depth image of "
            f"{grid.ROWS} x {grid.COLUMNS} or {ROWS} x {COLUMNS}, or a cloud of N x 3. "
            "Resize it or add channels inside the graph."
        )
    return functools.partial(_shaped, source, len(sizes), _TYPES.get(kind, np.float32))


def _source(name: str, rows: int | None, columns: int | None) -> Callable[[Face], Floats] | None:
    image = _observed if name == "observed" else _depth
    if rows in (grid.ROWS, None) and columns in (grid.COLUMNS, None):
        return image
    if rows and columns and rows * COLUMNS == columns * ROWS and columns <= COLUMNS:
        return functools.partial(_reduced, image, DepthImage(columns))
    return ordered_cloud if columns == 3 else None


def _depth(face: Face) -> Floats:
    return face.depth


def _observed(face: Face) -> Floats:
    return face.observed.astype(np.float32)


def _reduced(image: Callable[[Face], Floats], size: DepthImage, face: Face) -> Floats:
    return size.reduced(image(face))


def _shaped(source: Callable[[Face], Floats], axes: int, kind: Any, face: Face) -> Floats:
    return np.array(source(face), kind, ndmin=axes)

"""Named arrays and a JSON header in one safetensors file. Nothing in it is ever unpickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
DATA = Path(__file__).with_name("data")

_HEADER_KEY = "facet3d"


def pack(arrays: Mapping[str, NDArray[Any]], header: Mapping[str, Any]) -> bytes:
    """The file's bytes, which are the same for the same content."""
    # safetensors writes an array's memory as it lies, which scrambles a transposed one.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {_HEADER_KEY: json.dumps(header, sort_keys=True)})


def unpack(content: bytes) -> tuple[Arrays, dict[str, Any]]:
    """The arrays and header of a packed file. Raises ValueError for any other content."""
    try:
        arrays = safetensors.numpy.load(content)
        layout = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        return arrays, dict(json.loads(layout["__metadata__"][_HEADER_KEY]))
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError("it is damaged or was not written by facet3d") from error

"""The layout of a model file: safetensors with a JSON header. Nothing in it is unpickled."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facet3d import tensorfile
from facet3d.errors import ModelError
from facet3d.files import write_private
from facet3d.matching.matcher import State
from facet3d.registration.face import REGISTRATION_VERSION
from facet3d.representations import REPRESENTATION_VERSION
from facet3d.tensorfile import Arrays

FORMAT_VERSION = 2  # which added the kinds "network" and "embedding"
FEATURE_VERSION = f"{REGISTRATION_VERSION}.{REPRESENTATION_VERSION}"

MAX_BYTES = 2**30


@dataclass(frozen=True, repr=False)
class Trainees:
    """Who a model was trained on. It holds no names, though it confirms a name that is guessed."""

    salt: str
    digests: tuple[str, ...]

    @classmethod
    def of(cls, names: Iterable[object]) -> "Trainees":
        distinct = sorted({str(name) for name in names})
        # Drawn from the names themselves, so that the same training gives the same file.
        salt = _short_hash(distinct)
        return cls(salt, tuple(sorted(_short_hash([salt, name]) for name in distinct)))

    def count_among(self, names: Iterable[object]) -> int:
        return len({_short_hash([self.salt, str(name)]) for name in names}.intersection(self.digests))


def _short_hash(texts: list[str]) -> str:
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:16]


def pack(arrays: Arrays, header: dict[str, Any]) -> bytes:
    header = header | {"kind": "model", "format": FORMAT_VERSION}
    return tensorfile.pack(arrays, header | {"checksum": digest(arrays, header)})


def unpack(content: bytes) -> State:
    """The arrays and header. Raises ValueError if the content is not an intact model."""
    arrays, header = tensorfile.unpack(content)
    if header.get("kind") != "model":
        raise ValueError("it holds something else")
    if header["format"] > FORMAT_VERSION:
        raise ModelError(
            f"This model has format {header['format']}, and this facet3d reads up to {FORMAT_VERSION}. "
            "Upgrade facet3d."
        )
    if header.pop("checksum") != digest(arrays, header):
        raise ValueError("it is damaged")
    return arrays, header


def read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError("This is too large to be a facet3d model.")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"{error.strerror}. Give a file that `facet3d train` wrote.") from error


def write(path: Path, content: bytes) -> None:
    try:
        write_private(path, content)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. The model was not saved.") from error


def digest(arrays: Arrays, header: dict[str, Any]) -> str:
    """A hash of the content, whatever order and padding safetensors gives it."""
    layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
    sha = hashlib.sha256(json.dumps([layout, header], sort_keys=True).encode())
    for name in sorted(arrays):
        sha.update(np.ascontiguousarray(arrays[name]).data)
    return sha.hexdigest()

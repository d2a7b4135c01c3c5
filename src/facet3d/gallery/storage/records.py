"""The record of a scan: its observed points, from which all else can be derived again."""

import hashlib
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from facet3d.arrays import Floats
from facet3d.matching import Model
from facet3d.registration import Face, realign
from facet3d.scans import Scan, Upload

# 16 bits then reach 327 mm from the nose, far beyond what a Face keeps.
_STEPS_PER_MM = 100
_LIMIT = np.iinfo(np.int16).max


def pack_points(points: Floats) -> bytes:
    steps = np.rint(points * _STEPS_PER_MM)
    return steps[(np.abs(steps) <= _LIMIT).all(axis=1)].astype("<i2").tobytes()


def unpack_points(record: bytes) -> Floats:
    return np.frombuffer(record, "<i2").reshape(-1, 3).astype(np.float64) / _STEPS_PER_MM


def face_from(record: bytes) -> Face:
    """The points stay where they were enrolled: that alignment may have been the user's own."""
    return realign(unpack_points(record).astype(np.float32), stay=True)


def digest_of(record: bytes) -> str:
    return hashlib.sha256(record).hexdigest()


def pack_template(template: Floats) -> bytes:
    return template.astype("<f4").tobytes()


def unpack_templates(packed: list[bytes]) -> Floats:
    return np.frombuffer(bytearray().join(packed), "<f4").reshape(len(packed), -1 if packed else 0)


@dataclass(frozen=True)
class Encoded:
    """All of a Face that a gallery keeps. Workers make these, and only the client stores them."""

    record: bytes
    template: Floats
    quality: float

    @property
    def digest(self) -> str:
        return digest_of(self.record)


def encode(model: Model, face: Face) -> Encoded:
    return Encoded(pack_points(face.points), model.encode([face])[0], float(face.quality))


@dataclass(frozen=True)
class Origin:
    """The file that a scan came from, if any. Its digest lets a second run skip it unregistered."""

    path: str | None = None
    digest: str | None = None

    @classmethod
    def of(cls, source: object) -> "Origin":
        if isinstance(source, Upload):
            return cls(source.name, source.digest())
        return cls(source.path if isinstance(source, Scan) else None)

    @property
    def file(self) -> str | None:
        # Splits at either kind of slash: an upload's name may come from any system.
        return self.path and PureWindowsPath(self.path).name.encode(errors="replace").decode()[:255]

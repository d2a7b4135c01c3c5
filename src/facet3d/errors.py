"""Named errors. Each carries a stable code and a message that says what to do."""

from collections.abc import Sequence
from typing import Any, Literal

ScanCode = Literal[
    "unreadable",
    "empty",
    "too_large",
    "not_depth",
    "camera",
    "no_face",
    "multiple_faces",
    "low_quality",
    "conflict",
    "mixed_burst",
]
Hint = Literal["too_far", "turned", "cut_off", "occluded"]


class Facet3DError(Exception):
    """Base of every error that facet3d raises on purpose."""

    code: str = "error"

    def to_json(self) -> dict[str, str]:
        return {"code": self.code, "message": str(self)}


class ScanError(Facet3DError):
    """One scan was refused. In a batch, the others are still done."""

    def __init__(self, code: ScanCode, reason: str, hint: Hint | None = None, path: str | None = None):
        super().__init__(f"{path}: {reason}" if path else reason)
        self.code: ScanCode = code
        self.reason = reason
        self.hint = hint
        self.path = path

    def at(self, path: str | None) -> "ScanError":
        """The same refusal, naming the file that it is about."""
        return ScanError(self.code, self.reason, self.hint, path or self.path)

    def to_json(self) -> dict[str, str]:
        return super().to_json() | ({"hint": self.hint} if self.hint else {})

    def __reduce__(self) -> tuple[Any, ...]:
        # Refusals travel back from cluster workers.
        return ScanError, (self.code, self.reason, self.hint, self.path)


class MixedBurstError(ScanError):
    """Two frames of one attempt seem to show different people. `frames` are their places, from 0."""

    def __init__(self, frames: Sequence[int], names: Sequence[str] | None = None):
        first, second = (names[frame] if names else f"scan {frame + 1}" for frame in frames)
        reason = f"{first} and {second} may show different people. Scan one person at a time."
        super().__init__("mixed_burst", reason)
        self.frames = frames


class UsageError(Facet3DError, ValueError):
    """An argument or option cannot be used as given."""

    code = "usage"


class DatasetError(Facet3DError):
    """A dataset folder, manifest or score file cannot be understood."""

    code = "dataset"


class TooFewScansError(Facet3DError, ValueError):
    """A method, protocol or calibration needs more scans or people."""

    code = "too_few_scans"


class ModelError(Facet3DError):
    """A model file is missing, damaged, or from another version."""

    code = "model"


class GalleryError(Facet3DError):
    """A gallery file is missing, damaged, foreign, too new, or cannot be written."""

    code = "gallery"


class UnknownPersonError(GalleryError):
    """No such person, or no such scan of them, is in the gallery."""

    code = "unknown_person"


class SourceError(Facet3DError):
    """A camera, a recording or a folder of frames cannot be used."""

    code = "source"


class ServiceError(Facet3DError):
    """A service refuses the key, or is not where it was said to be."""

    code = "service"


class ClusterError(Facet3DError):
    """The scheduler or its workers cannot be used."""

    code = "cluster"


class MissingExtraError(Facet3DError, ImportError):
    """A feature needs an optional dependency."""

    code = "missing_extra"


class DepthUnitWarning(UserWarning):
    """A depth frame stated no unit, and one other than mm was inferred."""

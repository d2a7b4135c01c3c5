"""What the person who starts the service decides, and callers cannot change."""

import re
import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from facet3d.errors import UsageError
from facet3d.live.sources import Source
from facet3d.parallel import core_count
from facet3d.registration import DEFAULT_MIN_QUALITY
from facet3d.scans import CameraSource

MEGABYTE = 1_000_000
SHORTEST_KEY = 16
_USUAL_UPLOAD = 64 * MEGABYTE


def new_secret() -> str:
    return secrets.token_urlsafe(32)


@dataclass(frozen=True)
class Live:
    """A camera of the service's own, for its kiosk and for guided enrolment.

    Attributes:
        source, fps, camera, depth_scale: as for `watch`. A recording or a folder is played at its own pace.
        note: shown on the screens, such as that the camera is simulated.
        on_prompt: told after each frame what the person being enrolled is asked to do, or None.
    """

    source: Source
    fps: float | None = None
    camera: CameraSource | None = None
    depth_scale: float | None = None
    note: str | None = None
    on_prompt: Callable[[str | None], None] = lambda prompt: None


@dataclass(frozen=True)
class Settings:
    """
    Attributes:
        key: the administrator's key.
        max_upload: bytes in one request.
        jobs: scans that are worked on at once.
        fmr, fpir: error rates in place of the gallery's own. Callers can only ask for lower ones.
        host_names: the names, besides localhost and IP addresses, that requests may be addressed to.
            "*" stands for any.
        patience: seconds that a client may keep the service waiting.
        samples: scan files that the page offers, by label.
    """

    key: str = field(default_factory=new_secret, repr=False)
    max_upload: int = _USUAL_UPLOAD
    jobs: int = field(default_factory=core_count)
    fmr: float | None = None
    fpir: float | None = None
    min_quality: float = DEFAULT_MIN_QUALITY
    host_names: Collection[str] = ()
    patience: float = 15.0
    samples: Mapping[str, Path] = field(default_factory=dict)
    live: Live | None = None

    @property
    def max_unpacked(self) -> int:
        """Compression saves a caller time, and buys no more memory than the largest plain file would."""
        return max(self.max_upload, _USUAL_UPLOAD)

    def __post_init__(self) -> None:
        if not re.fullmatch(f"[!-~]{{{SHORTEST_KEY},}}", self.key):
            raise UsageError(
                f"The key needs at least {SHORTEST_KEY} ASCII characters and no spaces. Make one with: "
                'python -c "import secrets; print(secrets.token_urlsafe())"'
            )

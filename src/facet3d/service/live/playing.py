"""Frames at the pace of a camera, whatever they come from."""

import math
import os
import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

from facet3d.live.sources import Source, frames_of
from facet3d.scans.frame import Frame


def played(
    source: Source, fps: float | None, on_trouble: Callable[[str], None]
) -> Generator[Frame, None, None]:
    """Raises at once for a source that cannot be used."""
    frames = frames_of(source, fps=fps, on_trouble=on_trouble)
    is_stored = isinstance(source, str | os.PathLike) and Path(source).exists()
    return paced(frames) if is_stored else frames


def paced(frames: Generator[Frame, None, None]) -> Generator[Frame, None, None]:
    """No frame comes before its time. After a delay they go on from there, and do not hurry to catch up."""
    start = -math.inf
    with closing(frames):
        for frame in frames:
            assert frame.time is not None
            now = time.monotonic()
            start = max(start, now - frame.time)
            time.sleep(max(start + frame.time - now, 0))
            yield frame

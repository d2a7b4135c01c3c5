"""Frames at the pace of a camera, whatever they come from."""

import math
import os
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from facet3d.live.sources import frames_of
from facet3d.scans.frame import Frame
from facet3d.service.errors import logger
from facet3d.service.settings import Live


def played(live: Live) -> Generator[Frame, None, None]:
    """Raises at once for a source that cannot be used. Later trouble goes to the log."""
    frames = frames_of(
        live.source, fps=live.fps, camera=live.camera, depth_scale=live.depth_scale, on_trouble=logger.warning
    )
    is_stored = isinstance(live.source, str | os.PathLike) and Path(live.source).exists()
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

"""Record3D's .r3d: a ZIP of its metadata and, for each frame, 32-bit floats in metres packed by LZFSE."""

import contextlib
import json
import math
import os
import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.camera import Camera, read_camera
from facet3d.scans.formats.archives import member, open_zip
from facet3d.scans.formats.depth.frames import frame_of_depth
from facet3d.scans.formats.file import DECODING_ERRORS, ScanFile, malformed, require_formats
from facet3d.scans.frame import Frame

_FRAME = re.compile(r"(.*)rgbd/(\d{1,9})\.depth")
_LONGEST_METADATA = 32 << 20


def read(file: ScanFile) -> Frame:
    """As a scan, a recording is its first frame."""
    first = next(frames(file.content))
    return frame_of_depth(first.depth, file.camera or first.camera)


def frames(
    source: str | os.PathLike[str] | bytes, on_damage: Callable[[str], None] | None = None
) -> Generator[Frame, None, None]:
    """Every frame in order, from a path or the file's bytes. One is unpacked at a time.

    With `on_damage`, frames that cannot be read are told to it and left out, unless all are like that.
    """
    require_formats("a Record3D file", "imagecodecs")
    with open_zip(source) as archive:
        found = sorted(filter(None, map(_FRAME.fullmatch, archive.namelist())), key=lambda name: int(name[2]))
        if not found:
            raise malformed("Record3D", "it holds no depth frame")
        with _decoding(), limits.allowing(min(_LONGEST_METADATA, limits.allowed_bytes())):
            metadata = json.loads(member(archive, f"{found[0][1]}metadata"))
            stated = read_camera(json.dumps({name: metadata[name] for name in ("w", "h", "K")}).encode())
        damaged = 0
        for name in found:
            try:
                with _decoding():
                    frame = _frame(member(archive, name[0]), int(name[2]), metadata, stated)
            except ScanError:
                damaged += 1
                if on_damage is None or damaged == len(found):
                    raise
                on_damage(f"frame {int(name[2])} is damaged, and is left out.")
            else:
                yield frame


def _frame(packed: bytes, number: int, metadata: dict[str, Any], camera: Camera) -> Frame:
    from imagecodecs import lzfse_decode

    # Early versions leave the depth's size out. It has the photo's shape and at most its size.
    most = metadata.get("dw", camera.width) * metadata.get("dh", camera.height)
    depth = np.frombuffer(lzfse_decode(packed, out=min(4 * most + 4, limits.allowed_bytes())), "<f4")
    limits.check_points(len(depth))
    width = metadata.get("dw", round(math.sqrt(len(depth) * camera.width / camera.height)))
    depth = depth.reshape(metadata.get("dh", round(width * camera.height / camera.width)), width)
    if focused := metadata.get("perFrameIntrinsicCoeffs"):
        camera = replace(camera, **dict(zip(("fx", "fy", "cx", "cy"), focused[number], strict=True)))
    times = metadata.get("frameTimestamps")
    time = times[number] - times[0] if times else number / (metadata.get("fps") or 30)
    return Frame(depth, camera.resized(width, len(depth)), time, number)


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except DECODING_ERRORS as error:
        raise malformed("Record3D", "its frames do not fit its metadata") from error

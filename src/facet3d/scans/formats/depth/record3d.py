"""Record3D's .r3d: a ZIP of its metadata and, for each frame, 32-bit floats in metres packed by LZFSE."""

import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facet3d.scans import limits
from facet3d.scans.camera import read_camera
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


def frames(source: str | os.PathLike[str] | bytes) -> Iterator[Frame]:
    """Every frame in order, from a path or the file's bytes. One is unpacked at a time."""
    require_formats("a Record3D file", "imagecodecs")
    from imagecodecs import lzfse_decode

    with open_zip(source) as archive:
        found = sorted(filter(None, map(_FRAME.fullmatch, archive.namelist())), key=lambda name: int(name[2]))
        if not found:
            raise malformed("Record3D", "it holds no depth frame")
        try:
            with limits.allowing(min(_LONGEST_METADATA, limits.allowed_bytes())):
                metadata = json.loads(member(archive, f"{found[0][1]}metadata"))
            stated = read_camera(json.dumps({name: metadata[name] for name in ("w", "h", "K")}).encode())
            # Early versions leave the depth's size out. It has the photo's shape and at most its size.
            most = metadata.get("dw", stated.width) * metadata.get("dh", stated.height)
            room = min(4 * most + 4, limits.allowed_bytes())
            for name in found:
                depth = np.frombuffer(lzfse_decode(member(archive, name[0]), out=room), "<f4")
                limits.check_points(len(depth))
                width = metadata.get("dw", round(math.sqrt(len(depth) * stated.width / stated.height)))
                depth = depth.reshape(metadata.get("dh", round(width * stated.height / stated.width)), width)
                camera, number = stated, int(name[2])
                if focused := metadata.get("perFrameIntrinsicCoeffs"):
                    camera = replace(
                        stated, **dict(zip(("fx", "fy", "cx", "cy"), focused[number], strict=True))
                    )
                times = metadata.get("frameTimestamps")
                time = times[number] - times[0] if times else number / (metadata.get("fps") or 30)
                yield Frame(depth, camera.resized(width, len(depth)), time)
        except DECODING_ERRORS as error:
            raise malformed("Record3D", "its frames do not fit its metadata") from error

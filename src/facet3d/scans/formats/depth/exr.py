"""OpenEXR, as Record3D and renderers write depth."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facet3d.scans import limits
from facet3d.scans.formats.depth.frames import frame_of_depth
from facet3d.scans.formats.file import DECODING_ERRORS, ScanFile, cut_off, not_depth, require_formats
from facet3d.scans.frame import Frame


def read(file: ScanFile) -> Frame:
    require_formats("EXR", "OpenEXR")
    import OpenEXR

    try:
        headers = [part.header for part in OpenEXR.File(io.BytesIO(file.content), header_only=True).parts]
        sizes = [np.prod(np.diff(np.array(header["dataWindow"], float), axis=0) + 1) for header in headers]
        limits.check_points(int(sum(sizes)))
        limits.check_bytes(
            int(sum(4 * size * len(header["channels"]) for size, header in zip(sizes, headers, strict=True)))
        )
        if any(header["type"] not in (OpenEXR.scanlineimage, OpenEXR.tiledimage) for header in headers):
            raise not_depth("a deep EXR")
        channels = OpenEXR.File(io.BytesIO(file.content), separate_channels=True, num_threads=0).channels()
        planes = {name.upper(): channel.pixels for name, channel in channels.items()}
    except DECODING_ERRORS as error:
        raise cut_off("it is not a whole EXR") from error
    return frame_of_depth(_depth_among(planes), file.camera)


def _depth_among(planes: dict[str, NDArray[Any]]) -> NDArray[Any]:
    """The channel that is named for depth, or else the one picture that the others repeat or leave empty."""
    named = [
        plane for name, plane in planes.items() if "DEPTH" in name or (name == "Z" and "X" not in planes)
    ]
    filled = named or [
        plane
        for name, plane in planes.items()
        if name != "A" and np.ptp(np.nan_to_num(plane, posinf=0, neginf=0))
    ]
    first, *others = filled or planes.values()
    if filled and not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise not_depth("a colour picture")
    return first

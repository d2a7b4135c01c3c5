"""The .abs range images of FRGC and ND-2006: planes of flags, X, Y and Z, as text, in mm."""

import re

import numpy as np

from facet3d.scans import limits
from facet3d.scans.formats.file import ScanFile, cut_off, is_padding, malformed, text_start
from facet3d.scans.formats.numbers import as_text, read_numbers
from facet3d.scans.formats.records import points_of_columns
from facet3d.scans.scan import Scan

_HEADER = re.compile(rb"\s*+(\d{1,9})\s++rows\s++(\d{1,9})\s++columns\s++pixels[^:]{0,40}:", re.I)
_NO_DATA = -999999


def read(file: ScanFile) -> Scan:
    content = file.content
    header = _HEADER.match(content, text_start(content))
    if header is None:
        raise malformed(".abs", "it does not begin with its rows and columns")
    pixels = int(header[1]) * int(header[2])
    limits.check_points(pixels)
    too_few = cut_off(f"it announces {pixels:,} pixels and holds fewer")
    if 8 * pixels > len(content) - header.end() + 1:
        raise too_few
    values = np.empty(4 * pixels)
    count, end = read_numbers(as_text(content), header.end(), values)
    if count < len(values):
        raise too_few
    if not is_padding(content, end):
        raise malformed(".abs", "it holds more than its header announces")
    flags, *planes = values.reshape(4, pixels)
    valid = np.flatnonzero((flags == 1) & (planes[2] != _NO_DATA))
    return Scan(points_of_columns([plane[valid] for plane in planes]), units_per_mm=1.0)

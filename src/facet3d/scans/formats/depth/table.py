"""A frame as text with a line for each row of pixels, as rs-convert, NumPy and spreadsheets write it."""

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.cloud.layout import MOST_COLUMNS, NUMBER, SEPARATORS
from facet3d.scans.formats.depth.frames import frame_of_depth
from facet3d.scans.formats.file import ScanFile, cut_off
from facet3d.scans.frame import Frame
from facet3d.scans.tables import cells_of

_SAMPLE_BYTES = 2048


def separator_of(content: bytes) -> str | None:
    """What stands between the depths, or None if the text is not wide enough to be a frame."""
    middle = len(content) // 2
    lines = content[max(middle - _SAMPLE_BYTES, 0) : middle + _SAMPLE_BYTES].splitlines()
    line = max(lines, key=len, default=b"").decode(errors="replace").replace('"', "")
    return next((mark for mark in f"\t{SEPARATORS}" if _is_row(line, mark)), None)


def read(content: bytes, separator: str, file: ScanFile) -> Frame:
    """`content` is the file's `plain_text`. Titles above the rows and notes below them are passed over."""
    limits.check_points(content.count(b"\n") * MOST_COLUMNS)
    text = content.decode(errors="replace").replace('"', "")
    lines = [
        line for line in (text if separator == "," else text.replace(",", ".")).split("\n") if line.strip()
    ]
    for end in (0, -1):
        while lines and not _is_row(lines[end], separator):
            del lines[end]
    if len(lines) <= MOST_COLUMNS / 4:
        raise ScanError("unreadable", "the rows are too long to be points. Save one x, y, z to a line.")
    delimiter = None if separator == " " else separator
    limits.check_points(len(lines) * len(lines[0].split(delimiter)))
    has_gaps = delimiter and any(not all(map(str.strip, line.split(delimiter))) for line in lines)
    try:
        converter = (lambda cell: float(cell.strip() or "nan")) if has_gaps else None
        depth = _without_margins(np.loadtxt(lines, delimiter=delimiter, converters=converter))
    except ValueError as error:
        cause = str(error).partition(";")[0][:80]
        raise cut_off(f"its rows of depths are not all alike ({cause!a})") from error
    with np.errstate(invalid="ignore"):
        counts = np.nan_to_num(depth).astype(np.uint16)
    are_counts = np.array_equal(counts, np.nan_to_num(depth))
    return frame_of_depth(counts if are_counts else depth, file.camera)


def _is_row(line: str, separator: str) -> bool:
    if len(line) < MOST_COLUMNS:
        return False
    cells = cells_of(line[: 2 * _SAMPLE_BYTES], separator)[
        1:-1
    ]  # A sample may begin and end within a number.
    return len(cells) > MOST_COLUMNS and all(NUMBER.fullmatch(cell) for cell in cells if cell)


def _without_margins(table: Floats) -> Floats:
    """pandas and R number the columns and the rows, and some writers end each line with a separator."""
    if np.isnan(table[:, -1]).all() and table.shape[1] % 2:
        table = table[:, :-1]
    if (np.diff(table[0, 1:]) == 1).all() and table[0, 1] <= 2:
        table = table[1:]
    return table[:, 1:] if (np.diff(table[:, 0]) == 1).all() and table[0, 0] <= 1 else table

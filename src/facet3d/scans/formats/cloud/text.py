"""Delimited text: .xyz, .pts, .asc, .csv and .txt."""

import math
import re

import numpy as np

from facet3d.arrays import Floats
from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats.cloud.layout import (
    COMMENTS,
    COUNT,
    NUMBER,
    TextLayout,
    filled_width,
    find_layout,
    plain_text,
    refuse_thousands,
)
from facet3d.scans.formats.databases import read_if_rma
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off
from facet3d.scans.scan import Scan
from facet3d.scans.tables import cells_of

_BLOCK_BYTES = 1 << 18
_LINE = re.compile(rb"\S.*")
_RISING_BY_CHANCE = 100
_NOT_ROWS = (*COMMENTS, "```", "---", "===", "\x1a")


def read(file: ScanFile) -> Scan:
    if file.name.lower().endswith(".xyz") and (scan := read_if_rma(file.content)):
        return scan
    content = plain_text(file.content)
    if b"\0" in content[:4096]:
        raise ScanError(
            "unreadable", "the file is binary, not rows of x, y and z. Export it as text or as PLY."
        )
    layout = find_layout(content)
    table = read_columns(content, layout)
    first = int(table.shape[1] == 4 and _has_row_numbers(table))
    refuse_thousands(content, layout, layout.columns[first : first + 3])
    return Scan(table.take([first + layout.order.index(axis) for axis in "xyz"], axis=1))


def read_columns(content: bytes, layout: TextLayout) -> Floats:
    """The layout's columns of a `plain_text`. NumPy reads blocks of bare numbers, and `csv` the others."""
    limits.check_points(promised := layout.stated_count)
    blocks: list[Floats] = [np.empty((0, len(layout.columns)))]
    count, others, start = 0, 0, layout.start
    while start < len(content):
        end = content.find(b"\n", start + _BLOCK_BYTES) + 1 or len(content)
        if end - start > 2 * _BLOCK_BYTES:
            raise bad_line(content, content.rfind(b"\n", 0, end - 1) + 1, layout.describe())
        if (block := _bare_numbers(content[start:end], layout)) is None:
            rows = []
            for match in _LINE.finditer(content, start, end):
                line = match[0].decode(errors="replace").removeprefix("\ufeff").strip()
                if (row := _row(line, layout, is_last=match.end() == len(content))) is not None:
                    rows.append(row)
                elif promised == count + len(rows) and (next_block := COUNT.fullmatch(line)):
                    promised += int(next_block[1])
                elif _is_remark(line, layout):
                    others += 1
                else:
                    raise bad_line(content, match.start(), layout.describe())
            block = np.reshape(rows, (-1, len(layout.columns)))
        blocks.append(block)
        count, start = count + len(block), end
        limits.check_points(max(count, others))
    if count < promised:
        raise cut_off(f"it announces {promised:,} points and holds {count:,}")
    check_last_number(content)
    return np.concatenate(blocks)


def _bare_numbers(block: bytes, layout: TextLayout) -> Floats | None:
    text = block.decode(errors="replace")
    if text.isspace() or (layout.decimal_comma and ("." in text or layout.separator == ",")):
        return None
    lines = (text.replace(",", ".") if layout.decimal_comma else text).split("\n")
    try:
        table = np.loadtxt(lines, delimiter=layout.separator.strip() or None, comments=None, ndmin=2)
    except ValueError:
        return None
    return table.take(layout.columns, axis=1) if table.shape[1] in layout.widths else None


def _row(line: str, layout: TextLayout, is_last: bool) -> list[float] | None:
    """The numbers in a line that fits the table. An empty cell is NaN."""
    cells = cells_of(line.partition("#")[0], layout.separator)
    filled = filled_width(cells)
    # Without a line end, empty cells at the end are a cut and no hole.
    width = filled if is_last else len(cells)
    if not filled or width < layout.widths[0] or filled > layout.widths[-1] or line.startswith(COMMENTS):
        return None
    values = [cells[column] or "nan" for column in layout.columns]
    wrong_mark = "." if layout.decimal_comma else ","
    if any(wrong_mark in value or not NUMBER.fullmatch(value) for value in values):
        return None
    return [math.nan if "a" in value.lower() else float(value.replace(",", ".")) for value in values]


def _is_remark(line: str, layout: TextLayout) -> bool:
    """An empty row, a comment, a repeated header or a closing note, as opposed to a row that went wrong."""
    cells = cells_of(line, layout.separator)
    if line.startswith(_NOT_ROWS) or not any(cells):
        return True
    numbers = sum(NUMBER.fullmatch(cell) is not None for cell in cells)
    is_labelled = min(layout.columns) > 0
    return line.lstrip('"')[:1].isalpha() and numbers < (1 if is_labelled else 2)


def _has_row_numbers(table: Floats) -> bool:
    """Whether the first of four unnamed columns numbers the rows. A grid's x counts up too, but repeats."""
    first, second = table[:, 0], table[:, 1]
    if len(first) < 2 or not np.isfinite(first).all() or (first != first.round()).any():
        return False
    with np.errstate(all="ignore"):
        steps, gaps = np.diff(first), np.diff(np.sort(first))
    stands_still = second[1:] == second[:-1]
    if gaps.all() and np.mean(gaps == 1) > 0.5:
        return not stands_still.all()  # Or it is one line of a grid.
    counts_up = np.mean(steps == 1) > 0.5 and np.mean(stands_still[steps == 1]) < 0.5
    if counts_up or (len(steps) > _RISING_BY_CHANCE and (steps > 0).all()):
        raise ScanError(
            "unreadable",
            "the first column could be x or could number the rows. Add a header line that names the "
            "columns, such as 'x y z intensity' or 'id x y z'.",
        )
    return False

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
from facet3d.scans.formats.depth import table as frame_table
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off
from facet3d.scans.formats.numbers import as_text, read_rows
from facet3d.scans.frame import Frame
from facet3d.scans.scan import Scan
from facet3d.scans.tables import cells_of

_BLOCK_BYTES = 1 << 18
_LINE = re.compile(rb"\S.*")
_RISING_BY_CHANCE = 100
_NOT_ROWS = (*COMMENTS, "```", "---", "===", "\x1a")


def read(file: ScanFile) -> Scan | Frame:
    if file.name.lower().endswith(".xyz") and (scan := read_if_rma(file.content)):
        return scan
    content = plain_text(file.content)
    if b"\0" in content[:4096]:
        raise ScanError(
            "unreadable", "the file is binary, not rows of x, y and z. Export it as text or as PLY."
        )
    if separator := frame_table.separator_of(content):
        return frame_table.read(content, separator, file)
    layout = find_layout(content)
    table = read_columns(content, layout)
    first = int(table.shape[1] == 4 and _has_row_numbers(table))
    refuse_thousands(content, layout, layout.columns[first : first + 3])
    return Scan(table.take([first + layout.order.index(axis) for axis in "xyz"], axis=1))


def read_columns(content: bytes, layout: TextLayout) -> Floats:
    """The layout's columns of a `plain_text`. NumPy reads regular blocks, and `csv` the others by line."""
    limits.check_points(promised := layout.stated_count)
    blocks: list[Floats] = [np.empty((0, len(layout.columns)))]
    count, others, start = 0, 0, layout.start
    while start < len(content):
        # A last line without its end is a block of its own, since it may be cut off.
        end = content.find(b"\n", start + _BLOCK_BYTES) + 1 or content.rfind(b"\n", start) + 1 or len(content)
        if end - start > 2 * _BLOCK_BYTES:
            raise bad_line(content, content.rfind(b"\n", 0, end - 1) + 1, layout.describe())
        if (block := _bare_rows(content[start:end], layout)) is None:
            block = _regular_rows(content[start:end], layout)
        if block is None:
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


def _bare_rows(block: bytes, layout: TextLayout) -> Floats | None:
    """The columns of a block of nothing but numbers and blanks, as scanners write them.

    NumPy would hold the GIL, for as long as the rest of the registration takes.
    """
    width = layout.widths[0]
    if layout.separator != " " or layout.decimal_comma or not block.endswith(b"\n"):
        return None
    table = np.empty((min(block.count(b"\n"), len(block) // (2 * width)), width))
    return table[:, layout.columns] if read_rows(as_text(block), table) else None


def _regular_rows(block: bytes, layout: TextLayout) -> Floats | None:
    """The columns of a block that has rows of one width and nothing else."""
    text, mark = block.decode(errors="replace"), layout.separator
    # One character is found many times faster than two.
    if any(sign[0] in text and sign in text for sign in COMMENTS) or not text.endswith("\n"):
        return None
    if layout.decimal_comma and ("." in text or mark == ","):
        return None
    lines = (text.replace(",", ".") if layout.decimal_comma else text).split("\n")
    if mark != " ":
        lines = [line for line in lines if line.strip(mark + " ")]
    if not any(map(str.strip, lines)):
        return np.empty((0, len(layout.columns)))
    if (width := len(cells_of(next(filter(str.strip, lines)), mark))) not in layout.widths:
        return None
    cell_types = [(str(index), float if index in layout.columns else "U1") for index in range(width)]
    takes_all = layout.columns == list(range(width))
    has_holes = mark != " " and mark * 2 in text
    try:
        table = np.loadtxt(
            lines,
            float if takes_all else cell_types,
            comments=None,
            delimiter=mark.strip() or None,
            converters=dict.fromkeys(layout.columns, _number_or_hole) if has_holes else None,
            quotechar='"',
            ndmin=2 if takes_all else 1,
        )
    except ValueError:
        return None
    # A quote that is not closed swallows the lines below it.
    if '"' in text and len(table) != sum(map(bool, lines)):
        return None
    return table if takes_all else np.column_stack([table[str(column)] for column in layout.columns])


def _number_or_hole(cell: str) -> float:
    return float(cell or "nan")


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
    first, second = table[np.isfinite(table[:, 0]), :2].T
    if len(first) < 2 or (first != first.round()).any():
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

"""Delimited text: .xyz, .pts, .asc, .csv and .txt."""

import numpy as np

from facet3d.errors import ScanError
from facet3d.scans import limits
from facet3d.scans.formats import rma
from facet3d.scans.formats.dialect import Dialect, find_dialect, is_remark, stated_count
from facet3d.scans.formats.file import ScanFile, bad_line, check_last_number, cut_off, line_at, text_start
from facet3d.scans.formats.numbers import COMMA, POINT, as_text, count_lines
from facet3d.scans.formats.rows import read_rows
from facet3d.scans.scan import Scan

_MOST_REMARKS = 10_000


def read(file: ScanFile) -> Scan:
    content = file.content
    if file.name.lower().endswith(".xyz") and (stripes := rma.read_if_stripes(content)):
        return stripes
    start = text_start(content)
    if b"\0" in content[:4096]:
        raise ScanError(
            "unreadable", "the file is binary, not rows of x, y and z. Export it as text or as PLY."
        )
    if not content.isascii():
        content = content.replace("\N{MINUS SIGN}".encode(), b"-").replace(
            "\N{NO-BREAK SPACE}".encode(), b" "
        )
    return _read_table(content, find_dialect(content, start))


def _read_table(content: bytes, dialect: Dialect) -> Scan:
    text = as_text(content)
    promised = dialect.stated_count
    limits.check_points(promised)
    points = np.empty((min(count_lines(text), len(text) // 5 + 1, limits.MAX_POINTS + 1), 3))
    marks = COMMA if dialect.decimal_comma else POINT
    count, at = 0, dialect.start
    for _ in range(_MOST_REMARKS):
        more, at = read_rows(
            text, at, ord(dialect.separator), marks, dialect.columns, dialect.widths, points[count:]
        )
        count += more
        limits.check_points(count)
        if at == len(content):
            break
        line, after = line_at(content, at)
        if promised == count and (next_block := stated_count(line)) is not None:
            promised += next_block
        elif not is_remark(line, dialect):
            break
        at = after
    if at < len(content):
        raise bad_line(content, at, dialect.describe())
    if count < promised:
        raise cut_off(f"it announces {promised:,} points and holds {count:,}")
    check_last_number(content)
    return Scan(points[:count])

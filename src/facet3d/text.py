"""Users' text, kept as text in a terminal and in a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

# Controls, line separators, direction overrides, and the surrogates that stand for undecodable file names.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# Apostrophes that are already there count too, which makes the guard reversible.
_FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")


def printable(text: str) -> str:
    """The text on one line, with anything that a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def counted(count: int, singular: str, plural: str | None = None) -> str:
    """Such as "1 scan" or "2,000 scans"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def table_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """A table whose columns line up in a terminal, in any script."""
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        yield "  ".join(cells).rstrip()


def to_cell(value: object) -> object:
    """Put an apostrophe before a string that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_cell(cell: str) -> str:
    """Undo `to_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_csv(
    target: str | os.PathLike[str] | TextIO, header: Iterable[str], rows: Iterable[Iterable[object]]
) -> None:
    """Write a table that is safe to open in a spreadsheet. Pass numbers as numbers."""
    if isinstance(target, str | os.PathLike):
        # Excel reads UTF-8 only after a byte order mark.
        with Path(target).open("w", encoding="utf-8-sig", errors="surrogateescape", newline="") as stream:
            write_csv(stream, header, rows)
        return
    writer = csv.writer(target)
    writer.writerow(map(to_cell, header))
    writer.writerows(map(to_cell, row) for row in rows)

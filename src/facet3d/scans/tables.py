"""CSV as people and spreadsheets save it: manifests, score files, text scans and camera files."""

import contextlib
import csv
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from facet3d.errors import DatasetError
from facet3d.text import from_cell

_SEPARATORS = ",;\t|"
_MOST_TITLE_LINES = 100
_LONGEST_LINE = 1 << 16
_NOT_ROWS = ("#", "```", "---")

Aliases = Mapping[str, Sequence[str]]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


class Table(NamedTuple):
    names: list[str]  # In lower case; "" for a column without one.
    rows: Iterator[tuple[int, list[str]]]  # Each row's line number, and a cell for every name.


class _Header(NamedTuple):
    separator: str
    lines_above: int
    names: list[str]


@contextlib.contextmanager
def open_table(
    path: str | os.PathLike[str], required: Aliases, optional: Aliases | None = None
) -> Iterator[Table]:
    """Stream the rows below the header, as text. Titles above it and empty rows are passed over.

    `required` and `optional` map a column's name to other names that it may go by. Raises DatasetError.
    """
    try:
        file = Path(path).open(encoding="utf-8-sig")  # noqa: SIM115
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}. Check the path.") from error
    try:
        with file:
            top = list(islice(file, _MOST_TITLE_LINES))
            header = _find_header(top, required, optional or {})
            if header is None:
                raise DatasetError(
                    f"{path}: no header with the columns {' and '.join(required)} was found. Add one."
                )
            if repeated := [name for name in header.names if name and header.names.count(name) > 1]:
                raise DatasetError(f"{path}: two columns are called {repeated[0]!r}. Rename one.")
            reader = _reader(chain(top[header.lines_above :], file), header.separator)
            yield Table(header.names, _rows(reader, header, path))
    except UnicodeDecodeError:
        raise DatasetError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except csv.Error as error:
        raise DatasetError(f"{path} is not a table ({error}). Look for a quote that is not closed.") from None


def read_table(path: str | os.PathLike[str], required: Aliases, optional: Aliases | None = None) -> list[Row]:
    """All the rows of `open_table`, by column name."""
    with open_table(path, required, optional) as (names, rows):
        return [
            Row(line, {name: cell for name, cell in zip(names, cells, strict=True) if name})
            for line, cells in rows
        ]


def has_columns(lines: Sequence[str], required: Aliases) -> bool:
    return _find_header(lines[:_MOST_TITLE_LINES], required, {}) is not None


def cells_of(line: str, separator: str) -> list[str]:
    """One line's cells, without their quotes and padding. A space stands for any run of blanks."""
    line = line[:_LONGEST_LINE]
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(_reader(iter([line]), separator), [])]


def split_best(
    line: str, score: Callable[[list[str]], int], separators: str = _SEPARATORS
) -> tuple[str, list[str]]:
    """The separator whose cells score highest, and those cells. The first separator wins a tie."""
    return max(((mark, cells_of(line, mark)) for mark in separators), key=lambda split: score(split[1]))


def _reader(lines: Iterator[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _find_header(lines: Sequence[str], required: Aliases, optional: Aliases) -> _Header | None:
    known = {**required, **optional}

    def is_header(cells: list[str]) -> bool:
        return set(required) <= set(_column_names(cells, known))

    for index, line in enumerate(lines):
        separator, cells = split_best(line, is_header)
        if is_header(cells):
            return _Header(separator, index, _column_names(cells, known))
    return None


def _column_names(cells: list[str], known: Aliases) -> list[str]:
    names = [from_cell(cell).lower() for cell in cells]
    plain = [plain_name(name) for name in names]
    for column, aliases in known.items():
        alias = next((alias for alias in map(plain_name, (column, *aliases)) if alias in plain), None)
        names = [column if bare == alias else name for name, bare in zip(names, plain, strict=True)]
    return names


def plain_name(name: str) -> str:
    """In lower case without blanks or punctuation, so that "Subject ID" is subject_id."""
    return re.sub(r"[\W_]", "", name.lower())


def _rows(reader: Any, header: _Header, path: object) -> Iterator[tuple[int, list[str]]]:
    width = len(header.names)
    title = [cell.strip() for cell in next(reader)]
    end = header.lines_above + reader.line_num
    for raw in reader:
        line, end = end + 1, header.lines_above + reader.line_num
        cells = [from_cell(cell.strip()) if "'" in cell else cell.strip() for cell in raw]
        if not any(cells) or cells == title or (len(cells) < width and cells[0].startswith(_NOT_ROWS)):
            continue
        # A cell may hold a line break, but not whole rows.
        if end > line and any(
            part.count(header.separator) >= width - 1 for cell in raw for part in cell.split("\n")[1:]
        ):
            raise DatasetError(
                f"{path}: line {line} opens a quote that it does not close. Close or remove it."
            )
        if len(cells) != width:
            if any(cells[width:]):
                raise DatasetError(
                    f"{path}: line {line} has more cells than the header. "
                    f"Put a cell that holds {header.separator!r} in quotes."
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells

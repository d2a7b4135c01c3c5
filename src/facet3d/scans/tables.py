"""CSV as people and spreadsheets save it."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from facet3d.errors import DatasetError

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 100
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")

Aliases = Mapping[str, Sequence[str]]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


class _Header(NamedTuple):
    separator: str
    rows_above: int
    names: list[str]


def read_table(path: str | os.PathLike[str], required: Aliases, optional: Aliases | None = None) -> list[Row]:
    """The rows below the header, as text, by lower-case column name.

    `required` and `optional` map a column's name to other names that it may go by. Titles above the
    header and empty rows are passed over. Raises DatasetError.
    """
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        header = _find_header(text, required, optional or {})
        if header is None:
            raise DatasetError(f"no header with the columns {' and '.join(required)} was found. Add one.")
        return list(_rows(text, header))
    except UnicodeDecodeError:
        raise DatasetError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except OSError as error:
        raise DatasetError(f"{path}: {error.strerror}. Check the path.") from error
    except (csv.Error, DatasetError) as error:
        raise DatasetError(f"{path}: {error}") from None


def has_columns(text: str, required: Aliases) -> bool:
    try:
        return _find_header(text, required, {}) is not None
    except csv.Error:
        return False


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula. `read_table` takes the guard off again."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _reader(text: str, separator: str) -> "csv._reader":
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _find_header(text: str, required: Aliases, optional: Aliases) -> _Header | None:
    for separator in _SEPARATORS:
        for index, cells in enumerate(islice(_reader(text[: 1 << 16], separator), _MOST_TITLE_ROWS)):
            names = _column_names(cells, {**required, **optional})
            if set(required) <= set(names):
                return _Header(separator, index, names)
    return None


def _column_names(cells: list[str], known: Aliases) -> list[str]:
    names = [_unguarded(cell.strip()).lower() for cell in cells]
    plain = [_plain(name) for name in names]
    for column, aliases in known.items():
        alias = next((alias for alias in map(_plain, (column, *aliases)) if alias in plain), None)
        names = [column if bare == alias else name for name, bare in zip(names, plain, strict=True)]
    return names


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name)


def _rows(text: str, header: _Header) -> Iterator[Row]:
    names = header.names
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise DatasetError(f"two columns are called {repeated[0]!r}. Rename one.")
    reader = _reader(text, header.separator)
    title = [cell.strip() for cell in next(islice(reader, header.rows_above, None))]
    line = reader.line_num + 1
    for raw in reader:
        cells = [_unguarded(cell.strip()) for cell in raw]
        if any(cells[len(names) :]):
            raise DatasetError(
                f"line {line} has more cells than the header. Put a cell that holds {header.separator!r} in quotes."
            )
        # An open quote swallows the rows below it.
        if any(
            part.count(header.separator) >= len(names) - 1 for cell in raw for part in cell.split("\n")[1:]
        ):
            raise DatasetError(f"line {line} opens a quote that it does not close. Close it, or remove it.")
        is_comment = bool(cells) and cells[0].startswith("#") and not any(cells[1:])
        if any(cells) and not is_comment and cells != title:
            cells += [""] * (len(names) - len(cells))
            yield Row(line, {name: cell for name, cell in zip(names, cells, strict=False) if name})
        line = reader.line_num + 1

"""Lists of the pairs to compare, such as FRGC's masks."""

import os
import unicodedata
from array import array
from collections.abc import Iterable
from pathlib import PurePosixPath

import numpy as np

from facet3d.arrays import Ints
from facet3d.errors import DatasetError
from facet3d.evaluation.corpus import Corpus
from facet3d.scans.tables import open_table

PairsSource = str | os.PathLike[str] | Iterable[tuple[str, str]] | Iterable[tuple[int, int]]

_COLUMNS = {
    "probe": ("query", "probe path", "a", "first", "path1", "path a", "scan1"),
    "reference": ("target", "gallery", "reference path", "b", "second", "path2", "path b", "scan2"),
}
_SHARED = -1


def read_pairs(source: PairsSource, corpus: Corpus) -> Ints:
    """(n, 2) places of probe and reference, from a CSV file or from pairs of scans' names or places.

    A pair that is listed again counts once, and a scan is never compared with itself.
    """
    places, found = _ScanIndex(corpus), array("q")
    if isinstance(source, str | os.PathLike):
        with open_table(source, _COLUMNS) as (names, rows):
            probe, reference = map(names.index, _COLUMNS)
            for line, cells in rows:
                try:
                    found.extend((places[cells[probe]], places[cells[reference]]))
                except DatasetError as error:
                    raise DatasetError(f"{source}, line {line}: {error}") from None
    else:
        for first, second in source:
            found.extend((places[first], places[second]))
    pairs = np.frombuffer(found, np.int64).reshape(-1, 2)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if not len(pairs):
        raise DatasetError("The list holds no pair of two different scans. Add a row for each comparison.")
    codes = np.sort(pairs[:, 0] * len(corpus) + pairs[:, 1])
    return np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], len(corpus)))


class _ScanIndex(dict[str | int, int]):
    """Finds a scan by its path, its file's name, or that name without suffixes, as FRGC's lists give it."""

    def __init__(self, corpus: Corpus):
        super().__init__({place: place for place in range(len(corpus))})
        self._known: dict[str, int] = {}
        for place, (key, source) in enumerate(zip(corpus.keys, corpus.sources, strict=True)):
            name = PurePosixPath(key).name
            whole = os.path.abspath(source) if isinstance(source, os.PathLike) else key  # noqa: PTH100
            for spelling in {_plain(one) for one in (key, whole, name, name.partition(".")[0])}:
                self._known[spelling] = _SHARED if spelling in self._known else place

    def __missing__(self, name: str | int) -> int:
        spellings = _plain(str(name)), _plain(os.path.abspath(str(name)))  # noqa: PTH100
        place = next((self._known[spelling] for spelling in spellings if spelling in self._known), None)
        if place is None:
            raise DatasetError(
                f"{name!r} is not a scan of the dataset. Give its path from the dataset's folder."
            )
        if place == _SHARED:
            raise DatasetError(f"{name!r} could be several scans. Give its path from the dataset's folder.")
        self[name] = place
        return place


def _plain(path: str) -> str:
    return PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/")).as_posix()

"""Each probe's result, and every score, as files for other programs."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from facet3d.evaluation.corpus import Corpus
from facet3d.evaluation.result import Result, Results
from facet3d.evaluation.scoring.comparisons import Side
from facet3d.text import to_cell, write_csv

BOB_COLUMNS = (
    "probe_template_id",
    "probe_subject_id",
    "probe_key",
    "bio_ref_template_id",
    "bio_ref_subject_id",
    "score",
)
_PROBE_COLUMNS = (
    *("method", "split", "path", "person", "outcome", "rank", "score"),
    *("best_other", "best_other_score", "named", "quality", "error", "protocol"),
)
_LINES_AT_ONCE = 100_000


def write_probes(path: str | os.PathLike[str], results: Results) -> None:
    corpus, quality, refusals = results.corpus, results.quality, results.refused_scans

    def rows(result: Result) -> Iterator[list[object]]:
        searches, named = result.searches, result.decisions and result.decisions.named
        for row, scan in enumerate(searches.scan.tolist()):
            rank, rival = searches.rank[row], searches.rival[row]
            yield [
                result.method,
                int(searches.split[row]) + 1,
                corpus.keys[scan],
                corpus.names[searches.person[row]],
                outcome(result, row),
                int(rank) if rank < math.inf else "",
                _number(searches.mate_score[row]),
                corpus.names[corpus.people[rival]] if rival >= 0 else "",
                _number(searches.rival_score[row]),
                int(named[row]) if isinstance(named, np.ndarray) else "",
                "" if quality is None else _number(round(quality[scan], 3)),
                refusals[scan].code if scan in refusals else "",
                result.protocol,
                *(_plain(cells[scan]) for cells in corpus.columns.values()),
            ]

    own = [f"manifest {name}" if name in _PROBE_COLUMNS else name for name in corpus.columns]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    write_csv(path, [*_PROBE_COLUMNS, *own], (row for result in results for row in rows(result)))


def outcome(result: Result, row: int) -> str:
    searches = result.searches
    if searches.refused[row]:
        return "refused"
    if not searches.searching[row]:
        return "stranger" if searches.stranger[row] else "no search"
    return "hit" if searches.rank[row] == 1 else "miss" if searches.mate[row] >= 0 else "enrolment refused"


def write_scores(folder: Path, results: Results) -> None:
    """NAME.csv for bob.bio.base, and NAME-genuine.txt with NAME-impostor.txt for pyeer."""
    folder.mkdir(parents=True, exist_ok=True)
    corpus, several = results.corpus, len(results.protocols) > 1
    names = [f"{result.method} {result.protocol}" if several else result.method for result in results]
    for stem, result in zip(file_stems(names), results, strict=True):
        # bob.bio.base would read a byte order mark as part of the first column's name.
        with (
            (folder / f"{stem}.csv").open(
                "w", encoding="utf-8", errors="backslashreplace", newline=""
            ) as table,
            (folder / f"{stem}-genuine.txt").open("w", encoding="ascii") as genuine,
            (folder / f"{stem}-impostor.txt").open("w", encoding="ascii") as impostor,
        ):
            table.write(",".join(BOB_COLUMNS) + "\n")
            for number, split in enumerate(result.splits, 1):
                prefix = f"{number}:" if len(result.splits) > 1 else ""
                probes = _cells(split.probes, corpus, prefix, with_key=True)
                references = _cells(split.references, corpus, prefix, with_key=False)
                for block in split.blocks():
                    rows, mated = block.probe_of_each, split.mated(block)
                    for start in range(0, len(rows), _LINES_AT_ONCE):
                        part = slice(start, start + _LINES_AT_ONCE)
                        scores = np.array([f"{score!r}\n" for score in block.scores[part].tolist()], object)
                        table.write("".join(probes[rows[part]] + references[block.references[part]] + scores))
                        made = ~np.isnan(block.scores[part])
                        genuine.write("".join(scores[made & mated[part]]))
                        impostor.write("".join(scores[made & ~mated[part]]))


def file_stems(names: Sequence[str]) -> list[str]:
    """A distinct file name for each, which any system accepts."""
    stems: list[str] = []
    for place, name in enumerate(names, 1):
        stem = re.sub(r"[^a-z0-9+]+", "-", name.lower()).strip("-")[:80]
        reserved = re.fullmatch(r"|con|prn|aux|nul|com\d|lpt\d", stem)
        while reserved or stem in stems:
            stem, reserved = f"{stem or 'method'}-{place}", None
        stems.append(stem)
    return stems


def _cells(side: Side, corpus: Corpus, prefix: str, *, with_key: bool) -> np.ndarray:
    """Each one's share of a line, quoted once and not for every score."""
    shares = []
    for scan, person in zip(side.scans, side.people, strict=True):
        key, line = corpus.keys[scan], io.StringIO()
        csv.writer(line).writerow(map(to_cell, [prefix + key, corpus.names[person], *[key] * with_key]))
        shares.append(line.getvalue().removesuffix("\r\n") + ",")
    return np.array(shares, object)


def _number(value: float) -> float | str:
    return "" if math.isnan(value) else float(value)


def _plain(cell: str) -> object:
    """A negative number, such as a yaw, is no formula and should stay a number."""
    return float(cell) if re.fullmatch(r"-\d+(\.\d+)?", cell) else cell

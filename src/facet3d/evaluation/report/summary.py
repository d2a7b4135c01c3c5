"""An evaluation in words."""

import textwrap
from collections.abc import Iterator

import numpy as np

from facet3d.evaluation.report.formatting import Table, percent
from facet3d.evaluation.report.tables import main_table, tables
from facet3d.evaluation.result import HEADLINE_FMR, SCORE_FILE, Result, Results
from facet3d.evaluation.scoring.comparisons import PairList
from facet3d.metrics import trials_needed
from facet3d.text import counted, printable, table_lines


def headline(evaluation: Results) -> str:
    """One line on what was done under one protocol."""
    first = evaluation[0]
    splits = f" over {counted(len(first.splits), 'split')}" if len(first.splits) > 1 else ""
    strangers = int(first.searches.stranger.sum())
    of_them = f" ({strangers:,} by strangers)" if strangers else ""
    what = "Score file" if first.protocol == SCORE_FILE else f"Protocol {first.protocol}"
    what += ", on simulated scans" if evaluation.simulated == 1 else ""
    return (
        f"{what}: {counted(first.people, 'person', 'people')} enrolled, {counted(first.probes, 'probe')}"
        f"{splits}{of_them}, {counted(first.refused, 'scan')} refused."
    )


def verdict(evaluation: Results) -> str:
    """Which method did best under one protocol, and how sure that is."""
    if len(evaluation) < 2:
        return ""
    best = evaluation.best()
    close = [
        result.method
        for result in evaluation
        if result not in best
        and not any(
            one.low > 0 or one.high < 0
            for one in evaluation.difference(result.method, best[0].method).values()
        )
    ]
    doubt = f" These data do not tell it from {', '.join(close)}." if close else ""
    by = "EER" if any(np.isnan(result.rank1) for result in evaluation) else "rank-1 and then EER"
    return f"Best by {by}: {', '.join(result.method for result in best)}.{doubt}"


def origin(evaluation: Results) -> str:
    """A warning if scans are simulated."""
    if not evaluation.simulated:
        return ""
    which = "The" if evaluation.simulated == 1 else "Some of the"
    return f"{which} scans are simulated, so these are not error rates on real faces."


def notes(evaluation: Results) -> list[str]:
    found, several = [origin(evaluation), *evaluation.notes], len(evaluation.protocols) > 1
    for result in evaluation:
        found += [f"{result.protocol}: {note}" if several else note for note in _shortfalls(result)]
    return list(dict.fromkeys(filter(None, found)))


def _shortfalls(result: Result) -> Iterator[str]:
    if isinstance(pairs := result.splits[0], PairList) and result.searches.searching.any():
        met = int(np.median(np.diff(pairs.block.starts)[result.searches.searching]))
        yield f"Ranks are among the references listed for each probe: typically {met:,}."
    if result.genuine and np.isnan(result.estimates["eer"].low):
        yield "A rate without an interval rests on too few people to resample."
    if not result.supports("fmr", HEADLINE_FMR):
        yield (
            f"Too few data for an FMR of {percent(HEADLINE_FMR)}: it takes "
            f"{trials_needed(HEADLINE_FMR):,} comparisons of different people, "
            f"and there are {result.impostor:,}."
        )
    if short := [rate for rate in result.fnir if not result.supports("fpir", rate)]:
        yield (
            f"Too few data for an FPIR of {percent(short[0])}: it takes {trials_needed(short[0]):,} "
            f"searches by strangers, and there are {result.search_errors.impostor:,}."
        )


def lines(evaluation: Results) -> Iterator[str]:
    """What the terminal shows. With several protocols, the table of them all comes last."""
    for part in evaluation.by_protocol():
        first, *others = tables(part)
        yield from (headline(part), "", *_table(first), *filter(None, [verdict(part)]), "")
        for table in others:
            yield from (*_table(table), "")
    if len(evaluation.protocols) > 1:
        yield from (*_table(main_table(evaluation)), "")


def _table(table: Table) -> list[str]:
    return [
        printable(table.title),
        *table_lines(table.header, table.rows),
        *textwrap.wrap(table.reading, 110),
    ]

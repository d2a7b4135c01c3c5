"""An evaluation in words."""

import numpy as np

from facet3d.evaluation.report.formatting import percent
from facet3d.evaluation.report.tables import tables
from facet3d.evaluation.result import HEADLINE_FMR, Results
from facet3d.evaluation.scoring.comparisons import PairList
from facet3d.metrics import trials_needed
from facet3d.text import counted, table_lines


def headline(evaluation: Results) -> str:
    """One line on what was done."""
    first = evaluation[0]
    splits = f" over {counted(len(first.splits), 'split')}" if len(first.splits) > 1 else ""
    strangers = int(first.searches.stranger.sum())
    of_them = f" ({strangers:,} by strangers)" if strangers else ""
    what = "Score file" if first.protocol == "scores" else f"Protocol {first.protocol}"
    return (
        f"{what}: {counted(first.people, 'person', 'people')} enrolled, {counted(first.probes, 'probe')}"
        f"{splits}{of_them}, {counted(first.refused, 'scan')} refused."
    )


def notes(evaluation: Results) -> list[str]:
    found = list(evaluation.notes)
    for result in evaluation:
        if isinstance(pairs := result.splits[0], PairList) and result.searches.searching.any():
            met = int(np.median(np.diff(pairs.block.starts)[result.searches.searching]))
            found.append(f"Ranks are among the references listed for each probe: typically {met:,}.")
        if not result.supports("fmr", HEADLINE_FMR):
            found.append(
                f"Too few data for an FMR of {percent(HEADLINE_FMR)}: it takes "
                f"{trials_needed(HEADLINE_FMR):,} comparisons of different people, "
                f"and there are {result.impostor:,}."
            )
        if short := [rate for rate in result.fnir if not result.supports("fpir", rate)]:
            found.append(
                f"Too few data for an FPIR of {percent(short[0])}: it takes {trials_needed(short[0]):,} "
                f"searches by strangers, and there are {result.search_errors.impostor:,}."
            )
    return list(dict.fromkeys(found))


def as_text(evaluation: Results) -> str:
    lines = [headline(evaluation)]
    for table in tables(evaluation):
        lines += ["", table.title, *table_lines(table.header, table.rows)]
    return "\n".join([*lines, "", *notes(evaluation)]).rstrip()

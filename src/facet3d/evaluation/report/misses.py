"""The searches that went worst."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from facet3d import pictures
from facet3d.evaluation.report.drawing import BLUE, ORANGE, is_narrow, new_picture
from facet3d.evaluation.result import Result
from facet3d.registration import Face, grid

_MOST_MISSES, _CLOSE_CALLS = 6, 2
_LIMIT_MM = 5


class Miss(NamedTuple):
    """A probe, the reference of the right person and that of the best wrong one, as places in the corpus."""

    probe: int
    mate: int
    rival: int
    rank: int
    mate_score: float
    rival_score: float


def worst(result: Result) -> list[Miss]:
    """The misses that ranked the right person lowest or, if there are none, the narrowest hits."""
    searches = result.searches
    rows = np.flatnonzero(searches.searching & (searches.mate >= 0) & (searches.rival >= 0))
    rows = rows[np.lexsort(((searches.mate_score - searches.rival_score)[rows], -searches.rank[rows]))]
    rows = rows[np.sort(np.unique(searches.scan[rows], return_index=True)[1])]
    missed = rows[searches.rank[rows] > 1][:_MOST_MISSES]
    return [
        Miss(
            *(int(column[row]) for column in (searches.scan, searches.mate, searches.rival, searches.rank)),
            *(float(column[row]) for column in (searches.mate_score, searches.rival_score)),
        )
        for row in (missed if len(missed) else rows[:_CLOSE_CALLS])
    ]


def overlay(probe: Face, mate: Face, rival: Face) -> Figure:
    """The three faces, the probe's difference from the other two, and their profiles laid together."""
    figure = new_picture(7 if is_narrow() else 2.3)
    *panels, profiles = figure.subplots(*(2, 3) if is_narrow() else (1, 6)).flat
    shown = {
        "Probe": pictures.shaded(probe),
        "Right person": pictures.shaded(mate),
        "Probe minus right": pictures.difference_map(probe, mate, limit_mm=_LIMIT_MM),
        "Wrong person": pictures.shaded(rival),
        "Probe minus wrong": pictures.difference_map(probe, rival, limit_mm=_LIMIT_MM),
    }
    for axes, (title, picture) in zip(panels, shown.items(), strict=True):
        axes.imshow(picture)
        axes.set(title=title, anchor="N")
        axes.set_axis_off()
    middle = grid.COLUMNS // 2
    for face, label, colour in ((mate, "Right", BLUE), (rival, "Wrong", ORANGE), (probe, "Probe", "black")):
        seen = np.where(face.observed, face.depth, np.nan)
        profiles.plot(seen[:, middle], grid.Y[:, middle], color=colour, linewidth=0.9, label=label)
    profiles.set(title="Profiles", aspect="equal", anchor="N")
    profiles.set_axis_off()
    profiles.legend(loc="center left", bbox_to_anchor=(0.9, 0.8), handlelength=0.8, fontsize="small")
    return figure

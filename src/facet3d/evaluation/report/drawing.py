"""What all the figures share."""

from typing import Any, NamedTuple

from matplotlib.figure import Figure

WIDTH = 9.0
BLUE, ORANGE, GREY = "#1f66ad", "#d9661f", "#707070"

STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "savefig.dpi": 150,
    # Methods' names are text, also with a $ in them.
    "text.parse_math": False,
    # Publishers reject the default, Type 3.
    "pdf.fonttype": 42,
}


class Drawn(NamedTuple):
    """A figure, the name of its files, and what the page says about it."""

    name: str
    title: str
    caption: str
    figure: Figure


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")

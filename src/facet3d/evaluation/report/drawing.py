"""What all the figures share."""

from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

from facet3d.errors import UsageError

BLUE, ORANGE, GREY = "#1f66ad", "#d9661f", "#707070"

_MM_PER_INCH = 25.4
_SCREEN_INCHES, _SCREEN_POINTS = 9.0, 9.5
_NARROW_INCHES = 5.5
_PIXELS_ACROSS = 1350
_LEAST_MM, _MOST_MM = 70, 300


class Drawn(NamedTuple):
    """A figure, the name of its files, and what the page says about it."""

    name: str
    title: str
    caption: str
    figure: Figure


def style(width_mm: float | None) -> dict[Any, Any]:
    """Matplotlib's settings for a screen, or for print at exactly this width."""
    if width_mm is not None and not _LEAST_MM <= width_mm <= _MOST_MM:
        raise UsageError(
            f"A figure is {_LEAST_MM} to {_MOST_MM} mm wide, not {width_mm}. A column is about 89."
        )
    inches = width_mm / _MM_PER_INCH if width_mm else _SCREEN_INCHES
    points = _SCREEN_POINTS if width_mm is None else 7 if inches < _NARROW_INCHES else 8
    return {
        "figure.figsize": (inches, inches),
        "font.size": points,
        "axes.titlesize": points,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e4e4e4",
        "legend.frameon": False,
        "lines.linewidth": 1.5 if width_mm is None else 1,
        "lines.markersize": 6 if width_mm is None else 4,
        "savefig.dpi": max(_PIXELS_ACROSS / inches, 300 if width_mm else 0),
        # Methods' names are text, also with a $ in them.
        "text.parse_math": False,
        # Publishers reject the default, Type 3.
        "pdf.fonttype": 42,
    }


def is_narrow() -> bool:
    """Whether legends go below, and panels under one another."""
    return _width() < _NARROW_INCHES


def new_figure(height: float) -> Figure:
    """For a plot, whose height in inches on a screen shrinks with the type."""
    return Figure(
        (_width(), height * matplotlib.rcParams["font.size"] / _SCREEN_POINTS), layout="constrained"
    )


def new_picture(height: float) -> Figure:
    """For faces, whose height shrinks with the width, but for the room that their titles take."""
    return Figure((_width(), height * (0.15 + 0.85 * _width() / _SCREEN_INCHES)), layout="constrained")


def _width() -> float:
    return float(matplotlib.rcParams["figure.figsize"][0])

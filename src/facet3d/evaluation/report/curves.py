"""Figures of the error rates."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from facet3d.arrays import Floats
from facet3d.evaluation.report.drawing import BLUE, GREY, ORANGE, Drawn, is_narrow, new_figure
from facet3d.evaluation.report.formatting import percent
from facet3d.evaluation.result import Estimate, Result, Results
from facet3d.evaluation.scoring.degradations import DEGRADATIONS
from facet3d.metrics import Errors

# Each method's colour and dashes.
_Lines = dict[str, dict[str, Any]]

_MOST_CURVES = 20
_MOST_BANDS = 4
_MOST_RANKS = 20
_RATES = {"rank1": "Rank-1", "eer": "EER"}
_BINS = 50
_FAR = 1e30
_COMPARISON_RATES = "False match rate (FMR)", "False non-match rate (FNMR)"
_SEARCH_RATES = "Strangers who return someone (FPIR)", "Enrolled people not returned (FNIR)"
_TICKS = 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95
_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def curves(evaluation: Results, protocol: str) -> Iterator[Drawn]:
    """A method is drawn alike under every protocol."""
    results, methods = (
        evaluation.under(protocol).results,
        list(dict.fromkeys(one.method for one in evaluation)),
    )
    lines = _lines(methods[:: math.ceil(len(methods) / _MOST_CURVES)])
    shown = [result for result in results if result.method in lines]
    ranked = [result for result in results if not math.isnan(result.rank1)]
    compared = [result for result in shown if result.genuine and result.impostor]
    if any(result.size for result in ranked):
        yield _sweep([result for result in ranked if result.size])
    elif len(ranked) > 1:
        yield _rank1(ranked, "These simulated scans" if evaluation.simulated == 1 else "These scans")
    if found := [result for result in shown if result in ranked]:
        yield _cmc(found, lines)
    if compared:
        caption = "Errors of single comparisons as the threshold moves. Lower is better. Each dot is an EER."
        figure = _trade_off(compared, [result.errors for result in compared], _COMPARISON_RATES, lines)
        yield Drawn("det", "Detection error trade-off (DET)", caption, figure)
    if searched := [result for result in shown if result.fnir and result in ranked]:
        caption = "Errors of whole searches as the threshold moves. Lower is better."
        figure = _trade_off(searched, [result.search_errors for result in searched], _SEARCH_RATES, lines)
        yield Drawn("open-set", "Searches with strangers", caption, figure)
    if compared:
        yield _histograms(compared)
    if studied := [result for result in shown if result.robustness]:
        yield from (_robustness(studied, "rank1", lines), _robustness(studied, "eer", lines))


def _rank1(results: Sequence[Result], ours: str) -> Drawn:
    figure = new_figure(1.1 + 0.27 * len(results))
    axes, rows = figure.subplots(), np.arange(len(results))
    value, low, high = _percentages([result.estimates["rank1"] for result in results])
    axes.errorbar(value, rows, xerr=[value - low, high - value], fmt="o", color=BLUE, label=ours)
    paper = [100 * (result.paper_rank1 or np.nan) for result in results]
    if not np.isnan(paper).all():
        axes.plot(paper, rows, "D", color=ORANGE, markerfacecolor="none", label="The paper, on 3D-RMA")
        figure.legend(loc="outside upper center", ncols=2)
    axes.set_yticks(rows, [result.method for result in results])
    axes.set(xlabel="Rank-1 (%)", ylim=(len(results) - 0.5, -0.5))
    axes.grid()
    return Drawn(
        "rank-1",
        "Rank-1 by method",
        "Probes whose best match is the right person, with 95% intervals.",
        figure,
    )


def _sweep(results: Sequence[Result]) -> Drawn:
    figure = new_figure(4.4 if is_narrow() else 3.4)
    series: dict[str, list[tuple[float, Result]]] = {}
    for result in results:
        assert result.size
        series.setdefault(result.size.method, []).append((result.size.value, result))
        parameter = result.size.parameter
    panels = figure.subplots(*(2, 1) if is_narrow() else (1, 2))
    for axes, (name, label) in zip(panels, _RATES.items(), strict=True):
        for line, points in zip(_lines(list(series)).values(), series.values(), strict=True):
            ordered = sorted(points, key=lambda point: point[0])
            _with_band(axes, {size: result.estimates[name] for size, result in ordered}, line)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel=parameter, ylabel=f"{label} (%)")
        axes.grid()
    _legend(figure, axes, list(series))
    caption = "Bands are 95% intervals. A size picked from this curve should be confirmed on other people."
    return Drawn("sweep", f"Accuracy against {parameter}", caption, figure)


def _robustness(results: Sequence[Result], name: str, lines: _Lines) -> Drawn:
    kinds = list(results[0].robustness)
    rows = math.ceil(len(kinds) / 2)
    figure = new_figure(max(2.6 * rows, 0 if is_narrow() else 0.22 * len(results)))
    for place, kind in enumerate(kinds):
        first = figure.axes[0] if place else None
        axes, known = (
            figure.add_subplot(rows, min(len(kinds), 2), place + 1, sharey=first),
            DEGRADATIONS[kind],
        )
        for result in results:
            points = {level: point.rates[name] for level, point in result.robustness[kind].items()}
            _with_band(axes, points, lines[result.method], band=len(results) <= _MOST_BANDS)
        axes.set(
            xlabel=f"{known.label} ({known.unit.strip()})", ylabel="" if place % 2 else f"{_RATES[name]} (%)"
        )
        axes.grid()
    _legend(figure, axes, [result.method for result in results])
    caption = "Probes are degraded, and enrolments and training scans are not."
    bands = " Bands are 95% intervals." if len(results) <= _MOST_BANDS else ""
    file = "robustness" if name == "rank1" else f"robustness-{name}"
    return Drawn(file, f"{_RATES[name]} as the probes get worse", caption + bands, figure)


def _with_band(axes: Axes, points: dict[float, Estimate], line: dict[str, Any], *, band: bool = True) -> None:
    value, low, high = _percentages(list(points.values()))
    axes.plot(list(points), value, marker=".", **line)
    if band:
        axes.fill_between(list(points), low, high, color=line["color"], alpha=0.15, linewidth=0)


def _cmc(results: Sequence[Result], lines: _Lines) -> Drawn:
    figure = new_figure(3.8)
    axes = figure.subplots()
    ranks = np.arange(1, min(_MOST_RANKS, max(result.people for result in results)) + 1)
    for result in results:
        axes.plot(ranks, 100 * result.cmc(len(ranks)), marker=".", **lines[result.method])
    axes.set(
        xlabel="Rank",
        ylabel="Found within that rank (%)",
        xticks=ranks[:: len(ranks) // 8 + 1] if is_narrow() else ranks,
    )
    bottom = min(axes.get_ylim()[0], 99)
    axes.set_ylim(
        max(bottom, min(99, 100 * min(result.rank1 for result in results) - 1)), 100 + (100 - bottom) / 40
    )
    axes.grid()
    _legend(figure, axes, [result.method for result in results])
    caption = "How far down the list of candidates the right person is. A refused probe is never found."
    return Drawn("cmc", "Cumulative match characteristic (CMC)", caption, figure)


def _trade_off(
    results: Sequence[Result], curves: Sequence[Errors], labels: tuple[str, str], lines: _Lines
) -> Figure:
    """Normal deviate axes, from about the smallest rate that the data can show."""
    figure = new_figure(4.6)
    axes = figure.subplots()
    eers = [errors.eer for errors in curves if labels is _COMPARISON_RATES and 0 < errors.eer < 1]
    # An EER may lie below the least FNMR or FMR above zero, and its dot must be in view.
    least = min([0.02, *eers]) / 2
    least_x = min(1 / max(errors.impostor for errors in curves), least)
    least_y = min(0.5 / max(errors.genuine for errors in curves), least)
    most_y = float(np.clip(1.2 * max(errors.fnmr_at(least_x) for errors in curves), 0.25, 0.97))
    for errors, line in zip(curves, (lines[result.method] for result in results), strict=True):
        x, y = errors.fmr.clip(least_x / 2, 0.999), errors.fnmr.clip(least_y, 0.999)
        corners = np.diff(x, prepend=2) + np.diff(-y, prepend=2) != 0
        axes.plot(_probit(x[corners]), _probit(y[corners]), **line)
        if errors.eer in eers:
            axes.scatter(
                _probit(errors.eer),
                _probit(errors.eer),
                edgecolors="white",
                color=line["color"],
                zorder=3,
            )
    axes.set_xticks(_probit(_TICKS), [percent(tick) for tick in _TICKS])
    # No errors at all cannot be placed on this scale, so they lie on a line of their own at the bottom.
    above = [tick for tick in _TICKS if tick > 1.9 * least_y]
    axes.set_yticks(_probit([least_y, *above]), ["none", *map(percent, above)])
    axes.set(
        xlabel=labels[0],
        xlim=_probit([least_x, min(max([0.6, *eers]) + 0.02, 0.999)]),
        ylabel=labels[1],
        ylim=_probit([0.8 * least_y, most_y]),
    )
    axes.grid()
    _legend(figure, axes, [result.method for result in results])
    return figure


def _histograms(results: Sequence[Result]) -> Drawn:
    columns = min(len(results), 2 if is_narrow() else 3)
    rows = math.ceil(len(results) / columns)
    figure = new_figure(0.5 + (2.6 if rows == 1 else 1.7) * rows)
    for number, result in enumerate(results, 1):
        axes, errors = figure.add_subplot(rows, columns, number), result.errors
        # Infinite scores belong in the outer bins.
        thresholds = errors.thresholds[1:-1].clip(-_FAR, _FAR)
        below = {"Different people": 1 - errors.fmr[1:-1], "Same person": errors.fnmr[1:-1]}
        low, high = np.interp([0.001, 0.999], np.mean(list(below.values()), axis=0), thresholds)
        edges = np.linspace(low, high, _BINS + 1) + np.linspace(-1e-6, 1e-6, _BINS + 1)
        for (label, shares), colour in zip(below.items(), (ORANGE, BLUE), strict=True):
            # The outer bins take in what lies beyond them.
            reached = np.r_[0, shares[np.searchsorted(thresholds, edges[1:-1]).clip(max=len(shares) - 1)], 1]
            axes.stairs(100 * np.diff(reached), edges, fill=True, alpha=0.6, color=colour, label=label)
        if result.decisions:
            axes.axvline(
                result.decisions.threshold, color=GREY, linestyle="--", label="The model's threshold"
            )
        axes.set(title=result.method, ylabel="Share (%)" if (number - 1) % columns == 0 else None)
        axes.set_xlabel("Score" if number > len(results) - columns else "")
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=2 if is_narrow() else 3)
    caption = "Higher scores are more alike. The less the two overlap, the fewer errors any threshold makes."
    return Drawn("scores", "Scores", caption, figure)


def _percentages(estimates: Sequence[Estimate]) -> Floats:
    """(3, n) values, lower ends and upper ends."""
    return np.asarray(100 * np.array([(one.value, one.low, one.high) for one in estimates]).T)


def _lines(names: Sequence[str]) -> _Lines:
    colours = matplotlib.colormaps["tab10"]
    return {
        name: {"color": colours(n % 10), "linestyle": "--" if n >= 10 else "-"}
        for n, name in enumerate(names)
    }


def _legend(figure: Figure, axes: Axes, labels: list[str]) -> None:
    """Beside the plot or, in a column, below it."""
    if not is_narrow():
        figure.legend(axes.lines, labels, loc="outside right upper")
        return
    columns = min(max(42 // (max(map(len, labels)) + 6), 1), 3)
    figure.set_figheight(0.8 * figure.get_figheight() + 0.15 * math.ceil(len(labels) / columns))
    figure.legend(axes.lines, labels, loc="outside lower center", ncols=columns)

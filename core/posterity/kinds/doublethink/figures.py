"""Doublethink's figures, drawn from a stored result."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKED = 40
_MOST_ANNOTATED = 20
_LEAST_GAIN = 0.05  # in log10 odds: a shorter line would hide under its marker
_LINEAR_UP_TO = 2.0  # log10 odds
_MOST_ROWS = 25
_LEAST_PIP = 0.1
_LONGEST_NAME = 34
_PALE = "#BBBBBB"


def draw_manhattan(result: Result) -> "Figure":
    """Draw each variable's odds and adjusted P, with a line up to the odds of its group."""
    variables, threshold = result.tables["variables"], math.log10(result.summary["tau"])
    heights, is_bound = _log10_odds(variables)
    floor = min(-2.0, threshold - 1)
    heights = np.fmax(heights, floor)
    figure, axes = new_figure(9, 4.8)

    colours = np.where(heights > threshold, BLUE, np.where(heights > floor, GREY, _PALE))
    places = np.arange(len(variables))
    for marker, some in (("o", ~is_bound | (heights < 0)), ("^", is_bound & (heights >= 0))):
        sizes = np.where(heights[some] > floor, 20, 20 if len(places) <= _MOST_TICKED else 5)
        axes.scatter(
            places[some], heights[some], sizes, colours[some], marker=marker, lw=0, zorder=3
        )
    names = _names_of(variables)
    tops = {int(at): (heights[at], names[at]) for at in np.flatnonzero(heights > threshold)}
    for at, (height, name) in _group_gains(result, heights).items():
        axes.plot([at, at], [heights[at], height], color=ORANGE, linewidth=1)
        axes.plot(at, height, "_", color=ORANGE, markersize=7, markeredgewidth=1.4)
        if height > threshold:
            tops[at] = (height, name)
    axes.axhline(threshold, color=GREY, linestyle="--", linewidth=0.8, zorder=0)

    top = max(axes.dataLim.y1, threshold + 1)
    _set_evidence_axes(axes, result, floor, top)
    if len(names) <= _MOST_TICKED:
        axes.set_xticks(places, names, rotation=60, ha="right", rotation_mode="anchor")
    else:
        axes.set_xlabel("Variable, in the table's order")
    _name_the_marks(axes, result, has_bounds=bool((is_bound & (heights > 0)).any()))
    figure.legend(loc="outside lower center", ncols=4)
    axes.set_title(_title_of(result))
    if len(names) > _MOST_TICKED:
        _annotate(figure, axes, tops)
    return figure


def _group_gains(result: Result, heights: Floats) -> dict[int, tuple[float, str]]:
    """Return the odds and name of the best group that each variable leads, if it gains by it."""
    variables, groups = result.tables["variables"], result.tables["groups"]
    place_of = {name: place for place, name in enumerate(variables["variable"])}
    names, gains = _names_of(variables), dict[int, tuple[float, str]]()
    for members, height in zip(groups["members"], _log10_odds(groups)[0], strict=True):
        lead = max((place_of[name] for name in members), key=lambda place: heights[place])
        if height > max(heights[lead] + _LEAST_GAIN, gains.get(lead, (-math.inf,))[0]):
            gains[lead] = (height, f"{names[lead]} +{len(members) - 1}")
    return gains


def _set_evidence_axes(axes: "Axes", result: Result, floor: float, top: float) -> None:
    """Put odds on the left and P on the right, on a scale that compresses overwhelming odds."""
    ticks = [-2, -1, 0, 1, 2, 3, 5, *(k * 10**e for e in range(1, 7) for k in (1, 2, 5))]
    powers = np.array([2, 3, 4, 6, *(k * 10**e for e in range(1, 7) for k in (1, 2, 5))])
    at = Thresholds.of(result.summary).log10_odds(-powers.astype(float))
    odds_words = ["≤−2" if tick == floor else f"{tick:,}".replace("-", "−") for tick in ticks]
    for side, places, words, title in (
        (axes, ticks, odds_words, "log₁₀ posterior odds"),
        (axes.twinx(), at, [f"{power:,}" for power in powers], "−log₁₀ adjusted P"),
    ):
        side.set_yscale("asinh", linear_width=_LINEAR_UP_TO)
        side.set_yticks(places, words)
        side.minorticks_off()
        side.set(ylim=(floor - 0.2, 1.25 * top), ylabel=title)
    side.spines["right"].set_visible(True)


def _name_the_marks(axes: "Axes", result: Result, *, has_bounds: bool) -> None:
    axes.plot([], [], "o", color=BLUE, markersize=4, label="variable")
    if has_bounds:
        axes.plot([], [], "^", color=BLUE, markersize=4, label="at least")
    axes.plot([], [], color=ORANGE, linewidth=1, label="gain from testing it with its group")
    axes.plot([], [], "--", color=GREY, linewidth=0.8, label=f"odds of {result.summary['tau']:.3g}")


def _annotate(figure: "Figure", axes: "Axes", tops: dict[int, tuple[float, str]]) -> None:
    """Name the highest points, each at the nearest place where it covers no other name."""
    from matplotlib.transforms import Bbox

    figure.draw_without_rendering()
    points = [axes.transData.transform((at, height)) for at, (height, _) in tops.items()]
    taken = [Bbox(np.array([point - 3, point + 3])) for point in points]
    frame = axes.get_window_extent()
    for at in sorted(tops, key=lambda at: -tops[at][0])[:_MOST_ANNOTATED]:
        height, name = tops[at]
        text = axes.annotate(name, (at, height), (0, 0), textcoords="offset points", fontsize=7.5)
        text.set(va="center", in_layout=False)
        for rise, side in ((rise, side) for rise in (0, 8, -8, 16, -16) for side in (1, -1)):
            text.set(position=(5 * side, rise), ha="left" if side > 0 else "right")
            box = text.get_window_extent()
            if frame.x0 <= box.x0 and box.x1 <= frame.x1 and not box.count_overlaps(taken):
                taken.append(box)
                break
        else:
            text.remove()


def draw_effects(result: Result) -> "Figure | None":
    """Draw the likeliest variables' effects, if they have one, with 95% intervals."""
    variables, family = result.tables["variables"], FAMILIES[result.summary["family"]]
    likely = variables[variables["effect"].notna() & (variables["pip"] >= _LEAST_PIP)]
    shown = likely.nlargest(_MOST_ROWS, "pip")[::-1]
    if shown.empty:
        return None
    reach = special.ndtri(0.975) * shown["effect_sd"].to_numpy()
    ends = shown["effect"].to_numpy() + np.outer([-1, 0, 1], reach)
    is_ratio = family.has_log_link
    low, middle, high = np.exp(ends.clip(-200, 200)) if is_ratio else ends
    colours = np.where(_log10_odds(shown)[0] > math.log10(result.summary["tau"]), BLUE, GREY)

    figure, axes = new_figure(8, 1.5 + 0.24 * len(shown))
    rows = np.arange(len(shown))
    axes.hlines(rows, low, high, colours.tolist(), linewidth=1.4)
    axes.scatter(middle, rows, 18, colours, marker="s", zorder=3)
    axes.axvline(float(is_ratio), color=GREY, linewidth=0.8, zorder=0)
    if is_ratio:
        _set_ratio_axis(axes)
    axes.set_yticks(rows, _names_of(shown))
    axes.set_ylim(-0.7, len(shown) - 0.3)
    numbers = [
        f"{pip:.2f}    {_rounded(b, c - a)} ({_rounded(a, c - a)} to {_rounded(c, c - a)})"
        for a, b, c, pip in zip(low, middle, high, shown["pip"], strict=True)
    ]
    beside = axes.secondary_yaxis("right")
    beside.set_yticks(rows, numbers)
    for each in (axes, beside):
        each.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    beside.spines["right"].set_visible(False)
    axes.set_xlabel(
        f"{family.effect} for each unit of the column, if it has an effect\n"
        "(right: the probability that it has one, and the effect with its 95% interval)"
    )
    figure.suptitle(_title_of(result), x=0.01, ha="left", fontsize=11)
    return figure


def draw_inclusion(result: Result) -> "Figure":
    """Draw the largest inclusion probabilities, with two Monte Carlo errors either side."""
    top = result.tables["variables"].nlargest(_MOST_ROWS, "pip")[::-1]
    threshold = 1 - result.summary["fdr"]
    figure, axes = new_figure(height=1.2 + 0.2 * len(top))
    colours = [BLUE if pip > threshold else GREY for pip in top["pip"]]
    axes.barh(range(len(top)), top["pip"], xerr=2 * top["pip_se"], color=colours)
    axes.set_yticks(range(len(top)), _names_of(top))
    axes.axvline(threshold, color=GREY, linestyle="--", linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(-0.6, len(top) - 0.4), xlabel="Posterior inclusion probability")
    figure.suptitle(_title_of(result), x=0.01, ha="left", fontsize=11)
    return figure


def _set_ratio_axis(axes: "Axes") -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    axes.set_xscale("log")
    low, high = axes.get_xlim()
    is_narrow, is_wide = high / low < 10, high / low > 1000
    decades = LogLocator(subs=(1,) if is_wide else (1, 2, 5))
    axes.xaxis.set_major_locator(MaxNLocator(6) if is_narrow else decades)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")


def _rounded(value: float, width: float) -> str:
    """Return a number to the second digit of its interval's width."""
    decimals = 1 - math.floor(math.log10(width)) if width > 0 else 3
    return f"{value:.{max(decimals, 0)}f}" if abs(value) < 1e6 and decimals < 7 else f"{value:.3g}"


def draw_traces(result: Result) -> "Figure | None":
    """Draw each chain's path, with one picked out, and beside it where each spent its time."""
    traces = result.tables.get("traces")
    if traces is None or traces.empty:
        return None
    figure, placeholder = new_figure(8, 4.6)
    placeholder.remove()
    grid = figure.subplots(2, 2, sharex="col", sharey="row", width_ratios=(5, 1))
    traces = traces.assign(log_weight=traces["log_weight"] - traces["log_weight"].max())
    titles = {"log_weight": "Log weight, less the best", "size": "Variables in the model"}
    for (path, spread), (column, title) in zip(grid, titles.items(), strict=True):
        low, high = traces[column].min(), traces[column].max()
        edges = np.arange(low - 0.5, high + 1) if column == "size" else np.linspace(low, 1e-9, 25)
        for number, (_, chain) in enumerate(traces.groupby("chain")):
            style = {"color": _PALE if number else BLUE, "zorder": 2 if number else 3, "lw": 0.7}
            path.plot(chain["draw"], chain[column], **style)
            shares = np.histogram(chain[column], edges)[0] / len(chain)
            spread.stairs(shares, edges, orientation="horizontal", **style)
        path.set_ylabel(title)
    grid[1, 0].yaxis.get_major_locator().set_params(integer=True)
    grid[1, 0].set_xlabel("Draw")
    grid[1, 1].set_xlabel("Share of draws")
    verdict = "converged" if result.summary["converged"] else "not converged"
    grid[0, 0].set_title(f"{traces['chain'].nunique()} chains, the first in blue ({verdict})")
    return figure


def _title_of(result: Result) -> str:
    """Return a title that says what kind of effects these are, and whether to trust them."""
    caveat = "" if result.summary["converged"] else " (not converged)"
    outcome = _shortened(result.summary["outcome"])
    return f"Direct effects on {outcome}, given the other columns: not total or causal{caveat}"


def _names_of(variables: pd.DataFrame) -> list[str]:
    """Return each variable's label where it has one that fits, and otherwise its name."""
    names = variables["variable"]
    return [
        label if isinstance(label, str) and len(label) <= _LONGEST_NAME else _shortened(name)
        for name, label in zip(names, variables.get("label", names), strict=True)
    ]


def _log10_odds(table: pd.DataFrame) -> tuple[Floats, Bools]:
    """Return the odds or else their lower bound, and which are not exact."""
    lower = table["log10_odds_bound"].where(table["log10_odds_bound"] > 0)
    return table["log10_odds"].fillna(lower).to_numpy(float), table["log10_odds"].isna().to_numpy()


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2  # both ends, since a level's name comes last
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


FIGURES = {
    "manhattan": draw_manhattan,
    "effects": draw_effects,
    "inclusion": draw_inclusion,
    "traces": draw_traces,
}

"""The figures of the effects: a forest plot, and the curves with their bands."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from posterity.columns import format_cell
from posterity.drawing import BLUE, GREY, new_figure
from posterity.kinds.doublethink.manuscript import counts_heading, counts_of
from posterity.kinds.doublethink.outline import Entry, outline
from posterity.kinds.doublethink.titles import shortened, title_of
from posterity.methods.doublethink.effects.table import DISCOVERY
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.report.evidence import COLUMNS
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

_MOST_LINES, _MOST_CURVES, _CURVES_ACROSS = 90, 12, 3
_LINE, _LETTER, _INDENT, _PLOT, _GAP = 0.21, 0.071, 0.13, 2.7, 0.2  # inches
_WIDEST_RATIO = 10.0  # beyond which, and the estimates, an interval ends in an arrow
_LONGEST_NAME = 48


def draw_effects(result: Result) -> "Figure | None":
    """Draw the journal's table with each adjusted effect's interval. Nothing else has one."""
    entries, summary = outline(result), result.summary
    if not any(entry.effect and entry.effect["lower"] is not None for entry in entries):
        return None
    if len(entries) > _MOST_LINES:
        more = Entry(f"… and {len(entries) - _MOST_LINES} more lines, in the table", 1)
        entries = [*entries[:_MOST_LINES], more]
    family = FAMILIES[summary["family"]]
    names = [shortened(entry.name, _LONGEST_NAME) for entry in entries]
    counts = [counts_of(entry.effect or {}, summary) for entry in entries]
    numbers = [entry.effect["adjusted"] or "–" if entry.effect else "" for entry in entries]
    chances = [
        format_cell(COLUMNS, "pip", entry.discovery["pip"]) if entry.discovery else ""
        for entry in entries
    ]
    before = _filled({counts_heading(summary): counts})
    after = _filled(
        {f"Adjusted {family.effect.lower()}\n(95% CI)": numbers, "Posterior\nprobability": chances}
    )
    left = _GAP + max(
        _LETTER * len(name) + _INDENT * entry.depth
        for name, entry in zip(names, entries, strict=True)
    )
    start = left + sum(map(_width, before.items())) + _GAP
    width = start + _PLOT + sum(map(_width, after.items())) + _GAP / 2
    height = _LINE * len(entries) + 1.5

    figure, axes = new_figure(width, height)
    figure.set_layout_engine("none")
    axes.set_position((start / width, 0.55 / height, _PLOT / width, _LINE * len(entries) / height))
    axes.set(ylim=(len(entries) - 0.5, -0.5), yticks=[], xlabel=f"Adjusted {family.effect.lower()}")
    axes.spines["left"].set_visible(False)

    def write(inches: float, line: float, text: str, *, is_bold: bool, side: str) -> None:
        style = {"ha": side, "va": "center_baseline" if line >= 0 else "bottom"}
        if is_bold:  # our own words, which need none of the fonts that lack a bold face
            style |= {"weight": "bold", "family": "sans-serif"}
        axes.text((inches - start) / _PLOT, line, text, style, transform=axes.get_yaxis_transform())

    write(_GAP / 2, -0.8, "Variable", is_bold=True, side="left")
    for line, (name, entry) in enumerate(zip(names, entries, strict=True)):
        write(_GAP / 2 + _INDENT * entry.depth, line, name, is_bold=entry.is_heading, side="left")
    for edge, columns in ((left, before), (start + _PLOT, after)):
        for heading, texts in columns.items():
            edge += _width((heading, texts))
            write(edge, -0.8, heading, is_bold=True, side="right")
            for line, text in enumerate(texts):
                write(edge, line, text, is_bold=False, side="right")
    ends = [(inches - start) / _PLOT for inches in (_GAP / 2, width - _GAP / 2)]
    axes.axhline(-0.6, *ends, color="black", linewidth=0.8, clip_on=False)
    _draw_intervals(axes, entries, is_ratio=family.has_log_link)
    figure.text(_GAP / 2 / width, 1 - 0.12 / height, title_of(result), va="top", fontsize=10)
    return figure


def _filled(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    return {heading: texts for heading, texts in columns.items() if any(texts)}


def _width(column: tuple[str, Sequence[str]]) -> float:
    heading, texts = column
    return _GAP + _LETTER * max(1.15 * max(map(len, heading.splitlines())), *map(len, texts))


def _draw_intervals(axes: "Axes", entries: Sequence[Entry], *, is_ratio: bool) -> None:
    axes.axvline(float(is_ratio), color=GREY, linewidth=0.8, zorder=0)
    middles = [one.effect["estimate"] or 1.0 for one in entries if one.effect]
    least, most = min(min(middles) / 2, 1 / _WIDEST_RATIO), max(2 * max(middles), _WIDEST_RATIO)
    for line, effect in enumerate(entry.effect for entry in entries):
        if not effect or effect["estimate"] is None:
            continue
        colour, middle = BLUE if effect["role"] == DISCOVERY else "#444444", effect["estimate"]
        face = "white" if effect["lower"] is None else colour
        axes.plot(middle, line, "s", color=colour, markerfacecolor=face, markersize=4.5, zorder=3)
        if effect["lower"] is None:
            continue
        low, high = effect["lower"], effect["upper"]
        if is_ratio:
            low, high = max(low, least), min(high, most)
        axes.plot([low, high], [line, line], color=colour, linewidth=1.3)
        for end, name, arrow in ((low, "lower", "<"), (high, "upper", ">")):
            if end != effect[name]:
                axes.plot(end, line, arrow, color=colour, markersize=4)
    if is_ratio:
        axes.set_xscale("log")
        _tick_ratios(axes.xaxis, *axes.get_xlim())
    else:
        axes.locator_params("x", nbins=5)


def draw_curves(result: Result) -> "Figure | None":
    """Draw each curved effect against its reference, with a pointwise 95% band."""
    if (curves := result.tables.get("curves")) is None or curves["estimate"].isna().all():
        return None
    family, effects = FAMILIES[result.summary["family"]], result.tables["effects"]
    shown = list(curves.dropna(subset="estimate").groupby("column", sort=False))[:_MOST_CURVES]
    labels = effects.get("label", effects["column"]).fillna(effects["column"])
    label_of = dict(zip(effects["column"], labels, strict=True))
    across, down = min(len(shown), _CURVES_ACROSS), math.ceil(len(shown) / _CURVES_ACROSS)
    figure, placeholder = new_figure(max(6.5, 2.9 * across), 0.9 + 2.5 * down)
    placeholder.remove()
    for place, (column, points) in enumerate(shown):
        axes, null = figure.add_subplot(down, across, place + 1), float(family.has_log_link)
        values, reference = points["value"], points["reference"].iloc[0]
        axes.fill_between(values, points["lower"], points["upper"], color=BLUE, alpha=0.18, lw=0)
        axes.plot(values, points["estimate"], color=BLUE)
        axes.axhline(null, color=GREY, linewidth=0.8, zorder=0)
        axes.plot(reference, null, "o", color=BLUE, markerfacecolor="white", markersize=5)
        axes.set_xlabel(f"{shortened(label_of[column])} (reference {reference:g})")
        if place % across == 0:
            axes.set_ylabel(f"Adjusted {family.effect.lower()} (95% band)")
        if family.has_log_link:
            axes.set_yscale("log")
            _tick_ratios(axes.yaxis, *axes.get_ylim())
    figure.suptitle(title_of(result), x=0.01, ha="left", fontsize=10, wrap=True)
    return figure


def _tick_ratios(axis: "Axis", low: float, high: float) -> None:
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    is_narrow, is_wide = high / low < 6, high / low > 300
    decades = LogLocator(subs=(1,) if is_wide else (1, 2, 5))
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]) if is_narrow else decades)
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}")

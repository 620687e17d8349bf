"""The fit over the histogram, and the estimates side by side."""

import textwrap
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_GROUPS = 40
_LONGEST_LABEL = 45


def fit(result: Result) -> "Figure | None":
    """Draw the P-values that were fitted and what the model expects, if there was a fit."""
    summary, bins = result.summary, result.tables.get("histogram")
    if bins is None:
        return None
    figure, axes = new_figure()
    edges = np.append(bins["p_from"], bins["p_to"].iloc[-1])
    widths = np.diff(edges)
    per_hundredth = bins.div(100 * widths, axis="index")
    bars = partial(axes.bar, edges[:-1], width=widths, align="edge", color=BLUE, ec="white")
    heights = per_hundredth["count"]
    bars(heights, label="Reported as a value")
    if "from_bounds" in bins:
        bounds, label = per_hundredth["from_bounds"], "Reported as “P < …”, shared out by the fit"
        bars(bounds, bottom=heights, alpha=0.4, label=label)
        heights = heights + bounds
    axes.stairs(per_hundredth["expected"], edges, baseline=None, color="black", label="The fit")
    if "expected_null" in bins:
        label = f"Its true nulls ({summary['swfdr']:.1%})"
        null = per_hundredth["expected_null"]
        axes.stairs(null, edges, baseline=None, color=ORANGE, linewidth=2, label=label)

    # The smallest P-values would dwarf the bins in which the fit can be judged.
    top = 1.5 * max(heights.iloc[1:].max(), per_hundredth["expected"].iloc[1:].max())
    if heights.iloc[0] > 1.5 * top:
        axes.set_ylim(0, top)
        found, expected = 100 * widths[0] * heights.iloc[0], bins["expected"].iloc[0]
        note = f" ← Cut off: {found:,.0f} reports, where the fit expects {expected:,.0f}"
        axes.text(edges[1], top, note, va="top")
    axes.set(xlim=(0, edges[-1]), xlabel="P-value", ylabel="Reports per 0.01 of P")
    axes.set_title(f"The {summary['model']} model, fitted to {summary['n_used']:,} P-values")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def groups(result: Result) -> "Figure | None":
    """Draw each group's estimate and interval, if any group has one."""
    summary, table = result.summary, result.tables.get("groups")
    if table is None or (fitted := table.dropna(subset="swfdr")).empty:
        return None
    shown = fitted.nlargest(_MOST_GROUPS, "n_used").sort_index()
    figure, axes = new_figure(height=1.4 + 0.25 * len(shown))
    rows = np.arange(len(shown))
    axes.hlines(rows, shown["swfdr_lower"], shown["swfdr_upper"], color=BLUE)
    axes.plot(shown["swfdr"], rows, "o", color=BLUE, clip_on=False)
    if summary["swfdr"] is not None:
        axes.axvline(summary["swfdr"], color=GREY, linestyle=":", label="All together")
        figure.legend(loc="outside upper right")
    names = [textwrap.shorten(name, _LONGEST_LABEL, placeholder="…") for name in shown["group"]]
    axes.set_yticks(rows, names)
    axes.xaxis.set_major_formatter("{x:.0%}")
    counted = "Underpowered" if summary["model"] == "normal" else "True nulls"
    xlabel = f"{counted} among significant results, with {100 * summary['level']:g}% intervals"
    axes.set(xlim=(0, None), ylim=(len(shown) - 0.5, -0.5), xlabel=xlabel)
    cut = f": the largest {len(shown)} of {len(fitted):,}" if len(shown) < len(fitted) else ""
    axes.set_title(f"By {summary['by']}{cut}")
    return figure

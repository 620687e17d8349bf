"""The chance of success against the size of the replication."""

from typing import TYPE_CHECKING

from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def curve(result: Result) -> "Figure":
    """Draw the chance at each size, with the chance that is wanted and the most there can be."""
    summary, points = result.summary, result.tables["curve"]
    ratio, wanted, limit = points["size_ratio"], summary["chance"], summary["chance_limit"]
    figure, axes = new_figure()
    axes.plot(ratio, points["chance"], color=BLUE, linewidth=2, label="With this prior")
    if "flat_chance" in points:
        axes.plot(ratio, points["flat_chance"], color=GREY, label="With a flat prior")
    axes.axhline(limit, color=BLUE, linestyle=":", label=f"The limit ({limit:.1%})")
    axes.axhline(wanted, color=ORANGE, linestyle="--", label=f"Wanted ({100 * wanted:g}%)")
    if summary["size_ratio"] is not None:
        axes.plot(summary["size_ratio"], wanted, "o", color=ORANGE)
    axes.set(xscale="log", xlim=(ratio.min(), ratio.max()), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.set_xlabel("Size of the replication, as a multiple of the study's")
    mean = "" if summary["n_used"] == 1 else f", on average over {summary['n_used']:,} findings"
    axes.set_title(f"Chance of replicating at P ≤ {summary['alpha']:g}{mean}")
    figure.legend(loc="outside lower center", ncols=4)
    return figure

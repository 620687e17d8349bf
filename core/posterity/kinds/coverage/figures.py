"""A hundred intervals, with the misses marked."""

from typing import TYPE_CHECKING

from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.notation import format_chance
from posterity.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "right": "The right prior",
    "assumed": "The assumed prior",
    "flat": "A flat prior (the P-interval)",
    "bonferroni": "The Bonferroni P-interval",
}


def hundred(result: Result) -> "Figure":
    """Draw the same hundred studies once for each way of making their intervals."""
    examples, overall = result.tables["examples"], result.tables["coverage"]
    figure, unused = new_figure(width=7.5, height=1.0 + 1.9 * len(overall))
    unused.remove()
    panels = figure.subplots(len(overall), sharex=True, sharey=True)
    for axes, name, share in zip(panels, overall["interval"], overall["coverage"], strict=True):
        rows = examples[examples["interval"] == name]
        hits, misses = rows[rows["covered"]], rows[~rows["covered"]]
        for part, colour, marker, label in (
            (hits, BLUE, ".", "Replication, covered"),
            (misses, ORANGE, "x", "Replication, missed"),
        ):
            axes.vlines(part["study"], part["z_lower"], part["z_upper"], color=colour, alpha=0.45)
            axes.plot(part["study"], part["z_rep"], marker, color=colour, ms=4, label=label)
        axes.plot(rows["study"], rows["z"], "_", color="black", ms=3, label="The study itself")
        axes.axhline(0, color=GREY, linewidth=0.5, zorder=0)
        in_the_long_run = format_chance(1 - share)
        title = f"{_TITLES[name]}: misses {len(misses)} here, and {in_the_long_run} in the long run"
        axes.set_title(title, fontsize=9)
        axes.set_ylabel("z")
    panels[-1].set(xlim=(0, 101), xlabel="Selected studies, in order of their statistic")
    level = f"{100 * result.summary['level']:g}%"
    figure.suptitle(f"{level} intervals for {result.summary['selection']}", x=0.01, ha="left")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure

"""What a coverage means, in sentences."""

from posterity.methods.coverage import CoverageResult, IntervalCoverage
from posterity.methods.coverage.selection import Selection
from posterity.notation import format_alpha, format_chance


def headline(selection: Selection, result: CoverageResult) -> str:
    """Return one sentence that sets the intervals against each other."""
    assumed = f"{_share(result.assumed)} under the assumed prior, " if result.assumed else ""
    return (
        f"Among {selected(selection)}, {100 * result.level:g}% intervals cover "
        f"{_share(result.flat)} of replications under a flat prior, "
        f"{assumed}and {_share(result.right)} under the right one."
    )


def selected(selection: Selection) -> str:
    """Return which studies were kept, as in `findings with P < 0.05`."""
    span, most = "", format_alpha(selection.p_max)
    if selection.p_min > 0:
        least = format_alpha(selection.p_min)
        span = f"{least} < P < {most}" if selection.p_max < 1 else f"P > {least}"
    elif selection.p_max < 1:
        span = f"P < {most}"
    if selection.best_of == 1:
        return f"findings with {span}" if span else "all findings, unselected"
    best = f"findings that are the best of {selection.best_of:,} tests"
    return f"{best} and have {span}" if span else best


def _share(interval: IntervalCoverage) -> str:
    share = format_chance(interval.coverage)
    return f"about {share}" if interval.coverage_se and share[0].isdigit() else share

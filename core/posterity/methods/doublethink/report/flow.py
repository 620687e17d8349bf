"""The flow of rows and columns, from the files to the discoveries. It quotes none of the data."""

from collections import Counter
from collections.abc import Collection

import pandas as pd

from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.prepare.design_info import DesignInfo, candidates_in_words
from posterity.methods.doublethink.prepare.encoding import RARE_FLAG

_FATES = {"excluded": "excluded beforehand", "forced": "adjusted for in every model"}


def flow_table(info: DesignInfo, discovered: Collection[str]) -> pd.DataFrame:
    """Return the table `flow`, in which each step's count comes off the first."""
    left_out = Counter(row.reason for row in info.rows_left_out)
    rows = {
        "in the files": info.n_rows + left_out.total(),
        **{f"left out: {reason}": count for reason, count in left_out.items()},
        "analysed": info.n_rows,
    }
    if info.n_cases is not None:
        rows[f"of which {'events' if FAMILIES[info.family].has_times else 'cases'}"] = info.n_cases

    reasons = {one.column: one.reason for one in info.changes if one.change == "dropped"}
    steps = [step for step in info.steps if step.action != "diagnoses"]
    tested = {*info.columns, *(step.column for step in steps if step.action == RARE_FLAG)}
    in_words = candidates_in_words(info.n_unscreened, info.screened.n_pairs, info.screened.n_flags)
    fates = Counter(
        f"dropped: {reasons.get(step.column, 'too rare, or unnamed')}"
        if step.action == "dropped"
        else _FATES.get(step.action, "the outcome, id and study design")
        for step in steps
        if step.column not in tested
    )
    n_tested = len(steps) - fates.total()
    columns = {
        "in the files": len(steps),
        **dict(sorted(fates.items(), key=lambda fate: not fate[0].startswith("the outcome"))),
        f"tested, as {in_words}": n_tested,
        "of which in a discovery": len(discovered),
    }
    flow = [
        (unit, step, count)
        for unit, counts in (("rows", rows), ("columns", columns))
        for step, count in counts.items()
    ]
    return pd.DataFrame(flow, columns=["unit", "step", "count"])

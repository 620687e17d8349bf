"""Doublethink: which of many correlated variables directly affect an outcome?"""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from posterity.methods.doublethink.analysis import plan_analysis
from posterity.methods.doublethink.model.families import (
    FamilyName,
)
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.preparation import parse_call
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.stages import OnProgress, run_here

__all__ = ["DoublethinkResult", "doublethink"]


def doublethink(
    table: pd.DataFrame,
    outcome: str,
    *,
    family: FamilyName | None = None,
    exclude: Sequence[str] = (),
    force: Sequence[str] = (),
    group: Sequence[Sequence[str]] = (),
    extend: DoublethinkResult | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> DoublethinkResult:
    """Test every column of a table for a direct effect on one of them, averaging over models.

    Each variable and group gets posterior odds, which control the Bayesian false discovery rate,
    and the P-value that they imply, which controls the familywise error rate.

    By default the model allows curves and fills gaps. Each discovery must also pass a confirmation
    test. Effects are direct ones, given the other columns, and not total or causal ones.

    Args:
        table: One row for each person or unit. Text and categories become indicators.
        outcome: The column to explain.
        family: By default binomial (logistic) for two values, and otherwise gaussian.
        exclude: Columns to leave out.
        force: Covariates to adjust for in every model.
        group: Sets of variables to test together. A factor's name stands for all its levels.
        extend: A sampled result for the same table and prior, whose chains are carried on.
        on_progress: Told the share that is done, and what is going on.
        **options: The command's other options. For the table, and for more tables such as
            `outcomes` and `diagnoses`: see docs/cohorts.md. `cluster` names rows that belong
            together, and `recipe="paper"` gives the published model. For the prior and threshold:
            `mu` or `expected_size`, `h`, and one of `tau`, `fdr` and `fwer`.
            For the table `effects`: `reference={"smoking": "never"}` and `per={"age": 10}`.
            For the computation: `method`, `target_se`, `max_draws`, `large_odds`, `seed`.

    Raises:
        InputError: If the table or an option is at fault.

    References:
        Fryer, Arning and Wilson, arXiv:2312.17566, for the theory. Arning, Fryer and Wilson,
        PNAS 2026, for the preparation of the table.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> result = doublethink(table, "target")
        >>> result.discoveries["discovery"].tolist()
        ['bmi', 's5 (or s1)', 'bp']
        >>> result.effects[["column", "level", "adjusted"]].values[0].tolist()
        ['bmi', 'per 5', '27.3 (20.0 to 34.6)']
        >>> result.test_groups(["s1", "s2", "s3", "s4"])["pip"].round(3).tolist()
        [0.877]
    """
    named = {"family": family, "exclude": exclude, "force": force, "group": group}
    files, checked = parse_call(Options, table, {"outcome": outcome, **named, **options})
    earlier = extend.attachments if extend else None
    return run_here(plan_analysis(files, checked, earlier), on_progress=on_progress)

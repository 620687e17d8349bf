"""Do Doublethink's stated error rates hold for a table? Simulate outcomes on it, and count."""

from typing import Any

import pandas as pd

from posterity.methods.doublethink.calibration.rates import CalibrationResult
from posterity.methods.doublethink.calibration.stages import plan_calibration
from posterity.methods.doublethink.options import CalibrationOptions
from posterity.methods.doublethink.prepare.preparation import parse_call
from posterity.stages import OnProgress, run_here

__all__ = ["CalibrationResult", "calibrate"]


def calibrate(
    table: pd.DataFrame,
    outcome: str,
    *,
    repeats: int = 1000,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> CalibrationResult:
    """Measure the error rates and power of `doublethink` on a table's own variables.

    Each repeat draws a new outcome with known effects, and analyses it. The real outcome gives the
    baseline, the forced covariates' effects and the noise: its skew, dispersion, unequal spread
    and clustering.

    Args:
        table: As for `doublethink`.
        outcome: The column that the simulated outcomes stand in for.
        repeats: How many outcomes to draw.
        on_progress: Told the share that is done, and what is going on.
        **options: The effects, of which there are none by default: `effect` maps variables to
            sizes in their own units, and those in `real` get the strength `z`. Also `seed`, and
            the options of `doublethink` for the table, the prior and the threshold.

    Raises:
        InputError: If the table or an option is at fault.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> table = load_diabetes(as_frame=True, scaled=False).frame
        >>> result = calibrate(table, "target", real=["bmi"], z=10, repeats=20)
        >>> result.rate("power").estimate
        1.0
    """
    keywords = {"outcome": outcome, "repeats": repeats, **options}
    files, checked = parse_call(CalibrationOptions, table, keywords)
    return run_here(plan_calibration(files, checked), on_progress=on_progress)

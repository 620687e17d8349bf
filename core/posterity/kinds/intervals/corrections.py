"""A table's own estimates, corrected for the winner's curse."""

from typing import Any

import numpy as np

from posterity.methods.replication.answer import IntervalsResult
from posterity.scans import PValues


def effect_columns(tests: PValues, answer: IntervalsResult) -> dict[str, Any]:
    """Return the estimates and their alleles, and under a mixture prior their posterior means."""
    given = {name: getattr(tests, name) for name in ("effect", "effect_allele", "other_allele")}
    columns = {name: values for name, values in given.items() if values is not None}
    effect, corrected, spread = tests.effect, answer.stat_corrected, answer.stat_corrected_sd
    if effect is None or corrected is None or spread is None:
        return columns
    # The estimate over its statistic is the SE that agrees with the P-value, and has the sign.
    per_unit = np.divide(effect, answer.stat, out=np.zeros_like(effect), where=answer.stat != 0)
    if tests.se is not None:
        # Near 0, rounding swamps that ratio.
        sign = np.where(per_unit < 0, -1, 1)
        per_unit = np.where((np.abs(answer.stat) < 1) & (tests.se > 0), sign * tests.se, per_unit)
    columns["effect_corrected"] = per_unit * corrected
    columns["effect_corrected_sd"] = np.where(per_unit == 0, np.nan, np.abs(per_unit) * spread)
    roles = tests.roles
    if "odds_ratio" in roles.evidence or "effect" not in roles.columns:
        columns["odds_ratio_corrected"] = np.exp(columns["effect_corrected"])
    return columns

"""Intervals in words, and a table's own estimates corrected for the winner's curse."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from posterity.kinds._replication.report import a_percent
from posterity.methods.intervals import IntervalsResult
from posterity.methods.replication.model import ReplicationModel
from posterity.notation import format_chance, format_log10
from posterity.references import Paragraph
from posterity.scans import PValues

COLUMNS_READ = ("id", "log10_p", "log10_p_lower", "log10_p_upper", "prob_significant")


def headline(model: ReplicationModel, level: float, used: pd.DataFrame) -> str:
    """Return one sentence on the rows that have an interval."""
    best = used.iloc[int(np.argmax(used["prob_significant"]))]
    ends = f"{format_log10(best['log10_p_lower'])} and {format_log10(best['log10_p_upper'])}"
    ends = ends.replace(">", "over ")
    sided = "one-sided " if model.distribution.signed else ""
    interval = f"{a_percent(level)} chance of a {sided}P-value between {ends}"
    chance = format_chance(best["prob_significant"])
    threshold = f"P ≤ {model.alpha:g}"
    if len(used) == 1:
        return f"A replication has {interval}, and its chance of {threshold} is {chance}."
    expected = used["prob_significant"].sum()
    return (
        f"About {expected:,.{int(expected < 10)}f} of these {len(used):,} findings should "
        f"replicate at {sided}{threshold}; the likeliest, {best['id']} ({chance}), has {interval}."
    )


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


def method(options: object, summary: Mapping[str, Any]) -> Paragraph:
    """Return the sentence for a methods section."""
    source = "Cumming 2008" if summary["prior"] == "flat" else "Vsevolozhskaya et al. 2017"
    return Paragraph(
        f"We computed {100 * summary['level']:g}% prediction intervals for the one-sided P-value "
        f"of a replication ({source}), from {('one', 'two')[summary['sides'] - 1]}-sided P-values "
        f"of {summary['family']} tests, and the chance that it is at most {summary['alpha']:g}.",
        cites=(source,),
    )

"""From a table of reports to the estimates of a result, for all of them and for each group."""

import math
from typing import Any

import numpy as np
import pandas as pd

from posterity.kinds.swfdr.options import Fit, SwfdrParameters
from posterity.methods.swfdr.beta_uniform import SwfdrResult
from posterity.methods.swfdr.eligibility import TooFewReportsError
from posterity.methods.swfdr.normal import NormalSwfdrResult
from posterity.methods.swfdr.reports import (
    ABOVE,
    BELOW,
    EQUAL,
    Reports,
    apparent_decimals,
    paper_numbers,
)
from posterity.methods.swfdr.resampling import count_papers

_UNKNOWN_GROUP = "(not given)"
_RATE = ("swfdr", "swfdr_lower", "swfdr_upper")
_WORST_CASE = ("worst_case", "worst_case_lower", "worst_case_upper")


def reports_of(audit: pd.DataFrame) -> Reports:
    """Return an audit table's reports. One that is left out keeps its place, with no number."""
    log_p = audit["log10_p"].where(audit["left_out"].isna()).to_numpy(np.float64) * math.log(10)
    is_from_text = "decimals" in audit
    papers = audit["record" if is_from_text else "id"]
    return Reports(
        log_p=log_p,
        relation=np.select([audit["relation"] == sign for sign in "<>"], [BELOW, ABOVE], EQUAL),
        decimals=audit["decimals"].to_numpy(np.int64, na_value=0)
        if is_from_text
        else apparent_decimals(log_p),
        papers=paper_numbers(papers) if papers.notna().any() else None,
    )


def estimate(reports: Reports, options: SwfdrParameters) -> tuple[Fit | None, dict[str, Any]]:
    """Return a fit if one can be made, and the numbers that a group and the whole both show."""
    usable = reports.take(np.asarray(options.left_out(reports).isna()))
    numbers: dict[str, Any] = dict.fromkeys(_rates(options))
    numbers |= {"n_used": len(usable), "n_papers": count_papers(usable.papers)}
    try:
        fit = options.fit(reports)
    except TooFewReportsError as error:
        return None, numbers | {"interval_method": None, "no_estimate": str(error)}
    numbers.update(zip(_RATE, (fit.swfdr, *(fit.interval or ())), strict=True))
    if isinstance(fit, NormalSwfdrResult):
        worst = fit.worst_case, *(fit.worst_case_interval or ())
        numbers.update(zip(_WORST_CASE, worst, strict=True))
    return fit, numbers | {"interval_method": fit.interval_method, "no_estimate": None}


def details(fit: Fit) -> dict[str, Any]:
    """Return the fitted model's own numbers."""
    if isinstance(fit, SwfdrResult):
        return {name: getattr(fit, name) for name in ("likelihood", "a", "b", "log_likelihood")}
    derived = ("mu", "sigma", "tau", "share_significant", "observed_share", "rate_wrong_sign")
    return {
        "window": fit.window,
        **{name: getattr(fit.literature, name) for name in derived},
        "log_likelihood": fit.log_likelihood,
    }


def by_group(reports: Reports, groups: "pd.Series[str]", options: SwfdrParameters) -> pd.DataFrame:
    """Return a row of estimates for each group, in the order of their names."""
    names = groups.fillna(_UNKNOWN_GROUP)
    # Databases differ in a journal's capitals, accents and full stops: "Br. Med. J.", "BR MED J".
    keys = names.str.normalize("NFKC").str.casefold().str.replace(r"\.( |$)", r"\1", regex=True)
    members = names.groupby(keys).indices
    rows = [
        {"group": names.iloc[rows[0]], **estimate(reports.take(np.asarray(rows)), options)[1]}
        for _, rows in sorted(members.items())
    ]
    types = {"group": "str", **dict.fromkeys(_rates(options), "float64"), "n_used": "int64"}
    types |= {"n_papers": "Int64", "interval_method": "str", "no_estimate": "str"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _rates(options: SwfdrParameters) -> tuple[str, ...]:
    return _RATE + _WORST_CASE if options.model == "normal" else _RATE

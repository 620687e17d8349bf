"""One result as a paper prints it, such as `t(28) = 2.2` or `OR 1.14 (95% CI 1.00 to 1.30)`."""

import math
import re
from dataclasses import dataclass

import numpy as np
from scipy import special

from posterity.errors import InputError
from posterity.numerics import DistributionName
from posterity.numerics.log_p import parse_log_p, two_sided_log_p
from posterity.numerics.tails import chi2_log_sf, f_log_sf

_LONGEST = 200
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?"
_REST = r"(?:[,;] ?[a-zη].*|\.)?"  # such as ", p = .04", which the statistic gives more exactly
_STATISTIC = re.compile(
    rf"(?P<name>z|t|f|r|chi2|chisq|chi-squared?|χ2|x2) ?(?:[(\[](?P<df>{_NUMBER})"
    rf"(?:, ?(?:n ?= ?[\d,]+|(?P<df2>{_NUMBER})))?[)\]])? ?= ?(?P<value>{_NUMBER}){_REST}"
)
_INTERVAL = re.compile(
    rf"(?P<name>[a-zβ ]{{1,30}}?) ?[=:,]? ?(?P<value>{_NUMBER})[,;]? ?[(\[]? ?"
    rf"(?:(?P<level>\d\d(?:\.\d+)?) ?% ?(?:ci|confidence interval)[:,=]? ?)?[(\[]?"
    rf"(?P<lower>{_NUMBER}) ?(?:to|-|,|;) ?(?P<upper>{_NUMBER})[)\]]{{0,2}}{_REST}"
)
_WITH_SE = re.compile(
    rf"(?:b|β|beta|estimate|effect) ?=? ?(?P<value>{_NUMBER})[,;]? ?\(?se ?=? ?(?P<se>{_NUMBER})\)?"
    + _REST
)
_RATIO = re.compile(
    r"(?:adjusted |a)?(?:or|hr|rr|irr|(?:odds|hazard|risk|rate) ratio|relative risk)"
)
_DIFFERENCE = re.compile(r"b|β|beta|estimate|effect|d|md|smd|(?:mean )?difference")
_TYPOGRAPHY = str.maketrans("−–—·²₀₁₂₃₄₅₆₇₈₉", "---.20123456789")
_EXAMPLES = "0.03, 5e-8, z = 2.5, t(28) = 2.2, F(3, 44) = 4.1 or OR 1.14 (95% CI 1.00 to 1.30)"


@dataclass(frozen=True, kw_only=True)
class TypedResult:
    """Only a plain P-value has no family."""

    log_p: float
    """Its natural logarithm. From a z or t statistic, or an estimate, it is two-sided."""
    family: DistributionName | None = None
    df: tuple[float, ...] = ()
    is_negative: bool = False
    effect: float = math.nan
    se: float = math.nan


def parse_typed(text: str) -> TypedResult:
    """Return what a P-value, a test statistic, or an estimate with its interval or SE, says."""
    typed = " ".join(text.translate(_TYPOGRAPHY).casefold().split())
    if not re.match(r"[^\W\d]", p := re.sub(r"(?i)^p\s*=\s*", "", text.strip())):
        return TypedResult(log_p=parse_log_p(p))
    if len(typed) <= _LONGEST:
        if match := _STATISTIC.fullmatch(_with_plain_df(typed)):
            return _from_statistic(match, text)
        if match := _WITH_SE.fullmatch(typed):
            return _from_estimate(float(match["value"]), float(match["se"]), text)
        if match := _INTERVAL.fullmatch(typed):
            return _from_interval(match, text)
    raise _refusal(text, f"is not a P-value or a test. Write one as {_EXAMPLES}")


def _with_plain_df(typed: str) -> str:
    """Return `t(28)` for `t28`, whose subscript was lost, and `t(1234)` for `t(1,234)`."""
    typed = re.sub(r"^([tf]) ?_?(\d[\d.]*(?:, ?\d[\d.,]*)?)(?= ?=)", r"\1(\2)", typed)
    # F has two, so only a second comma can part thousands.
    return re.sub(r"^((?:[tr] ?[(\[]|f ?[(\[]\d+, ?)\d{1,3}),(\d{3}[)\]])", r"\1\2", typed)


def _from_statistic(match: re.Match[str], text: str) -> TypedResult:
    name, value = match["name"], float(match["value"])
    df = tuple(float(number) for number in (match["df"], match["df2"]) if number)
    wanted = {"z": 0, "f": 2}.get(name, 1)
    if len(df) != wanted or any(number < 1 for number in df):
        example = ("z = 2.5", f"{name}(28) = 0.4", "F(3, 44) = 4.1")[wanted]
        raise _refusal(text, f"needs {wanted} degrees of freedom in brackets, as in {example}")
    if name == "r":
        if abs(value) >= 1:
            raise _refusal(text, "is not a correlation, which lies between −1 and 1")
        name, value = "t", value * math.sqrt(df[0] / (1 - value**2))
    x, dfs = np.array([value]), [np.array([number]) for number in df]
    if name in ("z", "t"):
        log_p = float(two_sided_log_p(x, *dfs)[0])
        return TypedResult(log_p=log_p, family="t" if df else "z", df=df, is_negative=value < 0)
    if value < 0:
        raise _refusal(text, "is negative, which this statistic never is")
    if name == "f":
        return TypedResult(log_p=float(f_log_sf(x, *dfs)[0]), family="f", df=df)
    return TypedResult(log_p=float(chi2_log_sf(x, *dfs)[0]), family="chi2", df=df)


def _from_interval(match: re.Match[str], text: str) -> TypedResult:
    name = match["name"].strip()
    values = np.array([float(match[part]) for part in ("value", "lower", "upper")])
    if not values[1] <= values[0] <= values[2]:
        raise _refusal(text, "has an estimate outside its own interval")
    if _RATIO.fullmatch(name):
        if values[1] <= 0:
            raise _refusal(text, "has a ratio that is not above 0")
        values = np.log(values)
    elif not _DIFFERENCE.fullmatch(name):
        raise _refusal(text, "could be a ratio or a difference. Begin it with OR, or with beta")
    z = float(special.ndtri(0.5 + float(match["level"] or 95) / 200))
    se = float(values[2] - values[1]) / (2 * z) if z else 0.0
    return _from_estimate(float(values[0]), se, text)


def _from_estimate(estimate: float, se: float, text: str) -> TypedResult:
    if se <= 0:
        raise _refusal(text, "has no uncertainty, so it gives no P-value")
    log_p = float(two_sided_log_p(np.array([estimate / se]))[0])
    return TypedResult(log_p=log_p, family="z", is_negative=estimate < 0, effect=estimate, se=se)


def _refusal(text: str, fault: str) -> InputError:
    return InputError(f"{text[:_LONGEST]!r} {fault}.", field="p")

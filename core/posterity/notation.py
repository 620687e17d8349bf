"""Numbers as readers see them."""

import math
import re
from collections.abc import Mapping, Sequence

_MOST_EXACT_DIGITS = 5
_MOST_NAMED = 5


def format_log10(log10_value: float, digits: int = 2) -> str:
    """Return the number with this logarithm, even beyond a float's range, as in `7.0e-641`."""
    if -3 <= log10_value < digits:
        rounded = float(f"{10**log10_value:.{digits}g}")
        # A probability just short of 1 must not read as a certainty.
        if rounded == 1 and log10_value < 0:
            return f">0.{'9' * digits}"
        return f"{rounded:.0f}" if rounded >= 10 ** (digits - 1) else f"{rounded:#.{digits}g}"
    exponent = math.floor(log10_value)
    mantissa, _, carry = f"{10 ** (log10_value - exponent):.{digits - 1}e}".partition("e")
    return f"{mantissa}e{exponent + int(carry)}"


def format_alpha(alpha: float) -> str:
    """Return a threshold to three digits, without the zeros that end `5.00e-8`."""
    mantissa, e, exponent = format_log10(math.log10(alpha), 3).partition("e")
    return mantissa.rstrip("0").rstrip(".").replace(">", "") + e + exponent


def format_percent(share: float) -> str:
    """Return a probability as a percentage that never rounds to none or all."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.0%}" if 0.1 <= share <= 0.99 or share in (0, 1) else f"{share:.1%}"


def format_chance(chance: float) -> str:
    """Return as a percentage a probability that is never certain, even where it is 0 or 1."""
    return format_percent(min(max(chance, 1e-9), 1 - 1e-9))


def some_of(names: Sequence[str]) -> str:
    """Return the first few names, and how many more there are."""
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def count_of(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, as in `1 test` and `3,170 tests`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_value(value: object) -> str:
    """Return a value of no particular sort, to three digits unless it is exact."""
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return _exactly(value) or _three_digits(value)
        case list() | tuple():
            return ", ".join(map(format_value, value))
        case Mapping():
            return ", ".join(f"{key} = {format_value(item)}" for key, item in value.items())
    return str(value)


def format_to_decimals(value: float, decimals: int) -> str:
    """Return a number down to this decimal place, with an exponent if it is tiny or huge."""
    if 0.001 <= abs(value) < 1e9:
        return f"{value:,.{decimals}f}"
    return _with_exponent(value, decimals + math.floor(math.log10(abs(value))) + 1)


def format_interval(estimate: float, lower: float, upper: float) -> str | None:
    """Return `2.23 (1.81 to 2.74)`, with the digits that tell the three apart. None for NaN."""
    if math.isnan(estimate + lower + upper):
        return None
    nearest = min(estimate - lower, upper - estimate) or 1.0
    decimals = -math.floor(math.log10(nearest))
    decimals = max(decimals, 2 if abs(estimate) < 10 else 1 if abs(estimate) < 100 else 0)
    middle, low, high = (
        f"{value:,.{decimals}f}"
        if round(value, decimals) and abs(value) < 1e9 and decimals < 7
        else f"{value:z.{3 if round(value, decimals) else 1}g}"
        for value in (estimate, lower, upper)
    )
    return f"{middle} ({low} to {high})"


def _exactly(value: float) -> str | None:
    """Return a short number, such as a setting, as typed. Trailing zeros would look measured."""
    short = float(f"{value:.{_MOST_EXACT_DIGITS}g}")
    if not math.isclose(value, short, rel_tol=1e-14) or value < 1 == short:
        return None
    if not value or 0.001 <= abs(value) < 1e9:
        return f"{value:,.10g}"
    return re.sub(r"\.?0*e", "e", _with_exponent(value, _MOST_EXACT_DIGITS))


def _with_exponent(value: float, digits: int) -> str:
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    return f"{mantissa}e{int(exponent)}"


def _three_digits(value: float) -> str:
    if 0.9995 <= value < 1:
        return ">0.999"
    if not 0.001 <= abs(value) < 1e9:
        return _with_exponent(value, 3)
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"

"""Numbers as readers see them."""

import math
import re
from collections.abc import Mapping, Sequence

_MOST_EXACT_DIGITS = 5
_MOST_NAMED = 5
# Chances that are inferred, and so are 0 or 1 only because a float or a sample ran out.
_CHANCE = re.compile(r"prob_\w+|chance_\w+|pip|idealistic|posterior_probability|power_at_alpha")
# These can be 1 exactly.
_NEVER_ZERO = ("lfdr", "p_heterogeneity")
_LEAST_CHANCE_ERROR = 1e-4  # a tenth of the last digit that a chance is shown to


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


def format_value(name: str, value: object) -> str:
    """Return one of a result's values, to three digits unless exact. `log10_x` is shown as x."""
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case float() | int() if "log10_" in name:
            return format_log10(value)
        case float() if value in (0, 1) and _CHANCE.fullmatch(name):
            return ">0.999" if value else "<0.001"
        case 0 if name in _NEVER_ZERO:
            return "<0.001"
        case float() if name.endswith("pip_se") and 0 < value < _LEAST_CHANCE_ERROR:
            return f"<{_LEAST_CHANCE_ERROR}"
        case int():
            return f"{value:,}"
        case float():
            return _exactly(value) or _three_digits(value)
        case list() | tuple():
            return ", ".join(format_value(name, item) for item in value)
        case Mapping():
            return ", ".join(f"{key} = {format_value(key, item)}" for key, item in value.items())
    return str(value)


def format_values(record: Mapping[str, object]) -> dict[str, str]:
    """Return a summary's or a row's values, with the digits that its intervals call for.

    If three digits would blur `x_lower` and `x_upper`, they and the numbers between them get
    enough to show the interval's width to two.
    """
    texts = {name: format_value(name, value) for name, value in record.items()}
    numbers = {
        name: value
        for name, value in record.items()
        if isinstance(value, float) and "log10_" not in name
    }
    for name, lower in numbers.items():
        if not name.endswith("lower"):
            continue
        width = numbers.get(name.removesuffix("lower") + "upper", lower) - lower
        if 0 < width < abs(lower) / 10:
            decimals = max(1 - math.floor(math.log10(width)), 0)
            inside = (key for key, value in numbers.items() if 0 <= value - lower <= width)
            texts |= {key: _to_decimals(numbers[key], decimals) for key in inside}
    return texts


def _to_decimals(value: float, decimals: int) -> str:
    if 0.001 <= abs(value) < 1e9:
        return f"{value:,.{decimals}f}"
    return _with_exponent(value, decimals + math.floor(math.log10(abs(value))) + 1)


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

"""Numbers and times as a journal would print them. All of it is plain text."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from posterity.columns import Column, Columns, format_row
from posterity.notation import count_of

_EXPONENT = re.compile(r"(?<![\w.:,-])(-?\d(?:\.\d+)?)e([-+]?)0*(\d+)(?!\w)")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+")
_WHOLE_PART = re.compile(r"([<>−] ?)?[\d,]*")
_STARTS_WITH_A_WORD = re.compile(r"(?!(tau|rho)\b)([a-z]{3,}\b(?!:)|[a-z]{1,2} [a-z]{2})")
_UNITS_OF_TIME = (("day", 86_400), ("hour", 3600), ("minute", 60))


def prose(text: str) -> str:
    """Return a sentence with 3.3e-6 as 3.3 × 10⁻⁶. A name such as 4e12 is left as it is."""
    return _EXPONENT.sub(lambda it: _power(it) if it[2] or "." in it[1] else it[0], text)


def value(item: object, column: Column | str = "") -> str:
    """Return a value that stands alone."""
    return values({"": column}, {"": item})[""]


def values(columns: Columns, record: Mapping[str, object]) -> dict[str, str]:
    """Return the values of a row or a summary. Text is never touched."""
    return {
        name: number(text) if isinstance(record[name], float | int) else text
        for name, text in format_row(columns, record).items()
    }


def number(text: str) -> str:
    """Return text that is known to be a number, or a bound on one."""
    return _EXPONENT.sub(_power, text).replace("-", "−")


def as_text(value: object) -> str:
    """Return an option's value in full, as it is typed into a form."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return repr(value).removesuffix(".0")
        case dict():
            return "\n".join(f"{key}={as_text(item)}" for key, item in value.items())
        case list():
            return ("\n" if value and isinstance(value[0], list) else ",").join(map(as_text, value))
    return str(value)


def paddings(numbers: Sequence[str]) -> list[str]:
    """Return what to put, unseen, before each number so that their decimal points line up."""
    wholes = [_whole_part(text) for text in numbers]
    widest = max(wholes, key=len, default="")
    return [widest[: len(widest) - len(whole)] if whole else "" for whole in wholes]


def upper_first(text: str) -> str:
    """Return a label as it starts a line. A symbol, such as pi0 or q, keeps its case."""
    if text in ("id", "sd", "se"):
        return text.upper()
    return text[0].upper() + text[1:] if _STARTS_WITH_A_WORD.match(text) else text


def duration(seconds: float) -> str:
    for unit, length in _UNITS_OF_TIME:
        if seconds >= 1.5 * length:
            return count_of(round(seconds / length), unit)
    return count_of(max(round(seconds), 1), "second")


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if seconds < 90:
        return "just now"
    return f"{duration(seconds)} ago" if seconds < 7 * 86_400 else f"{moment.day} {moment:%b %Y}"


def _power(found: re.Match[str]) -> str:
    if 100 <= abs(plain := float(found[0])) < 100_000 and plain.is_integer():
        return f"{plain:,.0f}"
    exponent = (found[2] + found[3]).translate(_SUPERSCRIPTS)
    return f"{found[1]}\N{NO-BREAK SPACE}×\N{NO-BREAK SPACE}10{exponent}"


def _whole_part(text: str) -> str:
    found = _WHOLE_PART.match(text)
    return found[0] if found else ""

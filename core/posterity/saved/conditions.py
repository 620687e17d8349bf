"""Conditions as they are typed, such as `pi0<0.9`, for picking runs or rows."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from posterity.errors import InputError

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_OTHER_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "<>": "!="}
_CONDITION = re.compile(r"([^<>=!≤≥≠]+)(<=|>=|==|!=|<>|[<>=≤≥≠])([^<>=].*)")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}
_LARGEST_EXPONENT = 307


@dataclass(frozen=True)
class Condition:
    """A name, a sign and a value. The value stays text until it is known what it is held to."""

    name: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "Condition":
        """Return the condition that a text spells."""
        found = _CONDITION.fullmatch(text.strip())
        if not found:
            message = f"Write {text!r} as a name, one of < <= > >= = != and a value, as in pi0<0.9."
            raise InputError(message, field="where")
        name, sign, value = (part.strip() for part in found.groups())
        condition = cls(name, _OTHER_SPELLINGS.get(sign, sign), value)
        if condition.is_bound and not condition.is_numeric:
            raise condition.complaint(f"{value!r} is not a number")
        return condition

    def __str__(self) -> str:
        return f"{self.name} {self.sign} {self.value}"

    @property
    def compare(self) -> Callable[[Any, Any], Any]:
        """The sign as a function, which also builds SQL and Arrow expressions."""
        return _COMPARISONS[self.sign]

    @property
    def is_bound(self) -> bool:
        return self.sign not in ("=", "!=")

    @property
    def is_numeric(self) -> bool:
        return self._exact is not None

    @property
    def number(self) -> float | None:
        """The value, if it is a number that a float can hold."""
        exact = self._exact
        fits = exact is not None and abs(exact.adjusted()) <= _LARGEST_EXPONENT
        return float(self.value) if fits else None

    @property
    def log10(self) -> float | None:
        """The value's logarithm, by which `p<1e-400` is a condition on `log10_p`."""
        exact = self._exact
        return None if exact is None or exact < 0 else float(exact.log10())

    @property
    def truth(self) -> bool | None:
        """The value, if it is yes or no."""
        return _TRUTHS.get(self.value.lower())

    def complaint(self, fault: str) -> InputError:
        return InputError(f"Cannot apply '{self}': {fault}.", field="where")

    @property
    def _exact(self) -> Decimal | None:
        try:
            float(self.value)  # which is stricter than Decimal
            exact = Decimal(self.value)
        except (ValueError, InvalidOperation):
            return None
        return exact if exact.is_finite() else None

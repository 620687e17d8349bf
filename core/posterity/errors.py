"""The one error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError

_MOST_NAMES_LISTED = 12


class InputError(ValueError):
    """Bad input. The message names the cause and the place; `field` is the option at fault."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field
        self.reasons: dict[str, str | None] = {}
        """What a model said of each field at fault, or None of one that was left empty."""

    @classmethod
    def from_validation(cls, error: ValidationError) -> "InputError":
        """Return pydantic's complaints in a user's words."""
        complaints, reasons = [], dict[str, str | None]()
        for problem in error.errors(include_url=False):
            place = ".".join(str(part) for part in problem["loc"])
            reason = problem["msg"].removeprefix("Value error, ").partition(", unable to parse")[0]
            if problem["type"] in ("int_parsing", "float_parsing") and "," in str(problem["input"]):
                reason += ", written as 2500 or 0.05, with no comma"
            reason = reason.replace("valid tuple", "list").replace("Tuple", "The list")
            complaints.append(f"{place}: {reason}" if place else reason)
            is_empty = problem["type"] == "missing" or problem.get("ctx") == {"min_length": 1}
            reasons[str(problem["loc"][0]) if place else ""] = None if is_empty else reason
        refusal = cls("; ".join(complaints), field=next(iter(reasons)) or None)
        refusal.reasons = reasons
        return refusal


def suggest(wanted: str, known: Iterable[str]) -> str:
    """Return a sentence that helps someone who asked for a name that does not exist."""
    names = list(known)
    if close := get_close_matches(wanted, names, n=1):
        return f"Did you mean {close[0]!r}?"
    if not names:
        return "There are none."
    more = ", …" if len(names) > _MOST_NAMES_LISTED else "."
    return f"There are: {', '.join(names[:_MOST_NAMES_LISTED])}{more}"

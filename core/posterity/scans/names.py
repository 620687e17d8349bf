"""What a table's columns could hold, going by their names."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from posterity.scans.roles import P_ROLES
from posterity.tables.table import Table

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])")
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Candidate:
    """A column that may have a role."""

    column: str
    role: str
    is_sure: bool = False
    """Whether its whole name, or the user, says so."""
    is_given: bool = False
    needs_proof: bool = False
    """Whether its name is so slight a hint that it must fit the other columns."""
    pattern: str | None = None
    """How to take it out of cells that hold several numbers."""

    @property
    def qualifier(self) -> frozenset[str]:
        """The words that say which test it belongs to, such as `meta` in `P_meta`."""
        return _qualifier(self.column)

    def kinship(self, other: "Candidate | None") -> float:
        """Return how alike two qualifiers are, from 0 to 1."""
        ours, theirs = self.qualifier, other.qualifier if other else frozenset()
        return len(ours & theirs) / len(ours | theirs) if ours | theirs else 1.0


def layout_of(table: Table) -> dict[str, Any]:
    """Return what is known of the program that wrote a table, which may be nothing."""

    def fits(layout: Mapping[str, Any]) -> bool:
        choices = ([names] if isinstance(names, str) else names for names in layout["signature"])
        return all(table.all_of(names) for names in choices)

    return next(filter(fits, _known()["layouts"]), {})


def usual_names(role: str, layout: Mapping[str, Any]) -> list[str]:
    """Return the whole names that a role goes by, best first."""
    return list(layout.get(role, _known()["usual"].get(role, ())))


def by_words(columns: Sequence[str]) -> Iterator[Candidate]:
    """Yield the columns whose names hold a word for a role, and those that an SE is named after."""
    named = {column: roles[0] for column in columns if (roles := roles_named_in(column))}
    for column, role in named.items():
        yield Candidate(
            column, "se" if role == "sd" else role, needs_proof=role in ("sd", "variance")
        )
    stems = {_qualifier(column) for column, role in named.items() if role == "se"} - {frozenset()}
    for column in columns if stems else ():
        if column not in named and _qualifier(column) in stems:
            yield Candidate(column, "effect", needs_proof=True)


def roles_named_in(column: str) -> list[str]:
    """Return each role that a name has a word for, the likeliest first."""
    words = words_of(column)
    roles = [role for role, pattern in _patterns().items() if pattern.search(words)]
    # An adjusted odds ratio is still one.
    is_estimate = roles[:1] == ["other"] and roles[1:] and roles[1] not in P_ROLES
    return roles[1:] if is_estimate else roles


def words_of(name: str) -> str:
    """Return `raw p value` for `Raw.PValue`."""
    return " ".join(_WORD_BREAK.sub(" ", name[:_LONGEST_NAME].replace("²", "2")).lower().split())


@lru_cache(4096)
def _qualifier(column: str) -> frozenset[str]:
    return frozenset(_vocabulary().sub(" ", words_of(column)).split())


@cache
def _known() -> dict[str, Any]:
    return tomllib.loads(files("posterity.scans").joinpath("layouts.toml").read_text("utf-8"))


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    words = _known()["words"]
    return {role: re.compile(rf"\b(?:{words[role]})\b") for role in words if role != "filler"}


@cache
def _vocabulary() -> re.Pattern[str]:
    patterns = (pattern for role, pattern in _known()["words"].items() if role != "other")
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")

"""Which columns are the original's and which the replication's, in a table that has both."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from posterity.scans.roles import ROLES
from posterity.tables import Table

_STEMS = {
    "p": ("p", "pvalue", "pval"),
    "log10_p": ("log10p",),
    "z": ("z", "zscore"),
    "effect": ("effect", "beta", "estimate", "b", "theta", "fis", "r", "d"),  # fis: Fisher's z
    "odds_ratio": ("or", "odds_ratio"),
    "se": ("se", "stderr", "standard_error", "se_fis"),
    "n": ("n", "sample_size"),
}
_ORIGINAL = ("orig", "original", "disc", "discovery")
_REPLICATION = ("rep", "repl", "replication")
_EVIDENCE = ({"p"}, {"log10_p"}, {"z"}, {"effect", "se"}, {"odds_ratio", "se"})
_SHARED = ("id", "test", "chromosome", "position")
_SUFFIX = "_rep"


@dataclass(frozen=True, kw_only=True)
class PairedColumns:
    """Each study's columns by role, in the form that the reader takes as `chosen`."""

    original: dict[str, str]
    replication: dict[str, str]

    @classmethod
    def find(cls, table: Table, chosen: Mapping[str, str]) -> "PairedColumns":
        """Find columns such as p_orig and p_rep, or po and pr. `chosen` has `p_rep` for one."""
        original: dict[str, str] = {}
        replication: dict[str, str] = {}
        for role, stems in _STEMS.items():
            found = _marked(table, stems, _ORIGINAL), _marked(table, stems, _REPLICATION)
            # A single letter marks a column only where its partner is there too.
            lettered = ((table.first_of([f"{s}o"]), table.first_of([f"{s}r"])) for s in stems)
            first, second = found if any(found) else next(filter(all, lettered), found)
            original |= {role: first} if first else {}
            replication |= {role: second} if second else {}
        for role, name in chosen.items():
            if role.endswith(_SUFFIX):
                replication[role.removesuffix(_SUFFIX)] = name and table.find(name, field="column")
            else:
                original[role] = name
        return cls(original=original, replication={r: c for r, c in replication.items() if c})

    @property
    def has_outcomes(self) -> bool:
        """Whether the table has the replications' results, and not just their sizes."""
        return any(roles <= self.replication.keys() for roles in _EVIDENCE)

    def replication_alone(self) -> dict[str, str]:
        """Return the replication's columns, such that none of the original's can stand in."""
        shared = {role: self.original[role] for role in _SHARED if role in self.original}
        return {role: "" for role in ROLES if role not in _SHARED} | shared | self.replication


def _marked(table: Table, stems: tuple[str, ...], marks: tuple[str, ...]) -> str | None:
    names = ((stem + mark, mark + stem) for stem, mark in product(stems, marks))
    return table.first_of(name for both in names for name in both)

"""Which rows are a variant's own test, where a program also prints its covariates'."""

from typing import Any

import numpy as np
import pandas as pd

from posterity.errors import InputError, suggest
from posterity.notation import some_of
from posterity.scans.roles import Roles

# The terms that PLINK and REGENIE give a variant itself. Any other is a covariate's.
_MAIN_TESTS = (
    *("ADD", "DOM", "REC", "HET", "GENO_2DF", "GENO", "ALLELIC"),
    *("ADD-CONDTL", "DOM-CONDTL", "REC-CONDTL"),
)


def other_tests(
    terms: "pd.Categorical[str] | None", wanted: str | None, roles: Roles, name: str
) -> Any:
    """Return which rows are of another term than the one that is wanted, or than the main one."""
    present = [] if terms is None else list(terms.categories)
    wanted = wanted and wanted.upper()
    if wanted is not None and wanted not in present:
        message = f"{name} has no rows whose TEST is {wanted!r}. {suggest(wanted, present)}"
        raise InputError(message, field="test")
    main = wanted or _main_test(present, roles, name)
    return [] if main is None else np.asarray(terms != main)


def _main_test(present: list[str], roles: Roles, name: str) -> str | None:
    """Return the term to keep, or None for a table whose column only says how a row was tested."""
    if "ADD" in present:
        return "ADD"
    own = [term for term in _MAIN_TESTS if term in present]
    has_terms = (roles.layout_name or "").startswith(("PLINK", "REGENIE"))
    candidates = own or (present if has_terms else [])
    if len(candidates) > 1:
        raise InputError(
            f"{name} has several tests of each variant: {some_of(sorted(present))}. "
            "Name the one to use with the option test.",
            field="test",
        )
    return own[0] if own else None

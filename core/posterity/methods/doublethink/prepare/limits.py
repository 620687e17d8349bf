"""How large a design may be, and what gives way in a table that is too wide."""

from collections import Counter

from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import degrees_of_freedom, observations_in
from posterity.methods.doublethink.prepare.design_builder import DesignBuilder
from posterity.methods.doublethink.prepare.design_info import Step

MOST_VARIABLES = 10_000
MOST_FIXED = 500
_MOST_TERMS = 15_000  # tested or not, as the products of every two are held in memory


def refuse_if_hopeless(builder: DesignBuilder) -> None:
    """Stop reading a table that would be too wide even without its curves."""
    if builder.n_required > MOST_VARIABLES + MOST_FIXED:
        raise _too_many_variables()


def make_room(builder: DesignBuilder, *, is_robust: bool) -> list[str]:
    """Drop the optional terms of a table that is too wide, and return the warning of it."""
    if builder.n_variables > MOST_VARIABLES:
        builder.drop_optional_terms(even_if_modelled=True)
        return ["The table is too wide for curves, so each number is a line."] if is_robust else []
    if len(builder.placed) > _MOST_TERMS and builder.drop_optional_terms(even_if_modelled=False):
        return [
            "The table is too wide for the confirmation test to adjust for curves and levels "
            "that are not variables."
        ]
    return []


def check_shape(design: Design, variables: list[str], steps: list[Step]) -> None:
    if not variables:
        unused = [f"{step.column!r} ({step.detail})" for step in steps if step.action == "dropped"]
        reasons = f" Preparation dropped {', '.join(unused[:10])}." if unused else ""
        raise InputError(f"No column is left to test.{reasons}")
    if len(variables) > MOST_VARIABLES:
        raise _too_many_variables()
    name, count = Counter(variables).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two variables would both be called {name!r}. Rename one column.")
    if design.n_fixed > MOST_FIXED:
        message = f"The forced covariates make more than the limit of {MOST_FIXED} columns."
        raise InputError(message, field="force")
    if degrees_of_freedom(design) < 2:
        raise InputError(f"With only {observations_in(design)}, no variable can be tested.")


def _too_many_variables() -> InputError:
    message = f"The table gives more than the limit of {MOST_VARIABLES:,} variables."
    return InputError(f"{message} Exclude some columns.", field="exclude")

"""The words that all of Doublethink's figures carry."""

from posterity.result import Result

LONGEST_NAME = 34


def title_of(result: Result) -> str:
    """Return a title that says what kind of effects these are, and whether to trust them."""
    caveat = "" if result.summary["converged"] else " (not converged)"
    outcome = shortened(result.summary["outcome"])
    return f"Direct effects on {outcome}, given the other columns: not total or causal{caveat}"


def shortened(name: str, longest: int = LONGEST_NAME) -> str:
    half = longest // 2  # both ends, since a level's name comes last
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"

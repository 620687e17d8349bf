"""The level of an interval: the chance that it holds what it is meant to."""

from posterity.errors import InputError

HIGHEST_LEVEL = 0.999999


def check_level(level: float) -> None:
    """Refuse a level whose quantiles cannot be found."""
    if not 0 < level <= HIGHEST_LEVEL:
        raise InputError(f"level lies above 0 and up to {HIGHEST_LEVEL}.", field="level")

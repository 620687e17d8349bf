"""Which columns the options set apart from the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass

from posterity.cohorts.cohort import Headers
from posterity.cohorts.directory import Directory
from posterity.cohorts.ukbiobank import later_instances
from posterity.errors import InputError
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.pair_names import TIMES


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The columns that the options name, as the table spells them."""

    excluded: list[str]
    forced: list[str]
    allowed: list[str]
    measured: list[str]
    cluster: str | None
    time: str | None
    entry: str | None
    exposure: str | None
    strata: list[str]
    repeats: dict[str, str]
    """The columns from a field's later visits, each with a column of its first."""

    @property
    def is_followed(self) -> bool:
        """Whether the outcome is events over a time."""
        return bool(self.time or self.exposure)

    @property
    def of_follow_up(self) -> dict[str, str]:
        """The columns that are part of the outcome, each with its option."""
        single = {"time": self.time, "entry": self.entry, "exposure": self.exposure}
        named = {column: option for option, column in single.items() if column}
        return named | dict.fromkeys(self.strata, "strata")


def assign_roles(headers: Headers, directory: Directory, options: ModelOptions) -> Roles:
    """Return the roles, or refuse the options for what the names alone show."""
    repeats = {} if options.all_instances else later_instances(headers.columns)

    def at_first_visit(names: Sequence[str], field: str) -> list[str]:
        spelled_out = {columns[0] for name in names if len(columns := directory[name]) == 1}
        return [c for c in directory.find(names, field) if c in spelled_out or c not in repeats]

    def only(field: str) -> str | None:
        found = directory.find([name], field) if (name := getattr(options, field)) else []
        if len(found) > 1 or headers.outcome in found:
            raise InputError(f"The {field} must be one column, and not the outcome.", field=field)
        return found[0] if found else None

    roles = Roles(
        excluded=directory.find(options.exclude, "exclude"),
        forced=at_first_visit(options.force, "force"),
        allowed=directory.find(options.allow, "allow"),
        measured=directory.find(options.measured, "measured"),
        cluster=only("cluster"),
        time=only("time"),
        entry=only("entry"),
        exposure=only("exposure"),
        strata=at_first_visit(options.strata, "strata"),
        repeats=repeats,
    )
    if headers.outcome in (headers.id, *roles.excluded, *roles.forced):
        message = f"{headers.outcome!r} is the outcome, so it cannot be the id, excluded or forced."
        raise InputError(message, field="outcome")
    parts = [headers.outcome, roles.time, roles.entry, roles.exposure, *roles.strata]
    for column, field in roles.of_follow_up.items():
        if parts.count(column) > 1 or (field == "time" and column in roles.forced):
            message = f"{column!r} is given as the {field}, so it cannot also have another part."
            raise InputError(message, field=field)
    options.family_for_follow_up()
    for column in roles.forced:
        if column in (headers.id, *roles.excluded):
            message = f"{column!r} cannot be forced, since it is the id or is excluded."
            raise InputError(message, field="force")
    for members in options.group:
        # A level is known only once it is read, and so is a pair.
        if not any(":" in name or (options.interactions and TIMES in name) for name in members):
            directory.find(members, "group")
    return roles

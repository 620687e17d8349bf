"""The variables that are tested together: each column's, and those that the user names."""

from collections.abc import Iterator, Sequence

from posterity.cohorts.directory import Directory
from posterity.errors import InputError
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.candidates import Candidates
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group, find_members
from posterity.methods.doublethink.prepare.pair_names import whole_names


def named_group(
    names: Sequence[str], directory: Directory, info: DesignInfo, candidates: Candidates
) -> Group:
    """Return the group that some names mean, or refuse one with a column that is not tested."""
    meant, known = [], {step.column: step for step in info.steps}
    typed = whole_names(names, [*info.term_names, *known])
    screened = candidates.named(typed, info)
    for name in (name for name in typed if name not in screened):
        steps = [known[column] for column in directory[name] if column in known]
        tested = [step.column for step in steps if step.n_variables]
        if steps and not tested:
            role = ": ".join(filter(None, (steps[0].action, steps[0].detail)))
            fault = f"cannot be in a group, since it is not tested ({role})"
            raise InputError(f"{steps[0].column!r} {fault}.", field="group")
        meant += tested or [name]
    spellings = info.variables, info.columns, info.is_gap
    members = find_members(meant, *spellings) if meant or not screened else []
    awaited = sorted({candidate for some in screened.values() for candidate in some})
    return Group(name=",".join(names), origin="user", members=members, awaited=awaited)


def column_groups(info: DesignInfo) -> Iterator[Group]:
    """Yield a group for each column that has several variables."""
    for column, members in info.variables_of.items():
        if len(members) > 1:
            origin = "number" if info.shapes[members[0]] == Shape.LINE else "factor"
            yield Group(name=column, origin=origin, members=members)

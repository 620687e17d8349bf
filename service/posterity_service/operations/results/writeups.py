"""A run in words: its methods paragraph, and its request as a command and as Python."""

from posterity_client import recipes, records
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller
from posterity_service.operations.runs.runs import get_run, succeeded_run


def methods(caller: Caller, run_id: int) -> records.Methods:
    with caller.database.reading() as session:
        return records.Methods.model_validate(succeeded_run(session, caller.access, run_id).methods)


def recipe(caller: Caller, run_id: int) -> records.Recipe:
    run = get_run(caller, run_id)
    kind = kind_named(run.kind)
    return records.Recipe(
        command=recipes.submit_command(kind, run), python=recipes.python_code(kind, run)
    )

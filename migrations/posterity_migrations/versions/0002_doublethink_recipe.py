"""Name the recipe of the Doublethink runs that were stored when the paper's was the only one."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

RUNS = sa.table(
    "runs", *map(sa.column, ("id", "analysis_id", "verifies_id")), sa.column("parameters", sa.JSON)
)
ANALYSES = sa.table("analyses", sa.column("id"), sa.column("kind"))
RUN_VALUES = sa.table("run_values", *map(sa.column, ("run_id", "section", "name", "text")))


def upgrade() -> None:
    database = op.get_bind()
    runs = sa.select(RUNS.c.id, RUNS.c.verifies_id, RUNS.c.parameters).where(
        RUNS.c.analysis_id == ANALYSES.c.id, ANALYSES.c.kind.in_(["doublethink", "calibrate"])
    )
    for run_id, verifies_id, parameters in database.execute(runs).all():
        named = {**parameters, "recipe": "paper"}
        database.execute(RUNS.update().where(RUNS.c.id == run_id).values(parameters=named))
        if verifies_id is None:  # a verification is never filtered by
            value = {"run_id": run_id, "section": "parameters", "name": "recipe", "text": "paper"}
            database.execute(RUN_VALUES.insert().values(value))

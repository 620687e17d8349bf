"""A release that has one more migration than this one."""

import shutil
from textwrap import dedent, indent

from posterity_migrations import schema

MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9000", "{head}"
def upgrade():
{upgrade}
"""


def add_migration(upgrade, monkeypatch, tmp_path):
    """Have a migration with this body, until `monkeypatch.undo()`."""
    scripts = shutil.copytree(schema._SCRIPTS, tmp_path / "scripts")
    text = MIGRATION.format(head=schema.latest_revision(), upgrade=indent(dedent(upgrade), "    "))
    (scripts / "versions/9000_later.py").write_text(text)
    monkeypatch.setattr(schema, "_SCRIPTS", scripts)

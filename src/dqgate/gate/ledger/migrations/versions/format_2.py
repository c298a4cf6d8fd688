"""Store format 2: dependencies, and suites with variables. Released migrations are never edited."""

from alembic import op
from sqlalchemy import JSON, Column, Integer, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("dqgate_runs", Column("template_hash", Text))
    op.add_column("dqgate_runs", Column("upstream", JSON, nullable=False, server_default="[]"))
    op.add_column("dqgate_runs", Column("stale_causes", JSON, nullable=False, server_default="[]"))
    op.add_column("dqgate_runs", Column("revoked_with", Text))
    # No suite of format 1 has variables, so each is its own template.
    op.execute("UPDATE dqgate_runs SET template_hash = suite_hash")

    op.drop_index("dqgate_runs_suite", "dqgate_runs")
    op.create_index(
        "dqgate_runs_template", "dqgate_runs", ["dataset", "suite_version", "template_hash"]
    )
    op.create_index("dqgate_runs_revoked_with", "dqgate_runs", ["revoked_with"])

    op.create_table(
        "dqgate_dependants",
        Column("dataset", Text, primary_key=True),
        Column("part", Text, primary_key=True),
        Column("as_of", Text, primary_key=True),
        Column("run", Integer, primary_key=True),
    )

    op.create_table(
        "dqgate_dependencies",
        Column("dataset", Text, primary_key=True),
        Column("upstream", Text, primary_key=True),
    )

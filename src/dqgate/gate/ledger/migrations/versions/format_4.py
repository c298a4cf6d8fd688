"""Store format 4: accepted alarms, and `init`'s summaries. Released migrations are never edited."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Index, Integer, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table(
        "dqgate_acceptances",
        Column("number", Integer, primary_key=True),
        Column("gate_id", Text, nullable=False),
        Column("check_name", Text, nullable=False),
        Column("key", Text, nullable=False),
        Column("new_baseline", Boolean, nullable=False),
        Column("by", Text, nullable=False),
        Column("at", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("inherited_from", Text),
        Index("dqgate_acceptances_run", "gate_id"),
    )
    op.create_table(
        "dqgate_summaries",
        Column("dataset", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("position", Integer, primary_key=True),
        Column("as_of", Text),
        Column("memory", JSON, nullable=False),
    )

"""Store format 3: waivers and held rows. Released migrations are never edited."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Index, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("dqgate_runs", Column("waived", JSON, nullable=False, server_default="[]"))
    op.add_column("dqgate_runs", Column("remarks", JSON, nullable=False, server_default="[]"))
    op.add_column("dqgate_runs", Column("rows_held", BigInteger))
    op.add_column("dqgate_runs", Column("held_gate_id", Text))
    op.add_column("dqgate_runs", Column("remainder_gate_id", Text))
    op.create_index("dqgate_runs_deliveries", "dqgate_runs", ["remainder_gate_id"])

    op.add_column("dqgate_decisions", Column("waiver_id", Text))
    op.create_index("dqgate_decisions_waiver", "dqgate_decisions", ["waiver_id"])

    op.create_table(
        "dqgate_waivers",
        Column("waiver_id", Text, primary_key=True),
        Column("dataset", Text, nullable=False),
        Column("check_name", Text, nullable=False),
        Column("definition", Text, nullable=False),
        Column("condition", Text),
        Column("is_condition_secret", Boolean, nullable=False),
        Column("first_date", Text, nullable=False),
        Column("last_date", Text, nullable=False),
        Column("by", Text, nullable=False),
        Column("at", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("settings", JSON, nullable=False),
        Column("is_end_announced", Boolean, nullable=False),
        Column("revoked_by", Text),
        Column("revoked_at", Text),
        Column("revoked_reason", Text),
        Index("dqgate_waivers_dataset", "dataset"),
    )

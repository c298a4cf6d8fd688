"""Store format 1. Released migrations are never edited."""

from uuid import uuid4

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dqgate_runs",
        Column("number", Integer, primary_key=True),
        Column("gate_id", Text, nullable=False, unique=True),
        Column("dataset", Text, nullable=False),
        Column("part", Text, nullable=False),
        Column("as_of", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("started_at", Text, nullable=False),
        Column("finished_at", Text),
        Column("run_id", Text),
        Column("status", Text),
        Column("row_count", BigInteger),
        Column("closed_day", Boolean),
        Column("failed_checks", JSON),
        Column("suite_version", Text),
        Column("suite_hash", Text),
        Column("content_hash", Text),
        Column("fingerprint", Text),
        Column("report_uri", Text),
        Column("evidence", JSON),
        Column("settings", JSON),
        Column("new_baseline", Boolean),
        Column("target", Text),
        Column("snapshot", Text),
        Column("snapshot_left", Boolean),
        Index("dqgate_runs_partition", "dataset", "part", "as_of"),
        Index("dqgate_runs_suite", "dataset", "suite_version", "suite_hash"),
    )

    op.create_table(
        "dqgate_partitions",
        Column("dataset", Text, primary_key=True),
        Column("part", Text, primary_key=True),
        Column("as_of", Text, primary_key=True),
        Column("latest", Integer, nullable=False),
        Column("current", Integer),
        Column("target", Text),
        Column("published", Boolean, nullable=False),
        Column("stale", Boolean, nullable=False),
        Index("dqgate_partitions_date", "dataset", "as_of"),
        Index("dqgate_partitions_stale", "stale"),
    )

    op.create_table(
        "dqgate_decisions",
        Column("number", Integer, primary_key=True),
        Column("gate_id", Text, nullable=False, index=True),
        Column("state", Text, nullable=False),
        Column("by", Text, nullable=False),
        Column("at", Text, nullable=False),
        Column("reason", Text, nullable=False),
        Column("run_id", Text, nullable=False),
        Column("dq_report_uri", Text, nullable=False),
        Column("new_baseline", Boolean, nullable=False),
        Column("inherited_from", Text),
    )

    op.create_table(
        "dqgate_memories",
        Column("run", Integer, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("memory", JSON, nullable=False),
    )

    op.create_table("dqgate_datasets", Column("dataset", Text, primary_key=True))

    op.create_table(
        "dqgate_targets",
        Column("target", Text, primary_key=True),
        Column("dataset", Text, nullable=False),
    )

    op.create_table(
        "dqgate_incidents",
        Column("id", Text, primary_key=True),
        Column("dataset", Text, nullable=False),
        Column("part", Text, nullable=False),
        Column("as_of", Text, nullable=False),
        Column("opened_at", Text, nullable=False),
        Column("closed_at", Text),
        Column("closed_by", Text),
        Index("dqgate_incidents_open", "dataset", "closed_at"),
    )

    op.create_table(
        "dqgate_outbox",
        Column("number", Integer, primary_key=True),
        Column("channel", Text, nullable=False),
        Column("notice", JSON, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("last_error", Text),
        Column("delivered_at", Text, index=True),
        Column("holder", Text),
        Column("held_until", Float),
    )

    identity = op.create_table("dqgate_identity", Column("id", Text, primary_key=True))
    op.bulk_insert(identity, [{"id": uuid4().hex}])

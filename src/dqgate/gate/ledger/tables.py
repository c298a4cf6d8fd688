"""The ledger's tables. A change here needs a migration, and a test compares the two."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "5"  # the store's format
VERSION_TABLE = "dqgate_version"  # not Alembic's own name, which Airflow's database has too
metadata = MetaData()

# A database uses a partial index only for the same condition, which is `HAS_STALE_CAUSES`.
_IS_STALE = text("CAST(stale_causes AS TEXT) != '[]'")

runs = Table(
    "dqgate_runs",
    metadata,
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
    Column("fingerprint", Text),  # equal for identical reruns, which inherit a decision
    Column("report_uri", Text),
    Column("evidence", JSON),  # each file's SHA-256
    Column("settings", JSON),  # the dataset's approvers, owner and channels at the time
    Column("new_baseline", Boolean),
    Column("target", Text),
    Column("snapshot", Text),  # its key in the store, while it is kept
    Column("snapshot_left", Boolean),  # `prune` has detached the data, and has yet to delete it
    Column("template_hash", Text),  # of the suite with each variable at its default
    Column("upstream", JSON, nullable=False, server_default="[]"),  # the runs that it is built on
    Column("stale_causes", JSON, nullable=False, server_default="[]"),
    Column("revoked_with", Text),  # the upstream run whose revocation took it along
    Column("waived", JSON, nullable=False, server_default="[]"),  # the waivers that released it
    Column("remarks", JSON, nullable=False, server_default="[]"),  # why no exception applied
    Column("rows_held", BigInteger),  # of a delivery and of its remainder
    Column("held_gate_id", Text),  # of a remainder: its delivery
    Column("remainder_gate_id", Text),  # of a delivery whose bad rows were held
    Index("dqgate_runs_partition", "dataset", "part", "as_of"),
    Index("dqgate_runs_template", "dataset", "suite_version", "template_hash"),
    Index("dqgate_runs_revoked_with", "revoked_with"),
    Index("dqgate_runs_deliveries", "remainder_gate_id"),
    Index("dqgate_runs_stale", "dataset", sqlite_where=_IS_STALE, postgresql_where=_IS_STALE),
)

partitions = Table(
    "dqgate_partitions",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("as_of", Text, primary_key=True),
    Column("latest", Integer, nullable=False),
    Column("current", Integer),
    Column("target", Text),
    Column("published", Boolean, nullable=False),  # its target holds data that dqgate put there
    Column("stale", Boolean, nullable=False),  # `PartitionState.target_lags`, by its first name
    Index("dqgate_partitions_date", "dataset", "as_of"),
    Index("dqgate_partitions_stale", "stale"),
)

decisions = Table(
    "dqgate_decisions",
    metadata,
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
    Column("waiver_id", Text),
    Index("dqgate_decisions_waiver", "waiver_id"),
)

waivers = Table(
    "dqgate_waivers",
    metadata,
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

# For each partition, the runs that are built on it.
dependants = Table(
    "dqgate_dependants",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("as_of", Text, primary_key=True),
    Column("run", Integer, primary_key=True),
)

# For each dataset, the datasets that any of its runs is built on.
dependencies = Table(
    "dqgate_dependencies",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("upstream", Text, primary_key=True),
)

# The metrics that checks with history keep of each run.
memories = Table(
    "dqgate_memories",
    metadata,
    Column("run", Integer, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("memory", JSON, nullable=False),
)

# The same metrics of the partitions that `init` has learned from, which have no run.
summaries = Table(
    "dqgate_summaries",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("position", Integer, primary_key=True),  # the oldest partition has the lowest
    Column("as_of", Text),  # NULL where the partition has no date
    Column("memory", JSON, nullable=False),
)

# The alarms that people have marked as expected.
acceptances = Table(
    "dqgate_acceptances",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("gate_id", Text, nullable=False),
    Column("check_name", Text, nullable=False),
    Column("key", Text, nullable=False),  # of the check's memory in that run
    Column("new_baseline", Boolean, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("inherited_from", Text),
    Index("dqgate_acceptances_run", "gate_id"),
)

datasets = Table("dqgate_datasets", metadata, Column("dataset", Text, primary_key=True))

identity = Table("dqgate_identity", metadata, Column("id", Text, primary_key=True))

targets = Table(
    "dqgate_targets",
    metadata,
    Column("target", Text, primary_key=True),
    Column("dataset", Text, nullable=False),
)

incidents = Table(
    "dqgate_incidents",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset", Text, nullable=False),
    Column("part", Text, nullable=False),
    Column("as_of", Text, nullable=False),
    Column("opened_at", Text, nullable=False),
    Column("closed_at", Text),
    Column("closed_by", Text),
    Index("dqgate_incidents_open", "dataset", "closed_at"),
)

outbox = Table(
    "dqgate_outbox",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("channel", Text, nullable=False),  # by name: its URL may be a secret
    Column("notice", JSON, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("last_error", Text),
    Column("delivered_at", Text, index=True),
    Column("holder", Text),  # set while a process is sending it
    Column("held_until", Float),
)

"""Store format 5: an index of the stale runs. Released migrations are never edited."""

from alembic import op
from sqlalchemy import text

revision = "5"
down_revision = "4"


def upgrade() -> None:
    is_stale = text("CAST(stale_causes AS TEXT) != '[]'")
    op.create_index(
        "dqgate_runs_stale",
        "dqgate_runs",
        ["dataset"],
        sqlite_where=is_stale,
        postgresql_where=is_stale,
    )

"""Creates a new ledger's tables, and migrates those of an older format."""

import threading
from pathlib import Path
from uuid import uuid4

from sqlalchemy import Column, MetaData, PrimaryKeyConstraint, String, Table, insert
from sqlalchemy.engine import Connection

from dqgate.gate.ledger.tables import REVISION, VERSION_TABLE, identity, metadata

_ALEMBIC = threading.Lock()  # Alembic keeps its context in a global.

# Alembic's own table, as Alembic would create it.
version = Table(
    VERSION_TABLE,
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name=f"{VERSION_TABLE}_pkc"),
)


def create(connection: Connection) -> None:
    """Creates today's tables directly, since Alembic is slow to import."""
    metadata.create_all(connection, checkfirst=False)
    version.create(connection)
    connection.execute(insert(version).values(version_num=REVISION))
    connection.execute(insert(identity).values(id=uuid4().hex))


def migrate(connection: Connection, revision: str = REVISION) -> None:
    """Runs the migrations up to a format, within the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config()
    scripts = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    config.attributes["connection"] = connection
    with _ALEMBIC:
        command.upgrade(config, revision)

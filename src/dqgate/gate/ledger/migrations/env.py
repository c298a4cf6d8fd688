"""Alembic runs this, within the transaction that `Ledger` has opened and locked."""

from alembic import context

from dqgate.gate.ledger.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()

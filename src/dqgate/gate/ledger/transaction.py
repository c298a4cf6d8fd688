"""`Transaction`: all that can be asked of the ledger or written to it, by subject."""

from sqlalchemy import select
from sqlalchemy.engine import Connection

from dqgate.gate.ledger.queries.baselines import Baselines
from dqgate.gate.ledger.queries.decisions import Decisions
from dqgate.gate.ledger.queries.incidents import Incidents
from dqgate.gate.ledger.queries.listings import Listings
from dqgate.gate.ledger.queries.messages import Messages
from dqgate.gate.ledger.queries.partitions import Partitions
from dqgate.gate.ledger.queries.runs import Runs
from dqgate.gate.ledger.queries.snapshots import Snapshots
from dqgate.gate.ledger.queries.targets import Targets
from dqgate.gate.ledger.tables import identity

MOST_PARAMETERS = 500  # for the list of one query, since databases limit its length


class Transaction:
    """One open transaction, as in `transaction.runs.get(gate_id)`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.runs = Runs(connection)
        self.decisions = Decisions(connection)
        self.partitions = Partitions(connection)
        self.baselines = Baselines(connection)
        self.snapshots = Snapshots(connection)
        self.targets = Targets(connection)
        self.incidents = Incidents(connection)
        self.outbox = Messages(connection)
        self.listings = Listings(connection)

    def ledger_id(self) -> str | None:
        """Returns the random id that this ledger got when it was created."""
        found: str | None = self._connection.scalar(select(identity.c.id))
        return found

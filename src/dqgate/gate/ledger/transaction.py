"""`Transaction`: all that can be asked of the ledger or written to it, by subject."""

from sqlalchemy import select
from sqlalchemy.engine import Connection

from dqgate.gate.ledger.queries.acceptances import AcceptanceQueries
from dqgate.gate.ledger.queries.baselines import BaselineQueries
from dqgate.gate.ledger.queries.decisions import DecisionQueries
from dqgate.gate.ledger.queries.dependencies import DependencyQueries
from dqgate.gate.ledger.queries.earlier import EarlierQueries
from dqgate.gate.ledger.queries.incidents import IncidentQueries
from dqgate.gate.ledger.queries.layouts import LayoutQueries
from dqgate.gate.ledger.queries.listings import ListingQueries
from dqgate.gate.ledger.queries.messages import OutboxQueries
from dqgate.gate.ledger.queries.partitions import PartitionQueries
from dqgate.gate.ledger.queries.run_search import RunSearchQueries
from dqgate.gate.ledger.queries.runs import RunQueries
from dqgate.gate.ledger.queries.snapshots import SnapshotQueries
from dqgate.gate.ledger.queries.standings import StandingQueries
from dqgate.gate.ledger.queries.summaries import SummaryQueries
from dqgate.gate.ledger.queries.targets import TargetQueries
from dqgate.gate.ledger.queries.waiting import WaitingQueries
from dqgate.gate.ledger.queries.waivers import WaiverQueries
from dqgate.gate.ledger.tables import identity

MOST_PARAMETERS = 500  # for the list of one query, since databases limit its length


class Transaction:
    """One open transaction, as in `transaction.runs.get(gate_id)`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.runs = RunQueries(connection)
        self.decisions = DecisionQueries(connection)
        self.waivers = WaiverQueries(connection)
        self.acceptances = AcceptanceQueries(connection)
        self.partitions = PartitionQueries(connection)
        self.dependencies = DependencyQueries(connection)
        self.layouts = LayoutQueries(connection)
        self.baselines = BaselineQueries(connection)
        self.summaries = SummaryQueries(connection)
        self.earlier = EarlierQueries(connection)
        self.snapshots = SnapshotQueries(connection)
        self.targets = TargetQueries(connection)
        self.incidents = IncidentQueries(connection)
        self.waiting = WaitingQueries(connection)
        self.outbox = OutboxQueries(connection)
        self.listings = ListingQueries(connection)
        self.standings = StandingQueries(connection)
        self.run_search = RunSearchQueries(connection)

    def ledger_id(self) -> str | None:
        """Returns the random id that this ledger got when it was created."""
        found: str | None = self._connection.scalar(select(identity.c.id))
        return found

"""`Ledger`: opens transactions on SQLite or PostgreSQL, with one writer at a time."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from sqlalchemy import inspect, select
from sqlalchemy.engine import URL, Connection, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from dqgate.errors import RunError, UsageError
from dqgate.gate.ledger import schema
from dqgate.gate.ledger.connector import Connector
from dqgate.gate.ledger.records import PartitionState, Record, unknown_run
from dqgate.gate.ledger.tables import REVISION, VERSION_TABLE
from dqgate.gate.ledger.transaction import Transaction
from dqgate.gate.ledger.waiver import WaiverRecord, unknown_waiver
from dqgate.gate.partition import PartitionKey

SQLITE_FILE = "ledger.sqlite"
_WAIT_SECONDS = 60  # for another writer
_LOCK = 0x6471_6761_7465  # "dqgate"
_VERSION = select(schema.version)


class _RolledBack(Exception):
    """Ends a transaction whose writes are not to be kept."""


class Ledger:
    """The first transaction creates or migrates the tables. A database's error is a `RunError`."""

    def __init__(self, location: str | Path) -> None:
        url = _url(location)
        self._ready = False  # whether the tables are known to be in the present format
        self.file = Path(url.database or "") if url.drivername == "sqlite" else None
        self._secrets = [str(s) for s in (url.password, *url.query.values()) if s]
        self._name = str(self.file or f"postgresql://{url.host or ''}/{url.database or ''}")
        self._connector = Connector(url, _WAIT_SECONDS)

    def exists(self) -> bool:
        """Returns whether anything was ever recorded. It creates nothing."""
        if self._ready:
            return True
        if self.file and not self.file.exists():
            return False
        with self._transaction(write=False) as connection:
            return self._revision(connection) is not None

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Yields a transaction whose queries all see the same state of the ledger."""
        with self.connection(write=False) as connection:
            yield Transaction(connection)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Yields a transaction that excludes other writers, and commits at the end of the block."""
        with self.connection(write=True) as connection:
            yield Transaction(connection)

    @contextmanager
    def rehearsing(self) -> Iterator[Transaction]:
        """Yields a transaction as `writing` does, and rolls it back at the end of the block."""
        with suppress(_RolledBack), self.writing() as transaction:
            yield transaction
            raise _RolledBack

    def keeping_connection(self) -> AbstractContextManager[None]:
        """Lets the transactions of a short block use one connection, since connecting is slow."""
        return self._connector.keeping()

    def run(self, gate_id: str) -> Record:
        """Returns the finished run with this id. Raises `UnknownRun`, and creates nothing."""
        if not self.exists():
            raise unknown_run(gate_id)
        with self.reading() as transaction:
            return transaction.runs.get(gate_id)

    def waiver(self, waiver_id: str) -> WaiverRecord:
        """Returns the waiver with this id. Raises `UnknownWaiver`, and creates nothing."""
        if not self.exists():
            raise unknown_waiver(waiver_id)
        with self.reading() as transaction:
            return transaction.waivers.get(waiver_id)

    def state(self, partition: PartitionKey) -> PartitionState | None:
        """Returns where a partition stands, or None if it has no run. It creates nothing."""
        if not self.exists():
            return None
        with self.reading() as transaction:
            return transaction.partitions.state(partition)

    @contextmanager
    def connection(self, write: bool) -> Iterator[Connection]:
        """Yields the bare connection of a transaction, for this package and for tests."""
        self._prepare()
        with self._transaction(write) as connection:
            self._require_known(connection)
            yield connection

    @contextmanager
    def idle_connection(self) -> Iterator[Connection]:
        """Yields a PostgreSQL transaction that may stay open for long, and holds up no other."""
        with self._connect(["SET LOCAL idle_in_transaction_session_timeout = 0"]) as connection:
            yield connection

    def _transaction(self, write: bool) -> AbstractContextManager[Connection]:
        return self._connect(self._opening(write))

    @contextmanager
    def _connect(self, opening: list[str]) -> Iterator[Connection]:
        try:
            with self._connector.transaction(opening) as connection:
                yield connection
        except (DBAPIError, sqlite3.Error) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            for secret in self._secrets:
                cause = cause.replace(secret, "***")
            raise RunError(f"cannot use the ledger {self._name}: {cause}") from None

    def _opening(self, write: bool) -> list[str]:
        """Returns the statements that begin a transaction."""
        if self.file:
            return ["BEGIN IMMEDIATE" if write else "BEGIN"]
        if not write:
            return ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"]
        return [
            "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
            f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'",
            f"SELECT pg_advisory_xact_lock({_LOCK})",
        ]

    def _revision(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        return self._require_known(connection)

    def _require_known(self, connection: Connection) -> str:
        """Returns the ledger's format, and refuses one that is newer than this dqgate knows.

        Each transaction checks it, since a newer worker may migrate the ledger at any time.
        """
        found = str(connection.scalar(_VERSION))
        if not found.isdecimal() or int(found) > int(REVISION):
            raise UsageError(
                f"the ledger {self._name} has format {found}, which is newer than this dqgate's "
                f"{REVISION}. Upgrade dqgate"
            )
        self._ready = found == REVISION
        return found

    def _prepare(self) -> None:
        """Creates or migrates the ledger, whole or not at all."""
        existed = self.exists()
        if self._ready:
            return
        try:
            with self._transaction(write=True) as connection:
                found = self._revision(connection)  # Another worker may have been first.
                if found is None:
                    schema.create(connection)
                elif found != REVISION:
                    schema.migrate(connection)
        except RunError as error:
            if not existed:
                raise
            raise RunError(
                f"the ledger has an older format, and could not be upgraded to format {REVISION}. "
                "Run `dqgate status` once as a user who may write to it and owns its tables "
                f"({error})"
            ) from None
        self._ready = True


def _url(location: str | Path) -> URL:
    if isinstance(location, Path):
        return URL.create("sqlite", database=str(location))
    wrong = UsageError(
        "a ledger is a URL such as postgresql://user@host/database or sqlite:///path. "
        "In a password, write @ as %40"
    )
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise wrong from None
    if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
        return URL.create("sqlite", database=str(Path(str(url.database)).resolve()))
    if url.get_backend_name() not in ("postgres", "postgresql") or location.count("@") > 1:
        raise wrong
    return url if "+" in url.drivername else url.set(drivername="postgresql+psycopg")

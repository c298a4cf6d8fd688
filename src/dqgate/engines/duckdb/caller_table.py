"""A table of the caller's DuckDB, copied out so that no suite's SQL runs on their connection."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from dqgate.engines.database import CopiedDatabase
from dqgate.errors import NoSuchData, RunError, UsageError
from dqgate.sql import literal, quote

_POLICY = "current_transaction_invalidation_policy"


class CallersDuckDB(CopiedDatabase):
    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            with _trouble():
                self._connection = connection = self.source
                if isinstance(self.source, str):
                    connection = _connect(self.source)
                    self._connection = stack.enter_context(connection)
                # A second BEGIN would abort the caller's transaction, so look first.
                first, second = (
                    connection.execute("SELECT txid_current()").fetchall() for _ in "12"
                )
                if first != second:
                    connection.execute("BEGIN TRANSACTION READ ONLY")
                    stack.callback(connection.execute, "ROLLBACK")
                else:  # nor may a misspelt name
                    asked = f"SELECT value FROM duckdb_settings() WHERE name = '{_POLICY}'"
                    for (before,) in connection.execute(asked).fetchall():
                        connection.execute(f"SET {_POLICY} = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'")
                        stack.callback(self._restore, before)
            yield

    def _restore(self, policy: str) -> None:
        with suppress(duckdb.TransactionException):
            self._connection.execute(f"SET {_POLICY} = {literal(policy)}")

    def copy(self, name: str | None, query: Any, file: Path) -> None:
        source = ".".join(map(quote, name.split("."))) if name else f"({query}\n)"
        with self.deadline.limiting(self._connection.interrupt), _trouble():
            # Parquet would hold a sum of integers as a double.
            wide = [
                f"CAST({quote(column)} AS DECIMAL(38, 0)) AS {quote(column)}"
                for column, native, *_ in self._connection.execute(
                    f"DESCRIBE FROM {source}"
                ).fetchall()
                if native.endswith("HUGEINT")
            ]
            every = f"* REPLACE ({', '.join(wide)})" if wide else "*"
            select = f"SELECT {every} FROM {source}"
            self._connection.execute(f"COPY ({select}) TO {literal(str(file))} (FORMAT parquet)")


def _connect(path: str) -> duckdb.DuckDBPyConnection:
    offline: Any = {"autoinstall_known_extensions": False}
    try:
        return duckdb.connect(path, read_only=True, config=offline)
    except duckdb.ConnectionException as error:
        if "different configuration" not in str(error):
            raise
        raise RunError(
            f"this process already has {path} open. Close it first, or pass the connection "
            "in place of the URL: dqgate.Table(connection, name)"
        ) from None


@contextmanager
def _trouble() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        kind = NoSuchData if isinstance(error, duckdb.CatalogException) else RunError
        misspelt = isinstance(error, duckdb.BinderException | duckdb.ParserException)
        raise (UsageError if misspelt else kind)(
            f"the database says: {str(error).strip().splitlines()[0]}"
        ) from None

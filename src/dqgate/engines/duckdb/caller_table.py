"""A table of the caller's DuckDB, copied out so that no suite's SQL runs on their connection.

That connection may reach files, the network and the caller's macros. All that is ever sent to it
from a run's filter is comparisons of columns with constants, which dqgate has written itself.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import sqlglot
from sqlglot import exp

from dqgate.engines.database import CopiedDatabase
from dqgate.engines.type_mapping import from_duckdb
from dqgate.errors import NoSuchData, RunError, UsageError, quoting
from dqgate.sql import literal, quote

_POLICY = "current_transaction_invalidation_policy"
_IS_VERSION_1 = duckdb.__version__.startswith("1.")
# Under this policy, an error of the parser or the binder leaves a transaction open.
_LENIENT_POLICY = "STANDARD_POLICY" if _IS_VERSION_1 else "SYNTACTIC_ERRORS_DO_NOT_INVALIDATE"
_NO_LIMIT = 2**62 - 1
_PLAIN_NODES = (
    *(exp.And, exp.Or, exp.Paren),
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In),
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Neg, exp.Cast, exp.DataType),
)


class CallersDuckDB(CopiedDatabase):
    """A DuckDB file, or a connection that the caller has open."""

    @contextmanager
    def opened(self) -> Iterator[None]:
        with ExitStack() as stack:
            with _map_errors():
                is_path = isinstance(self.source, str)
                self._connection = (
                    stack.enter_context(_connect(self.source)) if is_path else self.source
                )
                # A second BEGIN would abort the caller's transaction.
                if self._is_in_transaction():
                    self._survive_wrong_names(stack)
                else:
                    self._connection.execute("BEGIN TRANSACTION READ ONLY")
                    stack.callback(self._connection.execute, "ROLLBACK")
            yield

    def _is_in_transaction(self) -> bool:
        """Returns whether two statements in a row run in the same transaction."""
        first = self._connection.execute("SELECT txid_current()").fetchall()
        second = self._connection.execute("SELECT txid_current()").fetchall()
        return bool(first == second)

    def _survive_wrong_names(self, stack: ExitStack) -> None:
        """Keeps a misspelt name from aborting the caller's transaction, until `stack` closes."""
        [(before,)] = self._connection.execute(f"SELECT current_setting('{_POLICY}')").fetchall()
        self._connection.execute(f"SET {_POLICY} = {literal(_LENIENT_POLICY)}")
        stack.callback(self._restore_policy, before)

    def _restore_policy(self, policy: str) -> None:
        with suppress(duckdb.TransactionException):
            self._connection.execute(f"SET {_POLICY} = {literal(policy)}")

    def comparable_columns(self, name: str | None, query: Any) -> set[int]:
        with self.deadline.limiting(self._connection.interrupt), _map_errors():
            columns = self._describe(_from_sql(name, query))
        return {index for index, (_, native) in enumerate(columns) if _is_copied_as_it_is(native)}

    def copy(self, name: str | None, query: Any, file: Path, where: str | None = None) -> None:
        source = _from_sql(name, query)
        with self.deadline.limiting(self._connection.interrupt), _map_errors():
            columns = list(enumerate(self._describe(source)))
            numbered = (f"{_exact(*column)} AS c{index}" for index, column in columns)
            named = (f"c{index} AS {quote(column)}" for index, (column, _) in columns)
            rows = f"SELECT {', '.join(numbered)} FROM {source}"
            select = f"SELECT {', '.join(named)} FROM"
            if not (where and _is_plain(where)):
                select += f" ({rows})"
            elif name and not self._may_be_view(name):
                select += f" ({rows}) WHERE {where}"
            else:
                # Inside a view or a query, the filter could run before a WHERE that keeps bad
                # text from a cast, and fail. DuckDB moves no filter past a LIMIT.
                select += f" ({rows} LIMIT {_NO_LIMIT}) WHERE {where}"
            self._connection.execute(f"COPY ({select}) TO {literal(str(file))} (FORMAT parquet)")

    def _may_be_view(self, name: str) -> bool:
        """Returns whether any schema has a view of this name."""
        views = self._connection.execute("SELECT view_name FROM duckdb_views()").fetchall()
        own_name = name.rpartition(".")[2].lower()
        return any(view.lower() == own_name for (view,) in views)

    def _describe(self, source: str) -> list[tuple[str, str]]:
        """Returns the name and the type of each column."""
        rows = self._connection.execute(f"DESCRIBE FROM {source}").fetchall()
        return [(name, native) for name, native, *_ in rows]


def _from_sql(name: str | None, query: Any) -> str:
    # The line break ends a comment at the end of the query.
    return ".".join(map(quote, name.split("."))) if name else f"({query}\n)"


def _exact(column: str, native: str) -> str:
    """Returns SQL for a column in which no value changes when it is compared or copied."""
    if native.endswith("HUGEINT"):  # Parquet would hold a sum of integers as a double.
        return f"CAST({quote(column)} AS DECIMAL(38, 0))"
    if native == "VARCHAR":  # The column or the connection may have a collation that ignores case.
        return f'{quote(column)} COLLATE "binary"'
    return quote(column)


def _is_copied_as_it_is(native: str) -> bool:
    """Returns whether a type compares alike here and in the copy. An enum, for one, does not."""
    is_nested = native.endswith("]")
    is_plain = from_duckdb(native) in ("bool", "int", "date", "text")
    return is_plain and not is_nested and not native.endswith("HUGEINT")


def _is_plain(condition: str) -> bool:
    """Returns whether a condition only compares columns and constants, and calls no function."""
    tree = sqlglot.parse_one(condition, read="duckdb")
    return all(type(node) in _PLAIN_NODES for node in tree.walk())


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
def _map_errors() -> Iterator[None]:
    """Raises dqgate's own error in place of DuckDB's."""
    try:
        yield
    except duckdb.Error as error:
        cause = str(error).strip().splitlines()[0]
        message = f"the database says: {cause}"
        if isinstance(error, duckdb.BinderException | duckdb.ParserException):
            raise UsageError(message) from None
        if isinstance(error, duckdb.CatalogException):
            raise NoSuchData(message) from None
        if isinstance(error, duckdb.OperationalError):  # This is about a file, a lock or memory.
            raise RunError(message) from None
        raise quoting(RunError(message), cause) from None

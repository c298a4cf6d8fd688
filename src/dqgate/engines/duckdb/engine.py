"""Embedded DuckDB: the engine for files and frames."""

import json
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import Any, Self, TypeVar

import duckdb

from dqgate.capabilities import Capabilities, PerValue
from dqgate.checks.moments import with_nanosecond
from dqgate.columns import Column
from dqgate.engines.base import Buckets, Engine, QueryError, QueryResult, dense_part
from dqgate.engines.deadline import Deadline
from dqgate.engines.duckdb import session_values
from dqgate.engines.duckdb.starting import start_database
from dqgate.engines.resources import Resources
from dqgate.errors import RunError
from dqgate.sql import INTERNAL, literal, literals, quote

_T = TypeVar("_T")
_SYSTEM_ERRORS = ("No space left", "Too many open files", "Input/output")
BUCKET_WIDTH = 64  # neighbouring days or integers of a key, each of which takes one bit of a mask
_LEAST_FOR_BLOCKS = 400 * 10**6  # pyarrow and the blocks of its threads need room beside DuckDB.
_WITH_NANOSECONDS = ("TIMESTAMP_NS", "TIMESTAMPTZ_NS")


class DuckEngine(Engine):
    """One private in-memory database, and a scratch folder that goes with it."""

    capabilities = Capabilities(
        has_nan=True,
        has_128_bit_integers=True,
        has_nanoseconds=True,
        casts_iso_times=True,
        has_exact_decimals=True,
        runs_any_user_sql=True,
        decodes_files=True,
        has_indexes=False,
        keeps_row_order=True,
        has_scratch_tables=True,
        has_cheap_queries=True,
        max_grouped_values_per_scan=1_000_000,
        max_measures_per_scan=100,  # The time to start a query grows with their number squared.
        shares_distinct_aggregates=False,
        per_value=PerValue.OWN_SCAN,
    )

    def __init__(
        self, timezone: str, deadline: Deadline | None = None, resources: Resources | None = None
    ) -> None:
        self.deadline = deadline or Deadline()
        resources = resources or Resources.of()
        self._serial = count()
        self._connection, self._scratch, default_limits = start_database()
        self._limits = resources.share(*default_limits)
        self._set(
            f"memory_limit = '{self._limits.memory}B'",
            f"threads = {self._limits.threads}",
            # Left alone, the zone and the calendar would be the host's.
            f"TimeZone = {literal(timezone)}",
            "Calendar = 'gregorian'",
            "enable_progress_bar = false",
            # Reading ahead is for remote files, and wasted on a query that stops at its first rows.
            "disable_parquet_prefetching = true",
        )

    def _set(self, *settings: str) -> None:
        """Changes settings in their order. One call for all is quicker than one for each."""
        self.execute("; ".join(f"SET {setting}" for setting in settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        self._scratch.cleanup()

    @property
    def threads(self) -> int:
        return self._limits.threads

    def new_name(self) -> str:
        """Returns a name that no table has yet."""
        return f"{INTERNAL}table{next(self._serial)}"

    def scratch_table(self, select: str) -> str:
        name = self.new_name()
        self.execute(f"CREATE TABLE {name} AS {select}")
        return name

    def new_file(self, suffix: str = "") -> Path:
        """Returns an unused path in the scratch folder."""
        return Path(self._scratch.name, f"file{next(self._serial)}{suffix}")

    def write_parquet(self, select: str, path: Path) -> None:
        """Writes the rows of a query to a Parquet file, which may be in any folder."""
        file = self.new_file()  # A confined engine may write only in its own folder.
        self.execute(f"COPY ({select}) TO {literal(str(file))} (FORMAT parquet)")
        shutil.move(file, path)

    def register(self, frame: Any) -> str:
        """Makes a frame readable as a table, without a copy, and returns its name."""
        name = self.new_name()
        try:
            self._connection.register(name, frame)
        except duckdb.Error as error:
            raise _own_error(error) from None
        return name

    def hide_session_values(self, names: Collection[str]) -> None:
        """Makes these names mean only columns. DuckDB has values for some, such as `user`."""
        for statement in session_values.hiding_statements(names):
            self.execute(statement)

    def confine(self, paths: Iterable[str]) -> None:
        """Locks all settings, and all files but these. It must be called before a suite's SQL."""
        self._set(
            f"allowed_paths = [{literals(paths)}]",
            "enable_external_access = false",
            "lock_configuration = true",
        )

    def execute(self, statement: str) -> QueryResult:
        """Runs any statement. Unlike a query through `fetch`, it is not shown by `--explain`."""

        def run() -> QueryResult:
            result = self._connection.execute(statement)
            columns = result.description or ()
            names = [column[0] for column in columns]
            types = [str(column[1]) for column in columns]
            positions = [index for index, name in enumerate(types) if name in _WITH_NANOSECONDS]
            if positions:
                return QueryResult(names, self._with_nanoseconds(statement, positions))
            return QueryResult(names, result.fetchall())

        return self._within_deadline(run)

    def _with_nanoseconds(self, select: str, positions: list[int]) -> list[tuple[Any, ...]]:
        """Runs a query again for the nanoseconds of these columns, which the driver drops."""
        counts = ", ".join(f"TRY(epoch_ns(#{position + 1}))" for position in positions)
        rows = []
        for found in self._connection.execute(f"SELECT *, {counts} FROM ({select})").fetchall():
            row = list(found[: -len(positions)])
            for position, since in zip(positions, found[-len(positions) :], strict=True):
                if since is not None and since % 1000 and isinstance(row[position], datetime):
                    row[position] = _moment_at(since, row[position].tzinfo)
            rows.append(tuple(row))
        return rows

    def type_of(self, select: str) -> Any:
        """Returns the type of a query's first column, which has the types of its `children`."""
        result = self._within_deadline(lambda: self._connection.execute(f"{select} LIMIT 0"))
        return result.description[0][1]

    def values(self, select: str) -> Iterator[Any]:
        """Yields the first column of a query, a few rows at a time. No other may run meanwhile."""
        result = self._within_deadline(lambda: self._connection.execute(select))
        while rows := self._within_deadline(lambda: result.fetchmany(2048)):
            yield from (row[0] for row in rows)

    def array(self, select: str) -> Any:
        """Returns the one column of a query, as a NumPy array."""
        if self.explain:
            self.explain(select)
        [values] = self._within_deadline(
            lambda: self._connection.execute(select).fetchnumpy()
        ).values()
        return values

    def free_memory(self) -> int:
        """Returns the bytes of its limit that DuckDB does not hold now, and at least a fifth."""
        [(held,)] = self.execute("SELECT sum(memory_usage_bytes) FROM duckdb_memory()").rows
        return max(self._limits.memory - int(held), self._limits.memory // 5)

    def memory_for_blocks(self) -> int:
        """Returns the bytes that the single pass may keep, which is 0 under a tight limit."""
        return self.free_memory() // 3 if self._limits.memory >= _LEAST_FOR_BLOCKS else 0

    def _within_deadline(self, work: Callable[[], _T]) -> _T:
        try:
            return self.deadline.run(work, self._connection.interrupt)
        except duckdb.Error as error:
            raise _own_error(error) from None

    def define(self, name: str, select: str) -> None:
        self.execute(f"CREATE OR REPLACE VIEW {name} AS {select}")

    def fetch(self, select: str) -> QueryResult:
        if self.explain:
            self.explain(select)
        return self.execute(select)

    def upload(self, name: str, owner: Engine) -> str:
        return self.hold(owner.fetch(f"SELECT * FROM {name}").rows, name)

    def hold(self, rows: Sequence[Sequence[Any]], like: str) -> str:
        """Creates a table of these rows with the columns of the relation `like`, and names it."""
        file = self.new_file()
        with file.open("w") as lines:
            for row in rows:
                print(json.dumps([v if v is None else str(v) for v in row]), file=lines)
        columns = []
        for index, (name, kind, *_) in enumerate(self.execute(f"DESCRIBE FROM {like}").rows):
            if kind.startswith("DECIMAL"):
                places = (str(row[index]) for row in rows if row[index])
                scale = max((len(f"{Decimal(p):f}".partition(".")[2]) for p in places), default=0)
                kind = f"DECIMAL(38, {scale})"
            columns.append(f"CAST(cells[{index + 1}] AS {kind}) AS {quote(name)}")
        options = "format = 'newline_delimited', records = false, columns = {cells: 'VARCHAR[]'}"
        read = f"read_json({literal(str(file))}, {options})"
        return self.scratch_table(f"SELECT {', '.join(columns)} FROM {read}")

    def buckets(self, key: Sequence[Column]) -> Buckets:
        """Returns buckets of 64 neighbouring days or integers, each of which takes one bit."""
        dense = dense_part(key)
        if not dense:
            return super().buckets(key)
        number, others = dense
        bits = f"bit_or(CAST(1 AS UBIGINT) << CAST({number} & 63 AS UBIGINT))"
        return Buckets([f"{number} >> 6", *others], f"coalesce(bit_count({bits}), 1)")


def _moment_at(nanoseconds: int, zone: tzinfo | None) -> datetime:
    micros, rest = divmod(nanoseconds, 1000)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=micros)
    return with_nanosecond(moment.astimezone(zone) if zone else moment.replace(tzinfo=None), rest)


def _own_error(error: duckdb.Error) -> Exception:
    """Returns a `RunError` for a failure of the machine, and otherwise a `QueryError`."""
    text = str(error).strip()
    first = text.partition("\n")[0]
    if isinstance(error, duckdb.OutOfMemoryException):
        return RunError("out of memory; raise --memory-limit, or lower --threads")
    is_system_error = any(words in first for words in _SYSTEM_ERRORS)
    if isinstance(error, duckdb.FatalException) or is_system_error:
        return RunError(first)
    # These arise before any row is read, so their messages cannot quote one.
    before_running = duckdb.ParserException | duckdb.BinderException | duckdb.CatalogException
    message = session_values.explained(first.partition("Error: ")[2] or first)
    names_keys = "STRUCT(" in message  # The keys of JSON records may be data.
    return QueryError(message, may_quote_data=names_keys or not isinstance(error, before_running))

"""The caller's Spark session, classic or Connect."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from dqgate.capabilities import Capabilities
from dqgate.engines.base import QueryError
from dqgate.engines.database import SqlDatabase
from dqgate.engines.portable.relations import DatabaseColumn
from dqgate.engines.spark.dialect import SparkDialect
from dqgate.engines.type_mapping import SqlType
from dqgate.errors import NoSuchData, RunError, UsageError

_SETTINGS = {
    "spark.sql.ansi.enabled": "true",  # an overflow is an error, and not another number
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.codegen.hugeMethodLimit": "8000",  # the JVM only interprets a longer method
    "spark.sql.groupByOrdinal": "true",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
}
_ABOUT_THE_QUERY = ("0A", "21", "22", "42", "54", "P0")  # classes of SQLSTATE
_GONE = ("TABLE_OR_VIEW_NOT_FOUND", "PATH_NOT_FOUND", "SCHEMA_NOT_FOUND")
_COLUMNS: dict[str, tuple[SqlType, str]] = {
    **dict.fromkeys(["tinyint", "smallint", "int", "bigint"], ("int", "{}")),
    **dict.fromkeys(["string", "varchar", "char", "binary"], ("text", "CAST({} AS STRING)")),
    "void": ("text", "CAST({} AS STRING)"),
    "double": ("float", "{}"),
    # A fraction goes by its shortest digits, so that 0.1 stays 0.1.
    "float": (
        "float",
        "CASE WHEN abs({0}) < 16777216 THEN CAST(CAST({0} AS STRING) AS DOUBLE)"
        " ELSE CAST({0} AS DOUBLE) END",
    ),
    "decimal": ("dec", "{}"),
    "boolean": ("bool", "{}"),
    "date": ("date", "{}"),
    "timestamp_ntz": ("ts", "{}"),
    "timestamp": ("tstz", "{}"),
}


class Spark(SqlDatabase):
    capabilities = Capabilities(has_nan=True)

    dialect = SparkDialect()

    @contextmanager
    def opened(self) -> Iterator[None]:
        self._stack = ExitStack()
        try:
            with self._trouble():
                self._session = session = (
                    self._connect() if isinstance(self.source, str) else self.source
                )
                settings = _SETTINGS | {"spark.sql.session.timeZone": self.zone.key}
                for name, value in settings.items():
                    self._set_until_closed(name, value)
                self._interrupt = self._tagged(session, f"dqgate-{uuid.uuid4().hex}")
            yield
        finally:
            with self._trouble():  # the JVM may be gone
                self._stack.close()

    def _set_until_closed(self, name: str, value: str) -> None:
        conf = self._session.conf
        if conf.get(name) == value:
            return
        if (before := conf.get(name, None)) is None:  # It has only Spark's default.
            self._stack.callback(conf.unset, name)
        else:
            self._stack.callback(conf.set, name, before)
        conf.set(name, value)

    def _tagged(self, session: Any, tag: str) -> Callable[[], object]:
        """Marks this thread's jobs, and returns what stops them from another."""
        if ".connect." in type(session).__module__:
            session.addTag(tag)
            self._stack.callback(session.removeTag, tag)
            return partial(session.interruptTag, tag)
        # A classic session's own tags are unknown to other threads.
        context = session.sparkContext
        context.addJobTag(tag)
        self._stack.callback(context.removeJobTag, tag)
        return partial(context.cancelJobsWithTag, tag)

    def _connect(self) -> Any:
        try:
            from pyspark.sql.connect.client.retries import DefaultPolicy
            from pyspark.sql.connect.session import SparkSession
        except ImportError:
            raise UsageError("Spark Connect needs: pip install 'pyspark[connect]'") from None
        # Left alone, the client would try a server that is down for ten minutes.
        session = SparkSession(self.source)
        session.client.set_retry_policies([DefaultPolicy(max_retries=4)])
        self._stack.callback(session.stop)
        return session

    @contextmanager
    def _trouble(self) -> Iterator[None]:
        try:
            yield
        except (RunError, UsageError):
            raise
        except Exception as error:  # py4j, gRPC and Spark share no base class
            state = getattr(error, "getSqlState", lambda: None)() or ""
            message = str(error).strip().partition("\n")[0].partition(" SQLSTATE")[0]
            if any(condition in message for condition in _GONE):
                raise NoSuchData(f"Spark says: {message}") from None
            if state.startswith(_ABOUT_THE_QUERY):
                raise QueryError(message) from None
            raise RunError(f"Spark could not run: {message or type(error).__name__}") from None

    def run(self, select: str) -> list[tuple[Any, ...]]:
        with self.deadline.limiting(self._interrupt), self._trouble():
            return list(map(tuple, self._session.sql(select).collect()))

    def describe(self, name: str | None, query: Any) -> tuple[str, list[DatabaseColumn]]:
        if isinstance(query, str):  # `sql` would run a command at once, and a subquery is none
            with self._trouble():
                query = self._session.sql(f"SELECT * FROM ({query}\n)")
        with self._trouble():
            frame = self._frame(name) if name else query
            if frame.isStreaming:
                raise UsageError("a stream has no end to check; check each batch in foreachBatch")
            view, fields = f"_dq_{uuid.uuid4().hex}", frame.schema.fields
            renamed = frame.toDF(*(f"c{index}" for index in range(len(fields))))
            # Dropping a view uncaches every frame with its plan, so this one gets its own.
            renamed.selectExpr("*", f"'{view}' AS own").createTempView(view)
            self._stack.callback(self._session.catalog.dropTempView, view)
        columns = []
        for index, field in enumerate(fields):
            native = field.dataType.simpleString()
            kind, reading = _COLUMNS.get(
                native.split("(")[0].split()[0], ("other", "CAST({} AS STRING)")
            )
            sql = reading.format(f"t.c{index}")
            sql = f"collate({sql}, 'UTF8_BINARY')" if "collate" in native else sql
            columns.append(DatabaseColumn(field.name, sql, kind, native, not field.nullable))
        return view, columns

    def _frame(self, name: str) -> Any:
        if "/" not in name:
            return self._session.table(name)
        if name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".json", ".jsonl", ".txt")):
            raise UsageError("on Spark, a path is Parquet, ORC or Delta; read others into a frame")
        kind = "orc" if name.rstrip("/").endswith(".orc") else "parquet"
        try:
            with self._trouble():
                log = self._session.read.format("binaryFile").load(f"{name}/_delta_log/*")
                kind = "delta" if log.columns else kind
        except NoSuchData:
            pass
        return self._session.read.format(kind).option("mergeSchema", "true").load(name)

"""Data that lives in a database, and how callers name it."""

import os
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from dqgate.engines.registry import all_engines, engine_for, without_secrets
from dqgate.engines.sqlalchemy_driver import SQLALCHEMY, is_from_sqlalchemy
from dqgate.engines.urls import path_in
from dqgate.errors import UsageError
from dqgate.wording import clipped

SAME_DATABASE = "table:"


@dataclass(frozen=True, repr=False)
class Table:
    """A table, or a query's rows, to be checked where it lives.

    `source` is a database's URL, a connection or session of its driver, or a SQLAlchemy engine or
    connection. `where` is in the dialect of a suite's SQL, and `query` in the database's own.
    """

    source: Any
    name: str | None = None
    _: KW_ONLY
    where: str | None = None
    query: Any = None

    def __post_init__(self) -> None:
        if isinstance(self.source, os.PathLike):
            object.__setattr__(self, "source", os.fspath(self.source))
        if not kind_of(self.source):
            examples = ", ".join(engine.example_url for engine in all_engines())
            raise UsageError(
                f"--table and --query go with a database: {examples}, "
                "or in Python a connection to one of those"
            )
        is_query = isinstance(self.query, str | None) or _connection_of(self.query) is not None
        if not (is_query and isinstance(self.name, str | None)):
            raise UsageError("a Table's name and query are text; give str() of a SQL object")
        if bool(self.name) == (self.query is not None):
            raise UsageError(
                "say what to check in the database: either --table NAME or --query SQL"
            )

    def __repr__(self) -> str:
        """Returns the table's label, which never holds a password."""
        if not isinstance(self.query, str | None) and (engine := engine_for(self.query)):
            return f"{engine.title} frame"
        what = self.name or clipped(" ".join(str(self.query).split()), 60)
        if isinstance(self.source, str):
            return f"{what} in {without_secrets(self.source)}"
        return f"{what} in {kind_of(self.source)}"


def database_file(table: Table) -> Path | None:
    """Returns the file that holds the table, if the table was named by a file's path or URL."""
    engine = engine_for(table.source)
    if engine and engine.url_names_file and isinstance(table.source, str):
        return Path(path_in(table.source))
    return None


def kind_of(source: Any) -> str | None:
    """Returns a name for the kind of database that `source` is, or None if it is no database."""
    if is_from_sqlalchemy(source):
        return SQLALCHEMY
    engine = engine_for(source)
    return engine.name if engine else None


def as_table(data: Any, name: str | None = None, query: str | None = None) -> Table | None:
    """Returns the table that a caller's arguments name, or None for files and local frames."""
    if isinstance(data, Table):
        if name or query:
            raise UsageError("a Table already names its table or query")
        return data
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    if isinstance(data, os.PathLike):
        data = os.fspath(data)
    if name or query:
        return Table(data, name, query=query)
    if isinstance(data, str):
        return _table_in_url(data)
    if (connection := _connection_of(data)) is not None:
        return Table(connection, query=data)
    is_local_frame = hasattr(type(data), "__arrow_c_stream__")
    if is_local_frame or not kind_of(data):
        return None
    return Table(data)  # This raises the error that asks for a table or a query.


def is_bare_database(data: Any) -> bool:
    """Returns whether the data is a database's URL or connection, with no table named in it."""
    if isinstance(data, list | tuple) and len(data) == 1:
        data = data[0]
    if isinstance(data, str | os.PathLike):
        text = os.fspath(data)
        return bool(kind_of(text)) and not names_a_table(text)
    is_frame = hasattr(type(data), "__arrow_c_stream__") or _connection_of(data) is not None
    return not is_frame and bool(kind_of(data))


def beside(data: Any, batch: Table | None) -> Any:
    """Returns the table in the batch's database that `table:NAME` names, or else `data` itself."""
    if not (isinstance(data, str) and data.startswith(SAME_DATABASE)):
        return data
    if batch is None:
        raise UsageError(f"{data} needs the batch to be in a database; write URL#NAME")
    return replace(batch, name=data.removeprefix(SAME_DATABASE), query=None, where=None)


def names_a_table(text: str) -> bool:
    """Returns whether the text has the form `URL#TABLE`."""
    source, mark, name = text.rpartition("#")
    # An @ after the # shows that the # is part of a password.
    return bool(mark and kind_of(source)) and "@" not in name


def _table_in_url(text: str) -> Table | None:
    """Returns the table of `URL#TABLE`, or None if the text names no database."""
    if names_a_table(text):
        source, _, name = text.rpartition("#")
        return Table(source, name)
    return Table(text) if kind_of(text) else None


def _connection_of(frame: Any) -> Any:
    """Returns the connection that an engine's own frame belongs to, or None for anything else."""
    engine = engine_for(frame)
    return engine.connection_of_frame(frame) if engine else None

"""Data that lives in a database, and how callers name it."""

import os
import re
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from dqgate.errors import UsageError
from dqgate.wording import clipped

_URL = re.compile(r"(postgres(?:ql)?|sqlite|duckdb|sc)(?:\+\w+)?://(.*)", re.DOTALL | re.IGNORECASE)
_BY_SUFFIX = {".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite", ".duckdb": "duckdb"}
_BY_SCHEME = {"postgresql": "postgres", "sc": "spark"}
_BY_LIBRARY = {
    **{"psycopg": "postgres", "psycopg2": "postgres", "sqlite3": "sqlite", "pyspark": "spark"},
    **{"duckdb": "duckdb", "_duckdb": "duckdb", "sqlalchemy": "sqlalchemy"},
}
SAME_DATABASE = "table:"


@dataclass(frozen=True, repr=False)
class Table:
    """A table, or a query's rows, to be checked where it lives.

    `source` is a URL, a connection of sqlite3, psycopg, psycopg2 or DuckDB, a SQLAlchemy engine or
    connection, or a Spark session. `where` is in DuckDB's dialect, like a suite's SQL, and `query`
    in the database's own.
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
            raise UsageError(
                "--table and --query go with a database: postgresql://..., sqlite:///FILE, "
                "duckdb:///FILE, sc://HOST, or in Python a connection to one of those"
            )
        is_query = isinstance(self.query, str | None) or kind_of(self.query) == "spark"
        if not (is_query and isinstance(self.name, str | None)):
            raise UsageError("a Table's name and query are text; give str() of a SQL object")
        if (not self.name) == (self.query is None):
            raise UsageError(
                "say what to check in the database: either --table NAME or --query SQL"
            )

    def __repr__(self) -> str:
        """Without the user, the password and the options of a URL."""
        if not isinstance(self.query, str | None):
            return "Spark frame"
        what, source = self.name or clipped(" ".join(str(self.query).split()), 60), self.source
        if not isinstance(source, str):
            return f"{what} in {kind_of(source)}"
        if (url := _URL.fullmatch(source)) and kind_of(source) in ("postgres", "spark"):
            place = re.split("[?;]", re.sub(r"(password|token)=.*", "", url[2]).rpartition("@")[2])
            source = f"{url[1]}://{place[0]}"
        return f"{what} in {source}"


def kind_of(source: Any) -> str | None:
    if isinstance(source, str):
        if url := _URL.fullmatch(source):
            return _BY_SCHEME.get(url[1].lower(), url[1].lower())
        return None if "://" in source else _BY_SUFFIX.get(source[source.rfind(".") :].lower())
    homes = (kind.__module__.partition(".")[0] for kind in type(source).__mro__)
    return next((_BY_LIBRARY[home] for home in homes if home in _BY_LIBRARY), None)


def path_in(source: str) -> str:
    """As SQLAlchemy has it: three slashes before a relative path, and four before a full one."""
    url = _URL.fullmatch(source)
    return url[2].removeprefix("/").partition("?")[0] if url else source


def as_table(data: Any, name: str | None = None, query: str | None = None) -> Table | None:
    """None for files and frames. A URL may end in #TABLE."""
    if isinstance(data, Table):
        if name or query:
            raise UsageError("a Table already names its table or query")
        return data
    data = data[0] if isinstance(data, list | tuple) and len(data) == 1 else data
    data = os.fspath(data) if isinstance(data, os.PathLike) else data
    if isinstance(data, str) and not (name or query):
        source, mark, table = data.rpartition("#")
        data, name = (
            (source, table) if mark and kind_of(source) and "@" not in table else (data, None)
        )
    if kind_of(data) == "spark" and hasattr(data, "toDF") and not (name or query):
        return Table(data.sparkSession, query=data)
    is_frame = hasattr(type(data), "__arrow_c_stream__") and not (name or query)
    return (
        Table(data, name, query=query)
        if (name or query or kind_of(data)) and not is_frame
        else None
    )


def beside(data: Any, batch: Table | None) -> Any:
    """`table:NAME` is another table in the batch's database."""
    if not (isinstance(data, str) and data.startswith(SAME_DATABASE)):
        return data
    if batch is None:
        raise UsageError(f"{data} needs the batch to be in a database; write URL#NAME")
    return replace(batch, name=data.removeprefix(SAME_DATABASE), query=None, where=None)

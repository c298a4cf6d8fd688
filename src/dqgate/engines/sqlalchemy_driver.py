"""SQLAlchemy is no engine of its own: dqgate uses the driver's connection inside it."""

from contextlib import ExitStack
from typing import Any

from dqgate.engines.registry import libraries_of
from dqgate.errors import RunError

SQLALCHEMY = "sqlalchemy"


def is_from_sqlalchemy(source: object) -> bool:
    return SQLALCHEMY in libraries_of(source)


def driver_connection(source: Any, stack: ExitStack) -> Any:
    """Returns the driver's connection of a SQLAlchemy engine, connection or session.

    A connection that is taken from an engine's pool goes back when `stack` closes.
    """
    from sqlalchemy.engine import Connection, Engine

    try:
        if isinstance(source, Engine):
            connection = stack.enter_context(source.connect())
        elif isinstance(source, Connection):
            connection = source
        else:
            connection = source.connection()
        return connection.connection.driver_connection
    except Exception as error:
        cause = str(getattr(error, "orig", type(error).__name__)).strip().splitlines()[0]
        raise RunError(f"cannot reach the database: {cause}") from None

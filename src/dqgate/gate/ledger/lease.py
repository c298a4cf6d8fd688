"""A lease lets one command at a time change a published folder, or send a channel's messages.

It is separate from the ledger's write lock, so a slow upload delays only its own partition. The
database holds it, and so it ends with its process: a crash leaves nothing that must expire.
"""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import func, select

from dqgate.errors import RunError
from dqgate.gate.ledger.connection import Ledger

WAIT_SECONDS = 60
_PAUSE_SECONDS = 0.05


@contextmanager
def lease(ledger: Ledger, name: str, wait: bool) -> Iterator[bool]:
    """Yields whether the named lease was taken. With `wait`, it tries for `WAIT_SECONDS`."""
    digest = hashlib.sha256(name.encode()).digest()[:8]
    deadline = time.monotonic() + (WAIT_SECONDS if wait else 0)
    while True:
        if ledger.file:
            attempt = _lock_file(Path(f"{ledger.file}.leases", digest.hex()))
        else:
            attempt = _lock_in_postgres(ledger, int.from_bytes(digest, signed=True))
        with attempt as taken:
            if taken or time.monotonic() >= deadline:
                yield taken
                return
        time.sleep(_PAUSE_SECONDS)


@contextmanager
def _lock_file(path: Path) -> Iterator[bool]:
    """Locks an empty SQLite file, which works between threads and on every platform."""
    try:
        path.parent.mkdir(exist_ok=True)
        connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise RunError(f"cannot write to {path.parent}: {error}") from None
    with closing(connection):
        taken = True
        try:
            connection.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise RunError(f"cannot lock {path}: {error}") from None
            taken = False
        yield taken


@contextmanager
def _lock_in_postgres(ledger: Ledger, key: int) -> Iterator[bool]:
    """Uses a lock of the transaction, since a pooler would pass on a lock of the session."""
    with ledger.idle_connection() as connection:
        yield bool(connection.scalar(select(func.pg_try_advisory_xact_lock(key))))

"""Sends the notices that the ledger holds: in order, at least once, and never fatally."""

import os
import socket
import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select, update

from dqgate.errors import DqgateError
from dqgate.gate.channels import Undelivered, send
from dqgate.gate.ledger.connection import Ledger, timestamp
from dqgate.gate.ledger.tables import outbox
from dqgate.gate.project import Project

MOST_ATTEMPTS = 20  # by commands that only pass by; `dqgate notify` always tries
_HOLD_SECONDS = 300
_PENDING = outbox.c.delivered_at.is_(None)


@dataclass(frozen=True)
class Outbox:
    ledger: Ledger
    project: Project
    resting: set[str] = field(default_factory=set)  # channels that a backfill has found down

    def deliver(self, insist: bool = False) -> tuple[int, list[str]]:
        """How many notices went out, and a line for each channel that still has some."""
        sent = 0
        try:
            for channel in self._waiting():
                if channel in self.project.notify and channel not in self.resting:
                    sent += self._drain(channel, insist)
            return sent, [self._backlog(*row) for row in self._waiting().items()]
        except DqgateError as error:
            return sent, [f"notices may still be waiting: {error}"]

    def _waiting(self) -> dict[str, tuple[int, str | None]]:
        if not self.ledger.exists():
            return {}
        query = select(outbox.c.channel, func.count(), func.max(outbox.c.last_error))
        with self.ledger.reading() as connection:
            rows = connection.execute(query.where(_PENDING).group_by(outbox.c.channel))
            return {channel: (count, error) for channel, count, error in rows}

    def _backlog(self, channel: str, waiting: tuple[int, str | None]) -> str:
        count, error = waiting
        if channel not in self.project.notify:
            error = "this project has no such channel"
        cause = error or "another process is sending"
        return f"{count:,} queued for {channel} ({cause}); `dqgate notify` tries again"

    def _drain(self, channel: str, insist: bool) -> int:
        sent = 0
        while held := self._hold_next(channel, insist):
            outcome: dict[str, Any] = {"holder": None}
            try:
                send(self.project.notify[channel], held.notice)
                outcome |= {"delivered_at": timestamp(), "last_error": None}
                sent += 1
            except Undelivered as error:
                outcome["last_error"] = str(error)
                self.resting.add(channel)
                break
            finally:
                with self.ledger.writing() as connection:
                    connection.execute(
                        update(outbox).where(outbox.c.number == held.number).values(outcome)
                    )
                    if channel in self.resting:
                        queue = update(outbox).where(_PENDING, outbox.c.channel == channel)
                        connection.execute(queue.values(attempts=outbox.c.attempts + 1))
        return sent

    def _hold_next(self, channel: str, insist: bool) -> Any:
        query = (
            select(outbox).where(_PENDING, outbox.c.channel == channel).order_by(outbox.c.number)
        )
        tried = select(func.min(outbox.c.attempts)).where(_PENDING, outbox.c.channel == channel)
        with self.ledger.writing() as connection:
            # While any notice has attempts left, the oldest goes first, so that order holds.
            if not insist and (connection.scalar(tried) or 0) >= MOST_ATTEMPTS:
                return None
            row = connection.execute(query.limit(1)).first()
            if row is None or (row.holder and row.held_until > time.time() and _lives(row.holder)):
                return None
            hold = {
                "holder": f"{os.getpid()}@{socket.gethostname()}",
                "held_until": time.time() + _HOLD_SECONDS,
            }
            connection.execute(update(outbox).where(outbox.c.number == row.number).values(hold))
            return row


def _lives(holder: str) -> bool:
    """A killed sender's notice need not wait for its hold to run out."""
    process, _, host = holder.partition("@")
    if host != socket.gethostname() or os.name != "posix":
        return True
    try:
        os.kill(int(process), 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True

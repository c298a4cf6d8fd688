"""Sends what the ledger holds: in order, at least once, and never fatally."""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select, update

from dqgate.errors import DqgateError
from dqgate.gate.ledger.connection import Ledger, timestamp
from dqgate.gate.ledger.tables import outbox
from dqgate.gate.notify.channels import Undelivered, send
from dqgate.gate.settings.project import CATALOG, SERVICES, Project

MOST_ATTEMPTS = 20  # by commands that only pass by; `dqgate notify` always tries
_HOLD_SECONDS = 300
_LONGEST = 240  # seconds for one update, which must end within its hold
_PENDING = outbox.c.delivered_at.is_(None)


def is_update(channel: str) -> bool:
    """Whether it is a dataset's queue for the catalog or for lineage."""
    return channel.startswith(SERVICES)


def _service(channel: str) -> str:
    return next((prefix for prefix in SERVICES if channel.startswith(prefix)), channel)


@dataclass(frozen=True)
class Outbox:
    ledger: Ledger
    project: Project
    resting: set[str] = field(default_factory=set)  # channels and services that were found down
    skip_refused: bool = False  # go on past what the catalog will never take

    def deliver(
        self, insist: bool = False, wanted: Callable[[str], bool] = lambda _: True
    ) -> tuple[int, list[str]]:
        """How many notices went out, and a line for each channel that still has some."""
        sent = 0
        spent: dict[str, float] = defaultdict(float)  # seconds, by service
        try:
            # People are told first, however slow the catalog is.
            for channel in sorted(filter(wanted, self._waiting()), key=is_update):
                if self._knows(channel) and not self.resting & {channel, _service(channel)}:
                    sent += self._drain(channel, insist, spent)
            return sent, [self._backlog(*row) for row in self._waiting().items() if wanted(row[0])]
        except DqgateError as error:
            return sent, [f"notices may still be waiting: {error}"]

    def _knows(self, channel: str) -> bool:
        return channel in self.project.notify or bool(self.project.endpoint_of(channel))

    def _waiting(self) -> dict[str, tuple[int, str | None]]:
        """Those that have failed least come first, so that none can keep the others waiting."""
        if not self.ledger.exists():
            return {}
        query = (
            select(outbox.c.channel, func.count(), func.max(outbox.c.last_error))
            .where(_PENDING)
            .group_by(outbox.c.channel)
            .order_by(func.max(outbox.c.attempts), outbox.c.channel)
        )
        with self.ledger.reading() as connection:
            return {channel: (count, error) for channel, count, error in connection.execute(query)}

    def _backlog(self, channel: str, waiting: tuple[int, str | None]) -> str:
        count, error = waiting
        if not self._knows(channel):
            error = "this project has no such channel"
        elif not error and _service(channel) in self.resting:
            error = "not tried, as the server is in trouble"
        cause = error or "another process is sending"
        command = "catalog sync" if is_update(channel) else "notify"
        return f"{count:,} queued for {channel} ({cause}); `dqgate {command}` tries again"

    def _drain(self, channel: str, insist: bool, spent: dict[str, float]) -> int:
        sent = 0
        newest_number, newest_status = self._newest_status(channel)
        while held := self._hold_next(channel, insist):
            notice, began = dict(held.notice), time.monotonic()
            outcome: dict[str, Any] = {"holder": None, "notice": notice}  # with its progress
            try:
                if endpoint := self.project.endpoint_of(channel):
                    from dqgate.gate.catalog.queue import send_queued

                    left = endpoint.timeout - spent[_service(channel)]
                    again = bool(held.holder) or "done" in notice
                    seconds = _LONGEST if insist else left
                    later = newest_status if newest_number > held.number else None
                    send_queued(
                        self.project, channel, notice, seconds, again, self.skip_refused, later
                    )
                    outcome["notice"] = {}  # large, and nothing that the evidence lacks
                else:
                    send(self.project.notify[channel], notice)
                outcome |= {"delivered_at": timestamp(), "last_error": None}
                sent += 1
            except Undelivered as error:
                outcome["last_error"] = str(error)
                self.resting.update({channel, _service(channel) if error.outage else channel})
                break
            finally:
                spent[_service(channel)] += time.monotonic() - began
                with self.ledger.writing() as connection:
                    connection.execute(
                        update(outbox).where(outbox.c.number == held.number).values(outcome)
                    )
                    if channel in self.resting:
                        queue = update(outbox).where(_PENDING, outbox.c.channel == channel)
                        connection.execute(queue.values(attempts=outbox.c.attempts + 1))
        return sent

    def _newest_status(self, channel: str) -> tuple[int, dict[str, Any] | None]:
        """The last queued update that sets a table's status: its number, and that status."""
        if channel.startswith(CATALOG):
            query = select(outbox.c.number, outbox.c.notice).order_by(outbox.c.number.desc())
            with self.ledger.reading() as connection:
                queued = connection.execute(query.where(_PENDING, outbox.c.channel == channel))
                for number, notice in queued.all():
                    if notice["shown"]:
                        return number, notice["shown"]
        return 0, None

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

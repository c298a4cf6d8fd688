"""The outbox: one queue of messages for each channel."""

import time
from typing import Any

from sqlalchemy import and_, func, insert, select, update

from dqgate.gate.ledger.queries.base import Queries
from dqgate.gate.ledger.records import Backlog, QueuedMessage, timestamp
from dqgate.gate.ledger.tables import outbox

_PENDING = outbox.c.delivered_at.is_(None)
_HOLD_SECONDS = 300


class OutboxQueries(Queries):
    def add(self, channel: str, body: dict[str, Any]) -> None:
        self._connection.execute(insert(outbox).values(channel=channel, notice=body, attempts=0))

    def backlogs(self) -> dict[str, Backlog]:
        """Returns the channels with waiting messages. Those that have failed least come first."""
        query = (
            select(outbox.c.channel, func.count(), func.max(outbox.c.last_error))
            .where(_PENDING)
            .group_by(outbox.c.channel)
            .order_by(func.max(outbox.c.attempts), outbox.c.channel)
        )
        rows = self._connection.execute(query)
        return {channel: Backlog(count, error) for channel, count, error in rows}

    def fewest_attempts(self, channel: str) -> int | None:
        """Returns how often the least tried message has failed, or None if no message waits."""
        query = select(func.min(outbox.c.attempts)).where(_waiting_for(channel))
        found: int | None = self._connection.scalar(query)
        return found

    def waiting(self, channel: str, limit: int | None = None) -> list[QueuedMessage]:
        """Returns the channel's waiting messages, oldest first."""
        query = select(outbox).where(_waiting_for(channel)).order_by(outbox.c.number).limit(limit)
        return [
            QueuedMessage(row.number, row.channel, row.notice, was_interrupted=bool(row.holder))
            for row in self._connection.execute(query)
        ]

    def mark_sending(self, message: QueuedMessage) -> None:
        """Sets a mark that stays if the sender is killed."""
        # A worker with an earlier dqgate takes no lease, and keeps off the message until this time.
        self._set(message, holder="lease", held_until=time.time() + _HOLD_SECONDS)

    def mark_delivered(self, message: QueuedMessage) -> None:
        self._set(
            message, holder=None, notice=message.body, delivered_at=timestamp(), last_error=None
        )

    def mark_failed(self, message: QueuedMessage, error: str) -> None:
        """Records the error, and counts an attempt for all the messages of the channel."""
        self._set(message, holder=None, notice=message.body, last_error=error)
        queue = update(outbox).where(_waiting_for(message.channel))
        self._connection.execute(queue.values(attempts=outbox.c.attempts + 1))

    def put_back(self, message: QueuedMessage) -> None:
        """Leaves a message waiting, with whatever progress its body records."""
        self._set(message, holder=None, notice=message.body)

    def _set(self, message: QueuedMessage, **values: Any) -> None:
        row = update(outbox).where(outbox.c.number == message.number)
        self._connection.execute(row.values(values))


def _waiting_for(channel: str) -> Any:
    return and_(_PENDING, outbox.c.channel == channel)

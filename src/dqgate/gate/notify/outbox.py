"""Sends the messages that wait in the ledger: in order, and each at least once.

A failure never fails the command. The message stays queued, and a later command tries again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from dqgate.errors import DqgateError
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.lease import lease
from dqgate.gate.ledger.records import Backlog
from dqgate.gate.notify.destination import Destination, Undelivered

MOST_ATTEMPTS = 20  # After these, only a delivery with `force` tries again.


@dataclass
class Delivery:
    """One pass over the outbox. It serves the destinations in the given order."""

    ledger: Ledger
    destinations: Sequence[Destination]
    # The channels and servers that were found to be down. They are not tried again.
    unreachable: set[str] = field(default_factory=set)
    force: bool = False
    _sent: int = field(default=0, init=False)

    def send_all(self) -> tuple[int, list[str]]:
        """Sends what waits. Returns the number sent, and a line for each channel with a backlog."""
        try:
            channels = list(self._backlogs())
            for destination in self.destinations:
                for channel in filter(destination.owns, channels):
                    self._drain(destination, channel)
            waiting = [
                self._describe(destination, channel, backlog)
                for channel, backlog in self._backlogs().items()
                for destination in self.destinations
                if destination.owns(channel)
            ]
        except DqgateError as error:
            waiting = [f"notices may still be waiting: {error}"]
        return self._sent, waiting

    def _backlogs(self) -> dict[str, Backlog]:
        if not self.ledger.exists():
            return {}
        with self.ledger.reading() as transaction:
            return transaction.outbox.backlogs()

    def _drain(self, destination: Destination, channel: str) -> None:
        """Sends the channel's messages until one fails, or another process takes over."""
        server = destination.server_of(channel)
        if server is None:
            return
        # The queue is looked at after each lease is given up. So a process that finds the lease
        # taken can rely on the holder to send what it has queued.
        while self.unreachable.isdisjoint([channel, server]) and self._has_work(channel):
            with lease(self.ledger, f"outbox:{channel}", wait=False) as taken:
                if not taken:
                    return
                self._send_oldest(destination, channel, server)

    def _has_work(self, channel: str) -> bool:
        """Returns whether any message has attempts left.

        Order is kept, so that message gives the older ones of its channel another attempt too.
        """
        with self.ledger.reading() as transaction:
            attempts = transaction.outbox.fewest_attempts(channel)
        return attempts is not None and (self.force or attempts < MOST_ATTEMPTS)

    def _send_oldest(self, destination: Destination, channel: str, server: str) -> None:
        """Sends the channel's oldest message, and records whether it was delivered."""
        with self.ledger.writing() as transaction:
            oldest = transaction.outbox.waiting(channel, limit=1)
            if not oldest:
                return
            [message] = oldest
            transaction.outbox.mark_sending(message)
        try:
            destination.send(message)
        except Undelivered as error:
            self.unreachable.update([channel, server] if error.outage else [channel])
            with self.ledger.writing() as transaction:
                transaction.outbox.mark_failed(message, str(error))
        except BaseException:  # as on Ctrl-C
            with self.ledger.writing() as transaction:
                transaction.outbox.put_back(message)
            raise
        else:
            with self.ledger.writing() as transaction:
                transaction.outbox.mark_delivered(message)
            self._sent += 1

    def _describe(self, destination: Destination, channel: str, backlog: Backlog) -> str:
        """Returns a line that says how many messages wait for a channel, and why."""
        server = destination.server_of(channel)
        if server is None:
            cause = "this project has no such channel"
        elif backlog.last_error:
            cause = backlog.last_error
        elif server in self.unreachable:
            cause = "not tried, as the server is in trouble"
        else:
            cause = "another process is sending"
        retry = destination.retry_command
        return f"{backlog.messages:,} queued for {channel} ({cause}); `{retry}` tries again"

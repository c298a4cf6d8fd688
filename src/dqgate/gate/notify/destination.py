"""What the outbox needs of those to whom it delivers."""

from typing import Protocol

from dqgate.gate.ledger.records import QueuedMessage


class Undelivered(Exception):
    """A message could not be delivered. The error's text holds no URL and no secret."""

    def __init__(self, message: str, outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage  # the whole server is down, and not only this channel


class Destination(Protocol):
    """Delivers the messages of one kind of channel."""

    retry_command: str  # the command that tries its channels again

    def owns(self, channel: str) -> bool:
        """Returns whether the channel is of this kind."""

    def server_of(self, channel: str) -> str | None:
        """Returns a name for the server behind a channel, or None if the project has none."""

    def send(self, message: QueuedMessage) -> None:
        """Delivers a message, or raises `Undelivered`. Changes to its body are saved either way."""

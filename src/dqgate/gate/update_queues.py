"""The outbox's destination for catalog updates and lineage events.

Each dataset has one queue for the catalog and one for lineage, so that it holds up no other.
This module lies outside `catalog/`, since a project without a catalog must not load that package.
"""

import time
from collections import defaultdict
from typing import Any

from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import QueuedMessage
from dqgate.gate.settings.project import CATALOG_PREFIX, LINEAGE_PREFIX, RESERVED_PREFIXES, Endpoint

_PATIENT_SECONDS = 240  # for one message


class CatalogQueues:
    """Serves one pass over the outbox.

    A server gets its `timeout` once for all messages, so that it cannot slow a run down by more.
    With `is_patient`, each message gets a time of its own. `skip_refused` drops what the server
    will never take.
    """

    retry_command = "dqgate catalog sync"

    def __init__(
        self, context: GateContext, is_patient: bool = False, skip_refused: bool = False
    ) -> None:
        self._context = context
        self._is_patient = is_patient
        self._skip_refused = skip_refused
        self._seconds_spent: dict[str, float] = defaultdict(float)  # by server
        self._newest_with_status: dict[str, QueuedMessage | None] = {}  # by channel

    def owns(self, channel: str) -> bool:
        return channel.startswith(RESERVED_PREFIXES)

    def server_of(self, channel: str) -> str | None:
        return _prefix_of(channel) if self._endpoint_of(channel) else None

    def send(self, message: QueuedMessage) -> None:
        from dqgate.gate.catalog.delivery import deliver

        server = _prefix_of(message.channel)
        endpoint = self._endpoint_of(message.channel)
        assert endpoint
        seconds_left = endpoint.timeout - self._seconds_spent[server]
        seconds = _PATIENT_SECONDS if self._is_patient else seconds_left
        later_status = self._later_status(message) if server == CATALOG_PREFIX else None
        began = time.monotonic()
        try:
            deliver(self._context.project, message, seconds, self._skip_refused, later_status)
        finally:
            self._seconds_spent[server] += time.monotonic() - began
        message.body.clear()  # The body is large, and holds nothing that the evidence lacks.

    def _endpoint_of(self, channel: str) -> Endpoint | None:
        project = self._context.project
        return project.catalog if channel.startswith(CATALOG_PREFIX) else project.lineage

    def _later_status(self, message: QueuedMessage) -> dict[str, Any] | None:
        """Returns the status in the queue's last update that has one, if that is a later update."""
        if message.channel not in self._newest_with_status:
            with self._context.ledger.reading() as transaction:
                waiting = transaction.outbox.waiting(message.channel)
            with_status = [update for update in waiting if update.body["shown"]]
            self._newest_with_status[message.channel] = with_status[-1] if with_status else None
        newest = self._newest_with_status[message.channel]
        return newest.body["shown"] if newest and newest.number > message.number else None


def _prefix_of(channel: str) -> str:
    return CATALOG_PREFIX if channel.startswith(CATALOG_PREFIX) else LINEAGE_PREFIX

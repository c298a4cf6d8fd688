"""Delivers one queued message to OpenMetadata or to an OpenLineage server."""

import logging
from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.catalog import lineage
from dqgate.gate.catalog.sending import send_update
from dqgate.gate.catalog.server import RequestRefused, Server
from dqgate.gate.ledger.records import QueuedMessage
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import CATALOG_PREFIX, Project

log = logging.getLogger("dqgate")


def deliver(
    project: Project,
    message: QueuedMessage,
    seconds: float,
    skip_refused: bool,
    later_status: dict[str, Any] | None,
) -> None:
    """Sends the message within so many seconds. Raises `Undelivered`."""
    channel = message.channel
    body = message.body

    def on_refusal(what: str, error: RequestRefused) -> None:
        if not error.is_final:
            raise error
        if not skip_refused:
            raise Undelivered(f"{what}: {error}; --skip-refused goes on without it") from None
        log.warning("%s: skipped %s (%s)", channel, what, error)

    try:
        if channel.startswith(CATALOG_PREFIX) and project.catalog:
            is_retry = message.was_interrupted or "done" in body
            dataset = channel.removeprefix(CATALOG_PREFIX)
            # The table's name comes from the present settings, so mending it frees the queue.
            entity = project.entity_of(dataset) or body["entity"]
            if entity != body["entity"]:
                body.update(entity=entity, done=0)
            send_update(
                project.catalog, entity, dataset, body, seconds, is_retry, on_refusal, later_status
            )
        elif lineage.is_disabled():
            raise Undelivered("OPENLINEAGE_DISABLED is true", outage=True)
        else:
            assert project.lineage
            with Server(project.lineage, seconds) as server:
                try:
                    server.request("POST", server.url, body)
                except RequestRefused as error:
                    on_refusal(f"a {body['eventType']} event", error)
    except UsageError as error:
        raise Undelivered(str(error), outage=True) from None

"""The store's own record of what each run is built on, for a ledger that has forgotten the run.

    runs/DATASET/DATE/GATE_ID/inputs.json     has the run's links
    dependants/UPSTREAM/DATE/GATE_ID.json     names the run's partition, under each upstream date

The ledger has no hash of a forgotten run's files, so they are only used to block data.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import NamedTuple

from dqgate.errors import RunError
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import INPUTS, key_of
from dqgate.gate.evidence.journal import Journal
from dqgate.gate.ledger.records import STARTED, Link, Record
from dqgate.gate.partition import PartitionKey

BUILT_ON = "built_on"  # the key in a run's inputs.json


class ForgottenRun(NamedTuple):
    partition: PartitionKey
    gate_id: str
    content_hash: str
    links: list[Link]


def built_on_document(content_hash: str, links: list[Link]) -> dict[str, object]:
    """Returns what a run keeps under `BUILT_ON`."""
    return {"content_hash": content_hash, "links": [link.to_dict() for link in links]}


def note_dependant(context: GateContext, run: Record) -> None:
    """Lists a run under each date that it is built on."""
    content = json.dumps(asdict(run.partition)).encode()
    for folder in {_folder_of(link.partition) for link in run.links if link.gate_id}:
        context.store.write(f"{folder}/{run.gate_id}.json", content)


def links_of_forgotten_run(
    context: GateContext, partition: PartitionKey, content_hash: str, forgotten: list[str]
) -> list[Link]:
    """Returns the links of those of the forgotten runs that checked this content."""
    runs = [_read_run(context, partition, gate_id) for gate_id in forgotten]
    links = [link for run in runs if run and run.content_hash == content_hash for link in run.links]
    return list(dict.fromkeys(links))


def forgotten_dependants(context: GateContext, revoked: Iterable[Record]) -> list[ForgottenRun]:
    """Returns the runs that are built on these, directly or not, and that the ledger lacks."""
    found: dict[str, ForgottenRun] = {}
    waiting = [(run.partition, run.content_hash) for run in revoked]
    while waiting:
        data = waiting.pop()
        for run in _forgotten_under(context, _folder_of(data[0])):
            used = {(link.partition, link.content_hash) for link in run.links}
            if data in used and run.gate_id not in found:
                found[run.gate_id] = run
                waiting.append((run.partition, run.content_hash))
    return list(found.values())


def _folder_of(upstream: PartitionKey) -> str:
    return f"dependants/{upstream.dataset}/{upstream.day}"


def _forgotten_under(context: GateContext, folder: str) -> list[ForgottenRun]:
    names = [name for name in context.store.names_in(folder) if name.endswith(".json")]
    gate_ids = [name.removesuffix(".json") for name in names]
    known = Journal(context).look_up(gate_ids)
    runs = []
    for gate_id in gate_ids:
        if gate_id in known and known[gate_id].state != STARTED:
            continue
        key = f"{folder}/{gate_id}.json"
        try:
            partition = PartitionKey(**json.loads(context.store.read(key) or b""))
        except (ValueError, TypeError):
            raise RunError(f"{context.store.path(key)} is damaged; restore it") from None
        if run := _read_run(context, partition, gate_id):
            runs.append(run)
    return runs


def _read_run(context: GateContext, partition: PartitionKey, gate_id: str) -> ForgottenRun | None:
    """Returns a run from its evidence, or None if it has none or is built on no other."""
    key = f"{key_of('runs', partition, gate_id)}/{INPUTS}"
    try:
        built_on = json.loads(context.store.read(key) or b"{}").get(BUILT_ON)
        if built_on is None:
            return None
        links = [Link.from_dict(link) for link in built_on["links"]]
        return ForgottenRun(partition, gate_id, built_on["content_hash"], links)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise RunError(f"{context.store.path(key)} is damaged; restore it") from None

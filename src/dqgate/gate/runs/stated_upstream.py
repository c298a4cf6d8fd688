"""Reads the `upstream` of a contract, in which a pipeline states which runs it used."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.context import GateContext
from dqgate.gate.ledger.records import Link, UnknownRun
from dqgate.periods import utc_text
from dqgate.wording import some

UPSTREAM = "upstream"  # the contract's field
_RUN_OF_REPORT = re.compile(r"/([0-9a-f]{8})/report\.json$")


def contract_entry(link: Link) -> dict[str, Any]:
    """Returns a link as a contract lists it."""
    partition = link.partition
    entry: dict[str, Any] = {
        "dataset_id": partition.dataset,
        "as_of_date": partition.day.isoformat(),
    }
    if partition.time:
        entry["as_of_time"] = utc_text(partition.time)
    if partition.part:
        entry["part"] = partition.part
    return entry | {"gate_id": link.gate_id, "content_hash": link.content_hash}


def stated_links(
    context: GateContext, contract: Mapping[str, Any], datasets: Collection[str]
) -> list[Link]:
    """Returns the runs that a contract states. They must be of `datasets`. Raises `UsageError`."""
    entries = contract.get(UPSTREAM)
    if entries is None:
        return []
    if not isinstance(entries, list):
        raise UsageError(f'the contract\'s {UPSTREAM} must be a list of runs, as in ["7f3a2c91"]')
    links = {}
    for position, entry in enumerate(entries):
        link = _link_of(context, entry, f"the contract's {UPSTREAM}[{position}]", datasets)
        links[link.gate_id] = link
    return list(links.values())


def _link_of(context: GateContext, entry: Any, place: str, datasets: Collection[str]) -> Link:
    fields = entry if isinstance(entry, dict) else {"gate_id": entry}
    # An upstream's contract has no gate id, but the path of its report has.
    in_uri = _RUN_OF_REPORT.search(str(fields.get("dq_report_uri")))
    gate_id = fields.get("gate_id") or (in_uri and in_uri[1])
    if not isinstance(gate_id, str):
        raise UsageError(f"{place} names no run. Give its gate_id as text, or its whole contract")
    try:
        run = context.ledger.run(gate_id)
    except UnknownRun as error:
        raise UsageError(f"{place}: {error}") from None
    if run.dataset not in datasets:
        raise UsageError(
            f"{place} is a run of {run.dataset}, but `depends_on` lists only {some(list(datasets))}"
        )
    link = Link.to(run, "stated")
    for name, value in contract_entry(link).items():
        if fields.get(name) is not None and str(fields[name]) != value:
            raise UsageError(
                f"{place} has the {name} {fields[name]!r}, but run {gate_id} {value!r}"
            )
    return link

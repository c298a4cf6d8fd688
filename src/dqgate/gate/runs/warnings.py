"""The warnings that the gate adds to a run's report. None of them changes the verdict."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from dqgate.errors import Blocked
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import INPUTS, Evidence
from dqgate.gate.partition import PartitionKey
from dqgate.gate.runs import stated_time
from dqgate.gate.runs.guards import is_sha256
from dqgate.gate.runs.request import RunIdentity
from dqgate.reports.model import Report


def for_run(
    context: GateContext,
    identity: RunIdentity,
    report: Report,
    content_hash: str,
    template_hash: str,
) -> list[str]:
    """Returns the warnings that apply to a run."""
    partition = identity.partition
    found = [
        _reused_suite_version(context, partition.dataset, report, template_hash),
        _revoked_under_another_suite(context, partition, template_hash, content_hash),
        _released_after_a_rejection(context, partition, report, content_hash),
        _uncompared_hash(identity.contract, content_hash),
        _replaces_another_time(context, partition, identity.stated_time),
    ]
    return [warning for warning in found if warning]


def _reused_suite_version(
    context: GateContext, dataset: str, report: Report, template_hash: str
) -> str | None:
    version = report.dq_suite_version
    with context.ledger.reading() as transaction:
        earlier = transaction.runs.with_other_suite(dataset, version, template_hash)
    if not earlier:
        return None
    return (
        f"suite_version {version} is reused: run {earlier} had other content under it. "
        "Give a changed suite a new version"
    )


def _revoked_under_another_suite(
    context: GateContext, partition: PartitionKey, template_hash: str, content_hash: str
) -> str | None:
    with context.ledger.reading() as transaction:
        revoked = transaction.runs.of_partition(
            partition, state="revoked", content_hash=content_hash
        )
    revoked = [run for run in revoked if not run.revoked_with]
    if not revoked or any(run.template_hash == template_hash for run in revoked):
        return None
    return f"the same data was revoked under another suite, in run {revoked[0].gate_id}"


def _released_after_a_rejection(
    context: GateContext, partition: PartitionKey, report: Report, content_hash: str
) -> str | None:
    if report.status == "FAIL":
        return None
    with context.ledger.reading() as transaction:
        same = transaction.runs.of_partition(partition, state="rejected", content_hash=content_hash)
    if not same:
        return None
    return f"the same data was rejected in run {same[-1].gate_id}, and passes these checks"


def _uncompared_hash(contract: Mapping[str, Any], content_hash: str) -> str | None:
    stated = contract.get("content_hash")
    if stated in (None, content_hash) or is_sha256(stated):
        return None
    return "the contract's content_hash was not compared: write it as sha256: and 64 hex digits"


def _replaces_another_time(
    context: GateContext, partition: PartitionKey, time: datetime | None
) -> str | None:
    """Returns a warning where the partition's last data was stated to be of another time of day."""
    if time is None:
        return None
    with context.ledger.reading() as transaction:
        state = transaction.partitions.state(partition)
    if state is None:
        return None
    for run in filter(None, [state.current, state.latest]):
        with suppress(Blocked):  # Its evidence is lost.
            earlier = Evidence(context.store, run).json(INPUTS).get(stated_time.KEY)
            if earlier and datetime.fromisoformat(earlier) != time:
                return (
                    f"{time.isoformat()} and {earlier} (run {run.gate_id}) are the same partition, "
                    "so the later run replaces the earlier one's data. To keep both, give the "
                    "dataset `cadence: hourly` in dqgate.yaml, or each time its own --part"
                )
    return None

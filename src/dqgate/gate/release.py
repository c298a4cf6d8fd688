"""The release rule. Anything that it does not admit is blocked."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from dqgate.errors import Blocked
from dqgate.gate.evidence.files import CONTRACT, SUITE, SUITE_TEXT, Evidence
from dqgate.gate.ledger.connection import Ledger
from dqgate.gate.ledger.records import Record, decisions_on, find_runs, standing, within
from dqgate.gate.ledger.tables import partitions, runs
from dqgate.gate.partition import PartitionKey
from dqgate.storage.store import Store
from dqgate.wording import some


def released_run(
    ledger: Ledger, store: Store, partition: PartitionKey, contract: Mapping[str, Any] | None = None
) -> Record:
    """The partition's current run, which must be the contract's where one is given."""
    if not ledger.exists():
        raise Blocked(f"{partition} has no run: nothing is recorded for the store {store}")
    with ledger.reading() as connection:
        if not (found := standing(connection, partition)):
            day = partitions.c.dataset == partition.dataset, partitions.c.as_of == partition.as_of
            parts = [
                part for part in connection.scalars(select(partitions.c.part).where(*day)) if part
            ]
            hint = f"; that date has the parts {some(parts)} (--part)" if parts else ""
            raise Blocked(f"{partition} has no run{hint}")
        run = found.current or found.latest
        if contract is not None:
            named = runs.c.report_uri == str(contract.get("dq_report_uri"))
            if not (own := find_runs(connection, within(runs, partition), named)):
                raise Blocked(f"the contract names no report that is on record for {partition}")
            run = own[0]
        if not run.may_flow:
            made = decisions_on(connection, run.gate_id)
            why = some([check["name"] for check in run.failed_checks])
            why = f"by {made[-1].by}: {made[-1].reason}" if made else f"after failing {why}"
            raise Blocked(f"{partition}: run {run.gate_id} is {run.state} {why}")
    if run != found.current:
        later = found.current or found.latest
        raise Blocked(f"{partition}: run {run.gate_id} is not current; see run {later.gate_id}")
    recorded = require_sound_evidence(Evidence(store, run))
    if contract is not None and contract != recorded:
        names = sorted({*contract, *recorded})
        edited = [name for name in names if contract.get(name, ...) != recorded.get(name, ...)]
        raise Blocked(f"the contract differs from that of run {run.gate_id} in {some(edited)}")
    return run


def require_sound_evidence(evidence: Evidence) -> dict[str, Any]:
    """Returns the run's contract."""
    report, contract, suite = evidence.report(), evidence.json(CONTRACT), evidence.json(SUITE)
    evidence.text(SUITE_TEXT)
    evidence.require_snapshot()
    pairs = {
        "status": (report.status, contract["quality_status"], evidence.run.status),
        "dataset version": (report.dataset_version, contract["dataset_version"]),
        "suite version": (report.dq_suite_version, suite["suite_version"]),
        "run": (report.gate_id, evidence.run.gate_id),
    }
    for what, values in pairs.items():
        if len(set(values)) > 1:
            raise Blocked(f"the records of run {evidence.run.gate_id} disagree on its {what}")
    return dict(contract)

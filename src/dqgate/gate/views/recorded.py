"""A run on record: as callers see it, and the data that it checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.job import Job, Progress
from dqgate.gate.context import GateContext
from dqgate.gate.evidence import files as evidence
from dqgate.gate.evidence.content import MEASURES, Content
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.evidence.path_values import folder_keys, path_values
from dqgate.gate.ledger.records import FLOWING, Decision, Record, State, decisions_on
from dqgate.reports.model import Report
from dqgate.reports.terminal import render
from dqgate.sources.opening import find_source
from dqgate.suite.model import Suite


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run as it stood when it was looked up."""

    gate_id: str
    state: State
    report: Report
    contract: dict[str, Any]
    contract_uri: str
    decisions: list[Decision]
    commands: dict[str, str]  # what to type next

    @property
    def may_flow(self) -> bool:
        return self.state in FLOWING

    def __bool__(self) -> bool:
        return self.may_flow

    def __str__(self) -> str:
        return self.text()

    def text(self, width: int = 100, colour: bool = False) -> str:
        return render(
            self.report,
            state=f"{self.state}  {self.gate_id}",
            remarks=[str(decision) for decision in self.decisions],
            commands={what: line for what, line in self.commands.items() if what != "details"},
            width=width,
            colour=colour,
        )

    def raise_if_blocked(self) -> None:
        if not self.may_flow:
            raise Blocked(str(self), self.report)

    def to_dict(self) -> dict[str, Any]:
        """What `dqgate run --json` prints."""
        return self.contract | {
            "gate_id": self.gate_id,
            "state": self.state,
            "contract_uri": self.contract_uri,
            "dqPassed": self.report.passed,
            "may_flow": self.may_flow,
        }


def view_of(site: GateContext, record: Record) -> Run:
    kept = Evidence(site.store, record)
    with site.ledger.reading() as connection:
        decisions = decisions_on(connection, record.gate_id)
    return Run(
        gate_id=record.gate_id,
        state=record.state,
        report=kept.report(),
        contract=kept.json(evidence.CONTRACT),
        contract_uri=kept.store.uri_of(kept.key(evidence.CONTRACT)),
        decisions=decisions,
        commands=site.next_commands(record),
    )


def is_data_of(site: GateContext, record: Record, data: Any) -> bool:
    """The published copy of a Delta table counts, as well as the table."""
    if record.content_hash.startswith(MEASURES):
        raise UsageError(f"run {record.gate_id} checked a table, which has no hash to compare")
    kept = Evidence(site.store, record)
    checked, suite = kept.content(), Suite.load(kept.json(evidence.SUITE))
    given = _content_of(data, suite)
    if given.hash not in (record.content_hash, checked.hash_of_files):
        return False
    ours, theirs = (
        path_values(content, folder_keys(checked), suite.columns, names_only=True)
        for content in (checked, given)
    )
    return all(ours[place] == theirs[place] for place in ours.keys() & theirs.keys())


def _content_of(data: Any, suite: Suite) -> Content:
    found = find_source(data)
    if not found.is_copyable:
        raise UsageError("--data takes files or a frame; a table has no hash to compare")
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        return Content.of(found.snapshot(Path(scratch), suite.read, suite.zone))


@contextmanager
def job_of(site: GateContext, gate_id: str, progress: Progress) -> Iterator[Job]:
    """A recorded run's job again: its own suite and clock, on the bytes that it checked."""
    kept = Evidence(site.store, site.record(gate_id))
    inputs, options = kept.json(evidence.INPUTS), kept.report().options
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        found = {role: kept.data(Path(scratch), role) for role in inputs["inputs"]}
        yield Job.of(
            found.pop(""),
            kept.json(evidence.SUITE),
            as_of=kept.run.as_of,
            ref=found,
            now=inputs["now"],
            progress=progress,
            column=options.get("column"),
            constant=options.get("constant"),
            where=options.get("where"),
        )

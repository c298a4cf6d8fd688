"""The audit trail, and its two file formats. All entries have the same fields."""

import csv
import json
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, TextIO

from dqgate.reports.files import replacing
from dqgate.wording import printable

Kind = Literal["run", "decision", "acceptance", "waiver", "waiver revocation"]
SOUND = "ok"
SUFFIXES = (".csv", ".jsonl")
_START_OF_AN_AUDIT = re.compile(rb'\Z|kind,at,dataset_id,|{"kind": .*, "at": .*, "dataset_id": ')
_FORMULA_SIGNS = tuple("=+-@")


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    """One event. A field that does not apply to its kind is None."""

    kind: Kind
    at: str | None = None  # in UTC
    dataset_id: str
    as_of_date: str | None = None
    as_of_time: str | None = None
    part: str | None = None
    gate_id: str | None = None
    run_id: str | None = None
    state: str | None = None  # a run's or a waiver's now, or the one that a decision gave
    quality_status: str | None = None
    failed_checks: list[str] | None = None
    row_count: int | None = None
    rows_held: int | None = None
    held_gate_id: str | None = None
    remainder_gate_id: str | None = None
    by: str | None = None
    reason: str | None = None
    inherited_from: str | None = None
    new_baseline: bool | None = None
    waiver_ids: list[str] | None = None
    check: str | None = None
    where: str | None = None
    start: str | None = None
    until: str | None = None
    suite_version: str | None = None
    suite_hash: str | None = None
    content_hash: str | None = None
    dq_report_uri: str | None = None
    evidence: str | None = None  # "ok", or what is missing or altered


@dataclass(frozen=True)
class Audit:
    """The entries of some as-of dates, oldest first. It is false if any evidence has a fault."""

    entries: list[AuditEntry]

    @property
    def faults(self) -> list[str]:
        """What is missing or altered."""
        found = (entry.evidence for entry in self.entries)
        return [evidence for evidence in found if evidence and evidence != SOUND]

    def __bool__(self) -> bool:
        return not self.faults


def write_entries(audit: Audit, stream: TextIO, suffix: str) -> None:
    """Writes the entries as CSV or as JSON Lines."""
    if suffix == ".jsonl":
        stream.writelines(json.dumps(asdict(entry)) + "\n" for entry in audit.entries)
        return
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(field.name for field in fields(AuditEntry))
    writer.writerows(map(_cell, asdict(entry).values()) for entry in audit.entries)


def save_entries(audit: Audit, path: Path) -> None:
    """Writes the entries to a file, in the format of its suffix."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        write_entries(audit, stream, path.suffix.lower())


def is_audit_file(path: Path) -> bool:
    """Returns whether a file is empty or an earlier audit, and so may be replaced."""
    with suppress(OSError), path.open("rb") as file:
        return bool(_START_OF_AN_AUDIT.match(file.read(200)))
    return False


def _cell(value: Any) -> Any:
    """Returns a value on one line, with an apostrophe before what a spreadsheet would run."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_SIGNS) else text

"""The two guards that only a run has. Like the others, they show only where they fail."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from dqgate.gate.evidence.contract import OWN_SCHEMA_HASH
from dqgate.gate.settings.project import Dataset
from dqgate.reports.model import CheckResult
from dqgate.suite.resolve import PROJECT_FILE

_SHA256 = re.compile("sha256:[0-9a-f]{64}")


def failed_guards(
    settings: Dataset,
    from_catalog: Mapping[str, str],
    stated: Mapping[str, Any],
    rows: int | None,
    schema: str | None,
    content: str,
) -> Iterator[CheckResult]:
    if missing := [name for name in settings.missing_metadata if not from_catalog.get(name)]:
        place = f"the catalog or {PROJECT_FILE}" if from_catalog else PROJECT_FILE
        message = f"the dataset has no {', '.join(missing)}; set it in {place}"
        yield _failed("metadata_complete", "completeness", message, missing=missing)
    faults = []
    if rows is not None and stated.get("row_count") not in (None, rows):
        faults.append(f"the contract's row_count is {stated['row_count']:,}, the data's {rows:,}")
    promised = str(stated.get("schema_hash"))
    if schema and promised.startswith(OWN_SCHEMA_HASH) and promised != schema:
        faults.append(f"the columns are not those of the contract's schema_hash, {promised}")
    if _SHA256.fullmatch(hashed := str(stated.get("content_hash"))) and hashed != content:
        faults.append("the data is not that of the contract's content_hash")
    if faults:
        yield _failed("matches_contract", "consistency", "; ".join(faults))


def uncompared_hash(stated: Mapping[str, Any], content: str) -> list[str]:
    """Returns a warning where the contract has a content_hash that the guard cannot judge."""
    hashed = stated.get("content_hash")
    if hashed in (None, content) or _SHA256.fullmatch(str(hashed)):
        return []
    return ["the contract's content_hash was not compared: write it as sha256: and 64 hex digits"]


def _failed(name: str, dimension: str, message: str, **details: Any) -> CheckResult:
    return CheckResult(
        name=name,
        type=name,
        severity="CRITICAL",
        passed=False,
        outcome="failed",
        message=message,
        details=details,
        dimension=dimension,
    )

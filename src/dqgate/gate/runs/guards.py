"""The two checks that the gate adds to every run. A report lists them only where they fail."""

import re
from collections.abc import Mapping
from typing import Any

from dqgate.gate.evidence.contract import OWN_SCHEMA_HASH
from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.project import Project
from dqgate.reports.model import CheckResult
from dqgate.suite.resolve import PROJECT_FILE

_SHA256 = re.compile("sha256:[0-9a-f]{64}")


def metadata_from_catalog(project: Project, dataset: str) -> dict[str, str]:
    """Returns the catalog's values for the required metadata that dqgate.yaml lacks."""
    settings = project.dataset(dataset)
    if not (project.catalog and settings.catalog_entity and settings.missing_metadata):
        return {}
    from dqgate.gate.catalog.governance import read_governance

    return read_governance(project.catalog, settings.catalog_entity, settings.missing_metadata)


def metadata_complete(settings: Dataset, from_catalog: Mapping[str, str]) -> list[CheckResult]:
    """Returns a failure if the dataset lacks metadata that it requires, such as an owner."""
    missing = [name for name in settings.missing_metadata if not from_catalog.get(name)]
    if not missing:
        return []
    place = f"the catalog or {PROJECT_FILE}" if from_catalog else PROJECT_FILE
    message = f"the dataset has no {', '.join(missing)}; set it in {place}"
    return [_failure("metadata_complete", "completeness", message, missing=missing)]


def matches_contract(
    contract: Mapping[str, Any], rows: int | None, schema_hash: str | None, content_hash: str
) -> list[CheckResult]:
    """Returns a failure if the data is not what the pipeline's contract says."""
    faults = []
    if rows is not None and contract.get("row_count") not in (None, rows):
        faults.append(f"the contract's row_count is {contract['row_count']:,}, the data's {rows:,}")
    stated_schema = str(contract.get("schema_hash"))
    # Data without rows does not show the types of its columns.
    is_comparable = rows and schema_hash and stated_schema.startswith(OWN_SCHEMA_HASH)
    if is_comparable and stated_schema != schema_hash:
        faults.append(f"the columns are not those of the contract's schema_hash, {stated_schema}")
    stated_content = contract.get("content_hash")
    if is_sha256(stated_content) and stated_content != content_hash:
        faults.append("the data is not that of the contract's content_hash")
    return [_failure("matches_contract", "consistency", "; ".join(faults))] if faults else []


def is_sha256(content_hash: object) -> bool:
    """Returns whether a contract's content_hash has the form that can be compared."""
    return bool(_SHA256.fullmatch(str(content_hash)))


def _failure(name: str, dimension: str, message: str, **details: Any) -> CheckResult:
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

"""Owner, purpose, classification and retention, as the catalog has them."""

from dqgate.errors import RunError
from dqgate.gate.catalog.api import CLASSIFICATION, Json, open_api
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import Catalog
from dqgate.suite.resolve import PROJECT_FILE

_NOT_ABOUT_CONTENT = (CLASSIFICATION, "Tier", "Certification")


def read_governance(catalog: Catalog, entity: str, wanted: list[str]) -> dict[str, str]:
    """Returns the table's wanted fields, with "" for one that it lacks. Raises `RunError`."""
    try:
        with open_api(catalog, catalog.timeout) as api:
            found = _fields(catalog, api.table(entity))
    except Undelivered as error:
        raise RunError(
            f"cannot read the required {', '.join(wanted)} from the catalog ({error}). "
            f"Run again, or set the values in {PROJECT_FILE}"
        ) from None
    return {name: found[name].strip() for name in wanted}


def _fields(catalog: Catalog, table: Json) -> dict[str, str]:
    owners = [owner for owner in table.get("owners") or () if not owner.get("deleted")]
    if catalog.purpose_property:
        purpose = (table.get("extension") or {}).get(catalog.purpose_property)
    else:
        purpose = table.get("description")
    tags = [tag["tagFQN"] for tag in table.get("tags") or () if _classifies(catalog, tag)]
    return {
        "owner": ", ".join(owner.get("name") or owner["id"] for owner in owners),
        # OpenMetadata's editor leaves an empty paragraph where a text was deleted.
        "purpose": str(purpose or "").replace("<p></p>", ""),
        "classification": ", ".join(tags),
        "retention": str(table.get("retentionPeriod") or ""),
    }


def _classifies(catalog: Catalog, tag: Json) -> bool:
    """Returns whether a tag is a confirmed classification of what the table holds."""
    if tag.get("source") != "Classification" or tag.get("state") == "Suggested":
        return False
    if catalog.classifications:
        return any(tag["tagFQN"].startswith(f"{name}.") for name in catalog.classifications)
    return tag["tagFQN"].partition(".")[0] not in _NOT_ABOUT_CONTENT

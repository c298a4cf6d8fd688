"""`dqgate catalog setup`: creates what OpenMetadata needs, and leaves what is there already."""

from dqgate.errors import RunError, UsageError
from dqgate.gate.catalog.api import CLASSIFICATION, DEFINITION, TAGS, Api, open_api, path_by_name
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import Catalog

_PROPERTIES = {
    "dq_status": "PASS, WARN or FAIL, for the newest date that dqgate has checked.",
    "dq_as_of_date": "The date of the data that dq_status is about.",
    "dq_suite_version": "The version of the suite that gave dq_status.",
    "dq_report_uri": "Where the report behind dq_status is.",
    "run_id": "The pipeline run that gave dq_status.",
    "dataset_version": "The version of the data that dq_status is about.",
    "results_summary": "The failed checks, and any decision on them.",
}


def set_up(catalog: Catalog) -> list[str]:
    """Creates the missing properties, tags and test definition, and returns a line for each."""
    try:
        with open_api(catalog, float("inf")) as api:
            api.require_supported()
            return _add_properties(api) + _add_entities(api)
    except Undelivered as error:
        raise RunError(f"cannot set up the catalog: {error}") from None


def is_set_up(api: Api) -> bool:
    """Returns whether the setup has run to its end, which is the test definition."""
    return api.find(path_by_name("dataQuality/testDefinitions", DEFINITION)) is not None


def _add_properties(api: Api) -> list[str]:
    tables = api.get("metadata/types/name/table?fields=customProperties")
    string_type = api.get("metadata/types/name/string?category=field")["id"]
    types = {one["name"]: one["propertyType"]["id"] for one in tables.get("customProperties") or ()}
    if taken := [name for name in _PROPERTIES if types.get(name, string_type) != string_type]:
        raise UsageError(
            f"the catalog's tables have the property {', '.join(taken)} with another type than "
            "string. Replacing it would delete its values, so rename or remove it there first"
        )
    missing = [name for name in _PROPERTIES if name not in types]
    for name in missing:
        body = {
            "name": name,
            "description": _PROPERTIES[name],
            "propertyType": {"id": string_type, "type": "type"},
        }
        api.send("PUT", f"metadata/types/{tables['id']}", body)
    return [f"property {name}" for name in missing]


def _add_entities(api: Api) -> list[str]:
    created = []

    def add(kind: str, collection: str, full_name: str, **body: object) -> None:
        if api.find(path_by_name(collection, full_name)) is None:
            api.send("PUT", collection, {"name": full_name.rpartition(".")[2], **body})
            created.append(f"{kind} {full_name}")

    about = "The verdict of the data quality gate"
    add(
        "classification",
        "classifications",
        CLASSIFICATION,
        description=f"{about}.",
        mutuallyExclusive=True,
    )
    for tag in TAGS:
        add(
            "tag",
            "tags",
            f"{CLASSIFICATION}.{tag}",
            classification=CLASSIFICATION,
            description=f"{about} is {tag}.",
        )
    add(
        "test definition",
        "dataQuality/testDefinitions",
        DEFINITION,
        description="A check that dqgate runs.",
        entityType="TABLE",
        testPlatforms=["Other"],  # Otherwise OpenMetadata would try to run it.
    )
    return created

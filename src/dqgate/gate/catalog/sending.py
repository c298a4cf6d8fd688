"""One queued update to OpenMetadata. Any step can be repeated without harm."""

import hashlib
import html
import re
import time
from collections.abc import Callable
from functools import partial
from urllib.parse import quote, urlencode

from dqgate.gate.catalog.api import CLASSIFICATION, DEFINITION, TAGS, Api, Json, named, opened
from dqgate.gate.catalog.server import Refused
from dqgate.gate.catalog.setup import is_set_up
from dqgate.gate.channels import Undelivered
from dqgate.gate.project import Catalog
from dqgate.wording import clipped

_CASES = "dataQuality/testCases"
_PATCH_TRIES = 4
_DAY_MS = 86_400_000


def send_update(
    catalog: Catalog,
    entity: str,
    dataset: str,
    update: Json,
    seconds: float,
    again: bool,
    on_refusal: Callable[[str, Refused], None],
) -> None:
    """Counts its steps in `update["done"]`, so that a slow server is still got through."""
    done = update.setdefault("done", 0)
    with opened(catalog, seconds) as api:
        if not done:
            api.require_supported()
        table = _Table(api, catalog, api.table(entity), dataset, update, again)
        for what, step in table.steps()[done:]:
            try:
                step()
            except Refused as error:
                if error.status == 404 or (error.is_final and not is_set_up(api)):
                    raise Undelivered(f"{error}; has `dqgate catalog setup` run?") from None
                on_refusal(f"{what} of run {update['gate_id']}", error)
            update["done"] += 1


def case_name(dataset: str, check: str) -> str:
    """In characters that every version takes. A hash keeps apart what would look alike."""
    name = f"dqgate_{dataset}__{check}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:120]
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class _Table:
    def __init__(
        self, api: Api, catalog: Catalog, table: Json, dataset: str, update: Json, again: bool
    ) -> None:
        self.api, self.catalog = api, catalog
        self.unpatched: Json | None = table
        self.dataset, self.update, self.again = dataset, update, again
        self.entity: str = table["fullyQualifiedName"]

    def steps(self) -> list[tuple[str, Callable[[], None]]]:
        update = self.update
        # Two patches, since properties and tags need different permissions.
        changes = {"properties": _property_changes, "tag": _tag_changes} if update["shown"] else {}
        resolved = update["resolved"]["checks"] if update["resolved"] else []
        return [
            *((f"the {name}", partial(self._patch, change)) for name, change in changes.items()),
            *((f"the result {one['name']}", partial(self._post, one)) for one in update["results"]),
            *((f"the resolution {check}", partial(self._resolve, check)) for check in resolved),
        ]

    def _patch(self, changes: Callable[[Json, Json], list[Json]]) -> None:
        shown = self.update["shown"]
        for tries_left in reversed(range(_PATCH_TRIES)):
            table = self.unpatched or self.api.table(self.entity)
            there = str((table.get("extension") or {}).get("dq_as_of_date"))
            is_newer = re.fullmatch(r"\d{4}-\d\d-\d\d", there) and there > shown["dq_as_of_date"]
            if is_newer or not (operations := changes(table, shown)):
                return
            self.unpatched, unchanged = None, {"If-Match": f'W/"{table["version"]}"'}
            try:
                self.api.send("PATCH", f"tables/{table['id']}", operations, **unchanged)
                return
            except Refused as error:
                if error.status != 412 or not tries_left:
                    raise

    def _case(self, check: str) -> str:
        return f"{self.entity}.{case_name(self.dataset, check)}"

    def _post(self, result: Json) -> None:
        path = f"{_CASES}/testCaseResults/{quote(self._case(result['name']), safe='')}"
        body = _result_body(result, self.update["timestamp"], self.catalog.warnings_open_incidents)
        if self.again and self._has(path, body):
            return
        self.again = False  # an earlier attempt got no further than this
        try:
            self.api.send("POST", path, body)
        except Refused as error:
            if error.status != 404:
                raise
            # Only where there is none: a PUT would undo what people have edited.
            case = {
                "name": case_name(self.dataset, result["name"]),
                "displayName": clipped(result["name"], 250),
                "description": html.escape(result["description"], quote=False),
                "testDefinition": DEFINITION,
                "entityLink": f"<#E::table::{self.entity}>",
            }
            self.api.send("PUT", _CASES, case)
            self.api.send("POST", path, body)

    def _has(self, path: str, body: Json) -> bool:
        """Whether an attempt whose answer was lost has arrived."""
        at, mark = body["timestamp"], {"name": "gate_id", "value": self.update["gate_id"]}
        found = self.api.find(f"{path}?startTs={at - 1}&endTs={at + 1}") or {"data": []}
        return any(
            mark.items() <= value.items()
            for result in found["data"]
            for value in result.get("testResultValue") or ()
        )

    def _resolve(self, check: str) -> None:
        case, path = self._case(check), f"{_CASES}/testCaseIncidentStatus"
        if self.api.find(named(_CASES, case)) is None:
            return
        span = {"startTs": 0, "endTs": int(time.time() * 1000) + _DAY_MS}
        query = urlencode({"testCaseFQN": case, "latest": "true", **span})
        states = self.api.get(f"{path}?{query}")["data"]
        latest = max(states, key=lambda state: state["timestamp"], default=None)
        if latest and latest["testCaseResolutionStatusType"] != "Resolved":
            comment = html.escape(self.update["resolved"]["comment"], quote=False)
            details = {"testCaseFailureReason": "Other", "testCaseFailureComment": comment}
            body = {
                "testCaseReference": case,
                "testCaseResolutionStatusType": "Resolved",
                "testCaseResolutionStatusDetails": details,
            }
            self.api.send("POST", path, body)


def _property_changes(table: Json, shown: Json) -> list[Json]:
    if (there := table.get("extension")) is None:
        return [{"op": "add", "path": "/extension", "value": shown}]
    return [
        {"op": "add", "path": f"/extension/{name}", "value": value}
        for name, value in shown.items()
        if there.get(name) != value
    ]


def _tag_changes(table: Json, shown: Json) -> list[Json]:
    ours = [f"{CLASSIFICATION}.{tag}" for tag in TAGS]
    wanted = f"{CLASSIFICATION}.{shown['dq_status']}"
    there = [tag["tagFQN"] for tag in table.get("tags") or ()]
    operations: list[Json] = [
        {"op": "remove", "path": f"/tags/{index}"}
        for index, name in reversed(list(enumerate(there)))
        if name in ours and name != wanted
    ]
    if wanted in ours and wanted not in there:
        label = {
            "tagFQN": wanted,
            "source": "Classification",
            "labelType": "Automated",
            "state": "Confirmed",
        }
        path, value = ("/tags/-", label) if there else ("/tags", [label])
        operations.append({"op": "add", "path": path, "value": value})
    return operations


def _result_body(result: Json, timestamp: int, warnings_open_incidents: bool) -> Json:
    """OpenMetadata has no warning, and opens an incident for every `Failed`."""
    outcome, values = result["outcome"], result["values"]
    status = {"passed": "Success", "failed": "Failed"}.get(outcome, "Aborted")
    label = outcome.upper()
    if outcome == "failed" and result["severity"] == "WARNING":
        status, label = "Failed" if warnings_open_incidents else "Success", "WARNING"
    body = {
        "timestamp": timestamp,
        "testCaseStatus": status,
        "result": ": ".join(filter(None, [label, result["message"]])),
        "testResultValue": [{"name": name, "value": str(value)} for name, value in values.items()],
    }
    bad, judged = values.get("violations"), values.get("evaluated")
    if isinstance(bad, int) and isinstance(judged, int) and bad <= judged:
        body |= {"failedRows": bad, "passedRows": judged - bad}
    return body

"""One queued update to OpenMetadata. Any step can be repeated without harm."""

import hashlib
import html
import logging
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from urllib.parse import quote, urlencode

from dqgate.gate.catalog.api import (
    CLASSIFICATION,
    DEFINITION,
    TAGS,
    Api,
    Json,
    open_api,
    path_by_name,
)
from dqgate.gate.catalog.server import RequestRefused
from dqgate.gate.catalog.setup import is_set_up
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import Catalog
from dqgate.wording import clipped

_CASES = "dataQuality/testCases"
_PATCH_TRIES = 4
_POST_TRIES = 4
_DAY_MS = 86_400_000
_EARLIEST_MS = 10**11  # on 1973-03-03; OpenMetadata refuses a time of fewer than 12 digits
_Step = tuple[str, Callable[[], None]]  # what is sent, and the call that sends it


def send_update(
    catalog: Catalog,
    entity: str,
    dataset: str,
    update: Json,
    seconds: float,
    again: bool,
    on_refusal: Callable[[str, RequestRefused], None],
    later_status: Json | None = None,
) -> None:
    """Counts its steps in `update["done"]`, so that a slow server is still got through.

    `later_status` is what a later update of the queue shows. It goes first and in place of this
    update's status, so that a refused result cannot keep an old PASS on the table.
    """
    done = update.setdefault("done", 0)
    with open_api(catalog, seconds) as api:
        if not done:
            api.require_supported()

        def attempt(what: str, step: Callable[[], None]) -> None:
            try:
                step()
            except RequestRefused as error:
                if error.status == 404 or (error.is_final and not is_set_up(api)):
                    raise Undelivered(f"{error}; has `dqgate catalog setup` run?") from None
                on_refusal(what, error)

        table = _Table(api, catalog, api.table(entity), dataset, update, again)
        if later_status:
            for what, step in table.status_steps(later_status):
                attempt(f"{what} of the newest status", step)
            if update["shown"]:
                update["done"] = max(done, len(_STATUS_CHANGES))
        for what, step in table.steps()[update["done"] :]:
            attempt(f"{what} of run {update['gate_id']}", step)
            update["done"] += 1
    if update["results"] and update["timestamp"] < _EARLIEST_MS:
        logging.getLogger("dqgate").warning(
            "the catalog gets no results of run %s: OpenMetadata takes no date before 1973-03-04",
            update["gate_id"],
        )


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

    def steps(self) -> list[_Step]:
        update = self.update
        resolved = update["resolved"]["checks"] if update["resolved"] else []
        return [
            *(self.status_steps(update["shown"]) if update["shown"] else []),
            *((f"the result {one['name']}", partial(self._post, one)) for one in update["results"]),
            *((f"the resolution {check}", partial(self._resolve, check)) for check in resolved),
        ]

    def status_steps(self, shown: Json) -> list[_Step]:
        return [
            (f"the {name}", partial(self._patch, changes, shown))
            for name, changes in _STATUS_CHANGES.items()
        ]

    def _patch(self, changes: Callable[[Json, Json], list[Json]], shown: Json) -> None:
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
            except RequestRefused as error:
                if error.status != 412 or not tries_left:
                    raise

    def _case(self, check: str) -> str:
        return f"{self.entity}.{case_name(self.dataset, check)}"

    def _post(self, result: Json) -> None:
        """Posts a result once. A case takes one result for each millisecond."""
        at = self.update["timestamp"]
        if at < _EARLIEST_MS:
            return
        path = f"{_CASES}/testCaseResults/{quote(self._case(result['name']), safe='')}"
        body = _result_body(result, at, self.catalog.warnings_open_incidents)
        must_look = self.again
        if result["outcome"] == "failed" and not must_look:
            # A failure goes after what another store has posted for the date, clash or not.
            # A token that may not read results can still post them.
            with suppress(RequestRefused):
                body["timestamp"] = _first_free(at, self._results_of_the_day(path))
        for tries_left in reversed(range(_POST_TRIES)):
            if must_look:
                there = self._results_of_the_day(path)
                if any(map(self._is_ours, there)):
                    return
                body["timestamp"] = _first_free(at, there)
            self.again = False  # an earlier attempt got no further than this
            try:
                self._post_to_case(path, result, body)
                return
            except RequestRefused as error:
                if error.status != 409 or not tries_left:
                    raise
                must_look = True

    def _post_to_case(self, path: str, result: Json, body: Json) -> None:
        try:
            self.api.send("POST", path, body)
        except RequestRefused as error:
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

    def _results_of_the_day(self, path: str) -> list[Json]:
        start = self.update["timestamp"] // _DAY_MS * _DAY_MS
        end = start + _DAY_MS
        found = self.api.find(f"{path}?startTs={start - 1}&endTs={end}") or {"data": []}
        return [result for result in found["data"] if start <= result["timestamp"] < end]

    def _is_ours(self, result: Json) -> bool:
        """Whether it is from an attempt whose answer was lost."""
        mark = {"name": "gate_id", "value": self.update["gate_id"]}
        return any(mark.items() <= value.items() for value in result.get("testResultValue") or ())

    def _resolve(self, check: str) -> None:
        try:
            self._resolve_incident(check)
        except RequestRefused as error:
            # A right that depends on an owner, tag or domain never applies to an incident.
            error.is_final |= error.status == 403
            raise

    def _resolve_incident(self, check: str) -> None:
        case, path = self._case(check), f"{_CASES}/testCaseIncidentStatus"
        if self.api.find(path_by_name(_CASES, case)) is None:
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


def _first_free(at: int, results: list[Json]) -> int:
    """The first millisecond from `at` on that is later than all the results."""
    return max([at, *(int(result["timestamp"]) + 1 for result in results)])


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


# Two patches, since properties and tags need different permissions.
_STATUS_CHANGES = {"properties": _property_changes, "tag": _tag_changes}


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

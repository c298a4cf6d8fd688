"""Sends one queued update to OpenMetadata, in steps that can each be repeated without harm."""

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
_MINUTE_MS = 60_000
_DAY_MS = 86_400_000
_EARLIEST_MS = 10**11  # on 1973-03-03; OpenMetadata refuses a time of fewer than 12 digits
_Step = tuple[str, Callable[[], None]]  # what is sent, and the call that sends it


def send_update(
    catalog: Catalog,
    entity: str,
    dataset: str,
    update: Json,
    seconds: float,
    is_retry: bool,
    on_refusal: Callable[[str, RequestRefused], None],
    later_status: Json | None = None,
) -> None:
    """Sends the update's remaining steps. `update["done"]` counts those that are sent.

    So a slow server gets the whole update over several commands. `is_retry` says that an earlier
    attempt may have sent a step without counting it.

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

        table = _TableUpdate(api, catalog, api.table(entity), dataset, update, is_retry)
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
    """Returns the name of a check's test case, in characters that every version takes.

    Where it had to be changed, a hash keeps it apart from names that would look alike.
    """
    name = f"dqgate_{dataset}__{check}"
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:120]
    return name if plain == name else f"{plain}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"


class _TableUpdate:
    """The steps of one update: the table's status, each result, and each resolved incident."""

    def __init__(
        self, api: Api, catalog: Catalog, table: Json, dataset: str, update: Json, is_retry: bool
    ) -> None:
        self.api = api
        self.catalog = catalog
        self.dataset = dataset
        self.update = update
        self.is_retry = is_retry
        self.unpatched: Json | None = table  # as it was read, until a patch makes that out of date
        self.entity: str = table["fullyQualifiedName"]

    def steps(self) -> list[_Step]:
        update = self.update
        steps = self.status_steps(update["shown"]) if update["shown"] else []
        for result in update["results"]:
            steps.append((f"the result {result['name']}", partial(self._post, result)))
        if update["resolved"]:
            for check in update["resolved"]["checks"]:
                steps.append((f"the resolution {check}", partial(self._resolve, check)))
        return steps

    def status_steps(self, status: Json) -> list[_Step]:
        return [
            (f"the {name}", partial(self._patch, changes, status))
            for name, changes in _STATUS_CHANGES.items()
        ]

    def _patch(self, changes: Callable[[Json, Json], list[Json]], status: Json) -> None:
        """Patches the table, unless it shows a later date. After a conflict it reads it again."""
        for tries_left in reversed(range(_PATCH_TRIES)):
            table = self.unpatched or self.api.table(self.entity)
            shown_date = str((table.get("extension") or {}).get("dq_as_of_date"))
            is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", shown_date)
            if is_date and shown_date > status["dq_as_of_date"]:
                return
            operations = changes(table, status)
            if not operations:
                return
            self.unpatched = None
            unchanged = {"If-Match": f'W/"{table["version"]}"'}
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
        must_look = self.is_retry
        if result["outcome"] == "failed" and not must_look:
            # A failure goes after what another store has posted for the date, clash or not.
            # A token that may not read results can still post them.
            with suppress(RequestRefused):
                body["timestamp"] = _first_free(at, self._results_of_the_same_data(path))
        for tries_left in reversed(range(_POST_TRIES)):
            if must_look:
                existing = self._results_of_the_same_data(path)
                if any(map(self._is_ours, existing)):
                    return
                body["timestamp"] = _first_free(at, existing)
            self.is_retry = False  # An earlier attempt got no further than this.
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
            # The case is created only where it is missing, as a PUT would undo people's edits.
            case = {
                "name": case_name(self.dataset, result["name"]),
                "displayName": clipped(result["name"], 250),
                "description": html.escape(result["description"], quote=False),
                "testDefinition": DEFINITION,
                "entityLink": f"<#E::table::{self.entity}>",
            }
            self.api.send("PUT", _CASES, case)
            self.api.send("POST", path, body)

    def _results_of_the_same_data(self, path: str) -> list[Json]:
        """Returns a case's results for this date, or for this period, whose start they are at."""
        span = _MINUTE_MS if self.update.get("is_of_a_period") else _DAY_MS
        start = self.update["timestamp"] // span * span
        end = start + span
        found = self.api.find(f"{path}?startTs={start - 1}&endTs={end}") or {"data": []}
        return [result for result in found["data"] if start <= result["timestamp"] < end]

    def _is_ours(self, result: Json) -> bool:
        """Returns whether a result is from an attempt of this update whose answer was lost."""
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
        case = self._case(check)
        path = f"{_CASES}/testCaseIncidentStatus"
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
    """Returns the first millisecond from `at` on that is later than all the results."""
    return max([at, *(int(result["timestamp"]) + 1 for result in results)])


def _property_changes(table: Json, status: Json) -> list[Json]:
    """Returns the JSON Patch that gives the table's properties this status."""
    existing = table.get("extension")
    if existing is None:
        return [{"op": "add", "path": "/extension", "value": status}]
    return [
        {"op": "add", "path": f"/extension/{name}", "value": value}
        for name, value in status.items()
        if existing.get(name) != value
    ]


def _tag_changes(table: Json, status: Json) -> list[Json]:
    """Returns the JSON Patch that leaves the table with the one tag for this status, if any."""
    ours = [f"{CLASSIFICATION}.{tag}" for tag in TAGS]
    wanted = f"{CLASSIFICATION}.{status['dq_status']}"
    existing = [tag["tagFQN"] for tag in table.get("tags") or ()]
    operations: list[Json] = [
        {"op": "remove", "path": f"/tags/{index}"}
        for index, name in reversed(list(enumerate(existing)))
        if name in ours and name != wanted
    ]
    if wanted in ours and wanted not in existing:
        label = {
            "tagFQN": wanted,
            "source": "Classification",
            "labelType": "Automated",
            "state": "Confirmed",
        }
        if existing:
            operations.append({"op": "add", "path": "/tags/-", "value": label})
        else:
            operations.append({"op": "add", "path": "/tags", "value": [label]})
    return operations


# Two patches, since properties and tags need different permissions.
_STATUS_CHANGES = {"properties": _property_changes, "tag": _tag_changes}


def _result_body(result: Json, timestamp: int, warnings_open_incidents: bool) -> Json:
    """Returns a check's result as OpenMetadata takes it."""
    outcome = result["outcome"]
    values = result["values"]
    status = {"passed": "Success", "failed": "Failed"}.get(outcome, "Aborted")
    label = outcome.upper()
    if outcome == "failed" and result["severity"] == "WARNING":
        # OpenMetadata has no status for a warning, and opens an incident for every `Failed`.
        status = "Failed" if warnings_open_incidents else "Success"
        label = "WARNING"
    elif outcome == "failed" and "waiver_id" in values:
        status = "Success"
        label = f"WAIVED ({values['waiver_id']})"
    body = {
        "timestamp": timestamp,
        "testCaseStatus": status,
        "result": ": ".join(filter(None, [label, result["message"]])),
        "testResultValue": [{"name": name, "value": str(value)} for name, value in values.items()],
    }
    bad = values.get("violations")
    judged = values.get("evaluated")
    if isinstance(bad, int) and isinstance(judged, int) and bad <= judged:
        body |= {"failedRows": bad, "passedRows": judged - bad}
    return body

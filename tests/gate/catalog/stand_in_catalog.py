"""OpenMetadata's REST API on loopback, with its state and rules. Its own models judge each body."""

import copy
import json
import re
import sys
import threading
import time
import types
import uuid
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from urllib.parse import parse_qsl, unquote, urlsplit

from support import ROOT

MODELS = ROOT / ".venv-openmetadata"
TOKEN = "eyJhbGciOi.c2VjcmV0LXBheWxvYWQ.c2lnbmF0dXJl"
TABLE = 'lake.market."us.eq".eod'
TABLE_TYPE, STRING_TYPE = str(uuid.uuid4()), str(uuid.uuid4())
CASES = "dataQuality/testCases"
_CREATED_BY = {
    "classifications": "api.classification.createClassification.CreateClassificationRequest",
    "tags": "api.classification.createTag.CreateTagRequest",
    "dataQuality/testDefinitions": "api.tests.createTestDefinition.CreateTestDefinitionRequest",
    CASES: "api.tests.createTestCase.CreateTestCaseRequest",
}


@cache
def _model(name):
    if "metadata" not in sys.modules:  # the package's own __init__ needs all its dependencies
        sys.modules["metadata"] = types.ModuleType("metadata")
        sys.modules["metadata"].__path__ = [str(MODELS / "metadata")]
        # After validating, its client escapes names, which needs them too. A server does not.
        escaping = types.ModuleType("metadata.ingestion.models.custom_basemodel_validation")
        escaping.transform_entity_names = lambda entity, model: entity
        sys.modules[escaping.__name__] = escaping
    module, _, kind = name.rpartition(".")
    return getattr(import_module(f"metadata.generated.schema.{module}"), kind)


def valid(name, body):
    _model(name).model_validate(body)
    return body


def load_models():
    for name in [*_CREATED_BY.values(), "entity.data.table.Table"]:
        _model(name)


def label(name, **fields):
    usual = {"source": "Classification", "labelType": "Manual", "state": "Confirmed"}
    return {"tagFQN": name, **usual, **fields}


class Refusal(Exception):
    pass


def require(condition, status, message):
    if not condition:
        raise Refusal(status, message)
    return condition


class StandIn(ThreadingHTTPServer):
    """`before` and `after` see each request, and may give (status, body) in place of the answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.version = f"http://127.0.0.1:{self.server_port}", "2.0.7"
        self.tables, self.properties, self.results, self.incidents = {}, {}, {}, {}
        self.entities = {collection: {} for collection in _CREATED_BY}
        self.requests, self.invalid, self.lock = [], [], threading.Lock()
        self.before = self.after = lambda method, path: None
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that gave up has closed its end."""

    def add_table(self, name=TABLE, **fields):
        table = {"id": str(uuid.uuid4()), "name": "t", "fullyQualifiedName": name, "version": 0.1}
        table |= {"columns": [{"name": "close", "dataType": "DOUBLE"}], "tags": [], **fields}
        self.tables[name] = valid("entity.data.table.Table", table)

    def shown(self, table=TABLE):
        found = self.tables[table]
        return found.get("extension", {}).get("dq_status"), [t["tagFQN"] for t in found["tags"]]

    def case(self, check, table=TABLE):
        cases = self.entities[CASES].items()
        (name,) = [k for k, case in cases if case["displayName"] == check and k.startswith(table)]
        return name

    def statuses(self, check, table=TABLE):
        """In the order of their timestamps. The last is the case's status."""
        results = sorted(self.results[self.case(check, table)], key=lambda r: r["timestamp"])
        return [result["testCaseStatus"] for result in results]

    def incident(self, check):
        states = self.incidents.get(self.case(check), [])
        return [state["testCaseResolutionStatusType"] for state in states]

    def answer(self, method, path, query, headers, body):
        require(headers["Authorization"] == f"Bearer {TOKEN}", 401, "Not authorized")
        kind = "application/json-patch+json" if method == "PATCH" else "application/json"
        require(method == "GET" or headers["Content-Type"] == kind, 415, "Unsupported type")
        require(path.startswith("/api/v1/"), 404, "Not found")
        collection, _, last = path.removeprefix("/api/v1/").rpartition("/")
        whole, last = f"{collection}/{last}".strip("/"), unquote(last)
        match method, collection:
            case "GET", "system":
                return {"version": self.version}
            case "GET", "metadata/types/name":
                listed = list(self.properties.values()) if "fields" in query else []
                ids = {"table": TABLE_TYPE, "string": STRING_TYPE}
                return {"id": ids[last], "customProperties": listed}
            case "PUT", "metadata/types":
                require(last == TABLE_TYPE, 404, "No such type")
                self.properties[body["name"]] = valid("type.customProperty.CustomProperty", body)
                return {"id": last}
            case "GET", "tables/name":
                table = require(self.tables.get(last), 404, f"table instance for {last} not found")
                left_out = {"owners", "tags", "extension"} - set(query.get("fields", "").split(","))
                return {name: value for name, value in table.items() if name not in left_out}
            case "PATCH", "tables":
                return self._patch(last, body, headers["If-Match"])
            case "GET", _ if collection.endswith("/name"):
                return require(self.entities[collection[:-5]].get(last), 404, "Not found")
            case "PUT", _:
                return self._create(whole, valid(_CREATED_BY[whole], body))
            case _, "dataQuality/testCases/testCaseResults":
                return self._results(last, query, body)
        require(whole == f"{CASES}/testCaseIncidentStatus", 404, "Not found")
        return self._incidents(query, body)

    def _create(self, collection, body):
        name = body["name"]
        require(not re.search('::|[>"\x00-\x1f]', name), 400, "Invalid name")
        if collection == "tags":
            require(body["classification"] in self.entities["classifications"], 404, "Not found")
            name = f"{body['classification']}.{name}"
        if collection == CASES:
            table = re.fullmatch("<#E::table::(.+)>", body["entityLink"])[1]
            definitions = self.entities["dataQuality/testDefinitions"]
            require(table in self.tables and body["testDefinition"] in definitions, 404, "Unknown")
            require(not body.get("parameterValues"), 400, "Undeclared parameter")
            name = f'{table}."{name}"' if "." in name else f"{table}.{name}"
        self.entities[collection][name] = body | {"fullyQualifiedName": name}
        return self.entities[collection][name]

    def _patch(self, table_id, operations, version):
        import jsonpatch

        (table,) = [table for table in self.tables.values() if table["id"] == table_id]
        require(version in (None, f'W/"{table["version"]}"'), 412, "The entity has been modified")
        new = valid("entity.data.table.Table", jsonpatch.apply_patch(table, operations))
        for name, value in new.get("extension", {}).items():
            if value != table.get("extension", {}).get(name):
                require(name in self.properties, 400, f"Unknown custom field {name}")
                require(isinstance(value, str), 400, f"Custom field {name} has invalid JSON")
        ours = [tag["tagFQN"] for tag in new["tags"] if tag["tagFQN"].startswith("DQ.")]
        require(set(ours) <= self.entities["tags"].keys(), 404, "tag instance not found")
        require(len(ours) < 2, 400, "Tag labels are mutually exclusive")
        table.update(new, version=round(table["version"] + 0.1, 1))
        return table

    def _results(self, case, query, body):
        require(case in self.entities[CASES], 404, f"testCase instance for {case} not found")
        results = self.results.setdefault(case, [])
        if body is None:
            first, last = int(query["startTs"]), int(query["endTs"])
            return {"data": [one for one in results if first < one["timestamp"] < last]}
        valid("api.tests.createTestCaseResult.CreateTestCaseResult", body)
        at = body["timestamp"]
        require(len(str(at)) >= 12 and at > 0, 400, f"Timestamp {at} is not in milliseconds")
        require(all(one["timestamp"] != at for one in results), 409, "Entity already exists")
        results.append(body)
        if body["testCaseStatus"] == "Failed" and not self._is_open(case):
            self._change(case, {"testCaseResolutionStatusType": "New"})
        return body

    def _is_open(self, case):
        states = self.incidents.get(case)
        return states and states[-1]["testCaseResolutionStatusType"] != "Resolved"

    def _change(self, case, state):
        self.incidents.setdefault(case, []).append(state | {"timestamp": time.time_ns() // 10**6})
        return state

    def _incidents(self, query, body):
        if body is None:
            states = self.incidents.get(query["testCaseFQN"], [])
            return {"data": states[-1:] if query.get("latest") == "true" else states[:10]}
        valid("api.tests.createTestCaseResolutionStatus.CreateTestCaseResolutionStatus", body)
        require(self._is_open(body["testCaseReference"]), 400, "No open incident")
        return self._change(body["testCaseReference"], body)


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        server, url = self.server, urlsplit(self.path)
        sent = self.rfile.read(length := int(self.headers["Content-Length"] or 0))
        if len(sent) < length:  # the client's time ran out
            return
        server.requests.append((self.command, url.path))
        if not (answer := server.before(self.command, url.path)):
            with server.lock:
                answer = self._answer(url, json.loads(sent) if sent else None)
            answer = server.after(self.command, url.path) or answer
        status, body = answer
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def _answer(self, url, body):
        query = dict(parse_qsl(url.query))
        try:
            found = self.server.answer(self.command, url.path, query, self.headers, body)
        except Refusal as refusal:
            return refusal.args[0], {"code": refusal.args[0], "message": refusal.args[1]}
        except Exception as error:
            self.server.invalid.append(error)
            return 400, {"code": 400, "message": str(error)}
        return 201 if self.command == "POST" else 200, copy.deepcopy(found)

    do_GET = do_PUT = do_POST = do_PATCH = serve

    def log_message(self, *_):
        pass

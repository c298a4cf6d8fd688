"""A client for OpenMetadata's REST API, as it is from version 1.8 to 2.0."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from dqgate.gate.catalog.server import RequestRefused, Server
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import Catalog

Json = dict[str, Any]
# These name what dqgate adds to the catalog: a classification, its tags, and a test definition.
CLASSIFICATION = "DQ"
TAGS = ("WARN", "FAIL")
DEFINITION = "dqgate_check"
_OLDEST_VERSION = (1, 8)


def path_by_name(collection: str, name: str) -> str:
    return f"{collection}/name/{quote(name, safe='')}"


class Api:
    """Requests to OpenMetadata. A path starts after `/api/v1/`."""

    def __init__(self, server: Server) -> None:
        self._server = server
        # The configured URL may or may not end in /api or /api/v1.
        self._base = re.sub(r"(/api(/v1)?)?/*$", "", server.url, count=1) + "/api/v1"

    def get(self, path: str) -> Json:
        return self.send("GET", path, None)

    def find(self, path: str) -> Json | None:
        """Returns what `get` does, or None where the server has no such thing."""
        try:
            return self.get(path)
        except RequestRefused as error:
            if error.status != 404:
                raise
        return None

    def send(self, method: str, path: str, body: Any, **headers: str) -> Json:
        answer = self._server.request(method, f"{self._base}/{path}", body, **headers)
        if not isinstance(answer, dict):
            raise Undelivered("the answer is not OpenMetadata's; check the url")
        return answer

    def table(self, entity: str) -> Json:
        """Returns the table with this full name. Raises `Undelivered` if there is none."""
        table = self.find(f"{path_by_name('tables', entity)}?fields=owners,tags,extension")
        if table is None:
            raise Undelivered(f"HTTP 404: it has no table {entity}; check catalog_entity")
        if not {"id", "version", "fullyQualifiedName"} <= table.keys():
            raise Undelivered("the answer is not a table of OpenMetadata's; check the url")
        return table

    def require_supported(self) -> None:
        """Raises `Undelivered` if the server's version is too old."""
        version = re.match(r"(\d+)\.(\d+)", str(self.get("system/version")["version"]))
        if version and (int(version[1]), int(version[2])) < _OLDEST_VERSION:
            fault = f"it is OpenMetadata {version[0]}, and dqgate needs 1.8 or later"
            raise Undelivered(fault, outage=True)


@contextmanager
def open_api(catalog: Catalog, seconds: float) -> Iterator[Api]:
    """Yields a client with a time limit. An answer of the wrong shape raises `Undelivered`."""
    with Server(catalog, seconds) as server:
        try:
            yield Api(server)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            fault = f"the answer is not what OpenMetadata gives ({type(error).__name__})"
            raise Undelivered(fault) from None

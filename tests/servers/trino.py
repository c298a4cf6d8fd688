"""Trino on loopback, with the catalogs `memory` and `lake`, which holds Iceberg tables.

It answers plain HTTP without a login, and HTTPS with a password or a token. To keep one server for
many test runs, run `python -m servers.trino FOLDER` in `tests/`, and set TEST_TRINO to that folder.
"""

import base64
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from functools import cache
from pathlib import Path

import pyarrow as pa
import pytest

import dqgate
from dqgate.sql import quote
from gating import free_port
from servers import TOOLS, BasePlace
from support import program, write

MARKS = [pytest.mark.slow, pytest.mark.long, pytest.mark.xdist_group("trino")]
IN_EVERY_TEST = False
PASSWORD = "trino-pa55@word"
TOKEN_KEY = b"the key with which the tests sign their tokens"
_HOME = TOOLS / "trino/opt/trino-server"
_SECONDS_TO_START = 280
_SQL_TYPES = {
    "bool": "boolean",
    "int32": "integer",
    "int64": "bigint",
    "decimal128(12, 2)": "decimal(12, 2)",
    "float": "real",
    "double": "double",
    "string": "varchar",
    "date32[day]": "date",
    "timestamp[us]": "timestamp(6)",
    "timestamp[us, tz=UTC]": "timestamp(6) with time zone",
}
# These suit many short queries on few cores.
_JVM_OPTIONS = [
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
    *("-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m", "-XX:-UsePerfData"),
    *("-XX:+UseSerialGC", "-Xms1g", "-Xmx2g", "-Xmn512m", "-XX:MetaspaceSize=512m"),
    "-Djdk.attach.allowAttachSelf=true",
    "-Dcom.sun.management.jmxremote.host=127.0.0.1",
    "-Duser.timezone=Asia/Tokyo",  # No result may depend on the server's zone.
]
# The limits on a query's size stay as Trino sets them, since users meet those.
_CONFIG = """
coordinator=true
node-scheduler.include-coordinator=true
discovery.uri=http://127.0.0.1:{http}
http-server.http.port={http}
http-server.log.enabled=false
http-server.https.enabled=true
http-server.https.port={https}
http-server.https.keystore.path={folder}/server.pem
http-server.authentication.type=PASSWORD,JWT
http-server.authentication.jwt.key-file={folder}/token.key
http-server.authentication.allow-insecure-over-http=true
internal-communication.shared-secret=dummy
web-ui.enabled=false
plugin.dir={folder}/plugin
query.max-memory-per-node=512MB
query.max-history=20
query.min-expire-age=20s
query.max-hash-partition-count=1
query.min-hash-partition-count=1
task.concurrency=1
"""
# The user `guest` may read only the tables named `open_*`, and may change no setting.
_RULES = {
    "tables": [
        {"user": "guest", "table": "open_.*", "privileges": ["SELECT"]},
        {"user": "guest", "privileges": []},
        {"privileges": ["SELECT", "INSERT", "UPDATE", "DELETE", "OWNERSHIP", "GRANT_SELECT"]},
    ],
    "system_session_properties": [{"user": "guest", "allow": False}, {"allow": True}],
}


def _configure(folder):
    ports = {"http": free_port(), "https": free_port()}
    digest = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), b"salt", 1000)
    files = {
        "ports.json": json.dumps(ports),
        "rules.json": json.dumps(_RULES),
        "passwords": f"dq:1000:{b'salt'.hex()}:{digest.hex()}",
        "token.key": base64.b64encode(TOKEN_KEY),
        "etc/config.properties": _CONFIG.format(folder=folder, **ports),
        "etc/password-authenticator.properties": (
            f"password-authenticator.name=file\nfile.password-file={folder}/passwords"
        ),
        "etc/access-control.properties": (
            f"access-control.name=file\nsecurity.config-file={folder}/rules.json"
        ),
        "etc/catalog/memory.properties": "connector.name=memory\nmemory.splits-per-node=1",
        "etc/catalog/lake.properties": (
            "connector.name=iceberg\niceberg.catalog.type=TESTING_FILE_METASTORE\n"
            f"hive.metastore.catalog.dir=file://{folder}/lake"
        ),
    }
    for name, content in files.items():
        write(folder / name, content)
    (folder / "plugin").mkdir()
    for plugin in ("memory", "iceberg", "password-authenticators"):
        (folder / "plugin" / plugin).symlink_to(_HOME / "plugin" / plugin)
    request = (
        "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=127.0.0.1"
        " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    )
    openssl = program("openssl", TOOLS / "trino/bin")
    subprocess.run([openssl, *request.split()], cwd=folder, check=True, capture_output=True)
    pair = (folder / "key.pem").read_text() + (folder / "ca.pem").read_text()
    write(folder / "server.pem", pair)


def _can_read_a_table(folder):
    """Returns whether a scan finds a node. It may not for some seconds after the start."""
    from trino.exceptions import TrinoQueryError

    try:
        place = TrinoPlace(folder)
        return place.execute("CREATE TABLE ready AS SELECT 1 AS n", "SELECT n FROM ready") == [[1]]
    except TrinoQueryError:
        return False


def start(folder):
    """Starts a server in an empty folder, and returns its process once it is ready."""
    program("launcher", _HOME / "bin")
    _configure(folder)
    command = [
        TOOLS / "trino/lib/jvm/bin/java",
        *_JVM_OPTIONS,
        *("-Dnode.environment=test", "-Dnode.id=only", "-Dconfig=etc/config.properties"),
        *("-Dnode.bind-ip=127.0.0.1", "-Dnode.internal-address=127.0.0.1"),
        *("-cp", f"{_HOME}/lib/*", "io.trino.server.TrinoServer"),
    ]
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
    give_up = time.monotonic() + _SECONDS_TO_START
    while "SERVER STARTED" not in log.read_text() or not _can_read_a_table(folder):
        if process.poll() is not None or time.monotonic() > give_up:
            process.kill()
            raise RuntimeError(f"Trino did not start:\n{log.read_text()[-3000:]}")
        time.sleep(0.5)
    return process


@cache
def _server_folder(config):
    if running := os.environ.get("TEST_TRINO"):
        return Path(running)
    folder = Path(tempfile.mkdtemp(prefix="dqgate-trino-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    process = start(folder)
    config.add_cleanup(process.wait)
    config.add_cleanup(process.kill)
    return folder


def _literal(value, sql_type):
    text = str(value).replace("'", "''")
    if isinstance(value, float):
        text = text.replace("nan", "NaN").replace("inf", "Infinity")
    return f"CAST(NULL AS {sql_type})" if value is None else f"CAST('{text}' AS {sql_type})"


class TrinoPlace(BasePlace):
    """A new schema in one of the catalogs."""

    def __init__(self, folder, catalog="memory"):
        self.folder, self.catalog, self.schema = folder, catalog, f"s{uuid.uuid4().hex}"
        self.ports = json.loads((folder / "ports.json").read_text())
        address = f"127.0.0.1:{self.ports['http']}"
        super().__init__("trino", f"trino://dq@{address}/{catalog}/{self.schema}")
        self.execute(f"CREATE SCHEMA {self.schema}")

    def connect(self, **options):
        import trino

        place = {"catalog": self.catalog, "schema": self.schema, "timezone": "UTC"}
        return trino.dbapi.connect("127.0.0.1", self.ports["http"], "dq", **place | options)

    def execute(self, *statements):
        """Returns the rows of the last statement."""
        with self.connect() as connection:
            return [connection.cursor().execute(sql).fetchall() for sql in statements][-1]

    def put(self, table, name=None):
        table, name = pa.table(table), name or f"t{uuid.uuid4().hex}"
        types = [_SQL_TYPES[str(field.type)] for field in table.schema]
        rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
        values = ", ".join(
            f"ROW({', '.join(map(_literal, row, types))})" for row in rows or [[None] * len(types)]
        )
        names = ", ".join(map(quote, table.column_names))
        ending = "" if rows else " WITH NO DATA"
        self.execute(f"CREATE TABLE {quote(name)} ({names}) AS VALUES {values}{ending}")
        return dqgate.Table(self.source, name)


def place(request):
    return TrinoPlace(_server_folder(request.config))


if __name__ == "__main__":
    print(f"Trino has started, as process {start(Path(sys.argv[1]).resolve()).pid}")

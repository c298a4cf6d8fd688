"""What the tests of access to the review site share."""

import hashlib
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import dqgate
from support import write

OWN, VIEWER, REVIEWER = "the-single-token-0123", "a-viewers-token", "a-reviewers-token"
PROXY = {"user_header": "X-User", "proxies": ["10.0.0.0/24"], "reviewers": ["desk"]}


def line(token, role, name):
    return f"sha256:{hashlib.sha256(token.encode()).hexdigest()} {role} {name}\n"


def write_tokens():
    write("tokens.txt", line(VIEWER, "viewer", "auditor") + line(REVIEWER, "reviewer", "risk desk"))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def client_of(gate=None, peer="127.0.0.1", url="http://localhost", **access):
    """In this process: `peer` and `url` are only what the app is told."""
    pytest.importorskip("fastapi")
    from fastapi import Request
    from fastapi.testclient import TestClient

    from dqgate.web.access import Access
    from dqgate.web.app import create_app

    write_tokens()
    access = {"token": OWN, "tokens": Path("tokens.txt")} | access
    app = create_app((gate or dqgate.Gate())._service, Access(**access))

    @app.api_route("/probe", methods=["GET", "POST"], include_in_schema=False)
    async def probe(request: Request):
        if "crash" in request.query_params:
            raise KeyError("a secret value")
        if "outage" in request.query_params:
            raise dqgate.RunError("the ledger went away")
        return vars(request.state.identity) | {"body": (await request.body()).decode()}

    return TestClient(app, base_url=url, client=(peer, 50000), follow_redirects=False)


@contextmanager
def serving(*flags, port=0):
    """Runs `dqgate serve`, with its state in `state/`. Yields its port and its second line."""
    pytest.importorskip("uvicorn")
    with subprocess.Popen(
        [sys.executable, "-m", "dqgate", "serve", "--port", str(port), *flags],
        env=os.environ | {"XDG_STATE_HOME": str(Path("state").resolve())},
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            port = int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1])
            yield port, "" if "--user-header" in flags else server.stdout.readline()
        finally:
            server.terminate()
            try:
                server.wait(20)
            finally:
                server.kill()

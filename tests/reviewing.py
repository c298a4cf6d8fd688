"""What the tests of the review site share. Its fixtures are in `web/conftest.py`."""

import html
import json
import re
import socket
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

import dqgate
from dqgate.cli import run as command
from support import rule, suite, write

TOKEN, SECRET = "a-token-for-these-tests", "ada@secret.example"
MARKED = """x"'></textarea><img src=x.png><b id=injected>&amp;; y"""
LONG = "a_long_name_without_a_space" * 3
TODAY = datetime.now(UTC).date()
BAD_DAY = TODAY - timedelta(2)
SUITE = suite(
    rule("range", "positive", column="amount", above=0),
    rule("pattern", MARKED, column="email", regex="u.*"),
    rule("coverage_drop", column="id"),
    columns={"email": {"type": "text", "sensitive": True}},
)
PROJECT = {
    "datasets": {
        "orders": {"suite": "own.yaml", "cadence": "daily", "publish_to": "lake"},
        "awaited": {"cadence": "daily"},
        LONG: {"suite": "own.yaml", "approvers": ["grace"]},
    }
}


def batch(bad=False, size=200):
    """In a bad one, rows 1 to 120 are negative and rows 111 to 130 have a wrong address."""
    rows = [
        {
            "id": n,
            "desk": "north" if n <= 120 else "south",
            "amount": -n if bad and n <= 120 else n,
            "email": SECRET if bad and 110 < n <= 130 else f"u{n}@secret.example",
            "note": {1: MARKED, 2: "=1+1"}.get(n, LONG),
        }
        for n in range(1, size + 1)
    ]
    return write("batch.json", json.dumps(rows))


def verifies():
    return command(["verify", "--dataset", "orders", "--as-of", str(BAD_DAY)]) == 0


def application(gate=None):
    """The site of a gate, by default that of the working directory. `TOKEN` signs in as ada."""
    pytest.importorskip("fastapi")
    from dqgate.web.access import Access
    from dqgate.web.app import create_app

    return create_app((gate or dqgate.Gate())._service, Access(token=TOKEN, name="ada"))


def signed_in(gate=None):
    """A client that needs no browser and no socket."""
    app = application(gate)
    from fastapi.testclient import TestClient

    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {TOKEN}"})


@contextmanager
def served(app, port=0):
    """Serves the application on loopback, and yields its address."""
    uvicorn = pytest.importorskip("uvicorn")
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", proxy_headers=False))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            assert server.started
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def opened(page, gate=None):
    """Signs the browser in to a gate's site, and yields its address.

    It fails if a page makes an outside request, or breaks the content security policy.
    """
    with served(application(gate)) as url:
        faults = []
        page.set_default_timeout(15_000)
        page.on("console", lambda said: "Security" in said.text and faults.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(f"{url}/?token={TOKEN}")
        yield url
        assert faults == []


def words(answer):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", answer.text)).split())


def buttons(answer):
    return re.findall("<button[^>]*>([^<]+)", answer.text)


def assert_sound(page):
    wide, source = page.evaluate(
        "[document.body.scrollWidth > innerWidth, document.body.innerHTML]"
    )
    assert not wide, page.url
    assert not re.search("<img|<b id|secret.example", re.sub('="[^"]*"', "", source))


def click(page, role, name):
    page.get_by_role(role, name=name).first.click()
    page.wait_for_load_state()


def tab_to(page, role, name):
    wanted = page.get_by_role(role, name=name).first.element_handle()
    for _ in range(40):
        page.keyboard.press("Tab")
        if wanted.evaluate("element => element === document.activeElement"):
            assert wanted.evaluate("element => getComputedStyle(element).outlineStyle") == "solid"
            return
    pytest.fail(f"Tab does not reach {name}")


def press(page, role, name):
    tab_to(page, role, name)
    with page.expect_navigation():
        page.keyboard.press("Enter")

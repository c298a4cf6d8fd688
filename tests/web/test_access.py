"""Who gets in, on every route, and the command that starts the server."""

import json
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

import dqgate
from gating import Receiver, current, project, run
from signing_in import OWN, PROXY, REVIEWER, VIEWER, bearer, client_of, line
from support import write

pytestmark = pytest.mark.long

# The query that a route needs and the status that it then gives, by the last part of its path.
READ_WITH = {
    "verify": ("?dataset=eod&as_of=2026-02-12", 409),
    "check": ("?name=close_positive", 200),
    "date": ("?when=2026-02-12", 303),
    "lost": ("?check=close_positive", 404),  # That check loses no values.
    "lost.csv": ("?check=close_positive", 404),
    "new": ("?dataset=eod", 200),
}


def routes_of(app, gate_id, waiver_id="w00000000"):
    from fastapi.routing import iter_route_contexts

    def value(match):
        return waiver_id if match[1] == "waiver_id" else filled(match[1], gate_id)

    found = [
        (method, re.sub(r"\{(\w+)\}", value, route.path_format))
        for route in iter_route_contexts(app.routes)
        for method in sorted(route.methods)
        if route.path != "/health"
    ]
    pages = {("GET", "/"), ("GET", f"/runs/{gate_id}"), ("GET", "/style.css")}
    assert {*pages, ("GET", "/api/openapi.json"), ("GET", "/metrics")} < set(found)
    assert any(method == "POST" and path.startswith("/runs/") for method, path in found)
    return found


def filled(name, gate_id):
    known = {"gate_id": gate_id, "dataset": "eod", "name": "eod", "suffix": "csv"}
    return known.get(name, "approve")


@pytest.mark.parametrize(
    "headers",
    [{}, bearer("wrong"), {"Cookie": f"dqgate_session={OWN}"}, {"X-User": "desk"}],
    ids=["none", "wrong", "a token for a session", "a name from no proxy"],
)
def test_every_route_but_health_needs_a_token(headers, monkeypatch):
    monkeypatch.setattr("dqgate.web.attempts.MOST_FAILURES", 1000)  # or the answers turn to 429
    gate = dqgate.Gate()
    gate_id, client = run(gate, close=-1).gate_id, client_of(gate, **PROXY)
    for method, path in [*routes_of(client.app, gate_id), ("GET", "/nowhere"), ("POST", "/health")]:
        reply = client.request(method, path, headers=headers, json={"reason": "Fine"})
        assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer"), path
        assert "close_positive" not in reply.text
    assert client.get("/health", headers=headers).json() == {"status": "ok"}
    assert gate.show(gate_id).state == "quarantined"


def test_a_viewer_reads_every_route_and_posts_to_none():
    gate = dqgate.Gate()
    gate_id, client = run(gate, close=-1).gate_id, client_of(gate)
    waiver = gate.waive("eod", "close_positive", until="2026-02-13", reason="known")
    for method, path in routes_of(client.app, gate_id, waiver.waiver_id):
        query, status = READ_WITH.get(path.rpartition("/")[2], ("", 200))
        reply = client.request(method, path + query, headers=bearer(VIEWER), json={"reason": "Ok"})
        expected = 403 if method == "POST" else status
        assert reply.status_code == expected, path
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert gate.show(gate_id).state == "quarantined"


def test_every_post_of_a_session_needs_its_own_csrf_field():
    gate = dqgate.Gate()
    gate_id, client = run(gate, close=-1).gate_id, client_of(gate)
    client.get(f"/?token={OWN}")
    anothers = client.get("/probe").json()["csrf"]
    client.get(f"/?token={REVIEWER}")
    for path in (path for method, path in routes_of(client.app, gate_id) if method == "POST"):
        for form in ({}, {"csrf": ""}, {"csrf": "é"}, {"csrf": anothers}):
            assert client.post(path, data={"reason": "Fine", **form}).status_code == 403
        assert client.post(path, json={"reason": "Fine"}).status_code == 403
    csrf = client.get("/probe").json()["csrf"]
    seen = client.post("/probe", data={"csrf": csrf, "by": "boss"}).json()
    assert (seen["name"], seen["body"]) == ("risk desk", f"csrf={csrf}&by=boss")
    assert gate.show(gate_id).state == "quarantined"


def test_a_session_holds_no_token_and_ends(monkeypatch):
    client = client_of()
    assert client.get("/?token=wrong").status_code == 401
    assert not client.cookies
    reply = client.get(f"/?token={VIEWER}")
    assert (reply.status_code, reply.headers["Location"]) == (303, "/")
    cookie = reply.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and VIEWER not in cookie
    assert client.get("/probe").json()["may_decide"] is False
    assert client.get("/probe", headers=bearer("wrong")).status_code == 401

    session = client.cookies["dqgate_session"]
    client.cookies.clear()
    sent = {"Cookie": f"dqgate_session={session}"}
    assert client.get("/probe", headers=sent).status_code == 200
    assert client.get("/probe", headers={"Cookie": f"dqgate_session=9{session}"}).status_code == 401
    later = time.time() + 12 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get("/probe", headers=sent).status_code == 401


def test_signing_in_leads_back_to_the_linked_run_once():
    client = client_of()

    def after_signing_in(**headers):
        return client.get(f"/?token={VIEWER}", headers=headers).headers["Location"]

    assert client.get("/runs/7f3a2c91").status_code == 401
    assert client.get("/runs/7f3a2c91").status_code == 401  # that cookie is no session
    assert [after_signing_in(), after_signing_in()] == ["/runs/7f3a2c91", "/"]
    assert after_signing_in(Cookie="dqgate_session_run=../elsewhere") == "/"


def test_the_tokens_file_holds_at_once_and_fails_closed():
    client = client_of()
    client.get(f"/?token={REVIEWER}")
    write("tokens.txt", line(REVIEWER, "viewer", "risk desk"))
    assert client.get("/probe").json()["may_decide"] is False
    write("tokens.txt", "# nobody\n")
    assert client.get("/probe").status_code == 401
    write("tokens.txt", "damaged")
    assert client.get("/probe", headers=bearer(REVIEWER)).status_code == 503


@pytest.mark.parametrize(
    ("peer", "names", "expected"),
    [
        ("10.0.0.7", ["desk"], ("desk", True)),
        ("::ffff:10.0.0.7", ["büro"], ("büro", False)),
        ("10.0.1.7", ["desk"], None),
        ("10.0.0.7", ["desk", "other"], None),
        ("10.0.0.7", [""], None),
    ],
)
def test_only_a_trusted_proxy_names_its_user(peer, names, expected):
    client = client_of(peer=peer, **PROXY)
    headers = [(b"X-Forwarded-For", b"10.0.0.7"), *((b"X-User", name.encode()) for name in names)]
    reply = client.get("/probe", headers=headers)
    if not expected:
        assert reply.status_code == 401
        return
    seen = reply.json()
    assert (seen["name"], seen["may_decide"]) == expected
    assert client.post("/probe", headers=headers).status_code == 403
    posted = client.post("/probe", headers=headers, data={"csrf": seen["csrf"]})
    assert posted.status_code == (200 if expected[1] else 403)


def test_the_host_must_be_one_of_its_names():
    gate = project(base_url="https://dq.example.com/")
    client = client_of(gate, hosts=["Inside.example"])
    good = ["localhost:9", "127.0.0.1", "[::1]:8400", "dq.example.com", "inside.EXAMPLE:80"]
    bad = ["other.example", "localhost.other.example", "localhost@other.example", "", "[::2]"]
    for host in good + bad:
        reply = client.get("/probe", headers=bearer(OWN) | {"Host": host})
        assert reply.status_code == (200 if host in good else 400), host
    for probe in (client.get, client.head):
        assert probe("/health", headers={"Host": "10.0.0.9"}).status_code == 200
    for host, secure in (("dq.example.com", True), ("localhost", False)):
        cookie = client.get(f"/?token={OWN}", headers={"Host": host}).headers["Set-Cookie"]
        assert ("Secure" in cookie) is secure


def test_a_body_has_a_limit_whether_or_not_it_states_its_length():
    client, most = client_of(), b"x" * 128 * 1024
    for content, status in ((most, 200), (most + b"x", 413), (iter([most, b"x"]), 413)):
        assert client.post("/probe", headers=bearer(OWN), content=content).status_code == status


def test_a_bug_tells_nothing(caplog):
    reply = client_of().get("/probe?crash", headers=bearer(OWN))
    assert reply.status_code == 500 and "KeyError" in caplog.text
    assert "secret" not in reply.text + caplog.text
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


def test_a_token_is_shown_once_and_kept_as_a_hash(cli):
    write("t.txt", "# no final newline")
    made = cli("token", "risk desk", "--role", "reviewer", "--tokens", "t.txt").out.strip()
    other = json.loads(cli("token", "auditor", "--tokens", "new.txt", "--json").out)["token"]
    assert Path("t.txt").read_text() == "# no final newline\n" + line(made, "reviewer", "risk desk")
    assert Path("new.txt").read_text() == line(other, "viewer", "auditor")
    assert Path("new.txt").stat().st_mode & 0o777 == 0o600
    for wrong in (["auditor"], ["a\nb"], ["a", "--role", "admin"]):
        assert cli("token", *wrong, "--tokens", "new.txt").code == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Choose another --port"),
        (["--tokens", "none.txt"], "cannot read the tokens"),
        (["--tokens", "bad.txt"], "bad.txt:2"),
        (["--user-header", "X-User"], "go together"),
        (["--user-header", "X-User", "--trust-proxy", "0.0.0.0/0"], "anyone"),
        (["--user-header", "X-User", "--trust-proxy", "proxy"], "takes an address"),
        (["--reviewer", "desk"], "needs --user-header"),
        (["--allow-host", "https://dq.example.com"], "a host is a name"),
        (["--by", ""], "--by NAME"),
    ],
)
def test_a_wrong_call_starts_nothing(cli, arguments, words):
    write("bad.txt", f"# tokens\n{REVIEWER} reviewer desk\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1], *arguments)
    assert (done.code, done.out) == (2, "")
    assert words in done.err and REVIEWER not in done.err


def test_a_guessable_token_is_refused(cli, monkeypatch):
    monkeypatch.setenv("DQGATE_TOKEN", "hunter2")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert done.code == 2 and "at least 16" in done.err and "hunter2" not in done.err


def test_serving_needs_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    done = cli("serve", "--port", 0)
    assert done.code == 2 and "dqgate[web]" in done.err


def test_the_command_prints_a_link_that_signs_in(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    gate = dqgate.Gate()
    gate_id = run(gate, close=-1).gate_id
    command = [sys.executable, "-m", "dqgate", "serve", "--port", "0", "--by", "desk"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as own:
        try:
            printed = own.stdout.readline() + own.stdout.readline()
            link, url, token = re.search(
                r"((http://127.0.0.1:\d+)/\?token=(\S+))", printed
            ).groups()
            with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
                assert client.get("/").status_code == 401
                assert client.get(link, follow_redirects=True).status_code == 200
                path = f"/api/runs/{gate_id}/approve"
                reply = client.post(path, headers=bearer(token), json={"reason": "Fine"})
            own.send_signal(signal.SIGINT)
            assert own.communicate(timeout=20) == ("", "")
        finally:
            own.kill()
    assert (reply.json()["decisions"][0]["by"], current(gate)) == ("desk", gate_id)


@pytest.mark.parametrize("variable", ["https://dq.example.com/", ""])
def test_notices_link_to_the_run(monkeypatch, variable):
    monkeypatch.setenv("REVIEW_URL", variable)
    with Receiver() as hook, Receiver() as slack:
        channels = {"a": {"webhook": hook.url, "secret": "s"}, "b": {"slack": slack.url}}
        gate_id = run(project(base_url="${REVIEW_URL}", notify=channels), close=-1).gate_id
    link = f"https://dq.example.com/runs/{gate_id}"
    assert hook.notices[0]["review_url"] == (link if variable else None)
    assert (f"Review: {link}" in slack.notices[0]["text"]) is bool(variable)


@pytest.mark.parametrize("url", ["dq.example.com", "https://a.example/dq", "https://u:p@a.example"])
def test_a_base_url_is_a_scheme_and_a_host(url):
    with pytest.raises(dqgate.UsageError, match="a scheme and a host"):
        project(base_url=url)

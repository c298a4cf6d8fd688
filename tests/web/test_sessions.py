"""Signing in and out, sessions across a restart, and the limit on wrong tokens."""

import time
from pathlib import Path

import httpx
import pytest

from gating import project
from reviewing import TOKEN, application, assert_sound, click, served, words
from signing_in import OWN, PROXY, REVIEWER, VIEWER, bearer, client_of, serving, write_tokens
from support import write

pytestmark = pytest.mark.long

STATE = Path("state")
MADE = {"token_is_made_at_start": True, "tokens": None}


def sign_in(client, token):
    """Starts a session as another browser would, and returns its cookie as a header."""
    client.cookies.clear()
    assert client.post("/sign-in", data={"token": token}).status_code == 303
    session = client.cookies["dqgate_session"]
    client.cookies.clear()
    return {"Cookie": f"dqgate_session={session}"}


def gets_in(client, headers):
    return client.get("/probe", headers=headers).status_code == 200


def csrf_of(client, headers):
    return {"csrf": client.get("/probe", headers=headers).json()["csrf"]}


def sign_out(client, cookie):
    return client.post("/sign-out", headers=cookie, data=csrf_of(client, cookie))


def test_the_sign_in_page_has_a_field_and_there_is_a_way_out(page, gate_id):
    with served(application()) as url:
        asked = f"{url}/runs/{gate_id}/rows?check=positive&page=2"
        assert page.goto(asked).status == 401
        field = page.get_by_label("Token")
        assert field.get_attribute("type") == "password"
        assert field.get_attribute("autocomplete") == "current-password"
        page.keyboard.type("a wrong one")
        click(page, "button", "Sign in")
        assert "That token is not valid" in page.inner_text("main")
        assert "a wrong one" not in page.content()
        assert_sound(page)
        page.get_by_label("Token").fill(TOKEN)
        click(page, "button", "Sign in")
        assert page.url == asked

        copied = page.context.cookies()
        click(page, "button", "Sign out")
        assert page.inner_text("h1") == "Signed out"
        assert page.context.cookies() == []
        page.context.add_cookies(copied)
        assert page.goto(asked).status == 401


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("/datasets/a%20b?part=eu&page=2", "/datasets/a%20b?part=eu&page=2"),
        ("/?token=another&%74oken=another&page=2", "/?page=2"),
        *[
            (address, "/")
            for address in ("//a.example", "/\\a.example", "/\t/a.example", "https://a.example", "")
        ],
    ],
)
def test_a_sign_in_leads_only_to_this_site(asked, expected):
    reply = client_of().post("/sign-in", data={"token": OWN, "after_sign_in": asked})
    assert (reply.status_code, reply.headers["Location"]) == (303, expected)


def test_the_field_takes_a_whole_sign_in_link():
    client = client_of()
    assert gets_in(client, sign_in(client, f"http://127.0.0.1:8400/?token={OWN} "))


def test_the_sign_in_page_repeats_no_token_from_its_address():
    assert OWN not in client_of().get(f"/runs/7f3a2c91?token={OWN}").text


@pytest.mark.parametrize(
    ("headers", "is_own"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://localhost:9"}, False),
        ({"Origin": "http://localhost:9"}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://localhost"}, True),
        ({"Origin": "http://dq.example.com"}, True),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://before-a-proxy.example"}, True),
    ],
)
def test_another_sites_form_signs_nobody_in_or_out(headers, is_own):
    client = client_of(project(base_url="http://dq.example.com"))
    cookie = sign_in(client, OWN)
    client.post("/sign-out", headers=cookie | headers, data=csrf_of(client, cookie))
    assert gets_in(client, cookie) is not is_own
    reply = client.post("/sign-in", headers=headers, data={"token": VIEWER})
    assert (reply.status_code, "Set-Cookie" in reply.headers) == (303 if is_own else 403, is_own)


def test_another_sites_form_is_refused_even_with_the_csrf_field():
    client = client_of()
    cookie = sign_in(client, OWN)
    headers = cookie | {"Sec-Fetch-Site": "same-site"}
    assert client.post("/probe", headers=headers, data=csrf_of(client, cookie)).status_code == 403


def test_with_only_a_proxy_the_page_offers_no_field():
    client = client_of(peer="10.0.0.7", token=None, tokens=None, **PROXY)
    for path in ("/", "/sign-in", "/?token=any"):
        reply = client.get(path)
        assert "Its proxy signs people in" in words(reply) and "<input" not in reply.text
    assert client.get("/sign-in", headers={"X-User": "desk"}).headers["Location"] == "/"


def test_only_a_session_can_be_signed_out():
    client = client_of(peer="10.0.0.7", **PROXY)
    callers = [sign_in(client, VIEWER), bearer(OWN), {"X-User": "desk"}]
    seen = [client.get("/probe", headers=one).json()["may_sign_out"] for one in callers]
    assert seen == [True, False, False]


def test_signing_out_ends_one_session_for_good():
    client = client_of(state_folder=STATE)
    leaving, staying = sign_in(client, VIEWER), sign_in(client, VIEWER)
    assert client.post("/sign-out", headers=leaving).status_code == 403
    client.get("/sign-out", headers=leaving)
    assert gets_in(client, leaving)
    assert sign_out(client, leaving).status_code == 303
    assert client.post("/sign-out", headers=leaving).status_code == 303  # a double click
    for server in (client, client_of(state_folder=STATE)):
        assert (gets_in(server, leaving), gets_in(server, staying)) == (False, True)


def test_two_servers_on_one_store_see_each_others_sign_outs():
    first, second = client_of(state_folder=STATE), client_of(state_folder=STATE)
    cookie = sign_in(first, OWN)
    assert gets_in(second, cookie)
    sign_out(first, cookie)
    sign_in(second, OWN)
    assert not gets_in(first, cookie) and not gets_in(second, cookie)


def test_signing_out_works_while_the_tokens_are_damaged():
    client = client_of()
    cookie = sign_in(client, REVIEWER)
    form = csrf_of(client, cookie)
    write("tokens.txt", "damaged")
    assert client.post("/sign-out", headers=cookie, data=form).status_code == 303
    write_tokens()
    assert not gets_in(client, cookie)


def test_a_sign_out_that_cannot_be_saved_holds_and_says_so(monkeypatch, caplog):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    client = client_of(state_folder=STATE)
    cookie = sign_in(client, OWN)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", refuse)
        reply = sign_out(client, cookie)
    assert reply.status_code == 503 and "a restart may bring the session back" in words(reply)
    assert "delete state" in caplog.text
    assert not gets_in(client, cookie)


def test_signing_in_again_replaces_the_session_and_keeps_its_forms():
    client = client_of()
    old = sign_in(client, OWN)
    form = csrf_of(client, old)
    client.get(f"/?token={OWN}", headers=old)
    assert client.post("/probe", data=form).status_code == 200
    assert not gets_in(client, old)


@pytest.mark.parametrize(
    ("before", "after", "survives"),
    [
        ({}, {}, True),
        ({}, {"token": "another-token-0123"}, False),
        ({}, {"state_folder": Path("of-another-store")}, False),
        ({"state_folder": None}, {"state_folder": None}, False),
        (MADE, MADE | {"token": "another-token-0123"}, True),
        (MADE, MADE | {"name": "someone else"}, False),
        (MADE, {"token": "another-token-0123"}, False),
        ({}, MADE | {"token": "another-token-0123"}, False),
    ],
)
def test_which_sessions_and_forms_survive_a_restart(before, after, survives):
    first = client_of(**{"state_folder": STATE} | before)
    cookie = sign_in(first, OWN)
    form = csrf_of(first, cookie)
    reply = client_of(**{"state_folder": STATE} | after).post("/probe", headers=cookie, data=form)
    assert reply.status_code == (200 if survives else 401)


def test_the_form_of_a_proxys_user_survives_a_restart():
    first, second = (client_of(peer="10.0.0.7", state_folder=STATE, **PROXY) for _ in range(2))
    user = {"X-User": "desk"}
    assert second.post("/probe", headers=user, data=csrf_of(first, user)).status_code == 200


def test_the_command_keeps_sessions_but_not_its_link_and_makes_no_store():
    with httpx.Client(trust_env=False, timeout=30) as browser:
        with serving() as (port, printed):
            link = printed.split()[-1]
            assert not STATE.exists()
            assert browser.get(link).status_code == 303
        with serving(port=port):
            assert browser.get(f"http://127.0.0.1:{port}/").status_code == 200
            assert browser.get(link).status_code == 401
    assert [path.name for path in Path().iterdir()] == ["state"]


def test_the_state_is_private_and_holds_no_cookie():
    client = client_of(state_folder=STATE)
    viewer, reviewer = sign_in(client, VIEWER), sign_in(client, REVIEWER)
    files = list(STATE.iterdir())
    assert STATE.stat().st_mode & 0o777 == 0o700
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600] * 3
    for file in files:
        assert not gets_in(client, {"Cookie": f"dqgate_session={file.name}"})
    public_part, viewers_secret = reviewer["Cookie"][:-64], viewer["Cookie"][-64:]
    assert not gets_in(client, {"Cookie": public_part + viewers_secret})


@pytest.mark.parametrize("fault", ["a file in its place", "open to others", "removed meanwhile"])
def test_without_a_usable_folder_the_server_works_and_warns(fault, caplog):
    client = client_of(state_folder=STATE)
    if fault == "a file in its place":
        write("state", "")
    elif fault == "open to others":
        STATE.mkdir()
        STATE.chmod(0o777)
    else:
        sign_in(client, OWN)
        STATE.rename("gone")
    cookie = sign_in(client, OWN)
    assert gets_in(client, cookie)
    assert "a restart will sign people out" in caplog.text
    assert not list(STATE.glob("*"))
    assert sign_out(client, cookie).status_code == 303
    assert not gets_in(client, cookie)


def test_a_damaged_key_ends_all_sessions_and_is_replaced():
    cookie = sign_in(client_of(state_folder=STATE), OWN)
    write("state/key", "")
    client = client_of(state_folder=STATE)
    assert not gets_in(client, cookie)
    assert gets_in(client_of(state_folder=STATE), sign_in(client, OWN))


def test_sessions_do_not_pile_up(monkeypatch):
    client = client_of(state_folder=STATE)
    anothers = sign_in(client, REVIEWER)
    cookies = [sign_in(client, VIEWER) for _ in range(103)]
    assert len(list(STATE.iterdir())) == 100 + len(["another's", "key"])
    assert gets_in(client, anothers) and gets_in(client, cookies[-1])
    later = time.time() + 12 * 3600 + 1
    monkeypatch.setattr(time, "time", lambda: later)
    sign_in(client, OWN)
    assert len(list(STATE.iterdir())) == 2


@pytest.fixture
def clock(monkeypatch):
    """The seconds that the limit on wrong tokens sees, in a list that the test changes."""
    now = [1000.0]
    monkeypatch.setattr("dqgate.web.attempts.monotonic", lambda: now[0])
    return now


WAYS = {
    "form": lambda client, token: client.post("/sign-in", data={"token": token}),
    "link": lambda client, token: client.get("/", params={"token": token}),
    "bearer": lambda client, token: client.get("/api/runs", headers=bearer(token)),
}


@pytest.mark.parametrize("way", WAYS)
def test_after_ten_wrong_tokens_a_right_one_is_answered_like_a_wrong_one(way, clock):
    client = client_of()
    cookie = sign_in(client, OWN)
    for number in range(10):
        assert gets_in(client, bearer(VIEWER))  # A right token does not start the count again.
        assert WAYS[way](client, f"wrong-{number}").status_code == 401
    clock[0] += 15
    for attempt in WAYS.values():
        right, wrong = attempt(client, OWN), attempt(client, "wrong-again")
        assert (right.status_code, right.headers["Retry-After"]) == (429, "45")
        assert (right.headers, right.text) == (wrong.headers, wrong.text)
    assert client.post("/probe", headers=cookie, data=csrf_of(client, cookie)).status_code == 200
    assert client.get("/health").status_code == 200
    clock[0] += 45
    assert gets_in(client, bearer(OWN))
    statuses = [WAYS[way](client, f"wrong-{number}").status_code for number in range(11)]
    assert statuses == [401] * 10 + [429]


def test_a_program_with_a_withdrawn_token_locks_out_nobody_else(clock):
    client = client_of()
    statuses = [WAYS["bearer"](client, "withdrawn").status_code for _ in range(12)]
    assert statuses == [401] * 10 + [429] * 2
    assert gets_in(client, bearer(OWN))


@pytest.mark.parametrize(
    ("guesser", "other", "is_blocked"),
    [
        ("10.0.0.1", "10.0.0.2", False),
        ("10.0.0.1", "::ffff:10.0.0.1", True),
        ("::ffff:10.0.0.1", "::ffff:10.0.0.2", False),
        ("2001:db8::1", "2001:db8::2", True),
        ("2001:db8::1", "2001:db8:0:1::1", False),
    ],
)
def test_the_limit_goes_by_the_peers_address(guesser, other, is_blocked, clock):
    client = client_of(peer=guesser)
    for number in range(10):
        client.get("/", headers=bearer(f"wrong-{number}") | {"X-Forwarded-For": f"10.1.1.{number}"})
    another = type(client)(client.app, "http://localhost", client=(other, 50000))
    assert gets_in(another, bearer(OWN)) is not is_blocked


def test_the_wrong_tokens_of_a_proxys_user_count_against_that_user(clock):
    client = client_of(peer="10.0.0.7", **PROXY)

    def name_of(token, user):
        return client.get("/probe", headers=bearer(token) | {"X-User": user}).json()["name"]

    assert {name_of(f"the-proxys-own-{number}", "desk") for number in range(12)} == {"desk"}
    assert name_of(REVIEWER, "desk") == "desk"
    assert name_of(REVIEWER, "another") == "risk desk"
    assert gets_in(client, bearer(REVIEWER))


def test_the_limit_remembers_ten_thousand_addresses(clock):
    from dqgate.web.attempts import FailedAttempts

    failed = FailedAttempts()
    for number in range(10):
        failed.add("first", f"wrong-{number}")
    for number in range(9_999):
        failed.add(f"source {number}", "wrong")
    assert failed.seconds_to_wait("first", "any") == 60
    failed.add("one more", "wrong")
    assert failed.seconds_to_wait("first", "any") == 0

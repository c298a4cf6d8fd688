"""A reason that was typed into a form survives the form's refusal."""

from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlencode

import pytest

import dqgate
from reviewing import MARKED, TOKEN, application, assert_sound, click, served, verifies, words
from signing_in import OWN, PROXY, REVIEWER, VIEWER, bearer, client_of, serving, write_tokens
from support import write

pytestmark = pytest.mark.long

REASON = f"The vendor confirmed it.\n\n\tGrüße\u200c{MARKED}"
BACK = "/queue?dataset=eod&page=2"
FIELDS = [("back", BACK), ("run", "0a"), ("reason", REASON), ("run", "0b"), ("until", "")]


class Form(HTMLParser):
    """The one form of a page, apart from the one that signs out."""

    def __init__(self, reply):
        super().__init__()
        self.forms = {}
        self.feed(reply.text)
        self.forms.pop("/sign-out", None)
        [(self.action, self.hidden)] = self.forms.items() or [(None, [])]

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.fields = self.forms[given["action"]] = []
        elif tag == "input" and given["type"] == "hidden":
            self.fields.append((given["name"], given["value"]))


def post(client, path, fields, **headers):
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    return client.post(path, content=urlencode(fields), headers=headers)


def enter_token(client, reply, token):
    form = Form(reply)
    assert form.action == "/sign-in"
    return post(client, form.action, [*form.hidden, ("token", token)])


def assert_kept(reply, status):
    assert reply.status_code == status
    assert "Nothing was recorded" in words(reply) and "The vendor confirmed it." in words(reply)
    assert "<b id=injected>" not in reply.text


def assert_leads_back(client, reply, **headers):
    """The page's form posts all fields to where they were typed, and the guard lets it pass."""
    form = Form(reply)
    assert form.action == BACK
    passed = post(client, "/probe", form.hidden, **headers).json()["body"]
    assert parse_qsl(passed, keep_blank_values=True)[1:] == FIELDS


def type_reason(page, address):
    page.goto(address)
    page.get_by_label("Reason").first.fill(REASON)


def assert_approved_with_the_reason(gate_id):
    [decision] = dqgate.Gate().show(gate_id).decisions
    assert decision.reason == REASON and verifies()


def test_an_open_form_survives_a_restart(page, gate_id):
    with serving() as (port, printed):
        page.goto(printed.split()[-1])
        type_reason(page, f"http://127.0.0.1:{port}/runs/{gate_id}")
    with serving(port=port):
        click(page, "button", "Approve")
    assert_approved_with_the_reason(gate_id)


def test_an_open_form_survives_signing_out_and_in_again_in_another_tab(page, url, gate_id):
    type_reason(page, f"{url}/runs/{gate_id}")
    other = page.context.new_page()
    other.goto(url)
    click(other, "button", "Sign out")
    other.get_by_label("Token").fill(TOKEN)
    click(other, "button", "Sign in")
    click(page, "button", "Approve")
    assert_approved_with_the_reason(gate_id)


def test_after_a_lost_session_signing_in_leads_back_to_the_run_with_the_reason(page, gate_id):
    with served(application()) as url:
        page.goto(f"{url}/?token={TOKEN}")
        type_reason(page, f"{url}/runs/{gate_id}")
    with served(application(), int(url.rpartition(":")[2])):  # Its sessions were in memory.
        click(page, "button", "Approve")
        assert "Nothing was recorded" in page.inner_text("main")
        assert MARKED in page.inner_text("blockquote")
        assert_sound(page)
        page.get_by_label("Token").fill(TOKEN)
        click(page, "button", "Sign in")
        click(page, "button", "Back to the form")
        assert page.url.partition("#")[0] == f"{url}/runs/{gate_id}"
        assert page.get_by_label("Reason").first.input_value() == REASON
        assert not verifies()
        click(page, "button", "Approve")
    assert_approved_with_the_reason(gate_id)


def test_the_fields_outlast_wrong_tokens_the_limit_and_a_viewers_token(monkeypatch):
    now = [0]
    monkeypatch.setattr("dqgate.web.attempts.monotonic", lambda: now[0])
    client = client_of()
    reply = post(client, "/probe", [("csrf", "stale"), *FIELDS])
    for number in range(10):
        assert_kept(reply, 401)
        reply = enter_token(client, reply, f"wrong-{number}")
    reply = enter_token(client, reply, REVIEWER)
    assert_kept(reply, 429)
    assert REVIEWER not in reply.text
    now[0] = 60
    reply = enter_token(client, reply, VIEWER)
    assert "is a viewer" in words(reply)
    reply = enter_token(client, reply, REVIEWER)
    assert_kept(reply, 200)
    assert_leads_back(client, reply)


@pytest.mark.parametrize("headers", [{}, {"X-User": "desk"}], ids=["session", "proxy"])
def test_a_stale_form_gets_a_fresh_csrf_field(headers):
    client = client_of(peer="10.0.0.7", **PROXY)
    client.get(f"/?token={OWN}")
    reply = post(client, "/probe", [("csrf", "stale"), *FIELDS], **headers)
    assert_kept(reply, 403)
    assert_leads_back(client, reply, **headers)


def test_a_viewer_is_asked_for_a_reviewers_token_unless_a_proxy_names_them():
    client = client_of(peer="10.0.0.7", **PROXY)
    reply = post(client, "/probe", FIELDS, **{"X-User": "a viewer"})
    assert_kept(reply, 403)
    assert Form(reply).action is None
    client.get(f"/?token={VIEWER}")
    reply = post(client, "/probe", FIELDS)
    assert_kept(reply, 403)
    assert_leads_back(client, enter_token(client, reply, REVIEWER))


def test_the_fields_wait_for_damaged_tokens_to_be_repaired():
    client = client_of()
    client.get(f"/?token={REVIEWER}")
    csrf = client.get("/probe").json()["csrf"]
    write("tokens.txt", "damaged")
    reply = post(client, "/probe", [("csrf", csrf), *FIELDS])
    assert_kept(reply, 503)
    write_tokens()
    assert_leads_back(client, reply)


@pytest.mark.parametrize(
    ("path", "status"), [("/probe?crash", 500), ("/probe?outage", 503), ("/nowhere", 404)]
)
def test_after_an_error_in_a_route_the_page_says_only_what_is_certain(path, status):
    client = client_of()
    client.get(f"/?token={OWN}")
    reply = post(client, path, [("csrf", client.get("/probe").json()["csrf"]), *FIELDS])
    assert reply.status_code == status
    assert ("may have been recorded" in words(reply)) is (status != 404)
    assert ("Nothing was recorded" in words(reply)) is (status == 404)
    assert_leads_back(client, reply)


def test_a_form_that_is_too_large_shows_its_reason_and_offers_no_part_of_itself():
    reply = post(client_of(), "/probe", [*FIELDS, *[("run", "7f3a2c91")] * 11_000])
    assert_kept(reply, 413)
    assert Form(reply).action is None


def test_what_another_sites_form_sent_is_not_shown():
    reply = post(client_of(), "/probe", FIELDS, **{"Sec-Fetch-Site": "cross-site"})
    assert reply.status_code == 401
    assert "vendor" not in reply.text and "dataset=eod" not in reply.text


SHOWING = ["/runs/7f3a2c91", "/queue", "/queue?page=2", "/waivers/new?a=b", "/waivers/w0123abcd"]
DECIDING_OR_ELSEWHERE = [
    "/runs/7f3a2c91/approve",
    "/runs/7f3a2c91%2Fapprove",
    "/runs/7f3a2c91\\approve",
    "/runs/7f3a2c91/../7f3a2c91/approve",
    "/runs/7f3a2c91\n/approve",
    "/queue/approve",
    "/waivers/grant",
    "/waivers/w0123abcd/revoke",
    "/api/runs/7f3a2c91/approve",
    "/sign-out",
    "//a.example/",
    "https://a.example/queue",
    "?a=b",
    "",
]


@pytest.mark.parametrize("back", SHOWING + DECIDING_OR_ELSEWHERE)
def test_the_way_back_leads_only_to_a_page_that_never_decides(back):
    client = client_of()
    refused = post(client, "/probe", [("back", back), ("reason", REASON)])
    signed_in = enter_token(client, refused, OWN)
    stale = post(client, "/probe", [("back", back), ("reason", REASON)])
    for reply, status in ((signed_in, 200), (stale, 403)):
        assert_kept(reply, status)
        assert Form(reply).action == (back if back in SHOWING else None)


def test_a_program_still_gets_json():
    reply = client_of().post("/api/runs/0a/approve", headers=bearer(VIEWER), json={"reason": "Ok"})
    assert reply.json() == {"error": "auditor is a viewer, and may not decide."}

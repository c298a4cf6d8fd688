"""What is particular to Slack's incoming webhooks, against a stand-in on loopback."""

from http.server import BaseHTTPRequestHandler

import pytest

from gating import project, run


def slack_at(receiver):
    return project(notify={"ops": {"slack": f"{receiver.url}/services/token"}})


def test_links_in_values_are_not_unfurled(receiver):
    run(slack_at(receiver), -1)
    (message,) = receiver.notices
    assert (message["unfurl_links"], message["unfurl_media"]) == (False, False)


@pytest.mark.parametrize(
    ("body", "shown", "tries"),
    [
        (b"channel_is_archived", "(HTTP 410, channel_is_archived)", 1),
        (b"token", "(HTTP 410)", 2),
        (b"<html>No /services/token here</html>", "(HTTP 410)", 2),
    ],
)
def test_a_refusal_shows_slacks_reason_and_nothing_of_the_url(receiver, caplog, body, shown, tries):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            receiver.requests.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(410)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    receiver.RequestHandlerClass = Refusing
    run(slack_at(receiver), -1)
    assert (shown in caplog.text, len(receiver.requests)) == (True, tries)

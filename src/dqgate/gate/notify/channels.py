"""One notice to one receiver. A channel's URL is a secret, so no error here repeats it."""

import hashlib
import hmac
import html
import json
import logging
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.settings.project import Channel, expanded
from dqgate.wording import clipped, printable

_SENDING = ContextVar("sending", default=False)  # Apprise carries it into threads of its own
_PAUSE_SECONDS = 0.2  # before the second try
_MOST_CHECKS = 10  # in a text
_SLACK_REASON = re.compile(rb"[a-z_]{1,40}")  # such as channel_is_archived


class Undelivered(Exception):
    def __init__(self, message: str, outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage  # other datasets' updates would fare no better


class _Fault(NamedTuple):
    text: str
    pause: float = _PAUSE_SECONDS
    is_lasting: bool = False  # a second try at once would fare no better


for _library in ("httpx", "apprise", "urllib3.connectionpool"):  # they log each request's URL
    logging.getLogger(_library).addFilter(lambda _: not _SENDING.get())


def unlogged(work: Callable[[], None], seconds: float) -> None:
    """Waits at most so long for a thread whose requests reach no log."""

    def quietly() -> None:
        _SENDING.set(True)
        work()

    sender = threading.Thread(target=quietly, name="dqgate-notice", daemon=True)
    sender.start()
    sender.join(seconds)


def send(channel: Channel, notice: Mapping[str, Any]) -> None:
    """Takes at most the channel's timeout in all, even where the receiver answers drop by drop."""
    outcome: list[_Fault | None] = []
    deadline = time.monotonic() + channel.timeout

    def deliver() -> None:
        fault = _fault_in_sending(channel, notice)
        if fault and not fault.is_lasting and time.monotonic() + fault.pause < deadline:
            time.sleep(fault.pause)
            fault = _fault_in_sending(channel, notice)
        outcome.append(fault)

    unlogged(deliver, channel.timeout)
    if fault := outcome[0] if outcome else _Fault(f"no answer in {channel.timeout:g} s"):
        raise Undelivered(fault.text)


def _fault_in_sending(channel: Channel, notice: Mapping[str, Any]) -> _Fault | None:
    try:
        if channel.apprise:
            return _by_apprise(expanded(channel.apprise), notice)
        if channel.slack:
            # Escaped and plain, so that no value can mention a channel. Slack may still make a
            # link of a URL in a value, and must not fetch it.
            text = html.escape("\n".join(notice_lines(notice)), quote=False)
            message = {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
            return _post(expanded(channel.slack), json.dumps(message), {}, channel)
        body, sent_at = json.dumps(notice), str(int(time.time()))
        key, signed = expanded(str(channel.secret)).encode(), f"{sent_at}.{body}".encode()
        headers = {
            "Dqgate-Id": notice["id"],
            "Dqgate-Timestamp": sent_at,
            "Dqgate-Signature": f"sha256={hmac.new(key, signed, hashlib.sha256).hexdigest()}",
        }
        return _post(expanded(str(channel.webhook)), body, headers, channel)
    except UsageError as error:
        return _Fault(str(error))
    except Exception as error:
        return _Fault(type(error).__name__)


def _post(url: str, body: str, headers: dict[str, str], channel: Channel) -> _Fault | None:
    import httpx

    headers = {"Content-Type": "application/json", **headers}
    with httpx.stream("POST", url, content=body, headers=headers, timeout=channel.timeout) as reply:
        if reply.is_success:
            return None
        status = reply.status_code
        if channel.slack and reply.is_client_error and status != 429:
            said = next(reply.iter_bytes(64), b"").strip()
            if _SLACK_REASON.fullmatch(said) and said.decode() not in url:
                return _Fault(f"HTTP {status}, {said.decode()}", is_lasting=True)
        asked = reply.headers.get("Retry-After", "")  # Slack takes one message a second
        return _Fault(f"HTTP {status}", float(asked) if asked.isdecimal() else _PAUSE_SECONDS)


def _by_apprise(url: str, notice: Mapping[str, Any]) -> _Fault | None:
    try:
        import apprise
    except ImportError:
        return _Fault("install dqgate[apprise]")
    service = apprise.Apprise()
    if not service.add(url):
        return _Fault("Apprise does not know this URL")
    # Apprise passes on a text that is too long, and the service would refuse it for ever.
    room = min(one.body_maxlen for one in service)
    for checks in range(_MOST_CHECKS, -1, -1):
        title, *lines = notice_lines(notice, checks)
        if len("\r\n".join([title, *lines])) <= room:
            break
    sent = service.notify(title=title, body="\n".join(lines), body_format=apprise.NotifyFormat.TEXT)
    return None if sent else _Fault("Apprise could not deliver it")


def notice_lines(notice: Mapping[str, Any], checks: int = _MOST_CHECKS) -> list[str]:
    subject = " ".join(filter(None, (notice[k] for k in ("dataset_id", "as_of_date", "part"))))
    lines = [f"{notice['quality_status']} {subject} is {notice['state']} ({notice['event']})"]
    lines.append(f"Owner: {notice['owner'] or 'not set'}")
    if decision := notice["decision"]:
        lines.append(f"{decision['state'].capitalize()} by {decision['by']}: {decision['reason']}")
    failed = notice["failed_checks"]
    lines += [f"- {check['name']}: {check['message']}" for check in failed[:checks]]
    if len(failed) > checks:
        lines.append(f"- and {len(failed) - checks:,} more in the report")
    if link := notice.get("review_url"):
        lines.append(f"Review: {link}")
    lines.append(f"Report: {notice['dq_report_uri']}")
    lines += [f"{what.capitalize()}: {command}" for what, command in notice["commands"].items()]
    return [clipped(printable(line), 500) for line in lines]

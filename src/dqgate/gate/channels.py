"""One notice to one receiver. A channel's URL is a secret, so no error here repeats it."""

import hashlib
import hmac
import html
import json
import logging
import threading
import time
from collections.abc import Mapping
from typing import Any

from dqgate.errors import UsageError
from dqgate.gate.project import Channel, expanded
from dqgate.wording import clipped, printable

THREAD = "dqgate-notice"
_TRIES, _PAUSE_SECONDS = 2, 0.2


class Undelivered(Exception):
    def __init__(self, message: str, outage: bool = False) -> None:
        super().__init__(message)
        self.outage = outage  # other datasets' updates would fare no better


def _not_ours(record: logging.LogRecord) -> bool:
    return record.threadName != THREAD


for _library in ("httpx", "apprise", "urllib3.connectionpool"):  # they log each request's URL
    logging.getLogger(_library).addFilter(_not_ours)


def send(channel: Channel, notice: Mapping[str, Any]) -> None:
    """Takes at most the channel's timeout in all, even where the receiver answers drop by drop."""
    outcome: list[str | None] = []
    deadline = time.monotonic() + channel.timeout

    def deliver() -> None:
        fault = _fault_in_sending(channel, notice)
        for _ in range(_TRIES - 1):
            if fault and time.monotonic() + _PAUSE_SECONDS < deadline:
                time.sleep(_PAUSE_SECONDS)
                fault = _fault_in_sending(channel, notice)
        outcome.append(fault)

    sender = threading.Thread(target=deliver, name=THREAD, daemon=True)
    sender.start()
    sender.join(channel.timeout)
    if fault := outcome[0] if outcome else f"no answer in {channel.timeout:g} s":
        raise Undelivered(fault)


def _fault_in_sending(channel: Channel, notice: Mapping[str, Any]) -> str | None:
    try:
        if channel.apprise:
            return _by_apprise(expanded(channel.apprise), notice)
        if channel.slack:
            # Escaped and plain, so that no value can mention a channel or make a link.
            text = html.escape("\n".join(notice_lines(notice)), quote=False)
            return _post(
                expanded(channel.slack), json.dumps({"text": text, "mrkdwn": False}), {}, channel
            )
        body, sent_at = json.dumps(notice), str(int(time.time()))
        key, signed = expanded(str(channel.secret)).encode(), f"{sent_at}.{body}".encode()
        headers = {
            "Dqgate-Id": notice["id"],
            "Dqgate-Timestamp": sent_at,
            "Dqgate-Signature": f"sha256={hmac.new(key, signed, hashlib.sha256).hexdigest()}",
        }
        return _post(expanded(str(channel.webhook)), body, headers, channel)
    except UsageError as error:
        return str(error)
    except Exception as error:
        return type(error).__name__


def _post(url: str, body: str, headers: dict[str, str], channel: Channel) -> str | None:
    import httpx

    headers = {"Content-Type": "application/json", **headers}
    with httpx.stream("POST", url, content=body, headers=headers, timeout=channel.timeout) as reply:
        return None if reply.is_success else f"HTTP {reply.status_code}"


def _by_apprise(url: str, notice: Mapping[str, Any]) -> str | None:
    try:
        import apprise
    except ImportError:
        return "install dqgate[apprise]"
    title, *lines = notice_lines(notice)
    service = apprise.Apprise()
    if not service.add(url):
        return "Apprise does not know this URL"
    sent = service.notify(title=title, body="\n".join(lines), body_format=apprise.NotifyFormat.TEXT)
    return None if sent else "Apprise could not deliver it"


def notice_lines(notice: Mapping[str, Any]) -> list[str]:
    subject = " ".join(filter(None, (notice[k] for k in ("dataset_id", "as_of_date", "part"))))
    lines = [f"{notice['quality_status']} {subject} is {notice['state']} ({notice['event']})"]
    lines.append(f"Owner: {notice['owner'] or 'not set'}")
    if decision := notice["decision"]:
        lines.append(f"{decision['state'].capitalize()} by {decision['by']}: {decision['reason']}")
    lines += [f"- {check['name']}: {check['message']}" for check in notice["failed_checks"][:10]]
    if link := notice.get("review_url"):
        lines.append(f"Review: {link}")
    lines.append(f"Report: {notice['dq_report_uri']}")
    lines += [f"{what.capitalize()}: {command}" for what, command in notice["commands"].items()]
    return [clipped(printable(line), 500) for line in lines]

"""Sends a notice to a webhook, to Slack or through Apprise.

A channel's URL is a secret, so no error here repeats it.
"""

import hashlib
import hmac
import html
import json
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from dqgate.errors import UsageError
from dqgate.gate.ledger.records import QueuedMessage
from dqgate.gate.notify.certificates import ssl_context
from dqgate.gate.notify.deadline import DeadlinePassed, within_deadline
from dqgate.gate.notify.destination import Undelivered
from dqgate.gate.settings.project import RESERVED_PREFIXES, Channel, Project
from dqgate.gate.settings.variables import expanded
from dqgate.periods import when_text
from dqgate.reports.phrases import HIDDEN
from dqgate.wording import clipped, counted, printable

_PAUSE_SECONDS = 0.2  # before the second try
_MOST_CHECKS = 10  # that a notice's text lists
_SLACK_REASON = re.compile(rb"[a-z_]{1,40}")  # such as channel_is_archived


class NoticeChannels:
    """The outbox's destination for the channels under `notify:` in dqgate.yaml."""

    retry_command = "dqgate notify"

    def __init__(self, project: Project) -> None:
        self._channels = project.notify

    def owns(self, channel: str) -> bool:
        return not channel.startswith(RESERVED_PREFIXES)

    def server_of(self, channel: str) -> str | None:
        return channel if channel in self._channels else None

    def send(self, message: QueuedMessage) -> None:
        """Tries at most twice, and takes at most the channel's timeout in all."""
        channel = self._channels[message.channel]
        try:
            fault = within_deadline(channel.timeout, lambda: _try_twice(channel, message.body))
        except DeadlinePassed:
            fault = _Fault(f"no answer in {channel.timeout:g} s")
        if fault:
            raise Undelivered(fault.text)


class _Fault(NamedTuple):
    """Why one try failed."""

    text: str
    pause: float = _PAUSE_SECONDS  # before the next try
    is_lasting: bool = False  # a second try would fail in the same way


def _try_twice(channel: Channel, notice: Mapping[str, Any]) -> _Fault | None:
    deadline = time.monotonic() + channel.timeout
    fault = _try_once(channel, notice)
    if fault and not fault.is_lasting and time.monotonic() + fault.pause < deadline:
        time.sleep(fault.pause)
        return _try_once(channel, notice)
    return fault


def _try_once(channel: Channel, notice: Mapping[str, Any]) -> _Fault | None:
    try:
        if channel.apprise:
            return _send_by_apprise(expanded(channel.apprise), notice)
        if channel.slack:
            return _post(expanded(channel.slack), _slack_message(notice), {}, channel)
        body = json.dumps(notice)
        headers = _signed_headers(expanded(str(channel.secret)), notice["id"], body)
        return _post(expanded(str(channel.webhook)), body, headers, channel)
    except UsageError as error:
        return _Fault(str(error))
    except Exception as error:  # Its message may hold the URL.
        return _Fault(type(error).__name__)


def _slack_message(notice: Mapping[str, Any]) -> str:
    # The text is escaped and plain, so that no value can mention a channel. Slack may still make a
    # link of a URL in a value, and must not fetch it.
    text = html.escape("\n".join(notice_lines(notice)), quote=False)
    return json.dumps({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})


def _signed_headers(secret: str, notice_id: str, body: str) -> dict[str, str]:
    sent_at = str(int(time.time()))
    signature = hmac.new(secret.encode(), f"{sent_at}.{body}".encode(), hashlib.sha256)
    return {
        "Dqgate-Id": notice_id,
        "Dqgate-Timestamp": sent_at,
        "Dqgate-Signature": f"sha256={signature.hexdigest()}",
    }


def _post(url: str, body: str, headers: dict[str, str], channel: Channel) -> _Fault | None:
    import httpx

    headers = {"Content-Type": "application/json", **headers}
    with httpx.stream(
        "POST", url, content=body, headers=headers, timeout=channel.timeout, verify=ssl_context()
    ) as reply:
        if reply.is_success:
            return None
        status = reply.status_code
        if channel.slack and reply.is_client_error and status != 429:
            reason = next(reply.iter_bytes(64), b"").strip()
            if _SLACK_REASON.fullmatch(reason) and reason.decode() not in url:
                return _Fault(f"HTTP {status}, {reason.decode()}", is_lasting=True)
        pause = reply.headers.get("Retry-After", "")  # Slack takes one message a second.
        return _Fault(f"HTTP {status}", float(pause) if pause.isdecimal() else _PAUSE_SECONDS)


def _send_by_apprise(url: str, notice: Mapping[str, Any]) -> _Fault | None:
    try:
        import apprise
    except ImportError:
        return _Fault("install dqgate[apprise]")
    services = apprise.Apprise()
    if not services.add(url):
        return _Fault("Apprise does not know this URL")
    # Apprise passes on a text that is too long, and the service would refuse it for ever.
    room = min(service.body_maxlen for service in services)
    for most_checks in range(_MOST_CHECKS, -1, -1):
        title, *lines = notice_lines(notice, most_checks)
        if len("\r\n".join([title, *lines])) <= room:
            break
    body = "\n".join(lines)
    is_sent = services.notify(title=title, body=body, body_format=apprise.NotifyFormat.TEXT)
    return None if is_sent else _Fault("Apprise could not deliver it")


def notice_lines(notice: Mapping[str, Any], most_checks: int = _MOST_CHECKS) -> list[str]:
    """Returns a notice as text for people. The first line is its title."""
    lines = [f"{_title(notice)} ({notice['event']})", f"Owner: {notice['owner'] or 'not set'}"]
    if waiver := notice.get("waiver"):
        lines += _waiver_lines(waiver)
    elif decision := notice["decision"]:
        lines.append(f"{decision['state'].capitalize()} by {decision['by']}: {decision['reason']}")
    if notice["state"] == "held":
        rows = counted(notice["rows_held"], "row")
        lines.append(
            f"Held: {rows}. The others are published, as run {notice['remainder_gate_id']}"
        )
    if reason := notice.get("stale_reason"):
        lines.append(f"Stale: {reason}")
    failed = notice["failed_checks"]
    lines += [f"- {check['name']}: {check['message']}" for check in failed[:most_checks]]
    if len(failed) > most_checks:
        lines.append(f"- and {len(failed) - most_checks:,} more in the report")
    lines += [f"Note: {remark}" for remark in notice.get("remarks", [])[:most_checks]]
    if link := notice.get("review_url"):
        lines.append(f"Review: {link}")
    if notice["dq_report_uri"]:
        lines.append(f"Report: {notice['dq_report_uri']}")
    lines += [f"{what.capitalize()}: {command}" for what, command in notice["commands"].items()]
    return [clipped(printable(line), 500) for line in lines]


def _title(notice: Mapping[str, Any]) -> str:
    if waiver := notice.get("waiver"):
        what = f"waiver {waiver['waiver_id']} of {waiver['check']}"
        outcomes = {"waiver.granted": "is granted", "waiver.revoked": "is revoked"}
        outcome = outcomes.get(notice["event"], f"ends on {waiver['until']}")
        return f"{notice['dataset_id']}: {what} {outcome}"
    when = when_text(notice["as_of_date"], notice.get("as_of_time"))
    subject = " ".join(filter(None, [notice["dataset_id"], when, notice["part"]]))
    return f"{notice['quality_status']} {subject} is {notice['state']}"


def _waiver_lines(waiver: Mapping[str, Any]) -> list[str]:
    where = waiver["where"]
    rows = "all rows" if not where else "some rows" if where == HIDDEN else f"rows where {where}"
    lines = [
        f"Covers: {rows}, from {waiver['start']} to {waiver['until']}",
        f"Granted by {waiver['by']}: {waiver['reason']}",
    ]
    if waiver["revoked_at"]:
        lines.append(f"Revoked by {waiver['revoked_by']}: {waiver['revoked_reason']}")
    return lines

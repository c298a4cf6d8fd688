"""The history of `events`, which is hourly and has had an outage."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random

from dqgate.demo.history import History, Row, as_json_lines

_HOUR = timedelta(hours=1)
_HOURS = 26  # more than the longest day has, so that they span at least two dates
_OUTAGE = range(11, 23)
_USUAL_ROWS = {"us": 90, "eu": 60}
_ACTIONS = {"view": 12, "search": 5, "add_to_cart": 2, "checkout": 1}  # with their weights


def steps(history: History, now: datetime) -> Iterator[Callable[[], object]]:
    """Yields a step for each part of each hour, oldest first, up to the last hour that is over."""
    this_hour = now.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    random = Random(2)
    for number in range(_HOURS):
        hour = this_hour - (_HOURS - number) * _HOUR
        for part in _USUAL_ROWS:
            rows = _sound_events(random, hour, part)
            if number in _OUTAGE:
                yield partial(_deliver_without_sessions, history, hour, part, rows)
            else:
                yield partial(history.deliver, "events", hour, as_json_lines(rows), part)


def _sound_events(random: Random, hour: datetime, part: str) -> list[Row]:
    count = round(_USUAL_ROWS[part] * random.uniform(0.9, 1.1))
    seconds = sorted(random.sample(range(3600), count))
    actions = random.choices(list(_ACTIONS), list(_ACTIONS.values()), k=count)
    return [
        {
            "event_id": f"{part}-{random.getrandbits(40):010x}",
            "seen_at": (hour + timedelta(seconds=second)).isoformat(),
            "session_id": f"s{random.randrange(1000, 1040)}",
            "action": action,
        }
        for second, action in zip(seconds, actions, strict=True)
    ]


def _deliver_without_sessions(history: History, hour: datetime, part: str, rows: list[Row]) -> None:
    for row in rows[::3]:
        row["session_id"] = None
    run = history.deliver("events", hour, as_json_lines(rows), part)
    history.notable.setdefault("outage_first", run.gate_id)
    history.notable["outage_last"] = run.gate_id

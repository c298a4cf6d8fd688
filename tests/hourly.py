"""What the tests of datasets with periods share."""

from gating import project, run
from support import rule, suite

POSITIVE = suite(rule("close_positive"))


def hourly(notify=None, **settings):
    """The gate of a project whose dataset `eod` is hourly, unless `cadence` says otherwise."""
    return project(datasets={"eod": {"cadence": "hourly", **settings}}, notify=notify or {})


def run_at(gate, time, close=1, checks=POSITIVE, **keywords):
    """Runs a time such as `2026-02-12T09:00`, or only `09:00` for that date."""
    as_of = time if "-" in time else f"2026-02-12T{time}"
    return run(gate, close, as_of, checks=checks, **keywords)

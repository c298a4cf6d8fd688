"""What the tests of `monitor`, of `init`'s summaries and of accepted alarms share."""

from datetime import date, timedelta

import dqgate
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.history import memory_key
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.ledger.queries.summaries import Summary
from dqgate.gate.runs.history import LedgerHistory
from support import csv, rule, suite


def march(day):
    return date(2026, 3, 1) + timedelta(day - 1)


def watching(name="total", **options):
    """A suite that watches the sum of `v`."""
    return suite(rule("anomaly", name, options, sql="sum(v)"))


def summary_of(data, **keywords):
    """What `monitor` stores of a batch."""
    with evaluate(prepare_job(data, suite(rule("monitor")), RunOptions(**keywords))) as evaluation:
        assert evaluation.report["monitor"].outcome != "error", evaluation.report
        [memory] = evaluation.memories.values()
    return memory["[]"]


def first_check(checks):
    return dqgate.Suite.load(checks).checks[0]


def keep(gate, days, checks=None, groups=("[]",)):
    """Keeps summaries of these dates, or of no date, whose sums go 100, 101, 102, 100 and so on."""
    key = memory_key(first_check(checks or watching()))
    summaries = [
        Summary(day, {key: dict.fromkeys(groups, 100 + n % 3)}) for n, day in enumerate(days)
    ]
    gate._service.keep_summaries("d", summaries)


def deliver(gate, day, value, checks=None, **keywords):
    data = csv(value if isinstance(value, str) else f"v / {value}")
    return gate.run(data, checks or watching(), dataset="d", as_of=march(day), **keywords)


def earlier(gate, day, checks=None, part=""):
    """What the suite's first check is given on a day of March, newest first."""
    history = LedgerHistory(gate._service.context, "d", part)
    return history.earlier(first_check(checks or watching()), march(day))

"""Any sequence of runs, decisions and kills on a chain of hourly and daily datasets.

No dataset is ever released, or left in its target, on top of revoked data. The model knows nothing
of the ledger. It remembers which runs were current upstream when each content was first
checked, and which content a person has revoked.
"""

import os
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import dqgate
import workers
from chains import CHECKS, delivery, pipeline, released
from gating import DAY, files_in
from support import THOROUGH

pytestmark = pytest.mark.long

DATASETS = {
    "ticks": {"cadence": "every 12h"},
    "bars": {"cadence": "every 12h", "depends_on": ["ticks"]},
    "daily": {"depends_on": ["bars"]},
}
TICKS, BARS = ([(name, f"{DAY}T{hour}:00") for hour in ("00", "12")] for name in ("ticks", "bars"))
DAILY = ("daily", DAY)
UPSTREAM = {TICKS[0]: [], TICKS[1]: [], BARS[0]: TICKS[:1], BARS[1]: TICKS[1:], DAILY: BARS}
# The morning's chain is drawn more often, so that the steps build on one another.
PARTITIONS = st.sampled_from([TICKS[0], BARS[0], DAILY] * 2 + [TICKS[1], BARS[1]])
EXIT_CODES = (0, workers.NEVER_REACHED, workers.KILLED, 11, 12)


def kills(most):
    return st.one_of(st.none(), st.none(), st.integers(0, most))


def folder_of(partition):
    dataset, as_of = partition
    period = f"/as_of_time=20260212T{as_of[11:13]}00Z" if "T" in as_of else ""
    return f"lake/{dataset}/as_of_date={DAY}{period}"


class Chain(RuleBasedStateMachine):
    """A content is a partition with a close."""

    def __init__(self, folder, ledger):
        super().__init__()
        folder.mkdir()
        os.chdir(folder)
        pipeline(DATASETS)
        self.ledger, self.gate = ledger, dqgate.Gate(ledger=ledger)
        self.closes = count(1)
        self.contents = {}  # by gate id, oldest first
        self.built_on = {}  # by gate id, the contents upstream
        self.revoked = set()  # contents

    def attempt(self, kill_at, method, *arguments, **keywords):
        if kill_at is None:
            with suppress(dqgate.UsageError):
                getattr(self.gate, method)(*arguments, **keywords)
        else:
            code = workers.call(self.ledger, method, *arguments, kill_at=kill_at, **keywords)
            assert code in EXIT_CODES

    def runs_of(self, partition):
        return [gate_id for gate_id, (own, _) in self.contents.items() if own == partition]

    def current_upstream(self, partition):
        found = (released(self.gate, *upstream) for upstream in UPSTREAM[partition])
        return [run.gate_id for run in found if run]

    def is_tainted(self, gate_id):
        """Whether the run's content is revoked, or that of any run that it was built on."""
        above = self.built_on[gate_id]
        return self.contents[gate_id] in self.revoked or any(map(self.is_tainted, above))

    def deliver(self, partition, close, kill_at=None, states_upstream=False):
        upstream = self.current_upstream(partition)
        is_complete = len(upstream) == len(UPSTREAM[partition])
        dataset, as_of = partition
        keywords = {"dataset": dataset, "as_of": as_of}
        if states_upstream and upstream:
            keywords["contract"] = {"upstream": upstream}
        self.attempt(kill_at, "run", delivery(dataset, close), CHECKS, **keywords)
        recorded = {line.gate_id for line in self.gate.status(dataset)} - {None, *self.contents}
        if not recorded:
            assert kill_at is not None
            return
        [gate_id] = recorded
        twins = [one for one, content in self.contents.items() if content == (partition, close)]
        earlier = self.built_on[twins[-1]] if twins else []
        # The same bytes are built on what they were built on, unless the contract says otherwise.
        candidates = upstream + earlier if states_upstream else earlier + upstream
        by_partition = {self.contents[one][0]: one for one in reversed(candidates)}
        self.contents[gate_id] = partition, close
        self.built_on[gate_id] = list(by_partition.values())

        run = self.gate.show(gate_id)
        if not twins:  # The gate must not be safe merely by releasing nothing.
            assert run.may_flow == (close > 0 and is_complete)

    @initialize()
    def start(self):
        for partition in UPSTREAM:
            self.deliver(partition, next(self.closes))

    @rule(partition=PARTITIONS, sign=st.sampled_from([1, 1, 1, -1]), kill_at=kills(70))
    def run_new_content(self, partition, sign, kill_at):
        self.deliver(partition, sign * next(self.closes), kill_at)

    @rule(partition=PARTITIONS, states_upstream=st.booleans(), kill_at=kills(70))
    def run_the_same_bytes(self, partition, states_upstream, kill_at):
        _, close = self.contents[self.runs_of(partition)[-1]]
        self.deliver(partition, close, kill_at, states_upstream)

    @rule(partition=PARTITIONS, kill_at=kills(30))
    def approve(self, partition, kill_at):
        gate_id = self.runs_of(partition)[-1]
        upstream = self.current_upstream(partition)
        was_waiting = self.gate.show(gate_id).state == "quarantined"
        self.attempt(kill_at, "approve", gate_id, "fine")
        run = self.gate.show(gate_id)
        if was_waiting and run.may_flow and "upstream_released" in failures(run):
            # The approver was told, and vouches that the data holds for what has taken its place.
            instead = {self.contents[one][0]: one for one in upstream}
            self.built_on[gate_id] = [
                instead.get(self.contents[one][0], one) if self.is_tainted(one) else one
                for one in self.built_on[gate_id]
            ]

    @rule(partition=PARTITIONS, back=st.sampled_from([0, 0, 1, 2]), kill_at=kills(40))
    def revoke(self, partition, back, kill_at):
        flowing = [one for one in self.runs_of(partition) if self.gate.show(one).may_flow]
        if not flowing:
            return
        gate_id = flowing[max(len(flowing) - 1 - back, 0)]
        self.attempt(kill_at, "revoke", gate_id, "wrong")
        if kill_at is None:
            self.revoked.add(self.contents[gate_id])
            self.no_target_holds_tainted_data()  # before any other command could repair it
            return
        # Only the end of the chain is asked first, which must be enough to finish the work.
        daily = released(self.gate, *DAILY)
        if self.gate.show(gate_id).state == "revoked":
            self.revoked.add(self.contents[gate_id])
            assert not (daily and self.is_tainted(daily.gate_id))

    def no_target_holds_tainted_data(self):
        for partition in UPSTREAM:
            for data in files_in(folder_of(partition)).values():
                content = partition, int(data.rpartition(b",")[2])
                runs = [one for one, own in self.contents.items() if own == content]
                assert not all(map(self.is_tainted, runs))

    @invariant()
    def nothing_is_released_on_revoked_data(self):
        for partition in reversed(UPSTREAM):
            run = released(self.gate, *partition)
            assert not (run and self.is_tainted(run.gate_id))
            assert bool(files_in(folder_of(partition))) == bool(run)
        self.no_target_holds_tainted_data()


def failures(run):
    return [check.name for check in run.report.failures]


def test_no_dataset_is_ever_released_on_top_of_revoked_data(new_ledger, tmp_path):
    folders = (tmp_path / str(index) for index in count())
    is_postgres = new_ledger() is not None
    examples = 30 if THOROUGH else 2 if is_postgres else 4
    limits = settings(max_examples=examples, stateful_step_count=16)
    run_state_machine_as_test(lambda: Chain(next(folders), new_ledger()), settings=limits)

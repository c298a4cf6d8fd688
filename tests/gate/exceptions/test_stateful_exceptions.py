"""Any sequence of runs, held rows, waivers, decisions and kills, with a dependent dataset.

The model knows the rules and nothing of the ledger. It says which state each run has, and which
rows consumers get. Where a command was killed, the gate says only whether it took effect.
"""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import NamedTuple

import pytest
from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import dqgate
import support
import workers
from chains import CHECKS, pipeline, released, upstream_ids
from gating import DAY, files_in, path_of
from support import THOROUGH, write

pytestmark = pytest.mark.long

FLOWING = ("released", "approved")
DECIDED = {"approve": "approved", "reject": "rejected", "revoke": "revoked"}
ANY_ROWS = support.suite(support.rule("row_count", min=1))


class Delivery(NamedTuple):
    bad: str  # a symbol for each bad row; only W is ever waived
    version: int = 1

    def content(self, without=""):
        rows = [f"{symbol},-1\n" for symbol in self.bad if symbol not in without]
        return f"symbol,close\n{''.join(rows)}good{self.bad},{self.version}\n".encode()


@dataclass(eq=False)
class Entry:
    """A run as the model sees it."""

    delivery: Delivery
    state: str
    without: str = ""  # the rows that a remainder lacks
    waiver_ids: list[str] = field(default_factory=list)
    is_split: bool = False  # whether it is a delivery that has a remainder
    gate_id: str | None = None

    @property
    def content(self):
        return self.delivery.content(self.without)

    @property
    def is_revocable(self):
        return self.state in FLOWING or (self.is_split and self.state != "revoked")

    def can_take(self, verb):
        return self.is_revocable if verb == "revoke" else self.state in ("quarantined", "held")


class Model:
    def __init__(self):
        self.runs = []  # oldest first
        self.waivers = []  # the ids of those in force
        self.decided = {}  # a person's last decision on each delivery
        self.revoked = set()
        self.refused = set()  # the deliveries that were rejected whole, or revoked
        self.allowed_waivers = {}  # by delivery whose held rows were rejected

    @property
    def current(self):
        return next((run for run in reversed(self.runs) if run.state in FLOWING), None)

    def runs_for(self, delivery, hold_rows):
        """Returns the runs that a delivery leads to. A remainder comes first."""
        decided = "revoked" if delivery in self.revoked else self.decided.get(delivery)
        if decided == "approved" or delivery in self.refused:
            return [Entry(delivery, decided)]
        allowed = self.allowed_waivers.get(delivery, self.waivers)
        waivers = [one for one in self.waivers if one in allowed and "W" in delivery.bad]
        held = delivery.bad.replace("W", "") if waivers else delivery.bad
        state = "approved" if waivers else "released"
        if not held:
            return [Entry(delivery, state, waiver_ids=waivers)]
        if len(held) > (hold_rows or 0):
            return [Entry(delivery, decided or "quarantined")]
        remainder = Entry(delivery, state, held, waivers)
        return [remainder, Entry(delivery, decided or "held", is_split=True)]

    def add(self, runs):
        for run in self.runs:
            if run.state == "quarantined":
                run.state = "superseded"
        self.runs += runs
        if runs[-1].state in DECIDED.values() and not runs[-1].waiver_ids:
            self.decided[runs[-1].delivery] = runs[-1].state
        self._supersede_held_rows()

    def decide(self, verb, run):
        delivery = run.delivery
        if verb == "revoke":
            self.revoked.add(delivery)
            for other in self.runs:
                if other.delivery == delivery and other.is_revocable:
                    other.state = "revoked"
        if verb == "reject" and run.is_split:
            used = set(self.runs[self.runs.index(run) - 1].waiver_ids)
            self.allowed_waivers[delivery] = self.allowed_waivers.get(delivery, used) & used
        elif verb != "approve":
            self.refused.add(delivery)
        run.state = self.decided[delivery] = DECIDED[verb]
        self._supersede_held_rows()

    def _supersede_held_rows(self):
        for run in self.runs[: self.runs.index(self.current)] if self.current else []:
            if run.state == "held":
                run.state = "superseded"
        for remainder, run in pairwise(self.runs):
            if remainder is self.current and run.is_split and run.state == "superseded":
                run.state = "held"


class Exceptions(RuleBasedStateMachine):
    """It has one rule, since Hypothesis would leave several out of each of the few examples."""

    def __init__(self, folder, ledger, seen):
        super().__init__()
        folder.mkdir()
        os.chdir(folder)
        pipeline({"prices": {"suite": "prices"}, "features": {"depends_on": ["prices"]}})
        write("dq/suites/prices.yaml", json.dumps(CHECKS))
        self.ledger, self.gate, self.seen = ledger, dqgate.Gate(ledger=ledger), seen
        self.model = Model()
        self.versions = count(1)
        self.features = []  # each with its gate id, its content, and the run that it is built on

    def attempt(self, kill_at, method, *arguments, **keywords):
        """Returns whether the call was killed."""
        note(f"{method} {arguments} {keywords}, killed at {kill_at}")
        if kill_at is None:
            getattr(self.gate, method)(*arguments, **keywords)
            return False
        code = workers.call(self.ledger, method, *arguments, kill_at=kill_at, **keywords)
        assert code in (0, workers.NEVER_REACHED, workers.KILLED)
        self.seen["killed"] += code == workers.KILLED
        return code == workers.KILLED

    def in_the_target(self, dataset="prices"):
        return list(files_in(f"lake/{dataset}/as_of_date={DAY}").values())

    def current_content(self):
        return [self.model.current.content] if self.model.current else []

    def deliver(self, delivery, hold_rows, kill_at):
        runs, before = self.model.runs_for(delivery, hold_rows), self.current_content()
        data = write(f"in/{delivery.bad}{delivery.version}/prices.csv", delivery.content())
        keywords = {"dataset": "prices", "as_of": DAY, "hold_rows": hold_rows}
        was_killed = self.attempt(kill_at, "run", data, **keywords)
        unrepaired = self.in_the_target()
        newest = {line.gate_id for line in self.gate.status("prices")}
        if new := newest - {None, *(run.gate_id for run in self.model.runs)}:
            [runs[0].gate_id] = new
            held_gate_id = self.gate.show(runs[0].gate_id).held_gate_id
            assert bool(held_gate_id) == runs[-1].is_split
            runs[-1].gate_id = held_gate_id or runs[0].gate_id
            self.model.add(runs)
            self.seen.update(held=runs[-1].is_split, waived=bool(runs[0].waiver_ids))
        assert new or was_killed
        assert unrepaired in (before, self.current_content(), [])

    def kill_within(self, steps):
        return self.random.randint(steps // 5, steps) if self.random.random() < 0.35 else None

    @initialize(random=st.randoms(use_true_random=True))
    def start(self, random):
        self.random = random
        if random.random() < 0.5:
            self.grant(None)
        self.deliver(Delivery("HW", next(self.versions)), 2, None)

    @rule()
    def step(self):
        weights = {
            self.decide: 6,
            self.run_new_data: 3,
            self.run_the_same_bytes: 3,
            self.grant_or_revoke_a_waiver: 2,
            self.build_features: 2,
        }
        [action] = self.random.choices(list(weights), list(weights.values()))
        action()

    def run_new_data(self):
        bad = self.random.choice(["HW", "HW", "H", "W", "W", ""])
        self.run(Delivery(bad, next(self.versions)))

    def run_the_same_bytes(self):
        self.run(self.random.choice(self.model.runs[-3:]).delivery)

    def run(self, delivery):
        self.deliver(delivery, self.random.choice([2, 2, 2, 1, None]), self.kill_within(140))

    def decide(self):
        choices = [(verb, run) for verb in DECIDED for run in self.model.runs[-4:]]
        possible = [(verb, run) for verb, run in choices if run.can_take(verb)]
        verb, run = self.random.choice([one for one in choices if one not in possible])
        with pytest.raises(dqgate.UsageError):
            self.attempt(None, verb, run.gate_id, "because")
        if not possible:
            self.run_new_data()
            return

        # Nearly every run can be revoked, which would otherwise crowd the other decisions out.
        weights = [1 if verb == "revoke" else 3 for verb, _ in possible]
        [(verb, run)] = self.random.choices(possible, weights)
        before = self.current_content()
        kill_at = self.kill_within({"approve": 50, "reject": 12, "revoke": 70}[verb])
        was_killed = self.attempt(kill_at, verb, run.gate_id, "because")
        unrepaired = self.in_the_target()
        self.gate.status()  # any command repairs
        if not was_killed or self.gate.show(run.gate_id).state != run.state:
            self.model.decide(verb, run)
            self.seen[verb] += run.is_split or bool(run.without)
        assert unrepaired in (before, self.current_content(), [])
        if self.random.random() < 0.5:
            self.agrees_with_the_model()
            self.run(run.delivery)

    def grant_or_revoke_a_waiver(self):
        if self.model.waivers:
            self.revoke_the_waiver(self.kill_within(12))
        else:
            self.grant(self.kill_within(28))
        self.run_the_same_bytes()

    def grant(self, kill_at):
        scope = {"start": DAY, "until": DAY, "where": "symbol = 'W'", "reason": "halted"}
        was_killed = self.attempt(kill_at, "waive", "prices", "close_positive", **scope)
        self.model.waivers = self.waivers_in_force()
        assert len(self.model.waivers) in ((0, 1) if was_killed else (1,))

    def revoke_the_waiver(self, kill_at):
        was_killed = self.attempt(kill_at, "revoke", *self.model.waivers, "trading again")
        self.model.waivers = self.waivers_in_force() if was_killed else []

    def waivers_in_force(self):
        return [one.waiver_id for one in self.gate.waivers(all=True) if one.state != "revoked"]

    def build_features(self):
        if not self.model.current:
            self.deliver(Delivery("H", next(self.versions)), 1, None)
        content = self.required() + f"build,{len(self.features)}\n".encode()
        run = self.gate.run(write("in/f.csv", content), ANY_ROWS, dataset="features", as_of=DAY)
        assert (run.state, upstream_ids(run)) == ("released", [self.model.current.gate_id])
        self.features.append((run.gate_id, content, self.model.current))

    def required(self):
        path = path_of(self.gate.require("prices", DAY))
        [content] = files_in(path).values() if path.is_dir() else [path.read_bytes()]
        return content

    @invariant()
    def agrees_with_the_model(self):
        current = self.model.current
        found = released(self.gate, "prices")
        assert (found and found.gate_id) == (current and current.gate_id)
        assert self.in_the_target() == self.current_content()
        assert not current or self.required() == current.content
        assert self.waivers_in_force() == self.model.waivers

        audit = self.gate.audit(start=DAY, end=DAY)
        assert audit.faults == []
        assert {
            entry.gate_id: (entry.state, entry.waiver_ids or [])
            for entry in audit.entries
            if (entry.kind, entry.dataset_id) == ("run", "prices") and entry.state != "unfinished"
        } == {run.gate_id: (run.state, run.waiver_ids) for run in self.model.runs}
        decisions = [entry for entry in audit.entries if entry.kind == "decision"]
        assert not any(entry.waiver_ids and entry.inherited_from for entry in decisions)

    @invariant()
    def a_bad_row_flows_only_by_a_waiver_or_an_approval(self):
        if current := self.model.current:
            [content] = self.in_the_target()
            run = self.gate.show(current.gate_id)
            by_a_person = any(
                one.state == "approved" and not one.waiver_id for one in run.decisions
            )
            assert b"H,-1" not in content or by_a_person
            assert b"W,-1" not in content or by_a_person or run.waiver_ids

    @invariant()
    def features_stand_on_data_that_is_not_revoked(self):
        sound = [build for build in self.features if build[2].state != "revoked"]
        found = released(self.gate, "features")
        assert (found and found.gate_id) == (sound[-1][0] if sound else None)
        assert self.in_the_target("features") == [content for _, content, _ in sound[-1:]]


def test_any_sequence_of_exceptions_agrees_with_a_simple_model(new_ledger, tmp_path):
    folders, seen = (tmp_path / str(index) for index in count()), Counter()
    is_postgres = new_ledger() is not None
    examples = 15 if THOROUGH else 1 if is_postgres else 2
    limits = settings(max_examples=examples, stateful_step_count=20 if THOROUGH else 10)
    run_state_machine_as_test(
        lambda: Exceptions(next(folders), new_ledger(), seen), settings=limits
    )
    assert seen["held"]
    if THOROUGH:
        assert all(seen[what] for what in ("waived", "killed", *DECIDED))

"""Kills, full and read-only disks, and many processes at once."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dqgate
import workers
from gating import DAY, SUITE, batch, current, files_in, project, run
from support import THOROUGH, csv

pytestmark = pytest.mark.slow
PUBLISHED = {"dataset": "eod", "as_of": DAY, "publish_to": "lake"}


def two_files(close):
    """Two, so that a partial copy would show."""
    for name in "ab":
        csv(f"symbol,close / {name},{close}", f"in/{close}/{name}.csv")
    return f"in/{close}"


def in_the_lake():
    """The close that consumers of the folder see. It fails where they see part of a batch."""
    if not (found := files_in("lake")):
        return None
    close = int(next(iter(found.values())).split(b",")[-1])
    assert found == {f"as_of_date={DAY}/{k}": v for k, v in files_in(f"in/{close}").items()}
    return close


def enter(folder):
    folder.mkdir()
    os.chdir(folder)


def restore(saved, folder):
    """Puts a saved project back where it was made, as its store is bound to that place."""
    os.chdir(saved)
    shutil.rmtree(folder)
    shutil.copytree(saved, folder)
    os.chdir(folder)


@pytest.mark.long
@pytest.mark.parametrize("harm", ["kill_at", "full_at"])
@pytest.mark.parametrize("work", ["first run", "pass", "fail", "approve", "revoke"])
def test_harm_at_every_step(new_ledger, receiver, tmp_path, harm, work):
    # Every kill point is tried on SQLite. A full disk and PostgreSQL have the same steps, and take
    # much longer, so all but `make thorough` try a sample of those.
    on_sqlite = new_ledger() is None
    strides = {"kill_at": 1, "full_at": 11} if on_sqlite else {"kill_at": 7, "full_at": 19}
    stride = 1 if THOROUGH else strides[harm]
    harm_steps(new_ledger, receiver, tmp_path, harm, work, stride)


def test_a_kill_at_some_steps_of_a_run(new_ledger, receiver, tmp_path):
    harm_steps(new_ledger, receiver, tmp_path, "kill_at", "pass", stride=11)


def harm_steps(new_ledger, receiver, tmp_path, harm, work, stride):
    """Does the work again and again from one saved state, each time harmed at a later step."""
    before, after = {
        "first run": (None, 2),
        "pass": (1, 2),
        "fail": (1, 1),
        "approve": (1, -1),
        "revoke": (1, None),
    }[work]
    enter(folder := tmp_path / "project")
    project(notify={"ops": {"webhook": receiver.url, "secret": "s"}})
    gate = dqgate.Gate(ledger=(saved_ledger := new_ledger()))
    recorded = [] if before is None else [gate.run(two_files(1), SUITE, **PUBLISHED)]
    if work == "approve":
        recorded.append(gate.run(two_files(-1), SUITE, **PUBLISHED))
    saved, earlier_requests = shutil.copytree(folder, tmp_path / "saved"), receiver.requests

    for step in count(len(work + harm) % stride, stride):  # the cases start at different steps
        restore(saved, folder)
        gate = dqgate.Gate(ledger=(ledger := new_ledger(copy_of=saved_ledger)))
        receiver.requests = list(earlier_requests)
        if work in ("approve", "revoke"):
            method, arguments, keywords = work, (recorded[-1].gate_id, "because"), {}
        else:
            method, arguments, keywords = (
                "run",
                (two_files(-1 if work == "fail" else 2), SUITE),
                PUBLISHED,
            )

        code = workers.call(ledger, method, *arguments, **keywords, **{harm: step})
        assert code in (0, workers.NEVER_REACHED, workers.KILLED if harm == "kill_at" else 13)
        assert in_the_lake() in (before, after, None)
        released = current(gate)  # any command repairs the folder
        assert in_the_lake() in (before, after)
        assert released == (current(gate, data=f"lake/as_of_date={DAY}") if in_the_lake() else None)
        assert all(gate.show(made.gate_id).report == made.report for made in recorded)

        try:
            getattr(gate, method)(*arguments, **keywords)
        except dqgate.UsageError as error:
            assert "already" in str(error)
        assert in_the_lake() == after
        expected = {"fail": ["incident.opened"], "revoke": ["run.revoked"]}
        expected["approve"] = ["incident.opened", "incident.closed"]
        assert list({n["id"]: n["event"] for n in receiver.notices}.values()) == expected.get(
            work, []
        )
        if code == workers.NEVER_REACHED:
            break
    assert step > 10


# The symbols in the lake before and after each kind of work, of which H is held and W is waived.
# The number says how far apart the kills are. `make thorough` tries each step, on both ledgers.
EXCEPTIONS = {
    "hold": ("O", "AW", 13),
    "waived run": ("O", "AW", 17),
    "approve the delivery": ("AW", "AHW", 7),
    "reject the delivery": ("AW", "AW", 2),
    "revoke the delivery": ("AW", "O", 11),
    "revoke the remainder": ("AW", "O", 11),
    "grant a waiver": ("O", "O", 5),
    "revoke a waiver": ("O", "O", 1),
}
ON_POSTGRES = list(EXCEPTIONS) if THOROUGH else ["hold", "approve the delivery"]


def with_symbols(symbols):
    rows = [f"{symbol},{-1 if symbol in 'HW' else 1}" for symbol in symbols]
    return csv(" / ".join(["symbol,close", *rows]), f"in/{symbols}/prices.csv")


def symbols_in_the_lake():
    rows = [row for data in files_in("lake").values() for row in data.decode().split()[1:]]
    return "".join(row[0] for row in rows)


def prepare_exception(gate, work):
    """Brings the gate to just before the work. Returns its method, arguments and keywords."""
    gate.run(with_symbols("O"), SUITE, **PUBLISHED)
    scope = {"until": DAY, "where": "symbol = 'W'", "reason": "halted"}
    if work == "grant a waiver":
        return "waive", ("eod", "close_positive"), scope
    waiver = gate.waive("eod", "close_positive", **scope)
    if work == "revoke a waiver":
        return "revoke", (waiver.waiver_id, "because"), {}
    if work == "waived run":
        return "run", (with_symbols("AW"), SUITE), PUBLISHED
    if work == "hold":
        return "run", (with_symbols("AHW"), SUITE), PUBLISHED | {"hold_rows": 1}
    remainder = gate.run(with_symbols("AHW"), SUITE, hold_rows=1, **PUBLISHED)
    verb, _, half = work.split()
    gate_id = remainder.held_gate_id if half == "delivery" else remainder.gate_id
    return verb, (gate_id, "because"), {}


def assert_sound_record(gate):
    """The audit finds no fault, and no half of a split run is recorded or revoked alone."""
    audit = gate.audit(start=DAY, end=DAY)
    assert audit.faults == []
    runs = {entry.gate_id: entry for entry in audit.entries if entry.kind == "run"}
    for entry in runs.values():
        if partner := runs.get(entry.held_gate_id or entry.remainder_gate_id):
            assert entry.gate_id == (partner.held_gate_id or partner.remainder_gate_id)
            assert (entry.state == "revoked") == (partner.state == "revoked")


@pytest.mark.long
@pytest.mark.parametrize(
    ("new_ledger", "work"),
    [("sqlite", work) for work in EXCEPTIONS] + [("postgres", work) for work in ON_POSTGRES],
    indirect=["new_ledger"],
)
def test_kills_during_an_exception(new_ledger, tmp_path, work):
    before, after, stride = EXCEPTIONS[work]
    stride = 1 if THOROUGH else stride if new_ledger() is None else stride * 5
    enter(folder := tmp_path / "project")
    project()
    gate = dqgate.Gate(ledger=(saved_ledger := new_ledger()))
    method, arguments, keywords = prepare_exception(gate, work)
    saved = shutil.copytree(folder, tmp_path / "saved")

    for step in count(stride // 2, stride):
        restore(saved, folder)
        gate = dqgate.Gate(ledger=(ledger := new_ledger(copy_of=saved_ledger)))
        code = workers.call(ledger, method, *arguments, **keywords, kill_at=step)
        assert code in (0, workers.NEVER_REACHED, workers.KILLED)
        assert symbols_in_the_lake() in (before, after, "")
        released = current(gate)  # any command repairs the folder
        assert symbols_in_the_lake() in (before, after)
        assert released == current(gate, data=f"lake/as_of_date={DAY}") is not None
        assert_sound_record(gate)

        try:
            getattr(gate, method)(*arguments, **keywords)
        except dqgate.UsageError as error:
            assert "already" in str(error)
        assert symbols_in_the_lake() == after
        assert_sound_record(gate)
        is_waived = any(waiver.state != "revoked" for waiver in gate.waivers(all=True))
        assert is_waived == (work != "revoke a waiver")
        if code == workers.NEVER_REACHED:
            break
    assert step > stride


@pytest.mark.parametrize("limit", [1, 600, 3_000, 20_000])
@pytest.mark.parametrize("close", [2, -1])
def test_a_store_that_takes_no_more_bytes(ledger, gate, limit, close):
    first = gate.run(two_files(1), SUITE, **PUBLISHED)
    large = batch(close, symbols=5_000)
    assert workers.call(ledger, "run", large, SUITE, file_limit=limit, **PUBLISHED) == 13
    assert (current(gate), in_the_lake()) == (first.gate_id, 1)
    assert gate.run(large, SUITE, **PUBLISHED).may_flow == (close > 0)


def test_a_read_only_store_can_be_read_and_releases_nothing_new(ledger):
    folder = Path(tempfile.mkdtemp(prefix="dqgate-read-only-"))
    os.chdir(folder)
    gate = dqgate.Gate()
    first, failed = run(gate, publish_to="lake"), run(gate, -1, publish_to="lake")
    data = batch(2)
    subprocess.run(["chmod", "-R", "a+rX,a-w", folder], check=True)
    user = os.geteuid()
    os.seteuid(user or 65534)  # root may write anywhere
    try:
        for attempt in (
            lambda: gate.run(data, SUITE, **PUBLISHED),
            lambda: gate.approve(failed.gate_id, "x"),
        ):
            with pytest.raises(dqgate.RunError):
                attempt()
        assert (current(gate), gate.status()[0].state) == (first.gate_id, "quarantined")
    finally:
        os.seteuid(user)
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
        shutil.rmtree(folder)


@pytest.mark.parametrize("days", [1, pytest.param(16, marks=pytest.mark.long)])
def test_16_processes_on_a_new_store(ledger, receiver, days):
    gate = project(notify={"ops": {"webhook": receiver.url, "secret": "s"}})
    barrier, processes = workers.CONTEXT.Barrier(16), []
    for index in range(16):
        data, keywords = two_files((index + 1) * (-1) ** index), {**PUBLISHED, "barrier": barrier}
        keywords["as_of"] = f"2026-02-{12 + index % days}"
        processes.append(workers.start(ledger, "run", data, SUITE, **keywords))
    assert list(map(workers.wait, processes)) == [0] * 16
    with gate._service.context.ledger.connection(write=False) as connection:
        runs = connection.exec_driver_sql(
            "SELECT gate_id, state FROM dqgate_runs ORDER BY number"
        ).all()
    released = [gate_id for gate_id, state in runs if state == "released"]
    assert (len(runs), len(released)) == (16, 8)
    if days == 1:
        assert in_the_lake() > 0 and current(gate, data=f"lake/as_of_date={DAY}") == released[-1]
        assert "quarantined" not in [state for _, state in runs[:-1]]
    else:
        assert Counter(line.state for line in gate.status()) == {"released": 8, "quarantined": 8}
        assert (len(files_in("lake")), len(receiver.notices)) == (16, 8)


def test_of_racing_decisions_exactly_one_wins(ledger, gate):
    gate_id = gate.run(two_files(-1), SUITE, **PUBLISHED).gate_id
    barrier, verbs = workers.CONTEXT.Barrier(16), ["approve", "reject"] * 8
    processes = [workers.start(ledger, verb, gate_id, "because", barrier=barrier) for verb in verbs]
    codes = list(map(workers.wait, processes))
    assert sorted(codes) == [0] + [12] * 15
    approved, made = verbs[codes.index(0)] == "approve", gate.show(gate_id)
    assert (len(made.decisions), made.may_flow, in_the_lake()) == (
        1,
        approved,
        -1 if approved else None,
    )


class Partition(RuleBasedStateMachine):
    """The model: a list of runs as [gate id, close, state], and the last decision on each close."""

    def __init__(self, folder, ledger):
        super().__init__()
        enter(folder)
        self.ledger, self.gate = ledger, dqgate.Gate(ledger=ledger)
        self.runs, self.decided = [], {}

    @initialize(published=st.booleans())
    def choose(self, published):
        self.published = published

    def attempt(self, kill_at, method, *arguments, **keywords):
        if kill_at is None:
            getattr(self.gate, method)(*arguments, **keywords)
        else:
            workers.call(self.ledger, method, *arguments, kill_at=kill_at, **keywords)

    @rule(close=st.sampled_from([1, 2, -1, -2]), kill_at=st.none() | st.integers(20, 60))
    def run(self, close, kill_at):
        keywords = PUBLISHED | {"publish_to": "lake" if self.published else None}
        self.attempt(kill_at, "run", two_files(close), SUITE, **keywords)
        in_the_lake()
        newest = [line.gate_id for line in self.gate.status()]
        if kill_at is not None and newest == [entry[0] for entry in self.runs[-1:]]:
            return  # killed before it was recorded
        for entry in self.runs:
            entry[2] = "superseded" if entry[2] == "quarantined" else entry[2]
        state = self.decided.get(close, "released" if close > 0 else "quarantined")
        self.runs.append([*newest, close, state])

    @precondition(lambda self: self.runs)
    @rule(
        verb=st.sampled_from(["approve", "approve", "reject", "revoke"]),
        back=st.sampled_from([0, 0, 1, 2]),
        kill_at=st.none() | st.integers(0, 30),
    )
    def decide(self, verb, back, kill_at):
        entry = self.runs[max(len(self.runs) - 1 - back, 0)]
        gate_id, close, state = entry
        if state not in (("released", "approved") if verb == "revoke" else ("quarantined",)):
            with pytest.raises(dqgate.UsageError):
                self.attempt(None, verb, gate_id, "because")
            return
        self.attempt(kill_at, verb, gate_id, "because")
        in_the_lake()
        if kill_at is not None and self.gate.show(gate_id).state == state:
            return
        entry[2] = self.decided[close] = {"approve": "approved", "reject": "rejected"}.get(
            verb, "revoked"
        )
        for twin in self.runs:
            if verb == "revoke" and twin[1] == close and twin[2] in ("released", "approved"):
                twin[2] = "revoked"

    @invariant()
    def agrees_with_the_gate(self):
        assert [self.gate.show(gate_id).state for gate_id, *_ in self.runs] == [
            r[2] for r in self.runs
        ]
        candidates = self.runs if self.published else self.runs[-1:]
        gate_id, close, _ = next(
            (r for r in reversed(candidates) if r[2] in ("released", "approved")), [None] * 3
        )
        assert current(self.gate) == gate_id
        assert in_the_lake() == (close if self.published else None)


def test_any_sequence_agrees_with_a_simple_model(new_ledger, tmp_path):
    folders = (tmp_path / str(index) for index in count())
    limits = settings(max_examples=12 if THOROUGH else 3, stateful_step_count=12)
    run_state_machine_as_test(lambda: Partition(next(folders), new_ledger()), settings=limits)

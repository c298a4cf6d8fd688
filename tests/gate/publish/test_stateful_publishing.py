"""Any sequence of runs, decisions, kills, moves, copies, restores and foreign files.

No foreign file is ever lost, revoked data is never reported gone while it is there, and `require`
never hands out data that its store has revoked.
"""

import os
import shutil
from contextlib import suppress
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
from gating import DAY, SUITE, files_in, path_of
from support import THOROUGH, csv, write

pytestmark = pytest.mark.long
FOLDER = f"as_of_date={DAY}"
REFUSALS = (11, 12, 13)  # a worker's exit codes for dqgate's own errors
KILLS = st.sampled_from([None, None, None, True]).flatmap(
    lambda kill: st.integers(0, 90) if kill else st.none()
)


class MovingStore(RuleBasedStateMachine):
    """The model is the foreign files, and the closes that the store in use has revoked."""

    def __init__(self, folder):
        super().__init__()
        folder.mkdir()
        os.chdir(folder)
        self.numbers, self.foreign, self.closes, self.revoked = count(), {}, {}, set()
        self.use(Path("store"))

    def use(self, store):
        self.store = store
        write("dqgate.yaml", f"store: {store}")
        self.gate = dqgate.Gate()

    def attempt(self, kill_at, method, *arguments, **keywords):
        """Returns whether the call succeeded."""
        if kill_at is not None:
            code = workers.call(None, method, *arguments, kill_at=kill_at, **keywords)
            assert code in (0, workers.NEVER_REACHED, workers.KILLED, *REFUSALS)
            return code in (0, workers.NEVER_REACHED)
        with suppress(dqgate.DqgateError):
            getattr(self.gate, method)(*arguments, **keywords)
            return True
        return False

    @initialize()
    def start(self):
        self.run(1, None)
        self.back_up()

    @rule(close=st.sampled_from([1, 2, 3, -1]), kill_at=KILLS)
    def run(self, close, kill_at):
        for name in ("a", f"b{close}"):  # one name is shared between the batches, and one is not
            csv(f"symbol,close / {name},{close}", f"in/{close}/{name}.csv")
        keywords = {"dataset": "eod", "as_of": DAY, "publish_to": "lake"}
        self.attempt(kill_at, "run", f"in/{close}", SUITE, **keywords)
        for line in self.gate.status():
            self.closes.setdefault(line.gate_id, close)

    @rule(kill_at=KILLS)
    def approve(self, kill_at):
        self.attempt(kill_at, "approve", self.gate.status()[0].gate_id, "real")

    @rule(back=st.sampled_from([None, None, 0, 1, 2]), kill_at=KILLS)
    def revoke(self, back, kill_at):
        gate_ids = list(self.closes)
        earlier = gate_ids[max(len(gate_ids) - 1 - (back or 0), 0)]
        gate_id = (back is None and self.gate.status()[0].current_gate_id) or earlier
        if self.attempt(kill_at, "revoke", gate_id, "wrong"):
            close = self.closes[gate_id]
            self.revoked.add(close)
            assert not set(files_in(f"in/{close}").values()) & set(files_in("lake").values())

    @rule(name=st.sampled_from(["a.csv", "fix.csv", "_SUCCESS", "part=X/a.csv"]))
    def add_a_foreign_file(self, name):
        text = f"mine {next(self.numbers)}"
        self.foreign[write(f"lake/{FOLDER}/{name}", text)] = text

    @precondition(lambda self: any("lake" in path.parts[:1] for path in self.foreign))
    @rule()
    def take_the_foreign_files_away(self):
        for path in [path for path in self.foreign if path.parts[0] == "lake"]:
            path.unlink()
            del self.foreign[path]

    @rule(how=st.sampled_from([shutil.move, shutil.copytree]), rebind=st.booleans())
    def move_or_copy_the_store(self, how, rebind):
        volume = Path(f"volume{next(self.numbers)}")
        self.foreign[write(volume / "lake" / FOLDER / "a.csv", "unrelated")] = "unrelated"
        how(self.store, volume / "store")
        self.use(volume / "store")
        if rebind:
            self.rebind(force=False)

    @rule(force=st.booleans())
    def rebind(self, force):
        self.attempt(None, "rebind", "eod", "lake", force=force)

    @rule()
    def back_up(self):
        self.backup = shutil.copytree(self.store, Path(f"backup{next(self.numbers)}"))
        self.revoked_in_backup = set(self.revoked)

    @rule()
    def restore_the_ledger(self):
        shutil.copy(self.backup / "ledger.sqlite", self.store)

    @rule()
    def restore_the_store(self):
        shutil.rmtree(self.store)
        shutil.copytree(self.backup, self.store)
        self.revoked = set(self.revoked_in_backup)

    @invariant()
    def no_foreign_file_is_lost(self):
        self.gate.status()  # any command may repair the folder
        assert {path: path.read_text() for path in self.foreign} == self.foreign

    @invariant()
    def revoked_data_is_not_handed_out(self):
        with suppress(dqgate.Blocked):
            content = (path_of(self.gate.require("eod", DAY)) / "a.csv").read_text()
            assert int(content.rpartition(",")[2]) not in self.revoked


def test_any_sequence_loses_no_file_and_hides_no_revoked_data(tmp_path):
    folders = (tmp_path / str(index) for index in count())
    limits = settings(max_examples=60 if THOROUGH else 6, stateful_step_count=20)
    run_state_machine_as_test(lambda: MovingStore(next(folders)), settings=limits)

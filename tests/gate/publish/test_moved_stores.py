"""Stores that were moved, copied or restored, and ledgers that are older than their store."""

import json
import shutil
from pathlib import Path

import pytest

import dqgate
from dqgate.gate.ledger import tables
from gating import DAY, SUITE, batch, current, files_in, path_of, run
from support import ROOT, write

FILE = f"as_of_date={DAY}/prices.csv"
NEXT_DAY = "2026-02-13"


def back_up(gate):
    """Returns a function that puts the ledger's rows back as they are now."""
    ledger, every = gate._service.context.ledger, tables.metadata.sorted_tables
    with ledger.connection(write=False) as connection:
        rows = {table: connection.execute(table.select()).mappings().all() for table in every}

    def restore():
        with ledger.connection(write=True) as connection:
            for table in every:
                connection.execute(table.delete())
                for row in rows[table]:
                    connection.execute(table.insert().values(dict(row)))

    return restore


def test_a_moved_store_changes_no_target_until_it_is_rebound(cli, gate):
    made = run(gate, publish_to="lake")
    write(f"vol/lake/as_of_date={DAY}/mine.csv", "mine")
    Path(".dqgate").rename("vol/store")
    moved, before = dqgate.Gate("vol/store"), (files_in("lake"), files_in("vol/lake"))
    for attempt in (
        lambda: moved.revoke(made.gate_id, "wrong"),
        lambda: run(moved, 2),
        lambda: run(moved, 2, publish_to="lake"),
        lambda: run(moved, 2, as_of=NEXT_DAY, publish_to="lake"),
    ):
        with pytest.raises(dqgate.UsageError, match="dqgate rebind eod --publish-to"):
            attempt()
    rebind = "rebind", "eod", "--store", "vol/store", "--json", "--publish-to"
    assert cli(*rebind, "vol/lake").code == 2
    assert (files_in("lake"), files_in("vol/lake")) == before
    assert current(moved) == made.gate_id

    assert json.loads(cli(*rebind, "lake").out)["matching"] == [f"as_of_date={DAY}"]
    moved.revoke(made.gate_id, "wrong")
    assert (files_in("lake"), files_in("vol/lake")) == ({}, before[1])


@pytest.mark.parametrize(
    ("target", "copy"),
    [("lake", "copy/store"), ("home/lake", "home/copy"), ("home/lake", "copy/store")],
)
def test_a_copied_store_leaves_the_originals_target_alone(target, copy):
    original = dqgate.Gate("home/store")
    old = run(original, 1, publish_to=target)
    copied = dqgate.Gate(shutil.copytree("home/store", copy))
    new = run(original, 2)
    with pytest.raises(dqgate.UsageError, match="dqgate rebind"):
        copied.revoke(old.gate_id, "wrong")
    with pytest.raises(dqgate.UsageError, match="does not hold what the ledger says"):
        copied.rebind("eod", target)
    copied.rebind("eod", target, force=True)
    with pytest.raises(dqgate.RunError, match="not withdrawn"):
        copied.revoke(old.gate_id, "wrong")
    assert (files_in(target), current(original)) == ({FILE: batch(2).read_bytes()}, new.gate_id)


@pytest.mark.parametrize("store", [".dqgate", "var/store"])
def test_a_project_that_is_moved_whole_keeps_working(ledger, store):
    first = run(dqgate.Gate(f"a/{store}"), 1, publish_to="a/lake")
    Path("a").rename("b")
    second = run(dqgate.Gate(f"b/{store}"), 2, publish_to="b/lake")
    Path("b").rename("c")
    gate = dqgate.Gate(f"c/{store}")
    gate.revoke(second.gate_id, "wrong")
    assert (current(gate), files_in("c/lake")) == (first.gate_id, {FILE: batch(1).read_bytes()})
    assert not Path("a").exists() and not Path("b").exists()


def test_a_copied_project_that_shares_the_ledger_is_refused():
    made = run(dqgate.Gate("a/store", "sqlite:///shared.db"), publish_to="a/lake")
    shutil.copytree("a", "b")
    with pytest.raises(dqgate.UsageError, match="dqgate rebind"):
        dqgate.Gate("b/store", "sqlite:///shared.db").revoke(made.gate_id, "wrong")


def test_a_moved_store_without_a_target_keeps_working():
    failed = run(dqgate.Gate(), -1)
    gate = dqgate.Gate(shutil.move(".dqgate", "vol/store"))
    gate.approve(failed.gate_id, "real")
    assert path_of(gate.require("eod", DAY)).read_bytes() == batch(-1).read_bytes()
    assert run(gate, 2, as_of=NEXT_DAY, publish_to="lake").may_flow


def test_a_moved_store_does_not_approve_into_a_folder_beside_it():
    failed = run(dqgate.Gate(), -1, publish_to="lake")
    gate = dqgate.Gate(shutil.move(".dqgate", "vol/store"))
    with pytest.raises(dqgate.UsageError, match="dqgate rebind"):
        gate.approve(failed.gate_id, "real")
    gate.rebind("eod", "lake")
    gate.approve(failed.gate_id, "real")
    assert (list(files_in("lake")), Path("vol/lake").exists()) == ([FILE], False)


def test_a_store_that_is_restored_whole_does_not_vouch_for_withdrawn_data():
    made = run(gate := dqgate.Gate(), publish_to="lake")
    shutil.copytree(".dqgate", "backup")
    gate.revoke(made.gate_id, "wrong")
    shutil.rmtree(".dqgate")
    Path("backup").rename(".dqgate")
    with pytest.raises(dqgate.Blocked):
        gate.require("eod", DAY)
    assert files_in("lake") == {}


def test_a_store_that_is_restored_whole_looks_before_it_calls_an_old_run_withdrawn():
    gate = dqgate.Gate()
    first, second = run(gate, 1, publish_to="lake"), run(gate, 2)
    shutil.copytree(".dqgate", "backup")
    gate.revoke(second.gate_id, "wrong")
    shutil.rmtree(".dqgate")
    Path("backup").rename(".dqgate")
    with pytest.raises(dqgate.RunError, match="not withdrawn"):
        gate.revoke(first.gate_id, "wrong")


@pytest.mark.parametrize("target", [None, "lake"])
def test_a_restored_ledger_learns_of_a_revocation(gate, target):
    made, other = run(gate, publish_to=target), run(gate, as_of=NEXT_DAY)
    restore = back_up(gate)
    gate.revoke(made.gate_id, "in pence", by="ann")
    restore()
    with pytest.raises(dqgate.Blocked, match="revoked by ann: in pence"):
        gate.require("eod", DAY)
    assert (files_in("lake"), current(gate, NEXT_DAY)) == ({}, other.gate_id)


@pytest.mark.parametrize("target", [None, "lake"])
def test_a_restored_ledger_blocks_a_partition_that_ran_again(target):
    run(gate := dqgate.Gate(), 1, publish_to=target, part="A")
    other = run(gate, 1, publish_to=target, part="B")
    restore = back_up(gate)
    revoked = run(gate, 2, part="A")
    gate.revoke(revoked.gate_id, "wrong")
    run(gate, 3, part="A")
    restore()
    with pytest.raises(dqgate.Blocked, match="older than the store"):
        gate.require("eod", DAY, part="A")
    assert current(gate, part="B") == other.gate_id
    assert run(gate, 2, part="A").state == "revoked"
    assert run(gate, 4, part="A").gate_id == current(gate, part="A")


def test_a_restored_ledger_does_not_call_a_forgotten_rerun_withdrawn():
    made = run(gate := dqgate.Gate(), publish_to="lake")
    restore = back_up(gate)
    run(gate)
    restore()
    gate.revoke(made.gate_id, "wrong")
    assert files_in("lake") == {}


def test_a_ledger_that_was_backed_up_during_a_run():
    run(gate := dqgate.Gate())
    backups = []
    gate._service._progress = lambda *_: backups.append(back_up(gate))
    run(gate, -1)
    backups[0]()
    assert current(gate) is None


def test_a_forgotten_rejection_cannot_be_approved_over():
    failed = run(gate := dqgate.Gate(), -1)
    restore = back_up(gate)
    gate.reject(failed.gate_id, "wrong")
    restore()
    with pytest.raises(dqgate.Blocked, match="older than the store"):
        gate.approve(failed.gate_id, "real")


def test_a_published_project_of_the_first_release_keeps_working():
    """Never rebuild this fixture. It has two runs of two files each, and a revoked day."""
    shutil.copytree(ROOT / "tests/stores/format_1_published", ".", dirs_exist_ok=True)
    gate, folder = dqgate.Gate("store"), f"lake/as_of_date={DAY}"
    second = gate.verify(dataset="eod", as_of=DAY)
    write(f"{folder}/mine.csv", "mine")
    gate.revoke(second.gate_id, "wrong")
    first = {"a.csv": b"symbol,close\nA,1\n", "b.csv": b"symbol,close\nB,1\n"}
    assert files_in(folder) == first | {"mine.csv": b"mine"}
    Path(folder, "mine.csv").unlink()
    run(gate, 3)
    assert files_in("lake") == {FILE: batch(3).read_bytes()}
    assert len(list(Path("store/revocations/eod").iterdir())) == 2


def test_data_that_is_revoked_while_the_target_is_away_goes_when_it_is_rebound(gate, caplog):
    made = run(gate, publish_to="lake")
    Path("lake").rename("moved")
    run(gate, as_of=NEXT_DAY, publish_to="lake")
    assert "is not there, and is created anew" in caplog.text
    gate.revoke(made.gate_id, "wrong")
    assert "so none was deleted" in caplog.text
    write("moved/mine.csv", "mine")
    gate.rebind("eod", "moved", republish=True)
    assert set(files_in("moved")) == {"mine.csv", f"as_of_date={NEXT_DAY}/prices.csv"}


def test_rebind_refuses_the_folder_that_holds_the_input(gate):
    data = batch(name=f"raw/{FILE}")
    made = gate.run(data, SUITE, dataset="eod", as_of=DAY, publish_to="lake")
    with pytest.raises(dqgate.UsageError, match="holds the input"):
        gate.rebind("eod", "raw", force=True)
    gate.revoke(made.gate_id, "wrong")
    assert data.exists()


def test_a_restored_ledger_does_not_forget_that_the_target_was_rebound(gate):
    made = run(gate, publish_to="lake")
    restore = back_up(gate)
    Path("lake").rename("moved")
    Path("lake").mkdir()
    gate.rebind("eod", "moved")
    restore()
    with pytest.raises(dqgate.UsageError, match=r"older than the store.*dqgate rebind"):
        gate.revoke(made.gate_id, "wrong")
    gate.rebind("eod", "moved")
    gate.revoke(made.gate_id, "wrong")
    assert files_in("moved") == {}


def test_a_former_target_can_be_used_again_after_a_rebind(gate):
    run(gate, publish_to="lake")
    Path("lake").rename("moved")
    gate.rebind("eod", "moved")
    gate.revoke(run(gate, as_of=NEXT_DAY, publish_to="lake").gate_id, "wrong")
    assert (files_in("lake"), set(files_in("moved"))) == ({}, {FILE})


def test_a_restored_ledger_does_not_call_data_withdrawn_that_a_lost_run_published(gate):
    made = run(gate)
    restore = back_up(gate)
    run(gate, publish_to="lake")
    restore()
    with pytest.raises(dqgate.RunError, match="not withdrawn"):
        gate.revoke(made.gate_id, "wrong")
    assert current(gate) is None


def test_a_ref_is_refused_where_the_ledger_has_lost_one_of_its_parts(gate):
    run(gate, part="A", publish_to="lake")
    restore = back_up(gate)
    run(gate, -1, part="B", publish_to="lake")
    restore()
    with pytest.raises(dqgate.RunError, match="lacks the part"):
        run(gate, dataset="features", ref={"prices": "dataset:eod"})


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_inputs_that_moved_with_the_project_are_found_there(move):
    made = dqgate.Gate("old/store").run(batch(name="old/x.csv"), SUITE, dataset="eod", as_of=DAY)
    move("old", "new")
    moved = dqgate.Gate("new/store")
    assert path_of(moved.require("eod", DAY)) == Path("new/x.csv").resolve()
    shutil.rmtree("old", ignore_errors=True)
    assert run(moved, dataset="features", ref={"prices": "dataset:eod"}).may_flow
    assert current(moved) == made.gate_id


def test_a_moved_store_keeps_the_snapshot_that_a_current_run_read():
    gate = dqgate.Gate("old/store")
    run(gate, publish_to="old/lake")
    snapshot = path_of(gate.require("eod", DAY))
    gate.run(snapshot, SUITE, dataset="copy", as_of=DAY)
    run(gate, 2)
    Path("old").rename("new")
    moved = dqgate.Gate("new/store")
    assert moved.prune("0s") == []
    assert path_of(moved.require("copy", DAY)).read_bytes() == batch(1).read_bytes()

"""Write, audit, publish; and what `prune` leaves."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import dqgate
from dqgate.gate.runs import run as running
from gating import DAY, SUITE, batch, current, files_in, path_of, run
from support import csv

FILE = f"as_of_date={DAY}/prices.csv"


def publish(gate, close=1, **keywords):
    return run(gate, close, publish_to="lake", **keywords)


def test_the_folder_follows_the_current_run(gate):
    publish(gate, -5)
    assert files_in("lake") == {}
    first = publish(gate, 1)
    failed = publish(gate, -1)
    assert Path("in/prices.csv").read_bytes() == batch(-1).read_bytes()
    assert files_in("lake") == {FILE: batch(1).read_bytes()}
    gate.approve(failed.gate_id, "real")
    assert files_in("lake") == {FILE: batch(-1).read_bytes()}
    gate.revoke(failed.gate_id, "it was not")
    assert files_in("lake") == {FILE: path_of(gate.require("eod", DAY)).read_bytes()}
    assert files_in("lake") == {FILE: batch(1).read_bytes()}
    gate.revoke(first.gate_id, "nor this")
    assert list(Path("lake").iterdir()) == []


def test_the_very_bytes_that_were_checked_are_published(gate, monkeypatch):
    checked = running._StartedRun._check
    monkeypatch.setattr(running._StartedRun, "_check", lambda *a: (batch(-1), checked(*a))[1])
    assert publish(gate, 1).may_flow
    assert files_in("lake") == {FILE: batch(1).read_bytes()}


def test_several_files_keep_their_folders_and_replace_all_that_was_there(gate):
    publish(gate)
    csv("close / 1", "many/symbol=A/0.csv"), csv("close / 2", "many/symbol=B/0.csv")
    made = gate.run("many", SUITE, dataset="eod", as_of=DAY)  # a published partition stays so
    assert files_in(f"lake/as_of_date={DAY}") == files_in("many")
    assert files_in(path_of(gate.require("eod", DAY))) == files_in("many")
    assert current(gate, data=f"lake/as_of_date={DAY}") == made.gate_id


def test_parts_are_published_apart(gate):
    publish(gate, 1, part="CL=F"), publish(gate, 2, part="B"), publish(gate, -1, part="C")
    assert set(files_in(f"lake/as_of_date={DAY}")) == {
        "part=CL%3DF/prices.csv",
        "part=B/prices.csv",
    }
    with pytest.raises(dqgate.UsageError, match="both whole and by --part"):
        publish(gate)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"dataset": "other", "publish_to": "lake"}, "target of the dataset eod"),
        ({"dataset": "other", "publish_to": "./lake/../lake/sub"}, "target of the dataset eod"),
        ({"publish_to": "lake", "where": "close > 0"}, "--where"),
        ({"publish_to": "lak"}, "its reruns go there too"),
        ({"publish_to": "lake", "ref": {"../x": [{"a": 1}]}}, "cannot be named"),
        ({"publish_to": "in"}, "lies in the publish target"),
        ({"publish_to": ".dqgate/lake"}, "lie apart"),
        ({"publish_to": "lake", "as_of": "2026-02-13"}, "did not publish"),
    ],
)
def test_a_target_that_could_do_harm_is_refused(gate, keywords, words):
    publish(gate)
    csv("theirs / 1", "lake/as_of_date=2026-02-13/theirs.csv")
    before = files_in("lake")
    with pytest.raises(dqgate.UsageError, match=words):
        run(gate, 2, **keywords)
    assert files_in("lake") == before


def test_a_target_that_cannot_be_written_releases_nothing(gate):
    with pytest.raises(dqgate.RunError):
        run(gate, publish_to=csv("a file / 1") / "lake")
    assert current(gate) is None


def test_a_target_on_another_disk(gate):
    if not os.access("/dev/shm", os.W_OK):
        pytest.skip("there is no second file system at /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as lake:
        run(gate, 1, publish_to=lake), run(gate, 2, publish_to=lake)
        assert ([path.name for path in Path(lake).iterdir()], files_in(lake)) == (
            [f"as_of_date={DAY}"],
            {FILE: batch(2).read_bytes()},
        )


def test_altered_quarantine_is_not_published(gate):
    made = publish(gate, -1)
    [kept] = Path(".dqgate/quarantine").rglob("prices.csv")
    shutil.copy(batch(-999), kept)
    with pytest.raises(dqgate.Blocked, match="damaged"):
        gate.approve(made.gate_id, "real")
    assert (files_in("lake"), current(gate)) == ({}, None)


def test_prune_keeps_evidence_current_data_and_what_awaits_review(cli, gate):
    replaced, superseded, kept, waiting = (publish(gate, close) for close in (1, -1, 2, -2))
    evidence = files_in(".dqgate/runs")
    assert gate.prune("1d") == []
    assert gate.prune("0d", dry_run=True) == [superseded.gate_id, replaced.gate_id]
    assert cli("prune", "--older-than", "0d").out.startswith("Deleted the data of 2 runs")
    left = {path.parts[-3] for path in Path(".dqgate").rglob("prices.csv")}
    assert (left, files_in(".dqgate/runs")) == ({kept.gate_id, waiting.gate_id}, evidence)
    assert current(gate) == kept.gate_id
    gate.revoke(kept.gate_id, "wrong")
    assert (current(gate), files_in("lake")) == (None, {})  # a pruned run cannot stand in
    assert cli("prune", "--older-than", "soon").code == 2


def test_prune_leaves_folders_that_are_not_its_own(gate):
    run(gate)
    theirs, ours = (csv("x", f".dqgate/work/{name}/x").parent for name in ("analysis", "dqgate-1"))
    os.utime(theirs, (0, 0)), os.utime(ours, (0, 0))
    gate.prune("90d")
    assert (theirs.exists(), ours.exists()) == (True, False)


def test_an_approval_does_not_replace_a_hand_made_fix(gate):
    made = publish(gate, -1)
    fix = csv("close / 1", f"lake/as_of_date={DAY}/fix.csv")
    with pytest.raises(dqgate.UsageError, match="did not publish"):
        gate.approve(made.gate_id, "real")
    gate.reject(made.gate_id, "fixed by hand")
    assert fix.exists()


def test_a_copied_project_publishes_to_its_own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(csv("x", "first/x").parent)
    made = publish(dqgate.Gate())
    monkeypatch.chdir(shutil.copytree(tmp_path / "first", tmp_path / "second"))
    dqgate.Gate().revoke(made.gate_id, "wrong")
    assert (files_in("lake"), list(files_in("../first/lake"))) == ({}, [FILE])


def test_an_altered_snapshot_blocks(gate):
    publish(gate)
    shutil.copy(batch(7), path_of(gate.require("eod", DAY)))
    assert current(gate) is None


def test_require_gives_no_path_that_leads_to_unchecked_rows(gate):
    batch(name="in/a1.csv"), batch(name="in/a2.csv")
    gate.run("in/a*.csv", SUITE, dataset="eod", as_of=DAY)
    assert path_of(gate.require("eod", DAY)).name == "in"
    batch(-1, name="in/b.csv")
    assert gate.require("eod", DAY) is None
    assert run(gate, -1, where="close > 0").contract["where"] == "close > 0"
    assert gate.require("eod", DAY) is None

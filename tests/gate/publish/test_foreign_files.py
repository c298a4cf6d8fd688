"""dqgate removes only what it wrote, and says that data is withdrawn only once it is gone."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

import dqgate
from gating import DAY, SUITE, batch, current, files_in, path_of, run
from support import csv, rule, suite, write

FOLDER = Path(f"lake/as_of_date={DAY}")
VERIFY = "verify", "--dataset", "eod", "--as-of", DAY


@pytest.fixture
def gate():
    return dqgate.Gate()


def publish(gate, close=1, **keywords):
    return run(gate, close, publish_to="lake", **keywords)


@pytest.mark.parametrize("name", ["corrections.csv", "fixes/a.csv", "part=X/prices.csv"])
def test_foreign_data_refuses_a_rerun_and_outlasts_a_revocation(cli, gate, name):
    first = publish(gate)
    write(FOLDER / name, "mine")
    before = files_in("lake")
    with pytest.raises(dqgate.UsageError, match=name):
        publish(gate, 2)
    assert files_in("lake") == before
    verified = cli(*VERIFY)
    assert (verified.code, f"{name}, which dqgate has not checked" in verified.err) == (0, True)
    gate.revoke(first.gate_id, "wrong")
    assert files_in(FOLDER) == {name: b"mine"}


def test_files_that_are_no_data_stay_and_stop_nothing(gate):
    publish(gate)
    theirs = {"_SUCCESS": b"x", ".cache/a.csv": b"x", "README.md": b"x"}
    for name in theirs:
        write(FOLDER / name, "x")
    (FOLDER / "empty").mkdir()
    second = publish(gate, 2)
    assert files_in(FOLDER) == theirs | {"prices.csv": batch(2).read_bytes()}
    gate.revoke(second.gate_id, "wrong")
    assert files_in(FOLDER) == theirs | {"prices.csv": batch(1).read_bytes()}
    assert (FOLDER / "empty").is_dir()


def test_a_published_file_that_was_edited_is_no_longer_dqgates(cli, gate):
    made = publish(gate)
    shutil.copy(batch(7), FOLDER / "prices.csv")  # of the same size
    assert current(gate) is None
    with pytest.raises(dqgate.UsageError, match="changed since"):
        publish(gate, 2)
    revoked = cli("revoke", made.gate_id, "--reason", "wrong")
    assert (revoked.code, "not withdrawn" in revoked.err) == (3, True)
    assert files_in(FOLDER) == {"prices.csv": batch(7).read_bytes()}
    assert "may still be in" in cli("status").err
    (FOLDER / "prices.csv").unlink()
    assert cli("status").err == ""


def test_a_renamed_copy_of_revoked_data_is_reported(gate):
    made = publish(gate)
    (FOLDER / "prices.csv").rename(FOLDER / "final.csv")
    with pytest.raises(dqgate.RunError, match=r"not withdrawn.*final\.csv"):
        gate.revoke(made.gate_id, "wrong")
    assert list(files_in(FOLDER)) == ["final.csv"]


def test_a_file_that_was_replaced_and_put_back_by_hand_is_foreign(gate):
    gate.run(batch(1, name="a.csv"), SUITE, dataset="eod", as_of=DAY, publish_to="lake")
    publish(gate, 2)
    shutil.copy("a.csv", FOLDER)
    with pytest.raises(dqgate.UsageError, match=r"a\.csv"):
        publish(gate, 3)


@pytest.mark.parametrize("linked", [FOLDER, FOLDER / "prices.csv"])
def test_nothing_is_deleted_through_a_link(gate, linked):
    made = publish(gate)
    Path("archive").mkdir()
    linked.symlink_to(linked.rename(Path("archive", linked.name)).resolve())
    before = files_in("archive")
    with pytest.raises(dqgate.UsageError):
        publish(gate, 2)
    with pytest.raises(dqgate.RunError, match="not withdrawn"):
        gate.revoke(made.gate_id, "wrong")
    assert (linked.is_symlink(), files_in("archive")) == (True, before)


def test_another_store_cannot_add_a_part_to_a_day_that_is_published_whole(gate):
    publish(gate)
    with pytest.raises(dqgate.UsageError, match="did not publish"):
        publish(dqgate.Gate("other"), 2, part="X")
    assert list(files_in(FOLDER)) == ["prices.csv"]


def test_a_file_that_arrives_while_the_batch_is_checked_stays(gate):
    publish(gate)
    gate._service._progress = lambda step, *_: (
        step == "recording" and write(FOLDER / "late.csv", "mine")
    )
    with pytest.raises(dqgate.UsageError, match=r"late\.csv"):
        publish(gate, 2)
    assert files_in(FOLDER) == {"late.csv": b"mine", "prices.csv": batch(1).read_bytes()}


def test_deleted_files_block_until_they_are_published_again(gate):
    made = publish(gate)
    shutil.rmtree(FOLDER)
    with pytest.raises(dqgate.Blocked, match="missing or changed"):
        gate.require("eod", DAY)
    assert gate.rebind("eod", "lake", republish=True).differing == []
    assert (current(gate), files_in(FOLDER)) == (made.gate_id, {"prices.csv": batch().read_bytes()})


@pytest.mark.parametrize("lost", ["snapshots", "runs"])
def test_revoked_data_is_withdrawn_where_nothing_can_replace_it(cli, gate, lost):
    first, second = publish(gate, 1), publish(gate, 2)
    shutil.rmtree(f".dqgate/{lost}/eod/{DAY}/{first.gate_id}")
    revoked = cli("revoke", second.gate_id, "--reason", "wrong")
    assert (revoked.code, "get no data now" in revoked.err) == (0, True)
    assert (files_in("lake"), current(gate)) == ({}, None)
    assert publish(gate, 3).gate_id == current(gate)


def test_a_target_that_was_moved_is_not_taken_for_empty(gate):
    made = publish(gate)
    Path("lake").rename("pond")
    with pytest.raises(dqgate.RunError, match=r"not withdrawn.*dqgate rebind"):
        gate.revoke(made.gate_id, "wrong")
    gate.rebind("eod", "pond")
    assert files_in("pond") == {}


@pytest.mark.parametrize("close", [1, -1])
def test_a_column_from_a_folder_is_published_with_the_file(gate, close):
    data = csv(f"close / {close}", f"env=prod/as_of_date={DAY}/sym=A/x.csv")
    checks = suite(
        rule("close_positive"),
        rule("not_null", column="sym"),
        rule("not_null", "dated", column="as_of_date"),
    )
    made = gate.run(data, checks, dataset="eod", as_of=DAY, publish_to="lake")
    if close < 0:
        gate.approve(made.gate_id, "real")
    assert list(files_in(FOLDER)) == ["sym=A/x.csv"]
    for copy in (FOLDER, path_of(gate.require("eod", DAY))):
        assert dqgate.check(copy, checks)["not_null"].outcome == "passed"
    assert current(gate, data=FOLDER) == made.gate_id
    (FOLDER / "sym=A/x.csv").unlink()
    with pytest.raises(dqgate.Blocked, match=r"sym=\.\.\./x\.csv is missing"):
        gate.require("eod", DAY)
    gate.rebind("eod", "lake", republish=True)
    gate.revoke(made.gate_id, "wrong")
    assert files_in("lake") == {}


def test_prune_keeps_the_file_that_require_points_to(gate):
    failed = run(gate, -1)
    [kept] = Path(".dqgate/quarantine").rglob("prices.csv")
    gate.run(kept, suite(rule("not_null", column="close")), dataset="eod", as_of=DAY)
    assert gate.prune("0d") == []
    assert path_of(gate.require("eod", DAY)).read_bytes() == batch(-1).read_bytes()
    run(gate)
    assert gate.prune("0d") == [failed.gate_id]


def test_prune_deletes_only_the_files_that_it_wrote(gate):
    publish(gate, -1), publish(gate, -2), publish(gate)
    edited, beside = Path(".dqgate/quarantine").rglob("prices.csv")
    shutil.copy(batch(-9), edited)
    mine = [edited, write(beside.with_name("fixed.csv"), "mine")]
    mine.append(write("lake/.dqgate-archives/notes.txt", "mine"))
    os.utime("lake/.dqgate-archives", (0, 0))
    gate.prune("0d")
    assert [path.exists() for path in [*mine, beside]] == [True, True, True, False]


def test_a_report_overwrites_no_input_and_none_of_the_gates_files(cli, gate):
    rows = write("in/rows.json", '[{"symbol": "A", "close": 1}]')
    checks, contract = write("suite.json", json.dumps(SUITE)), write("c.json", "{}")
    made = gate.run(rows, checks, dataset="eod", as_of=DAY, publish_to="lake")
    Path("shortcut").symlink_to(FOLDER)
    own = [rows, path_of(made.contract_uri), FOLDER / "rows.json", "shortcut/new.json"]
    command = "run", rows, "--suite", checks, "--dataset", "other", "--as-of", DAY
    before = files_in(".")
    for path in [*own, contract, checks]:
        assert cli(*command, "--contract", contract, "--report", path).code == 2, path
    for path in own:
        assert cli("show", made.gate_id, "--report", path).code == 2, path
    assert files_in(".") == before


@pytest.mark.slow
def test_foreign_objects_in_a_bucket(gate, bucket):
    files, url = bucket
    folder = f"{url}/{FOLDER}"
    first = run(gate, 1, publish_to=f"{url}/lake")
    files.pipe_file(f"{folder}/_SUCCESS", b"")
    files.pipe_file(f"{folder}-old/prices.csv", b"mine")
    second = run(gate, 2)
    files.pipe_file(f"{folder}/fix.csv", b"mine")
    with pytest.raises(dqgate.UsageError, match=r"fix\.csv"):
        run(gate, 3)
    gate.revoke(second.gate_id, "wrong")
    assert files.cat_file(f"{folder}/prices.csv") == batch(1).read_bytes()
    files.pipe_file(f"{folder}/prices.csv", batch(7).read_bytes())
    with pytest.raises(dqgate.RunError, match="not withdrawn"):
        gate.revoke(first.gate_id, "wrong")
    assert len(files.find(url)) == 4


def test_revoke_names_the_data_files_that_stay(gate, caplog):
    made = run(gate, publish_to="lake")
    write(FOLDER / "prices.csv.gz", gzip.compress((FOLDER / "prices.csv").read_bytes()))
    gate.revoke(made.gate_id, "wrong")
    assert "still holds prices.csv.gz" in caplog.text


def test_a_rerun_keeps_the_permissions_of_the_folder(gate):
    run(gate, publish_to="lake")
    FOLDER.chmod(0o750)
    run(gate, 2)
    assert FOLDER.stat().st_mode & 0o777 == 0o750


def test_suggest_replaces_neither_evidence_nor_the_settings(cli):
    evidence = path_of(run(dqgate.Gate()).contract_uri).with_name("suite.yaml")
    for path in (evidence, write("dqgate.yaml", "store: .dqgate")):
        before = path.read_bytes()
        assert cli("suggest", batch(), "--force", "--output", path).code == 2
        assert path.read_bytes() == before

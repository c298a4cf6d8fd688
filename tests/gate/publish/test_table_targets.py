"""Write, audit, publish: a table as the target works as a folder does."""

import json
import shutil
from pathlib import Path

import pytest
from table_targets import (
    DAY,
    DAY_BEFORE,
    LAKE_KINDS,
    SQL_KINDS,
    SUITE,
    every_kind,
    into,
    load,
    project,
    refusal,
    rows,
)

import dqgate
from databases import PASSWORD
from gating import current, files_in, path_of
from support import rule, suite

YESTERDAY = rows(7, 8, day=DAY_BEFORE)


@into(*SQL_KINDS, "mariadb", *LAKE_KINDS)
def test_only_released_rows_reach_the_table_and_a_revocation_takes_them_back(target, cli):
    target.add(YESTERDAY)
    first = load(target, rows(1, 2))
    assert (first.state, target.read(DAY)) == ("released", rows(1, 2))

    failed = load(target, rows(3, -4, 5))
    assert (failed.state, target.read(DAY)) == ("quarantined", rows(1, 2))
    assert current(dqgate.Gate()) == first.gate_id

    target.stage([])
    assert cli("rows", failed.gate_id).out.splitlines()[1:] == [f"{DAY},S1,-4.0,close_positive"]
    assert cli("approve", failed.gate_id, "--reason", "it is real").code == 0
    assert target.read(DAY) == rows(3, -4, 5)
    assert cli("audit", "--from", DAY, "--to", DAY).code == 0

    assert cli("revoke", failed.gate_id, "--reason", "it was not").code == 0
    assert (target.read(DAY), current(dqgate.Gate())) == (rows(1, 2), first.gate_id)
    assert cli("revoke", first.gate_id, "--reason", "nor this").code == 0
    assert (target.read(), current(dqgate.Gate())) == (YESTERDAY, None)

    assert load(target, rows(1, 2)[::-1]).state == "revoked"
    assert target.read() == YESTERDAY


@every_kind
def test_held_rows_stay_out_until_they_are_approved(target, cli):
    remainder = load(target, rows(1, -2, 3), hold_rows=1)
    assert (remainder.rows_held, target.read()) == (1, [(DAY, "S0", 1), (DAY, "S2", 3)])
    assert cli("rows", remainder.gate_id).out.splitlines()[1:] == [f"{DAY},S1,-2.0,close_positive"]
    dqgate.Gate().approve(remainder.held_gate_id, reason="it is real")
    assert target.read() == rows(1, -2, 3)


@every_kind
def test_where_selects_the_partition_and_previous_is_what_was_published(target):
    jump = rule("change_from_previous", key="symbol", column="close", max_change="50%")
    project(target, suite(jump), where="day = $as_of")
    both_days = YESTERDAY + rows(7, 80)
    assert load(target, both_days, DAY_BEFORE).report.status == "PASS"
    assert target.read() == YESTERDAY
    [failure] = load(target, both_days).report.failures
    assert (failure.details["violations"], target.read()) == (1, both_days)


@every_kind
def test_a_revocation_empties_the_partition_once_the_earlier_copy_is_pruned(target):
    first = load(target, rows(1))
    second = load(target, rows(2))
    assert dqgate.Gate().prune("0s") == [first.gate_id]
    dqgate.Gate().revoke(second.gate_id, reason="wrong")
    assert target.read() == []


@every_kind
def test_a_revocation_does_not_bring_back_a_run_whose_report_is_gone(target):
    first = load(target, rows(1))
    second = load(target, rows(2))
    path_of(first.contract["dq_report_uri"]).unlink()
    dqgate.Gate().revoke(second.gate_id, reason="wrong")
    assert (target.read(), current(dqgate.Gate())) == ([], None)


@every_kind
def test_rows_of_another_date_block_the_run_and_cannot_be_approved(target):
    run = load(target, rows(1) + YESTERDAY)
    assert "2 rows are not of eod 2026-02-12" in refusal(run)
    with pytest.raises(dqgate.UsageError, match="2 rows are not of"):
        dqgate.Gate().approve(run.gate_id, reason="anyway")
    assert (target.read(), current(dqgate.Gate())) == ([], None)


@every_kind
def test_rows_that_dqgate_did_not_publish_are_replaced_only_with_adopt(target):
    target.add(rows(9))
    with pytest.raises(dqgate.UsageError, match=r"1 row for 2026-02-12 .* --adopt"):
        load(target, rows(1))
    failed = load(target, rows(-1), adopt=True)
    assert target.read() == rows(9)
    dqgate.Gate().approve(failed.gate_id, reason="it is real")
    assert target.read() == rows(-1)


@every_kind
def test_rows_added_after_the_release_block_consumers_and_are_not_deleted(target, cli):
    run = load(target, rows(1))
    target.add([(DAY, "NEW", -5.0)])
    with pytest.raises(dqgate.Blocked, match="does not hold the rows of run"):
        dqgate.Gate().require("eod", as_of=DAY)
    assert cli("audit", "--from", DAY, "--to", DAY).code == 1
    revoked = cli("revoke", run.gate_id, "--reason", "wrong")
    assert (revoked.code, len(target.read())) == (3, 2)
    assert "is revoked, but its published data is not withdrawn" in revoked.err


@every_kind
def test_a_missing_table_is_created_for_the_first_batch(bare_target):
    bare_target.sql("CREATE TABLE staging (day date, symbol varchar(8), close double precision)")
    project(bare_target)
    assert load(bare_target, rows(1, 2)).state == "released"
    assert load(bare_target, YESTERDAY, DAY_BEFORE).state == "released"
    assert bare_target.read() == YESTERDAY + rows(1, 2)


@into("sqlite", "postgres")
def test_a_ref_in_the_database_is_kept_with_the_batch(target, cli):
    target.sql("CREATE TABLE listed AS SELECT CAST('S0' AS text) AS symbol")
    known = rule("reference", column="symbol", to="listed")
    project(target, suite(known), ref={"listed": "table:listed"})
    failed = load(target, rows(1, 2))
    target.sql("DROP TABLE listed")
    assert cli("rows", failed.gate_id).out.splitlines()[1:] == [f"{DAY},S1,2.0,reference"]


@into("sqlite")
def test_where_also_narrows_a_baseline(target):
    target.sql("CREATE TABLE before AS SELECT 'S0' AS symbol UNION ALL SELECT 'OTC'")
    project(target, suite(rule("volume_change")), where="symbol <> 'OTC'")
    assert load(target, rows(1), baseline="table:before").report.status == "PASS"


@into("sqlite")
def test_a_waiver_publishes_but_not_what_the_table_refuses(target):
    dqgate.Gate().waive("eod", "close_positive", start=DAY, until=DAY, reason="oil")
    assert (load(target, rows(-1)).state, target.read()) == ("approved", rows(-1))
    run = load(target, rows(-2) + YESTERDAY)
    assert (run.state, target.read()) == ("quarantined", rows(-1))


@into("sqlite")
def test_an_empty_batch_on_a_closed_day_replaces_nothing(target):
    saturday = "2026-02-14"
    project(target, SUITE | {"calendar": "weekdays"})
    load(target, rows(1, day=saturday), saturday)
    assert load(target, [], saturday).may_flow
    assert target.read() == rows(1, day=saturday)


@into("sqlite")
def test_revoking_an_upstream_empties_both_tables_of_one_database(target):
    settings = json.loads(Path("dqgate.yaml").read_text())
    built = {"table": "prices", "publish_to": "table:features", "depends_on": ["eod"]}
    settings["datasets"]["features"] = settings["datasets"]["eod"] | built
    Path("dqgate.yaml").write_text(json.dumps(settings))
    upstream = load(target, rows(1))
    assert dqgate.Gate().run(dataset="features", as_of=DAY).state == "released"
    assert target.sql("SELECT * FROM features") == rows(1)
    dqgate.Gate().revoke(upstream.gate_id, reason="wrong")
    assert target.sql("SELECT * FROM features") == target.read() == []


@into("sqlite", "postgres")
@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"publish_to": "table:staging"}, "both the batch and the target"),
        ({"query": "SELECT * FROM prices"}, "both the batch and the target"),
        ({"publish_to": "table:new", "constant": {"x": 1}}, "create the table new first"),
        ({"query": "SELECT 1 AS a) AS t WHERE (1 = 1"}, "must be one SELECT"),
        ({"publish_to": "table:mysql://u:hunter2@h/db#t"}, "^table:NAME takes no URL[^2]*$"),
        ({"publish_to": "table:seen"}, "it is a view"),
        ({"partition_column": "dya"}, "no column dya. Did you mean 'day'"),
        ({"partition_column": "close"}, "cannot hold a date"),
        ({"partition_column": ["day", "symbol"]}, "must name 1 column"),
        ({"publish_to": "folder", "partition_column": "day"}, "goes with a table"),
        ({"publish_to": "folder"}, "cannot be published to a folder"),
    ],
)
def test_a_wrong_target_is_refused(target, keywords, said):
    target.sql("CREATE VIEW seen AS SELECT * FROM prices")
    with pytest.raises(dqgate.UsageError, match=said):
        load(target, rows(1), **keywords)
    assert target.read() == []


@into(*SQL_KINDS)
def test_a_table_whose_rows_take_others_along_is_refused(target):
    target.sql("CREATE UNIQUE INDEX one_price ON prices (day, symbol)")
    target.sql(
        "CREATE TABLE notes (day date, symbol varchar(8),"
        " FOREIGN KEY (day, symbol) REFERENCES prices (day, symbol) ON DELETE CASCADE)"
    )
    with pytest.raises(dqgate.UsageError, match="would change those of notes"):
        load(target, rows(1))


@into("sqlite")
def test_a_table_belongs_to_one_dataset_and_a_partition_to_one_table(target):
    load(target, rows(1))
    own = {"table": "staging", "publish_to": "table:PRICES", "partition_column": "day"}
    with pytest.raises(dqgate.UsageError, match="is the target of the dataset eod"):
        dqgate.Gate().run(target.url, SUITE, dataset="other", as_of=DAY_BEFORE, **own)
    with pytest.raises(dqgate.UsageError, match="so its reruns go there too"):
        load(target, rows(2), publish_to="delta:elsewhere")
    project(target, publish_to=None, partition_column=None)
    load(target, rows(3))
    assert target.read() == rows(3)


@into("postgres")
def test_a_decision_needs_the_datasets_data_and_no_password_is_kept(target, cli, postgres):
    released, failed = load(target, rows(1)), load(target, rows(-1))
    assert not any(PASSWORD.encode() in content for content in files_in(".dqgate").values())

    project(target, data=postgres())
    said = cli("approve", failed.gate_id, "--reason", "real")
    assert (said.code, "its `data` leads to" in said.err, PASSWORD in said.err) == (2, True, False)
    project(target, data="${UNSET_URL}")
    assert "keeps no credentials" in cli("approve", failed.gate_id, "--reason", "real").err
    assert "were not compared" in cli("verify", "--dataset", "eod", "--as-of", DAY).err
    assert cli("revoke", released.gate_id, "--reason", "wrong").code == 3
    assert (target.read(), current(dqgate.Gate())) == (rows(1), None)

    project(target)
    cli("status")
    assert target.read() == []


@into(*SQL_KINDS)
def test_a_callers_connection_is_left_as_it_was(target):
    target.stage(rows(-1))
    Path("dqgate.yaml").unlink()
    connection = target._connect()
    keywords = {"dataset": "eod", "as_of": DAY, "partition_column": "day"}
    gate = dqgate.Gate()
    failed = gate.run(
        dqgate.Table(connection, "staging"), SUITE, publish_to="table:prices", **keywords
    )
    gate.approve(failed.gate_id, reason="real")
    assert target.read() == rows(-1)

    connection.cursor().execute("BEGIN" if "mysql" in target.url else "SELECT 1")
    connection.cursor().execute("DELETE FROM staging")
    with pytest.raises(dqgate.UsageError, match="Commit or roll back first"):
        gate.run(dqgate.Table(connection, "staging"), SUITE, publish_to="table:prices", **keywords)
    connection.rollback()
    assert target.sql("SELECT count(*) FROM staging") == [(1,)]
    connection.close()


@into("postgres")
def test_a_copied_store_leaves_the_table_alone_until_it_is_rebound(target, cli):
    run = load(target, rows(1))
    shutil.copytree(".dqgate", "copy")
    refused = cli("revoke", run.gate_id, "--reason", "wrong", "--store", "copy")
    assert (refused.code, "dqgate rebind eod" in refused.err, target.read()) == (2, True, rows(1))
    assert cli("rebind", "eod", "--publish-to", "table:prices", "--store", "copy").code == 0
    assert cli("revoke", run.gate_id, "--reason", "wrong", "--store", "copy").code == 0
    assert target.read() == []


@into("sqlite")
def test_rebind_follows_a_renamed_table_and_can_fill_an_empty_one(target, cli):
    load(target, rows(1))
    target.sql("ALTER TABLE prices RENAME TO quotes")
    assert cli("rebind", "eod", "--publish-to", "table:quotes").code == 0
    assert current(dqgate.Gate())
    target.sql("CREATE TABLE prices (day date, symbol text, close real)")
    assert cli("rebind", "eod", "--publish-to", "table:prices").code == 2
    assert cli("rebind", "eod", "--publish-to", "table:prices", "--republish").code == 0
    assert target.read() == rows(1)


@into("sqlite")
def test_a_table_that_is_away_during_a_revocation_loses_the_rows_when_it_is_back(target, cli):
    run = load(target, rows(1))
    target.sql("ALTER TABLE prices RENAME TO away")
    said = cli("revoke", run.gate_id, "--reason", "wrong")
    assert (said.code, "is not there" in said.err) == (3, True)
    target.sql("ALTER TABLE away RENAME TO prices")
    cli("status")
    assert target.read() == []


@into("sqlite")
def test_a_restored_ledger_does_not_call_rows_withdrawn_that_a_rerun_has_published(target, cli):
    run = load(target, rows(1))
    shutil.copytree(".dqgate", "backup")
    load(target, rows(1))
    for file in Path("backup").glob("ledger.*"):
        if file.is_file():
            shutil.copy(file, ".dqgate")
    assert cli("revoke", run.gate_id, "--reason", "wrong").code == 3


@into("sqlite")
def test_adopt_holds_only_for_its_own_run(target, cli):
    released = load(target, rows(1))
    target.add([(DAY, "NEW", 5.0)])
    load(target, rows(-1), adopt=True)
    assert cli("revoke", released.gate_id, "--reason", "wrong").code == 3
    assert len(target.read()) == 2
    assert (load(target, rows(2), adopt=True).state, target.read()) == ("released", rows(2))


@into("sqlite")
def test_a_table_that_can_be_reached_but_not_compared_blocks_consumers(target):
    load(target, rows(1))
    target.sql("ALTER TABLE prices RENAME COLUMN day TO other")
    with pytest.raises(dqgate.Blocked, match="cannot compare its rows"):
        dqgate.Gate().require("eod", as_of=DAY)


@into("sqlite")
def test_the_ledger_cannot_share_the_targets_file(target):
    with pytest.raises(dqgate.UsageError, match="different SQLite files"):
        dqgate.Gate(ledger=target.url).run(dataset="eod", as_of=DAY)


@into("postgres")
def test_rows_that_the_role_cannot_see_are_not_called_withdrawn(target, cli):
    role = f"loader_{target.url[-8:]}"
    target.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    target.sql(
        f"GRANT SELECT ON staging TO {role}; GRANT SELECT, INSERT, DELETE ON prices TO {role}"
    )
    project(target, data=target.url.replace("//dq:", f"//{role}:"))
    run = load(target, rows(1))
    target.sql("ALTER TABLE prices ENABLE ROW LEVEL SECURITY")
    said = cli("revoke", run.gate_id, "--reason", "wrong")
    assert (said.code, "row-level security" in said.err, target.read()) == (3, True, rows(1))


@into("delta")
def test_a_first_batch_that_does_not_fit_creates_no_table(bare_target):
    bare_target.sql("CREATE TABLE staging (day date, symbol text, close real)")
    project(bare_target)
    refusal(load(bare_target, YESTERDAY))
    assert not Path("lake/prices").exists()


@into("sqlite")
def test_lint_knows_a_table_target(target, cli):
    assert cli("lint").code == 0
    project(target, publish_to="table:staging", cadence="hourly")
    said = cli("lint")
    assert "must differ" in said.out + said.err
    assert "for the date, then the time" in said.out + said.err

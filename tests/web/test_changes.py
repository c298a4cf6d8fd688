"""The page that compares a run with the run that it replaced."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import duckdb
import pytest

import dqgate
from browsing import PHONE
from dqgate.cli import run as command
from dqgate.gate.views.replaced_runs import replaced_run
from reviewing import MARKED, assert_sound, click, opened, signed_in, words
from support import DUCKDB_1, csv, rule, suite, write

pytestmark = pytest.mark.long

DAY = "2026-02-10"
KEY = rule("unique_key", key="id")
POSITIVE = rule("range", "positive", column="amount", above=0)
SECRETS = {"email": {"type": "text", "sensitive": True}}


def project(*checks, publish_to="lake", **settings):
    write("own.yaml", json.dumps(suite(*checks or [rule("row_count", min=1)], **settings)))
    entry = {"suite": "own.yaml"} | ({"publish_to": publish_to} if publish_to else {})
    write("dqgate.yaml", json.dumps({"datasets": {"orders": entry}}))


def run(data, as_of=DAY):
    """The id of a new run. Text is taken for the rows of a CSV file."""
    data = csv(data) if isinstance(data, str) else data
    return dqgate.Gate().run(data, dataset="orders", as_of=as_of).gate_id


def exported(select, name):
    duckdb.execute(f"COPY ({select}) TO '{name}'")
    return Path(name)


def changes(gate_id, **parameters):
    with signed_in() as client:
        return client.get(f"/runs/{gate_id}/changes", params=parameters)


def table(answer):
    """The text of each cell of each row."""
    rows = re.findall("<tr>(.*?)</tr>", answer.text.partition("<tbody>")[2], re.DOTALL)
    cells = (re.findall("<td.*?</td>", row, re.DOTALL) for row in rows)
    return [[words(type(answer)(200, text=cell)) for cell in row] for row in cells]


def replaced(gate_id):
    with dqgate.Gate()._service.context.ledger.reading() as transaction:
        found = replaced_run(transaction, transaction.runs.get(gate_id))
    return found and found.gate_id


def test_a_restated_day_shows_each_changed_cell_with_its_old_and_new_value(page):
    project(KEY, POSITIVE)
    first = run("id,amount,desk / 1,10,a / 2,20,b / 3,30,c / 10,5,d")
    second = run("id,amount,desk / 10,6,d / 4,40,e / 2,-20,x / 1,10,a")
    with opened(page) as url:
        page.goto(f"{url}/runs/{second}/changes")
        text = " ".join(page.inner_text("main").split())
        assert f"with run {first}, which it replaces if it is approved" in text
        assert "2 rows were changed, 1 row was added, 1 row was removed, and 1 stayed" in text
        assert "The verdict went from PASS to FAIL, and the outcome of 1 check changed" in text
        assert "positive PASS to FAIL" in text
        assert page.locator("del").all_inner_texts() == ["20", "b", "5"]
        assert page.locator("ins").all_inner_texts() == ["-20", "x", "6"]

        page.set_viewport_size(PHONE)
        assert_sound(page)
        for cell in page.locator("ins").all():
            box = cell.bounding_box()
            assert box["x"] + box["width"] <= PHONE["width"]
        click(page, "link", "desk 1")
        assert page.locator("ins").all_inner_texts() == ["-20", "x"]
        click(page, "link", "Removed 1")
        assert page.locator("td").all_inner_texts() == ["3", "30", "c"]


def test_the_replaced_run_is_the_one_that_consumers_got():
    project(POSITIVE)
    gate = dqgate.Gate()
    bad = run("amount / -1")
    assert replaced(bad) is None
    assert "it replaced nothing" in words(changes(bad))
    first = run("amount / 1")
    assert replaced(first) == bad  # Consumers had nothing, so it is the previous run.
    failed = run("amount / -2")
    second = run("amount / 2")
    assert replaced(failed) == replaced(second) == first
    waiting = run("amount / -3")
    assert replaced(waiting) == second
    gate.revoke(second, reason="wrong")
    assert replaced(waiting) == first
    third = run("amount / 3")
    fourth = run("amount / 4")
    assert replaced(third) == first
    gate.revoke(fourth, reason="wrong")
    gate.revoke(third, reason="wrong")
    assert replaced(fourth) == third  # It was revoked only afterwards.


def test_another_run_of_the_partition_can_be_chosen_and_wrong_parameters_are_refused():
    project(KEY)
    first, _, third = (run(f"id,amount / 1,{amount}") for amount in (1, 2, 3))
    other_day = run("id,amount / 1,9", "2026-02-11")
    assert table(changes(third)) == [["1", "2 → 3"]]
    assert f"?against={first}" in changes(third).text
    assert table(changes(third, against=first)) == [["1", "1 → 3"]]
    for parameters, status in [
        ({"against": other_day}, 400),
        ({"against": third}, 400),
        ({"against": "nothing"}, 404),
        ({"rows": "all"}, 400),
        ({"column": "price"}, 404),
        ({"column": "amount", "rows": "added"}, 400),
        ({"page": "0"}, 400),
    ]:
        assert changes(third, **parameters).status_code == status, parameters


TYPED = """SELECT * FROM (VALUES
  (9007199254740993, 1.50::DECIMAL(9,2), 0.1::FLOAT, 1e-7::DOUBLE, 1e20::DOUBLE, true,
   DATE '2026-01-02', TIMESTAMP '2026-01-02 03:04:05.5', TIMESTAMPTZ '2026-01-02 03:04:05+02',
   '007', 0.12345678901234567891::DECIMAL(38,20), NULL::INT),
  (2, 100, 2, 0.1::DOUBLE + 0.2::DOUBLE, -0.0, false, NULL, TIMESTAMP '2026-01-03 00:00:00', NULL,
   'a b', 3, NULL)
) t(id, price, single, tiny, huge, flag, day, moment, instant, code, long, empty)"""


def test_the_same_data_in_another_format_or_order_shows_no_change():
    project(KEY)
    parquet = run(exported(TYPED, "a.parquet"))
    by_hand = run(
        "ID,long,price,single,tiny,huge,flag,day,moment,instant,code,empty"
        " / 2,3.0,100,2.0,0.30000000000000004,0,FALSE,,2026-01-03T00:00:00,,a b,"
        " / 9007199254740993,0.12345678901234567891,1.5,0.10,0.0000001,100000000000000000000,"
        "TRUE,2026-01-02,2026-01-02T03:04:05.500,2026-01-02T01:04:05Z,007,"
    )
    # DuckDB would write a 32-bit float to JSON with the digits of a double.
    for_json = f"SELECT * REPLACE (single::DECIMAL(2, 1) AS single) FROM ({TYPED}) ORDER BY id"
    lines = run(exported(for_json, "a.jsonl"))
    for new, old in ((by_hand, parquet), (lines, parquet), (lines, by_hand)):
        answer = changes(new, against=old)
        assert "No row has changed." in words(answer), table(answer)


def test_lists_and_records_are_the_same_in_json_and_in_parquet():
    project(KEY)
    nested = "SELECT 1 AS id, [1, 2] AS sizes, {{'city': '{}', 'zip': 7}} AS address"
    run(exported(nested.format("Oslo"), "a.parquet"))
    assert "No row has changed." in words(changes(run(exported(nested.format("Oslo"), "a.jsonl"))))
    [[_, address, _]] = table(changes(run(exported(nested.format("Rome"), "b.parquet"))))
    assert address == '{"city":"Oslo","zip":7} → {"city":"Rome","zip":7}'


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("9007199254740993", "9007199254740992", None),
        ("170141183460469231731687303715884105", "170141183460469231731687303715884106", None),
        ("0.12345678901234567891", "0.12345678901234567892", None),
        ("2026-01-02 03:04:05.000000001", "2026-01-02 03:04:05.000000002", None),
        (
            "2026-10-25T02:30:00+02:00",
            "2026-10-25T02:30:00+01:00",
            "2026-10-25 00:30:00Z → 2026-10-25 01:30:00Z",
        ),
        ("5", "", "5 → missing"),
        ("a" * 400 + "b", "a" * 400 + "c", f"…{'a' * 40}b → …{'a' * 40}c"),
    ],
)
def test_the_least_difference_shows(old, new, shown):
    project(KEY, timezone="Europe/Berlin")
    run(f"id,value / 1,{old}")
    assert table(changes(run(f"id,value / 1,{new}"))) == [["1", shown or f"{old} → {new}"]]


@pytest.mark.skipif(DUCKDB_1, reason="it has no nanoseconds with a zone")
def test_a_time_without_a_zone_is_in_that_of_the_suite():
    project(KEY, timezone="Europe/Berlin")
    run("id,at / 1,2026-01-02 03:00:00.000000001 / 2,2026-01-02 03:00:00")
    later = run("id,at / 1,2026-01-02T02:00:00.000000001Z / 2,2026-01-02T03:00:00Z")
    assert table(changes(later)) == [["2", "2026-01-02 02:00:00Z → 2026-01-02 03:00:00Z"]]


@pytest.mark.parametrize("columns", [{}, {"amount": "number"}])
def test_one_stray_word_changes_one_cell(columns):
    project(KEY, columns=columns)
    run(exported("FROM (VALUES (1, 1.5::DOUBLE), (2, 2), (3, 3)) t(id, amount)", "a.parquet"))
    assert table(changes(run("id,amount / 1,1.50 / 2,2.0 / 3,oops"))) == [["3", "3 → oops"]]


def test_a_word_for_missing_is_no_change_where_the_column_becomes_text():
    project(KEY)
    run("id,amount,offer / 1,n/a,none / 2,5,none")
    later = run("id,amount,offer / 1,n/a,none / 2,five,half")
    assert table(changes(later)) == [["2", "5 → five", "none → half"]]


def test_one_stray_word_among_times_changes_one_cell():
    project(KEY)
    run(
        exported(
            "SELECT range AS id, TIMESTAMP '2026-01-02 03:04:05' AS t FROM range(2)", "a.parquet"
        )
    )
    later = run("id,t / 0,2026-01-02T03:04:05 / 1,soon")
    assert table(changes(later)) == [["1", "2026-01-02 03:04:05 → soon"]]


@pytest.mark.parametrize("checks", [[KEY], []])
def test_counts_and_pages_agree_with_a_comparison_in_python(checks):
    """Keys repeat, whole rows repeat, and some keys are missing."""
    project(*checks)
    random = Random(1)
    ids = ["", *map(str, range(400))]
    old, new = (
        [(random.choice(ids), str(random.randrange(3))) for _ in range(500)] for _ in range(2)
    )
    first, second = (run(" / ".join(map(",".join, [("id", "n"), *rows]))) for rows in (old, new))
    added, removed = Counter(new) - Counter(old), Counter(old) - Counter(new)
    in_old, in_new = (Counter(key for key, _ in rows) for rows in (old, new))
    matched = {key for key in ids if checks and in_old[key] == in_new[key] == 1}
    expected = {
        "changed": [(key, f"{dict(old)[key]} → {n}") for key, n in added if key in matched],
        "added": [row for row in added.elements() if row[0] not in matched],
        "removed": [row for row in removed.elements() if row[0] not in matched],
    }
    with signed_in() as client:
        for kind, rows in expected.items():
            listed = []
            for number in range(1, (len(rows) + 49) // 50 + 1):
                query = {"rows": kind, "page": number, "against": first}
                answer = client.get(f"/runs/{second}/changes", params=query)
                assert f"{len(rows)} rows were {kind}" in words(answer)
                listed += table(answer)
            assert sorted(listed) == sorted([key or "missing", n] for key, n in rows)
    assert f"{(Counter(old) & Counter(new)).total()} stayed the same" in words(answer)
    assert ("Where a key repeats" in words(answer)) == bool(checks)


def test_changed_columns_and_a_changed_suite_are_named():
    project(KEY, POSITIVE, rule("not_null", column="id"))
    run("id,amount,desk / 1,5,a")
    stricter = rule("range", "positive", column="amount", above=6)
    project(KEY, stricter, rule("row_count", min=1), suite_version="2", timezone="Asia/Tokyo")
    text = words(changes(run("id,amount,region / 1,5,b")))
    assert "No row has changed in the columns that both have." in text
    assert "Columns added: region." in text
    assert "Columns removed: desk." in text
    assert "from version 1 to 2. Checks added: row_count. Checks removed: not_null." in text
    assert "Checks redefined: positive. Settings changed: timezone." in text


@pytest.mark.parametrize("marked_in", ["old", "new", "today"])
def test_a_column_that_any_suite_marks_is_masked(marked_in):
    def use_suite(moment):
        one_address = rule("allowed_values", column="email", values=["x"])
        checks = [KEY, one_address | {"severity": "WARNING"}, POSITIVE]
        project(*checks, columns=SECRETS if moment == marked_in else {}, suite_version=moment)

    use_suite("old")
    run("id,email,amount / 1,a@secret.example,1 / 2,b@secret.example,1")
    use_suite("new")
    second = run("id,email,amount / 1,c@secret.example,-1 / 3,d@secret.example,1")
    with signed_in() as client:
        client.get(f"/runs/{second}/changes")  # What is kept of it must not outlast a new mark.
        use_suite("today")
        run("id,email,amount / 1,x,1", "2026-02-11")
        answers = [
            client.get(f"/runs/{second}/changes?rows={kind}")
            for kind in ("changed", "added", "removed")
        ]
    assert [table(answer) for answer in answers] == [
        [["1", "*** → ***", "1 → -1"]],
        [["3", "***", "1"]],
        [["2", "***", "1"]],
    ]
    assert not any("secret.example" in answer.text for answer in answers)


def test_a_message_of_one_run_does_not_quote_what_the_other_marks():
    coverage = rule("coverage_drop", column="email")
    project(coverage)
    run("email / a@secret.example / b@secret.example", "2026-02-09")
    first = run("email / b@secret.example")
    assert "gone: a@secret.example" in words(changes(first, against=run("email / x / y")))
    project(coverage, columns=SECRETS, suite_version="2")
    marked = run("email / x / y")
    project(coverage)
    run("email / x / y", "2026-02-11")
    answer = changes(marked, against=first)
    assert "coverage_drop WARN to PASS" in words(answer)
    assert "secret.example" not in answer.text


def test_the_order_of_rows_tells_nothing_of_a_sensitive_key():
    project(rule("unique_key", key="email"), columns=SECRETS)
    run("email,n / a@secret.example,3 / b@secret.example,1 / c@secret.example,2")
    answer = changes(run("email,n / a@secret.example,8 / b@secret.example,9 / c@secret.example,8"))
    assert table(answer) == [["***", "2 → 8"], ["***", "3 → 8"], ["***", "1 → 9"]]


def test_a_sensitive_column_under_a_new_name_is_masked():
    project(KEY, columns=SECRETS)
    run("id,email,contact / 1,a@secret.example,post")
    answer = changes(run("id,contact / 1,a@secret.example"))
    assert table(answer) == [["1", "*** → ***"]]


def test_no_row_is_shown_while_the_current_suite_cannot_be_loaded():
    project(KEY)
    run("id,email / 1,a@secret.example")
    second = run("id,email / 1,b@secret.example")
    write("own.yaml", "checks: [")
    answer = changes(second)
    assert "current suite cannot be loaded" in words(answer)
    assert "secret.example" not in answer.text


def test_a_space_at_the_end_is_a_change_that_can_be_seen():
    project(KEY)
    run("id,state / 1,OK")
    assert re.search('<ins>.*OK<span[^>]*data-sign="␣"', changes(run('id,state / 1,"OK "')).text)


def test_text_stays_text():
    project(KEY)
    run(write("a.json", json.dumps([{"id": 1, MARKED: "a"}])))
    answer = changes(run(write("b.json", json.dumps([{"id": 1, MARKED: MARKED}]))))
    assert table(answer) == [["1", f"a → {MARKED}"]]
    assert "<img" not in answer.text


def test_reports_are_still_compared_where_the_input_was_overwritten():
    project(POSITIVE, publish_to=None)
    first = run("amount / 1")
    text = words(changes(run("amount / -1 / 2")))
    assert f"cannot be compared. The store has no copy of the data of run {first}" in text
    assert "PASS released, 1 row" in text
    assert "FAIL quarantined, 2 rows" in text
    assert "positive PASS to FAIL" in text


def test_pruned_rows_are_no_longer_shown():
    project(KEY)
    first, second = run("id,n / 1,1"), run("id,n / 1,2")
    with signed_in() as client:
        assert table(client.get(f"/runs/{second}/changes")) == [["1", "1 → 2"]]
        assert command(["prune", "--older-than", "0d"]) == 0
        text = words(client.get(f"/runs/{second}/changes"))
    assert f"no copy of the data of run {first} (it was pruned)" in text


def test_runs_on_a_table_and_unreadable_data_say_why_they_have_no_rows():
    project(POSITIVE, publish_to=None)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE orders AS SELECT 1 AS amount")
        first = run(dqgate.Table(database, "orders"))
    assert f"Run {first} checked a table" in words(changes(run("amount / 2")))
    broken = run(write("broken.parquet", "no Parquet"))
    assert f"data of run {broken} could not be read" in words(changes(broken))


def test_damaged_evidence_is_named():
    project(KEY)
    first, second = run("id / 1"), run("id / 2")
    [report] = Path(".dqgate/runs").glob(f"**/{first}/report.json")
    report.unlink()
    answer = changes(second)
    assert answer.status_code == 200
    assert f"The report.json of run {first} is missing" in words(answer)


def test_paging_reads_no_data_again_and_the_files_go_at_shutdown(tmp_path, monkeypatch):
    project(KEY, publish_to=None)
    files = [exported(f"SELECT range AS id, {n} AS n FROM range(60)", f"{n}.csv") for n in (1, 2)]
    _, second = map(run, files)
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with signed_in() as client:
        client.get(f"/runs/{second}/changes")
        files[0].unlink()
        answer = client.get(f"/runs/{second}/changes?column=n&page=2")
        assert table(answer) == [[str(n), "1 → 2"] for n in range(50, 60)]
        assert len(list(scratch.iterdir())) == 1
    assert list(scratch.iterdir()) == []

"""The page of bad rows and held rows, and its downloads."""

import csv
import html
import io
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import dqgate
from browsing import PHONE
from reviewing import MARKED, TOKEN, assert_sound, click, opened, signed_in, words
from support import rule, suite, write

pytestmark = pytest.mark.long

EARLIER, DAY = "2026-02-11", "2026-02-12"
PERSIAN = "\u0645\u06cc\u200c\u0631\u0648\u0645"
FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
IS_OK = rule("allowed_values", column="status", values=["OK"])
POSITIVE = rule("range", "positive", column="amount", above=0)


def run_of(rows, *checks, day=DAY, columns=None, **keywords):
    """Runs rows that are given as dicts, or as CSV with ` / ` between its lines."""
    if isinstance(rows, str):
        data = write(f"{day}.csv", rows.replace(" / ", "\n") + "\n")
    else:
        data = write(f"{day}.json", json.dumps(rows))
    own = suite(*checks, columns=columns or {})
    return dqgate.Gate().run(data, own, dataset="pay", as_of=day, **keywords)


def run_on_a_table(rows, *checks, day=DAY, ref=None):
    dataset = {"data": "sqlite:///pay.db", "table": "pay", "suite": "own.yaml", "keep_rows": 10}
    write("dqgate.yaml", json.dumps({"datasets": {"pay": dataset}}))
    write("own.yaml", json.dumps(suite(*checks)))
    with closing(sqlite3.connect("pay.db", isolation_level=None)) as database:
        database.execute("DROP TABLE IF EXISTS pay")
        database.execute("CREATE TABLE pay (id INTEGER, desk TEXT, amount INTEGER)")
        database.executemany("INSERT INTO pay VALUES (?, ?, ?)", rows)
    return dqgate.Gate().run(dataset="pay", as_of=day, ref=ref)


def get(run, rest=""):
    with signed_in() as client:
        answer = client.get(f"/runs/{run.gate_id}/rows{rest}")
    assert answer.status_code == 200, answer.text
    return answer


def marks(answer, standing="broken"):
    """Returns the names of the marked columns of each row, by its number."""
    lines = re.findall(r'scope="row" class="number">(\d+)(.*?)</tr>', answer.text, re.S)
    marked = f'fault {standing}" data-name="([^"]*)"'
    return {int(n): set(map(html.unescape, re.findall(marked, line))) for n, line in lines}


def waive(check, where=None):
    dqgate.Gate().waive("pay", check, until="2099-01-01", where=where, reason="known", by="ada")


def test_pages_of_rows_leave_none_out(client, gate_id):
    def numbers(query):
        text = client.get(f"/runs/{gate_id}/rows?{query}").text
        assert "secret.example" not in text
        return [int(n) for n in re.findall(r'scope="row" class="number">(\d+)', text)]

    for check, last in (("", 130), ("positive", 120)):
        found = [n for number in (1, 2, 3) for n in numbers(f"check={check}&page={number}")]
        assert found == list(range(1, last + 1))
    assert numbers("check=coverage_drop") == []


def test_a_token_in_the_address_reaches_no_link(client, gate_id):
    text = client.get(f"/runs/{gate_id}/rows?check=positive&token={TOKEN}").text
    assert 'href="?check=positive&amp;page=2#page"' in text
    assert TOKEN not in text


def test_downloads_are_filtered_masked_and_safe_in_a_spreadsheet(client, gate_id):
    source = client.get(f"/runs/{gate_id}/rows?check=positive").text
    as_csv, parquet, lines = map(client.get, re.findall(r'href="([^"]*/rows\.[^"]*)', source))
    Path("got.parquet").write_bytes(parquet.content)
    table = duckdb.read_parquet("got.parquet")
    tables = [
        list(csv.DictReader(io.StringIO(as_csv.text))),
        [json.loads(line) for line in lines.text.splitlines()],
        [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()],
    ]
    for rows in tables:
        assert [int(row["amount"]) for row in rows] == list(range(-1, -121, -1))
        assert [int(row["dq_row"]) for row in rows] == list(range(1, 121))
        assert {row["email"] for row in rows} == {"***"}
        assert rows[-1]["dq_failed_checks"] == f"positive; {MARKED}"
    assert [rows[1]["note"] for rows in tables] == ["'=1+1", "=1+1", "=1+1"]


def test_each_check_marks_the_cells_that_it_reads():
    run = run_of(
        "id,low,high,day,size,desk / 1,5,4,2026-02-12,1,a / 2,1,2,soon,1,a / 3,1,2,2026-02-12,x,a"
        " / 4,1,2,2026-02-12,1,a / 4,1,2,2026-02-12,1,b / 6,1,2,2026-02-12,1, / 7,1,2,soon,x,z",
        rule("condition", sql="high >= low"),
        rule("unique_key", key="id"),
        rule("not_null", options={"where": "low = 1"}, column="desk"),
        rule("query", sql="SELECT id FROM data WHERE desk = 'z'"),
        columns={"day": "date", "size": "integer"},
    )
    answer = get(run)
    assert marks(answer) == {
        1: {"low", "high"},
        2: {"day"},
        3: {"size"},
        4: {"id"},
        5: {"id"},
        6: {"desk"},
        7: {"day", "size"},
    }
    assert "The report counts 4 unreadable values, and a row can have several" in words(answer)
    assert "Each row must satisfy: high >= low" in words(answer)
    assert 'href="/datasets/pay/check?name=unique_key"' in answer.text
    assert "No cell is marked" in words(get(run, "?check=query"))


def test_a_field_marks_its_record_and_a_renamed_column_its_header():
    rows = [{"id": 1, "Net Amount": -1, "buyer": {"age": 5}}]
    rows.append({"id": 2, "Net Amount": 1, "buyer": {"age": -5}})
    age = rule("range", column="buyer.age", min=0)
    run = run_of(rows, POSITIVE, age, columns={"amount": {"from": "Net Amount"}})
    assert marks(get(run)) == {1: {"Net Amount"}, 2: {"buyer"}}


@pytest.mark.parametrize("source", ["file", "table"])
def test_a_comparison_marks_both_sides_of_only_the_values_that_differ(source):
    truth = [{"id": n, "desk": "a", "amount": 5} for n in (1, 2, 8, 9)]
    check = rule("reconcile", to="truth", key="id", columns=["desk", "amount"])
    if source == "file":
        run = run_of("id,desk,amount / 1,a,6 / 2,b,5 / 3,a,5", check, ref={"truth": truth})
    else:
        run = run_on_a_table([(1, "a", 6), (2, "b", 5), (3, "a", 5)], check, ref={"truth": truth})
    answer = get(run)
    found = marks(answer)
    assert list(found) == [1, 2, 3]
    assert sorted(map(sorted, found.values())) == [
        ["amount", "truth.amount"],
        ["desk", "truth.desk"],
        ["id"],
    ]
    assert "counts 5 violations, which include 2 rows that the batch lacks" in words(answer)


def test_a_jump_marks_the_value_and_the_previous_one_but_not_the_key():
    check = rule("change_from_previous", key="id", column="amount", max_change="10%")
    run_of("id,amount / 1,5 / 2,5", check, day=EARLIER)
    run = run_of("id,amount / 1,5 / 2,50", check)
    assert marks(get(run)) == {2: {"amount", "previous.amount"}}


def test_the_rows_of_repeated_keys_are_explained_beside_the_reports_count():
    run = run_of([{"id": n // 2} for n in range(20)], rule("unique_key", key="id"))
    assert run.report["unique_key"].details["violations"] == 10
    answer = get(run, "?check=unique_key")
    assert len(marks(answer)) == 20
    assert "The report counts 10, as it leaves out the first row of each key" in words(answer)


def test_a_link_from_the_report_explains_repeated_keys_and_tolerated_rows(page):
    rows = [{"id": n // 2, "amount": -1 if n == 0 else 1} for n in range(20)]
    run = run_of(rows, rule("unique_key", key="id"), POSITIVE | {"tolerance": 1})
    with opened(page) as url:
        page.goto(f"{url}/runs/{run.gate_id}")
        assert "10 rows have a repeated key" in page.inner_text("main")
        click(page, "link", "All rows that break unique_key")
        assert page.locator("tbody tr").count() == 20
        assert "The report counts 10, as it leaves out the first row" in page.inner_text("main")
        click(page, "link", "positive 1")
        assert "1 row is within the tolerance of this check" in page.inner_text("main")


def test_a_tolerated_row_is_not_said_to_have_broken_a_check():
    rows = "status,amount / OK,1 / OK,-1 / bad,1 / bad,-1"
    run = run_of(rows, IS_OK, POSITIVE | {"tolerance": 2})
    answer = get(run)
    assert "2 broke a check and 1 is within the tolerance of a check" in words(answer)
    assert marks(answer) == {2: set(), 3: {"status"}, 4: {"status"}}
    assert marks(answer, "tolerated") == {2: {"amount"}, 3: set(), 4: {"amount"}}
    assert "2 rows are within the tolerance of this check" in words(answer)


def test_a_group_within_the_tolerance_is_told_from_one_that_failed():
    check = POSITIVE | {"by": "desk", "tolerance": 1}
    answer = get(run_of("desk,amount / a,-1 / ,-1 / ,-2 / b,-1 / b,1", check))
    assert marks(answer) == {1: set(), 2: {"amount"}, 3: {"amount"}, 4: set()}
    assert "2 broke this check and 2 are within the tolerance" in words(answer)


@pytest.mark.parametrize(
    ("where", "state", "waived", "said"),
    [
        (None, "approved", [1, 2], "2 of 3 rows are covered by a waiver"),
        ("desk < 'c'", "approved", [1, 2], "2 of 3 rows are covered by a waiver"),
        ("desk = 'a'", "quarantined", [1], "1 broke a check and 1 is covered by a waiver"),
        ("desk = 'c'", "quarantined", [], "2 of 3 rows broke a check"),
    ],
)
def test_a_waived_row_is_not_said_to_have_broken_a_check(where, state, waived, said):
    rows = "desk,amount / a,-1 / b,-1 / c,1"
    before = run_of(rows, POSITIVE, day=EARLIER)
    waive("positive", where)
    run = run_of(rows, POSITIVE)
    assert run.state == state
    answer = get(run)
    assert [number for number, cells in marks(answer, "waived").items() if cells] == waived
    assert said in words(answer)
    assert "2 of 3 rows broke a check" in words(get(before))


def test_a_repeated_key_is_waived_only_if_all_its_rows_are():
    rows, check = "id,desk / 1,a / 1,a / 2,a / 2,b", rule("unique_key", key="id")
    run_of(rows, check, day=EARLIER)
    waive("unique_key", "desk = 'a'")
    assert marks(get(run_of(rows, check))) == {1: set(), 2: set(), 3: {"id"}, 4: {"id"}}


def test_kept_rows_say_that_a_waivers_rows_are_not_known():
    rows = [(1, "a", -1), (2, "b", -1)]
    run_on_a_table(rows, POSITIVE, day=EARLIER)
    waive("positive", "desk = 'a'")
    assert "may cover them, but it is not known which" in words(get(run_on_a_table(rows, POSITIVE)))


def test_rows_that_were_kept_without_faults_are_shown_with_no_mark(monkeypatch):
    from dqgate.gate.views import kept_rows

    def save_as_before(evaluation, job, most, folder):
        source = save(evaluation, job, most, folder)
        description = json.loads((folder / "description.json").read_text())
        for name in ("faults", "key", "undecided"):
            del description[name]
        (folder / "description.json").write_text(json.dumps(description))
        rows = duckdb.read_parquet(str(folder / "rows"))
        earlier = [name for name in rows.columns if not name.endswith("faults")]
        rows.select(*earlier).write_parquet(str(folder / "earlier"))
        (folder / "earlier").replace(folder / "rows")
        return source

    save = kept_rows.save_bad_rows
    monkeypatch.setattr(kept_rows, "save_bad_rows", save_as_before)
    tolerant = rule("not_null", options={"tolerance": 1}, column="desk")
    answer = get(run_on_a_table([(1, "a", -1), (2, None, 1)], POSITIVE, tolerant))
    assert marks(answer) == {1: set(), 2: set()}
    assert "1 broke a check and 1 is within the tolerance" in words(answer)


def test_held_rows_lead_to_their_decision_from_the_remainder_too():
    rows = "id,amount / 1,1 / 2,-1 / 3,1"
    remainder = run_of(rows, POSITIVE, publish_to="lake", hold_rows=1)
    answer = get(remainder)
    assert "held back, while the rest of the delivery is published" in words(answer)
    assert f'href="/runs/{remainder.held_gate_id}#decision"' in answer.text
    assert marks(answer) == {2: {"amount"}}
    download = get(remainder, ".csv?check=positive")
    assert download.text == "dq_row,id,amount,dq_failed_checks\n2,2,-1,positive\n"
    assert remainder.held_gate_id in download.headers["Content-Disposition"]
    dqgate.Gate().approve(remainder.held_gate_id, reason="real")
    text = words(get(remainder))
    assert "has been approved" in text
    assert "held back" not in text


def test_a_held_row_shows_which_of_its_violations_is_waived():
    rows = "status,amount / OK,1 / bad,-1 / OK,-1"
    run_of(rows, IS_OK, POSITIVE, day=EARLIER)
    waive("positive")
    answer = get(run_of(rows, IS_OK, POSITIVE, publish_to="lake", hold_rows=1))
    assert (marks(answer), marks(answer, "waived")) == ({2: {"status"}}, {2: {"amount"}})
    assert "counts 2 violations. Only the held rows are listed" in words(answer)


def test_without_a_key_the_columns_that_group_and_order_rows_come_first():
    check = rule("step_change", options={"by": "firm"}, column="close", order_by="n", max_change=1)
    answer = get(run_of("high,low,close,n,firm / 1,1,1,1,a / 1,1,9,2,a", check))
    assert re.findall("<bdi>([^<]*)</bdi></th>", answer.text) == [
        "n",
        "firm",
        "close",
        "high",
        "low",
    ]
    assert marks(answer) == {2: {"close"}}


def test_the_number_in_a_download_takes_no_name_of_the_data():
    run = run_of("DQ_ROW,dq_row_,amount / x,y,1 / x,y,-1", POSITIVE)
    assert json.loads(get(run, ".jsonl").text) == {
        "dq_row__": 2,
        "DQ_ROW": "x",
        "dq_row_": "y",
        "amount": "-1",
        "dq_failed_checks": "positive",
    }


SIGNS = (
    "cell => [...cell.querySelectorAll('.odd')].map(s => getComputedStyle(s, '::before').content)"
)
COPY = "cell => { getSelection().selectAllChildren(cell); return getSelection().toString() }"


def test_odd_spaces_can_be_seen_and_a_copy_gives_the_value(page):
    signs = {
        "OK ": ['"␣"'],
        " OK": ['"␣"'],
        "O  K": ['"␣␣"'],
        "O\tK": ['"→"'],
        "O\nK": ['"↵"'],
        "O\xa0K": [r'"\\xa0"'],
        "O K": [],
    }
    run = run_of(
        [{"status": value} for value in [*signs, ""]], IS_OK, rule("not_null", column="status")
    )
    with opened(page) as url:
        page.goto(f"{url}/runs/{run.gate_id}/rows")
        assert "status must be one of: OK" in page.inner_text("main")
        *cells, empty = page.locator("td.fault").all()
        assert {cell.evaluate(COPY): cell.evaluate(SIGNS) for cell in cells} == signs
        assert "empty text" in empty.inner_text()
        assert page.locator(".odd").first.bounding_box()["width"] > 4
        assert page.get_by_role("cell", name="At fault").count() == len(signs) + 1
        assert "✕" in page.evaluate(
            "getComputedStyle(document.querySelector('mark'), '::before').content"
        )


def test_a_phone_shows_the_bad_cell_and_the_key_without_scrolling(page):
    row = {f"column{n}": "some text" for n in range(30)} | {"id": "first", "status": "OK "}
    run = run_of([row], IS_OK, rule("unique_key", key="id"))
    page.set_viewport_size(PHONE)
    with opened(page) as url:
        page.goto(f"{url}/runs/{run.gate_id}/rows")
        for cell in (page.locator("mark"), page.locator("td", has_text="first")):
            box = cell.bounding_box()
            assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]
        assert_sound(page)
        assert not page.locator("td").last.is_visible()
        page.get_by_label("Show all 32 columns").check()
        assert page.locator("td").last.is_visible()
        assert_sound(page)


def test_a_long_cell_wraps_and_its_cut_is_marked(page):
    long = "word " * 100 + "x" * 2500
    run = run_of([{"status": long, "note": "y" * 500}], IS_OK)
    with opened(page) as url:
        page.goto(f"{url}/runs/{run.gate_id}/rows")
        assert page.locator("table").bounding_box()["width"] < 1200
        [cut] = page.locator(".cut").all_inner_texts()
        assert "2,500 more characters in the downloads" in cut
        assert page.locator(".odd").count() == 0  # The space before the cut ends no value.
    assert json.loads(get(run, ".jsonl").text)["status"] == long


def test_joiners_print_as_themselves_and_each_cell_has_its_own_direction(page):
    shown = {
        f"{PERSIAN}!": f"{PERSIAN}!",
        FAMILY: FAMILY,
        "O\u200cK": r"O\u200cK",
        "\u202eKO": r"\u202eKO",
        "OK\r": r"OK\r",
    }
    run = run_of([{"status": value} for value in shown], IS_OK)
    with opened(page) as url:
        page.goto(f"{url}/runs/{run.gate_id}/rows")
        assert [cell.evaluate(COPY) for cell in page.locator("td.fault").all()] == [*shown.values()]
        direction = "text => getComputedStyle(text).direction"
        persian, _, latin, *_ = page.locator("td.fault bdi").all()
        assert [persian.evaluate(direction), latin.evaluate(direction)] == ["rtl", "ltr"]
        page.goto(f"{url}/runs/{run.gate_id}")
        assert PERSIAN in page.inner_text("main")
        assert FAMILY in page.inner_text("main")

"""`dqgate lint` without an argument checks the whole project."""

import json
from pathlib import Path

import pytest

from support import rule, suite, write

SOUND = """\
ledger: ${LEDGER_URL}
notify:
  team: {slack: "${SLACK_URL}", timeout: "${PATIENCE}"}
datasets:
  prices:
    data: ${ROOT}/prices/{as_of}.csv
    suite: prices
    vars: {least: 5}
    ref: {Vendor: "dataset:orders", days: "previous:prices:5"}
    publish_to: ${LAKE}/prices
    cadence: ${CADENCE}
    starts: 2026-01-01
    notify: [team]
  orders:
    data: ${WAREHOUSE_URL}
    table: staging.orders
    where: hour = $as_of_time AND region = $part
    suite: eod_prices
    cadence: hourly
    parts: [us, eu]
    publish_to: ${LAKE}/prices_2
  events:
    data: "events/{as_of:%Y-%m-%d/%H}/{part}.jsonl"
    suite: ${EVENTS_SUITE:-macro}
    cadence: hourly
    parts: [us, eu]
    depends_on: [prices, {dataset: orders, max_age: 7d}]
  later:
  rates: {data: "${URL}#fx.rates", suite: macro, ref: {pairs: "table:pairs"}}
"""


@pytest.fixture
def lint(cli):
    """Lints a project that has the suite `prices`, which extends `base`."""
    write("dq/suites/base.yaml", "vars: {least: 1}\n")
    checks = rule("row_count", min="$least"), rule("reference", column="id", to="vendor")
    write("dq/suites/prices.yaml", json.dumps(suite(*checks, extends="base")))

    def call(text):
        write("dqgate.yaml", text)
        done = cli("lint", "--json")
        found = json.loads(done.out)
        assert (done.code, found["ok"]) == ((2, False) if found["errors"] else (0, True))
        assert done.err == ""
        return found

    return call


def test_a_sound_project_needs_no_variable_no_data_and_no_store(lint):
    found = lint(SOUND)
    assert (found["errors"], found["warnings"]) == ([], [])
    assert found["datasets"] == ["prices", "orders", "events", "later", "rates"]
    assert found["suites"] == ["dq/suites/prices.yaml", "builtin:eod_prices", "builtin:macro"]
    assert found["notes"] == [
        "dqgate.yaml:3:33: not checked, as it needs the variable PATIENCE",
        "dqgate.yaml:11:5: not checked, as it needs the variable CADENCE",
    ]
    assert sorted(path.name for path in Path().iterdir()) == ["dq", "dqgate.yaml"]


FAULTS = [  # what is replaced in the sound project and by what, the fault's line, and its words
    ("ledger:", "leger:", 1, "unknown key 'leger'. Did you mean 'ledger'?"),
    ('{slack: "${SLACK_URL}", timeout: "${PATIENCE}"}', "{}", 3, "one of webhook, slack"),
    ("least: 5", "lest: 5", 8, "declares no variable 'lest'"),
    ("Vendor:", "other:", 9, "the suite reads vendor in reference, and prices has no such `ref`"),
    ("dataset:orders", "dataset:order", 9, "names 'order', which is not listed. Did you mean"),
    ("previous:prices:5", "previous:price:5", 9, "names 'price', which is not listed"),
    ("starts: 2026-01-01", "depends_on: events", 12, "cycle: prices -> events -> prices"),
    ("notify: [team]", "notify: [tea]", 13, "notifies 'tea', which is no channel"),
    ("${WAREHOUSE_URL}", "orders.csv", 16, "`table` needs a database"),
    ("hour = $", "hour = = $", 17, "where: "),
    ("suite: eod_prices", "suite: eod_price", 18, "no suite named 'eod_price'"),
    ("prices_2", "prices/", 21, "the target of orders is also that of prices"),
    ("%Y-%m-%d/%H", "%Y-%m-%d", 23, "periods of one day would get the same data"),
    ("/{part}.jsonl", ".jsonl", 26, "each part would get the same data"),
    ("dataset: orders,", "dataset: oders,", 27, "depends on 'oders', which is not listed"),
    ("  later:\n", "  later:\n    due: noon\n    owner: ${A:b}\n", 29, "write a time such as"),
]


def test_all_faults_are_reported_at_once_each_with_its_line(lint):
    text = SOUND
    for old, new, _, _ in FAULTS:
        assert text.count(old) == 1
        text = text.replace(old, new)
    errors = lint(text)["errors"]
    second_faults = [("", "", 21, "cannot be combined with"), ("", "", 30, "only ${NAME} and")]
    for _, _, line, words in [*FAULTS, *second_faults]:
        [error] = [error for error in errors if words in error]
        assert error.startswith(f"dqgate.yaml:{line}:")
    assert len(errors) == len(FAULTS) + len(second_faults)


@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ("data: 'a/{part}.csv', suite: macro", "errors", "{part} needs `parts`"),
        ("data: 'a/{as_of:%H}.csv', suite: macro", "errors", "needs a `cadence` such as hourly"),
        ("data: '{as_of:%F/%H}', suite: macro, cadence: every 15m", "errors", "%H%M"),
        ("data: latest.csv, suite: macro, cadence: hourly", "warnings", "the same data"),
        ("data: 'a/{date}.csv', suite: macro", "warnings", "only {as_of}"),
        ("data: 'postgresql://me:hunter2@db/x', suite: macro", "errors", "needs a `table`"),
        (
            "data: 'postgresql://me:hunter2@db/x#a', table: b, suite: macro",
            "errors",
            "drop `table`",
        ),
        ("data: a.csv, suite: macro, ref: {b: 'table:b'}", "errors", "`data` is no database"),
        ("ownr: '${ME}'", "errors", "Did you mean 'owner'"),
        ("data: a.csv", "errors", "needs a `suite`"),
        ("table: t", "warnings", "`table` needs a database"),
        ("table: t, query: q, data: 'sqlite:///a.db', suite: macro", "errors", "not both"),
        ("suite: prices", "warnings", "has no such `ref`"),
        ("suite: prices, ref: {vendor: v}, vars: {least: many}", "errors", "given for least"),
        ("ref: {b: 'previous:one:0'}", "errors", "previous:ID:5"),
        ("starts: 2026-01-01", "warnings", "no effect without a `cadence`"),
        ("publish_to: 'lake/{as_of}'", "errors", "takes no placeholder"),
        ("data: a.csv, suite: macro, where: a > 1, publish_to: out", "errors", "every row"),
        ("data: a.csv, suite: macro, where: a = $part", "errors", "$part needs `parts`"),
        ("data: a.csv, suite: macro, where: a = $as_of_time", "errors", "such as hourly"),
        ("data: a.csv, suite: macro, where: \"a = '{as_of}'\"", "errors", "Use $as_of"),
        ("depends_on: one", "errors", "cycle: one -> one"),
        ("publish_to: ./lake/two/../", "errors", "holds, or lies within,"),
    ],
)
def test_one_fault_gives_one_finding(lint, settings, kind, words):
    other = "two: {suite: prices, ref: {vendor: v}, publish_to: lake/two}"
    found = lint(f"datasets:\n  {other}\n  one: {{{settings}}}\n")
    [finding] = found["errors"] + found["warnings"]
    assert found[kind] == [finding] and finding.startswith("dqgate.yaml:3:")
    assert words in finding and "hunter2" not in finding


@pytest.mark.parametrize(
    "text", ["datasets: {", "- a", "datasets: [a]", "datasets: {a: b}", "datasets: {a b: {}}"]
)
def test_a_file_of_the_wrong_shape_is_a_finding(lint, text):
    [error] = lint(text)["errors"]
    assert error.startswith("dqgate.yaml:1:")


def test_suites_that_no_dataset_names_are_checked_too(lint, cli, monkeypatch):
    write("dq/suites/old.yml", json.dumps(suite(rule("not_nul", column="a"))))
    found = lint("")
    assert found["warnings"] == [
        "dq/suites/old.yml: no dataset names this suite",
        "dq/suites/prices.yaml: no dataset names this suite",
    ]
    monkeypatch.chdir("dq")
    done = cli("lint")
    assert (done.code, done.out) == (2, "not ok  0 datasets, 2 suites, 1 error, 2 warnings\n")
    assert done.err.startswith("error: suites/old.yml:1:") and "not_null" in done.err


def test_without_a_project_it_exits_2(cli):
    done = cli("lint")
    assert done.code == 2 and "there is no dqgate.yaml" in done.err


def test_each_other_command_gives_the_line_of_each_cycle_and_unknown_upstream(cli):
    entries = {"a": "b", "b": "a", "c": "[c, e]"}
    lines = [f"  {name}: {{depends_on: {upstream}}}" for name, upstream in entries.items()]
    write("dqgate.yaml", "\n".join(["datasets:", *lines]))
    done = cli("status")
    assert done.code == 2
    assert "dqgate.yaml:2:7: `depends_on` has a cycle: a -> b -> a" in done.err
    assert "dqgate.yaml:4:20: `depends_on` has a cycle: c -> c" in done.err
    assert "dqgate.yaml:4:23: c depends on 'e'" in done.err


def test_the_earlier_partitions_need_no_ref(lint):
    stale = rule("unchanged", key="id", columns="close", partitions=4)
    write("dq/suites/prices.yaml", json.dumps(suite(stale, extends="base")))
    assert lint("datasets: {prices: {data: 'in/{as_of}.csv', suite: prices}}")["errors"] == []


def test_where_may_use_a_variable_of_the_suite(lint):
    own = "suite: prices, ref: {vendor: v}, where: id > $least"
    assert lint(f"datasets: {{prices: {{data: in.csv, {own}}}}}")["errors"] == []

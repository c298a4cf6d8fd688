"""`dqgate demo` tells its story through the real gate, and keeps to its own folder."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest

import dqgate
from dqgate.cli.commands import demo as command
from dqgate.demo import Demo, build
from dqgate.errors import RunError
from support import write

pytestmark = pytest.mark.long

NOW = "2026-07-13T12:30Z"  # a Monday
# The state, the verdict and the first failed check of each partition, and how often those occur.
STORY = {
    ("prices", "released", "PASS", None): 12,
    ("prices", "rejected", "FAIL", "readable"): 1,
    ("prices", "never arrived", None, None): 1,
    ("prices", "approved", "FAIL", "high_ge_low"): 1,
    ("prices", "released", "WARN", "coverage_drop"): 1,
    ("prices", "released", "WARN", "total_volume"): 1,
    ("prices", "approved", "FAIL", "close_present"): 1,
    ("prices", "quarantined", "FAIL", "valid_values"): 1,
    ("features", "released", "PASS", None): 4,
    ("features", "quarantined", "FAIL", "upstream_released"): 1,
    ("events", "released", "PASS", None): 28,
    ("events", "quarantined", "FAIL", "session_present"): 24,
    ("orders", "released", "PASS", None): 3,
    ("orders", "released", "WARN", "rows_held"): 1,
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("demo"), datetime.fromisoformat(NOW))


@pytest.fixture
def demo(built, monkeypatch):
    """The sample project as the working directory. Tests only read it."""
    monkeypatch.chdir(built.folder)
    return built


def status(cli, *flags):
    lines = json.loads(cli("status", "--json", "--last", 60, *flags).out)
    return [line for line in lines if line["state"] not in ("closed", "due")]


def story_of(lines):
    return Counter(
        (x["dataset_id"], x["state"], x["quality_status"], next(iter(x["failed_checks"]), None))
        for x in lines
    )


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return {row["symbol"]: row for row in csv.DictReader(file)}


def test_status_tells_the_story(demo, cli):
    lines = status(cli, "--now", NOW)
    assert story_of(lines) == STORY
    assert [line["gate_id"] for line in lines if line["stale"]] == [demo.runs["stale"]]
    newest = {line["dataset_id"]: line.get("as_of_time", line["as_of_date"]) for line in lines}
    assert newest == {
        "prices": "2026-07-10",
        "features": "2026-07-10",
        "events": "2026-07-13T11:00:00Z",
        "orders": "2026-07-12",
    }


def test_the_project_passes_lint_and_audit(demo, cli):
    assert cli("lint") == (0, "ok  4 datasets, 4 suites\n", "")
    audit = cli("audit", "--from", "2026-06-01", "--to", "2026-07-31", "--json")
    assert audit.code == 0
    deciders = {entry["by"] for entry in json.loads(audit.out)}
    assert deciders == {None, "risk-desk", "market-data"}


@pytest.mark.parametrize(
    ("name", "flags", "code"),
    [
        ("released", [], 0),
        ("approved", [], 0),
        ("waived", [], 0),
        ("remainder", [], 0),
        ("stale", [], 0),
        ("stale", ["--strict"], 1),
        ("rejected", [], 1),
        ("quarantined", [], 1),
        ("upstream_blocked", [], 1),
    ],
)
def test_verify_says_what_consumers_get(demo, cli, name, flags, code):
    contract = dqgate.Gate().show(demo.runs[name]).contract
    day = ["--dataset", contract["dataset_id"], "--as-of", contract["as_of_date"]]
    assert cli("verify", *day, *flags).code == code


def test_the_newest_prices_have_bad_cells_of_several_kinds(demo):
    report = dqgate.Gate().show(demo.runs["quarantined"]).report
    assert report["close_positive"].details["samples"][0]["close"] < 0
    assert report["valid_values"].details["samples"][0]["volume"] == "12O400"
    assert report["status_known"].details["samples"][0]["status"] == "OK "
    assert len(report["unique_key"].details["samples"]) == 2


def test_one_alarm_is_accepted_and_one_is_open(demo, cli):
    lost = cli("show", demo.runs["lost_symbols"]).out
    assert "130 distinct symbol, 200 on" in lost
    assert "accepted once by market-data" in lost
    assert "dqgate accept" in cli("show", demo.runs["alarm"]).out


def test_the_restated_day_has_changed_added_and_removed_rows(demo):
    before, after = (
        rows_of(next(demo.store.glob(f"snapshots/prices/*/{demo.runs[name]}/data/*.csv")))
        for name in ("replaced", "restated")
    )
    changed = [symbol for symbol in before.keys() & after.keys() if before[symbol] != after[symbol]]
    assert (len(changed), len(after.keys() - before), len(before.keys() - after)) == (3, 2, 2)


def test_held_rows_await_a_decision_and_their_addresses_are_masked(demo, cli):
    shown = cli("show", demo.runs["held"], "--json").out
    assert (json.loads(shown)["state"], "example.com" in shown) == ("held", False)
    rows = csv.DictReader(cli("rows", demo.runs["held"]).out.splitlines())
    assert [row["city"] for row in rows] == ["تهران", "東京", "Αθήνα"]


def test_a_copy_works_without_the_original(built, cli, monkeypatch):
    shutil.copytree(built.folder, "moved")
    aside = built.folder.rename(built.folder.with_name("aside"))
    try:
        monkeypatch.chdir("moved")
        assert cli("approve", built.runs["quarantined"], "--reason", "Checked").code == 0
        assert Path("lake/prices/as_of_date=2026-07-10/2026-07-10.csv").is_file()
        assert cli("audit", "--from", "2026-06-01", "--to", "2026-07-31").code == 0
        assert not built.folder.exists()
    finally:
        aside.rename(built.folder)


@pytest.mark.parametrize(
    "now",
    [
        pytest.param("2027-01-01T00:10Z", id="New Year, with the old year still in New York"),
        pytest.param("2026-10-25T22:59Z", id="the end of a Sunday of 25 hours in Berlin"),
        pytest.param("2027-03-28T09:00+05:45", id="Easter, with 23 hours in Berlin"),
        pytest.param("2029-01-25T15:00Z", id="after three holidays on Mondays"),
    ],
)
def test_the_story_is_the_same_on_any_day(now, cli, monkeypatch):
    monkeypatch.chdir(build("demo", datetime.fromisoformat(now)).folder)
    assert story_of(status(cli, "--now", now)) == STORY


def test_it_leaves_a_real_project_alone_and_says_what_works(cli, monkeypatch):
    """The folder is inside a project, and the environment names that project's store and ledger."""
    write("dqgate.yaml", "store: real\ndatasets: {prices: {approvers: [nobody]}}\n")
    monkeypatch.setenv("DQGATE_STORE", str(Path("real").absolute()))
    monkeypatch.setenv("DQGATE_LEDGER", f"sqlite:///{Path('real.sqlite').absolute()}")
    name = "-it's 100%41 [new]?"
    done = cli("demo", "--json", "--", name)
    assert (done.code, sorted(path.name for path in Path().iterdir())) == (0, [name, "dqgate.yaml"])
    assert "unset DQGATE_STORE and DQGATE_LEDGER" in done.err
    result = json.loads(done.out)
    assert result["folder"] == str(Path(name).absolute())

    typed = result["next"].replace("dqgate serve", f"{sys.executable} -m dqgate status prices")
    shown = subprocess.run(typed, shell=True, capture_output=True, text=True).stdout
    assert result["runs"]["quarantined"] in shown
    assert "\n  waiver w" in shown


@pytest.mark.parametrize("has_web", [True, False])
def test_it_ends_with_how_to_serve_it(cli, monkeypatch, has_web):
    monkeypatch.setattr("dqgate.demo.build", lambda folder, progress: Demo(Path(folder), {}))
    monkeypatch.setattr(command, "find_spec", lambda name: has_web)
    done = cli("demo")
    assert done.out.endswith("\n  cd dqgate-demo && dqgate serve\n")
    assert ("pip install '.[web]'" in done.out) is not has_web


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("used", "is not empty"),
        (".", "is not empty"),
        ("used/.hidden", "is not a folder"),
        ("dangling", "is not a folder"),
        ("no/such", "there is no folder"),
        ("", "DIR is empty"),
    ],
)
def test_it_refuses_all_but_a_new_or_empty_folder(cli, folder, message):
    write("used/.hidden", "mine")
    Path("dangling").symlink_to("nowhere")
    done = cli("demo", folder)
    assert (done.code, message in done.err) == (2, True)
    assert sorted(map(str, Path().rglob("*"))) == ["dangling", "used", "used/.hidden"]
    assert Path("used/.hidden").read_text() == "mine"


@pytest.mark.parametrize("existed", [True, False])
def test_a_failure_leaves_the_folder_as_it_was(tmp_path, existed):
    def fail_after_two_steps(step, done, total):
        if done == 2:
            assert any(Path("lake/prices").iterdir())
            raise RunError("the disk is full")

    if existed:
        Path("demo").mkdir()
    with pytest.raises(RunError, match="the disk is full"):
        build("demo", progress=fail_after_two_steps)
    assert Path.cwd() == tmp_path
    assert list(Path().rglob("*")) == ([Path("demo")] if existed else [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_nothing(number):
    with subprocess.Popen([sys.executable, "-m", "dqgate", "demo"]) as process:
        while process.poll() is None and not Path("dqgate-demo/lake").exists():
            time.sleep(0.05)
        process.send_signal(number)
    assert (process.returncode, list(Path().iterdir())) == (128 + number, [])

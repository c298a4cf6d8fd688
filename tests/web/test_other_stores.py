"""The site on a PostgreSQL ledger, on a store in S3, and with runs on PostgreSQL tables."""

import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

import dqgate
from databases import PASSWORD
from gating import free_port
from site_client import Visitor
from support import rule, suite, write

pytestmark = pytest.mark.long

HOUR = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) - timedelta(hours=1)
DAYS = [str(HOUR.date() - timedelta(age)) for age in range(18, 0, -1)]
RESTATED, SHRUNK, WAIVED, APPROVED, REJECTED = DAYS[9:14]
OUTAGE, LATER = DAYS[14:16], DAYS[16:]
GOOD, CORRECTED = [1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6.01]
BAD, BAD_IN_S1 = [-1, 2, 3, 4, 5, 6], [1, -2, 3, 4, 5, 6]
POSITIVE = rule("close_positive")
KEY = rule("unique_key", key=["symbol"])
WARNINGS = [rule("coverage_drop", column="symbol"), rule("anomaly", "total", sql="sum(close)")]
REASON = "The vendor has confirmed it"
DIRECT_READERS = "cannot stop one that reads the input directly"
KINDS_OF_PAGE = {
    *("/", "/queue", "/runs", "/runs/ID", "/runs/ID/changes", "/runs/ID/lost", "/runs/ID/lost.csv"),
    *("/datasets/prices", "/datasets/prices/check", "/datasets/events", "/datasets/events/date"),
    *("/waivers", "/waivers/new", "/waivers/ID"),
}


class Files:
    """Batches in CSV files, published to a folder of a file system."""

    publishes = keeps_bad_rows = True

    def __init__(self, files, lake, **settings):
        self.files, self.lake, self.settings = files, lake, settings

    def dataset(self, name, partition_column):
        return {"data": "batch.csv", "publish_to": f"{self.lake}/{name}"}

    def stage(self, rows):
        lines = [("day", "hour", "region", "symbol", "close"), *rows]
        write("batch.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))

    def published(self, dataset, day):
        paths = self.files.find(f"{self.lake}/{dataset}/as_of_date={day}")
        texts = [self.files.cat(path).decode() for path in paths if path.endswith(".csv")]
        return [float(row["close"]) for text in texts for row in csv.DictReader(io.StringIO(text))]


class Tables:
    """Batches in a staging table. Unless `publishes` is set, the gate only marks them."""

    def __init__(self, url, publishes=False, keep_rows=None):
        self.url, self.publishes, self.keep_rows = url, publishes, keep_rows
        self.keeps_bad_rows = bool(publishes or keep_rows)
        self.settings = {}
        columns = "day date, hour timestamptz, region text, symbol text, close double precision"
        for name in ("staging", "prices", "features", "orders", "events"):
            execute(url, f"CREATE TABLE {name} ({columns})")

    def dataset(self, name, partition_column):
        settings = {"data": self.url, "table": "staging"}
        if self.publishes:
            return settings | {"publish_to": f"table:{name}", "partition_column": partition_column}
        return settings | ({"keep_rows": self.keep_rows} if self.keep_rows else {})

    def stage(self, rows):
        values = ", ".join(map(str, rows))
        execute(self.url, f"DELETE FROM staging; INSERT INTO staging VALUES {values}")

    def published(self, dataset, day):
        query = f"SELECT close FROM {dataset} WHERE day = '{day}' ORDER BY symbol"
        return [close for (close,) in execute(self.url, query)]


def execute(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def shut(url):
    """Drops a database's connections, and makes it refuse new ones."""
    server, _, name = url.rpartition("/")
    execute(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    sessions = f"pg_stat_activity WHERE datname = '{name}'"
    execute(f"{server}/postgres", f"SELECT pg_terminate_backend(pid, 5000) FROM {sessions}")


def reopen(url):
    server, _, name = url.rpartition("/")
    execute(f"{server}/postgres", f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


class Project:
    """Four datasets in one kind of storage, and their gate."""

    def __init__(self, storage):
        self.storage = storage
        own_settings = {
            "prices": {"suite": "prices.yaml"},
            "features": {"depends_on": ["prices"]},
            "orders": {"hold_rows": 1} if storage.publishes else {},
            "events": {"cadence": "hourly", "parts": ["eu", "us"]},
        }
        datasets = {}
        for name, own in own_settings.items():
            columns = ["day", "hour", "region"] if name == "events" else ["day"]
            datasets[name] = {"suite": "plain.yaml", **storage.dataset(name, columns), **own}
        write("dqgate.yaml", json.dumps({"datasets": datasets, **storage.settings}))
        write("plain.yaml", json.dumps(suite(POSITIVE)))
        write("prices.yaml", json.dumps(suite(POSITIVE, KEY, *WARNINGS)))
        self.gate = dqgate.Gate()

    def deliver(self, dataset, as_of, closes, part=None):
        hour = as_of if part else f"{as_of}T00:00:00+00:00"
        rows = [(as_of[:10], hour, part or "eu", f"S{n}", close) for n, close in enumerate(closes)]
        self.storage.stage(rows)
        return self.gate.run(dataset=dataset, as_of=as_of, part=part)

    def assert_consumers_get(self, run, closes):
        """Asks `verify`, and reads the target without dqgate. Without `closes` it is blocked."""
        dataset, day = run.contract["dataset_id"], run.contract["as_of_date"]
        if closes:
            assert self.gate.verify(dataset=dataset, as_of=day).gate_id == run.gate_id
        else:
            with pytest.raises(dqgate.Blocked):
                self.gate.verify(dataset=dataset, as_of=day)
        assert self.storage.published(dataset, day) == (closes if self.storage.publishes else [])


@pytest.fixture
def project(request, postgres):
    import fsspec

    pytest.importorskip("fastapi")
    match request.param:
        case "ledger":
            storage = Files(fsspec.filesystem("file"), Path("lake").resolve(), ledger=postgres())
        case "bucket":
            files, url = request.getfixturevalue("bucket")
            storage = Files(files, f"{url}/lake", store=f"{url}/store", ledger=postgres())
        case "marked table":
            storage = Tables(postgres())
        case "kept rows":
            storage = Tables(postgres(), keep_rows=10)
        case "target table":
            storage = Tables(postgres(), publishes=True)
    return Project(storage)


def on(*kinds):
    return pytest.mark.parametrize("project", kinds, indirect=True)


def record_history(project):
    deliver, runs = project.deliver, SimpleNamespace()
    for number, day in enumerate(DAYS[:9]):
        deliver("prices", day, [*GOOD[:-1], 6 + number % 3 / 100])
    runs.replaced = deliver("prices", RESTATED, GOOD)
    runs.stale = deliver("features", RESTATED, GOOD)
    runs.restated = deliver("prices", RESTATED, CORRECTED)
    runs.shrunk = deliver("prices", SHRUNK, GOOD[:2])
    dates = {"start": WAIVED, "until": WAIVED}
    project.gate.waive("prices", "close_positive", where="symbol = 'S1'", reason="Halted", **dates)
    assert deliver("prices", WAIVED, BAD_IN_S1).state == "approved"
    runs.failed = {day: deliver("prices", day, BAD) for day in (APPROVED, REJECTED, *OUTAGE)}
    runs.orders = deliver("orders", APPROVED, BAD)
    deliver("events", HOUR.isoformat(), GOOD, "eu")
    deliver("events", HOUR.isoformat(), BAD, "us")
    return runs


def page_of(visitor, run):
    return visitor.open(f"/runs/{run.gate_id}")


def follow_every_link(visitor, project, runs):
    pages = {}
    for page, linked_from in visitor.crawl():
        assert page.status == 200, f"{linked_from} links to {page.url}: {page.text}"
        assert page.answer.content, page.url
        # A queue or an hour may be empty, but the page of one cause or check may not.
        if re.search("[?&](cause|check|name)=", page.url):
            assert "card empty" not in page.source, f"{linked_from} links to {page.url}"
        assert PASSWORD.encode() not in page.answer.content, page.url
        pages[page.url.removeprefix("http://localhost")] = page.text
    reached = {re.sub(r"w?[0-9a-f]{8}", "ID", urlsplit(address).path) for address in pages}
    assert reached >= KINDS_OF_PAGE
    assert ("/runs/ID/rows.csv" in reached) == project.storage.keeps_bad_rows

    assert "S2S3S4S5" in pages[f"/runs/{runs.shrunk.gate_id}/lost?check=coverage_drop"]
    assert f"features {RESTATED}" in pages["/queue?show=stale"]
    changes = pages[f"/runs/{runs.restated.gate_id}/changes"]
    assert ("S5 6 → 6.01" if project.storage.publishes else "kept no copy") in changes
    failed = runs.failed[APPROVED].gate_id
    if project.storage.keeps_bad_rows:
        assert "At fault: -1" in pages[f"/runs/{failed}/rows"]
    else:
        assert "give the dataset keep_rows" in visitor.open(f"/runs/{failed}/rows").text


def approve_and_reject(visitor, project, runs):
    approved, rejected = runs.failed[APPROVED], runs.failed[REJECTED]
    project.assert_consumers_get(approved, [])
    page = page_of(visitor, approved)
    assert (DIRECT_READERS in page.text) != project.storage.publishes
    assert "consumers get all 6 rows of this run" in page.text
    assert ("They are published to" in page.text) == project.storage.publishes
    assert ("Nothing is copied" in page.text) != project.storage.publishes
    assert "Consumers get this run" in page.press("Approve", reason=REASON).text
    project.assert_consumers_get(approved, BAD)

    asked = page_of(visitor, rejected).press("Reject…", reason=REASON)
    assert "Afterwards, consumers get no data" in asked.text
    assert "REJECTED" in asked.press("Reject 1 run for good", reason=REASON).text
    project.assert_consumers_get(rejected, [])


def approve_many(visitor, project, runs):
    outage = [runs.failed[day] for day in OUTAGE]
    queue, gate_ids = visitor.open("/queue?dataset=prices"), [run.gate_id for run in outage]
    asked = queue.press("Reject…", tick=gate_ids, reason=REASON)
    assert ("the input stays readable" in asked.text) != project.storage.publishes
    asked = queue.press("Approve…", tick=gate_ids, reason=REASON)
    assert asked.text.count("all 6 rows, bad ones included") == 2
    assert "Approved 2 runs" in asked.press("Approve 2 runs", reason=REASON).text
    for run in outage:
        project.assert_consumers_get(run, BAD)


def release_held_rows(visitor, project, runs):
    project.assert_consumers_get(runs.orders, BAD[1:])
    held = project.gate.show(runs.orders.held_gate_id)
    page = page_of(visitor, held)
    promise = f"all 6 rows of this run, bad ones included, in place of run {runs.orders.gate_id}"
    assert promise in page.text
    page.press("Release the held rows", reason=REASON)
    project.assert_consumers_get(held, BAD)


def accept_the_alarm(visitor, project, runs):
    queue = visitor.open("/queue?show=alarms&dataset=prices")
    alarm = f"{runs.shrunk.gate_id}:total"
    after = queue.press("Accept", tick=[alarm], reason=REASON)
    assert "Accepted 1 alarm" in after.text
    assert alarm not in after.source
    project.assert_consumers_get(runs.shrunk, GOOD[:2])


def revoke(visitor, project, runs):
    page = page_of(visitor, runs.restated)
    if project.storage.publishes:
        assert f"an earlier run comes back. Consumers get run {runs.replaced.gate_id}" in page.text
        page.press("Revoke", reason=REASON)
        project.assert_consumers_get(runs.replaced, GOOD)
        page = page_of(visitor, runs.replaced)
        assert f"features {RESTATED}: no data" in page.text
    assert "Afterwards, consumers get no data" in page.text
    assert ("The data is deleted from" in page.text) == project.storage.publishes
    assert (DIRECT_READERS in page.text) != project.storage.publishes
    after = page.press("Revoke", reason=REASON)
    project.assert_consumers_get(runs.replaced, [])
    assert "REVOKED" in after.text
    assert (DIRECT_READERS in after.text) != project.storage.publishes
    if project.storage.publishes:
        project.assert_consumers_get(runs.stale, [])


def waive_and_end(visitor, project, runs):
    form = visitor.open(f"/waivers/new?run={runs.failed[REJECTED].gate_id}&check=close_positive")
    waiver = form.press("Grant the waiver", where="symbol = 'S0'", reason=REASON)
    assert "The waiver is granted" in waiver.text
    covered = project.deliver("prices", LATER[0], BAD)
    assert "The waiver has ended" in waiver.press("End the waiver", reason=REASON).text
    project.assert_consumers_get(covered, BAD)
    project.assert_consumers_get(project.deliver("prices", LATER[1], BAD), [])


@on("ledger", "bucket", "marked table", "kept rows", "target table")
def test_every_link_leads_on_and_each_decision_does_what_its_page_says(project):
    runs = record_history(project)
    with Visitor() as visitor:
        follow_every_link(visitor, project, runs)
        approve_and_reject(visitor, project, runs)
        approve_many(visitor, project, runs)
        if project.storage.publishes:
            release_held_rows(visitor, project, runs)
        accept_the_alarm(visitor, project, runs)
        revoke(visitor, project, runs)
        waive_and_end(visitor, project, runs)


def assert_says(page, status, cause):
    assert (page.status, cause in page.text) == (status, True), f"{page.url}: {page.text}"
    assert PASSWORD not in page.source
    assert "Traceback" not in page.source


def test_a_ledger_on_a_closed_port_is_named_without_its_password():
    ledger = f"postgresql://dq:{PASSWORD}@127.0.0.1:{free_port()}/ledger"
    with Visitor(dqgate.Gate(ledger=ledger)) as visitor:
        for address in ("/", "/queue", "/runs", "/runs/0123abcd", "/waivers", "/datasets/prices"):
            assert_says(visitor.open(address), 503, "Cannot use the ledger")


@on("ledger")
def test_a_reason_outlasts_an_outage_of_the_ledger(project):
    run, ledger = project.deliver("prices", APPROVED, BAD), project.storage.settings["ledger"]
    with Visitor() as visitor:
        page = page_of(visitor, run)
        shut(ledger)
        refused = page.press("Approve", reason=REASON)
        assert_says(refused, 503, "Cannot use the ledger")
        reopen(ledger)
        project.assert_consumers_get(run, [])
        page = refused.press("Back to the form")
        assert REASON in page.text
        page.press("Approve", reason=REASON)
    project.assert_consumers_get(run, BAD)


@on("bucket")
def test_an_unreachable_bucket_is_named_as_the_cause_and_nothing_is_approved(project, monkeypatch):
    import s3fs

    project.deliver("prices", APPROVED, GOOD)
    run = project.deliver("prices", APPROVED, BAD)
    with Visitor() as visitor, monkeypatch.context() as patch:
        page = page_of(visitor, run)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
        patch.setenv("AWS_MAX_ATTEMPTS", "1")  # The client's own retries take several seconds.
        s3fs.S3FileSystem.clear_instance_cache()
        of_run = [f"/runs/{run.gate_id}{end}" for end in ("", "/rows", "/changes")]
        for address in ("/", "/queue", "/datasets/prices", *of_run):
            assert_says(visitor.open(address), 503, "Cannot read s3://")
        assert_says(page.press("Approve", reason=REASON), 503, REASON)
    s3fs.S3FileSystem.clear_instance_cache()
    assert project.gate.show(run.gate_id).state == "quarantined"
    assert project.storage.published("prices", APPROVED) == GOOD


@on("target table")
def test_a_table_that_cannot_be_reached_is_not_said_to_be_changed(project):
    released = project.deliver("prices", RESTATED, GOOD)
    failed = project.deliver("prices", APPROVED, BAD)
    with Visitor() as visitor:
        to_approve, to_revoke = page_of(visitor, failed), page_of(visitor, released)
        shut(project.storage.url)
        assert_says(page_of(visitor, released), 200, "not compared: cannot reach the database")
        refused = to_approve.press("Approve", reason=REASON)
        assert_says(refused, 409, "Nothing was recorded: cannot reach the database")
        assert REASON in refused.text
        assert_says(to_revoke.press("Revoke", reason=REASON), 200, "data is not withdrawn")

        reopen(project.storage.url)
        page = page_of(visitor, released)
        assert "those who read the target directly may still get data" in page.text
        assert project.storage.published("prices", RESTATED) == GOOD
        assert "The publish target is up to date" in page.press("Try again").text
    project.assert_consumers_get(released, [])
    project.assert_consumers_get(failed, [])

"""Data in S3, on moto, and Delta tables, on a disk and in S3."""

import hashlib
import json
import shutil
import struct
import sys
import tempfile
import uuid
import zlib
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from gating import DAY, files_in, free_port, path_of
from support import counts, csv, judge, rule, suite, write

slow = pytest.mark.long
POSITIVE = rule("close_positive")
GOOD, BAD = b"symbol,close\nA,1\nB,2\n", b"symbol,close\nC,-3\n"
PARTITION = {"dataset": "eod", "as_of": DAY}


@pytest.fixture(autouse=True)
def own_suite(own_folder):
    write("own.yaml", json.dumps(suite(POSITIVE, calendar="weekdays")))


@pytest.fixture
def put(bucket):
    files, url = bucket

    def upload(objects):
        files.pipe({f"{url}/{key}": content for key, content in objects.items()})
        return url

    return upload


@slow
def test_keys_prefixes_and_globs_name_the_files_that_they_do_on_a_disk(put):
    objects = {"p/venue=X/a.csv": GOOD, "p/venue=Y/b [1].csv": BAD, "p2/c.csv": BAD}
    objects |= {"p/_SUCCESS": b"", "p/.tmp/d.csv": BAD, "p/_temporary/0/e.txt": BAD}
    url = put(objects)
    for key, content in objects.items():
        write(f"disk/{key}", content)
    expected = {"p": (1, 3), "p/": (1, 3), "p/venue=X/a.csv": (0, 2), "p/venue=Y/b [1].csv": (1, 1)}
    expected |= {"p/*": (1, 3), "p/*/?.csv": (0, 2), "**/*.csv": (2, 4), "p*": (2, 4), "": (2, 4)}
    for name, found in expected.items():
        for root in (url, "disk"):
            assert counts(judge([f"{root}/{name}"], POSITIVE)) == found, (root, name)
    assert counts(judge([f"{url}/p"], POSITIVE | {"where": "venue = 'Y'"})) == (1, 1)


@slow
def test_uncommitted_objects_are_left_out_and_reported(put):
    url = put({"out/a.csv": GOOD, "out/_SUCCESS": b"", "out/_temporary/0/b.csv": BAD})
    for name in ("out", "out/**/*.csv"):
        report = dqgate.check(f"{url}/{name}", "own.yaml")
        assert report.summary.row_count == 2
        assert list(report.notes) == [f"not read, as hidden or temporary: {url}/out/_temporary"]


@slow
def test_markers_of_folders_are_no_files(bucket, put):
    files, url = bucket
    for key in ("p", "p/venue=X", "p/venue=X/", "p/venue=Y/", f"out/as_of_date={DAY}/"):
        files.call_s3("put_object", Bucket=url.removeprefix("s3://"), Key=key)
    put({"p/venue=X/a.csv": GOOD, "empty.csv": b""})
    run = dqgate.Gate().run(f"{url}/p", "own.yaml", **PARTITION, publish_to=f"{url}/out")
    assert (run.state, run.report.summary.row_count) == ("released", 2)
    assert not dqgate.check(f"{url}/empty.csv", "own.yaml").passed


@slow
def test_a_right_to_what_lies_below_a_prefix_is_enough(bucket, put, monkeypatch):
    files, url = bucket[0], put({"p/a.csv": GOOD, "secret.csv": GOOD})
    call = type(files)._call_s3

    async def with_rights(self, method, *arguments, **keywords):
        if not keywords.get("Key", "p/").startswith("p/"):
            raise PermissionError("Forbidden")  # as s3fs gives a 403
        return await call(self, method, *arguments, **keywords)

    monkeypatch.setattr(type(files), "_call_s3", with_rights)
    assert dqgate.check(f"{url}/p", "own.yaml").summary.row_count == 2
    with pytest.raises(dqgate.RunError, match="cannot read"):  # and not a missing day
        dqgate.check(f"{url}/secret.csv", "own.yaml")


@slow
def test_every_input_and_command_takes_a_url(cli, put):
    pq.write_table(pa.table({"symbol": ["A", "Z"], "close": [1.0, 2.0]}), "new.parquet")
    url = put({"old.csv": GOOD + b"C,3\nD,4\n", "new.parquet": Path("new.parquet").read_bytes()})
    old, new = f"{url}/old.csv", f"{url}/new.parquet"
    checks = suite(rule("reference", column="symbol", to="known"), rule("volume_change"))
    report = dqgate.check(new, checks, ref={"known": old}, baseline=old, report=write("r.json", ""))
    assert (counts(report["reference"]), report["volume_change"].outcome) == ((1, 2), "failed")
    assert report.source == new
    assert json.loads(cli("profile", old, "--json").out)["row_count"] == 4
    assert "volume_change" in cli("drift", old, new).out


@slow
def test_a_file_that_does_not_parse_is_named_by_its_url_and_leaves_no_copy(put, monkeypatch):
    url = put({"p/cut.parquet": b"PAR1\0\0"})
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    report = dqgate.check(f"{url}/p", "own.yaml")
    assert report["readable"].message.startswith(f"{url}/p/cut.parquet: ")
    assert list(Path("scratch").iterdir()) == []


@slow
def test_the_gate_on_objects(cli, bucket, put):
    files, url = bucket
    put({"in/a.csv": GOOD, "in/b.csv": GOOD, "bad.csv": BAD})
    gate = dqgate.Gate()
    passed = gate.run(f"{url}/in", "own.yaml", **PARTITION)
    lines = "".join(f"{hashlib.sha256(GOOD).hexdigest()}  {name}.csv\n" for name in "ab")
    assert passed.contract["content_hash"] == f"sha256:{hashlib.sha256(lines.encode()).hexdigest()}"
    assert gate.require("eod", DAY) == f"{url}/in"
    assert gate.verify(**PARTITION, data=f"{url}/in/*.csv").gate_id == passed.gate_id
    assert cli("rows", passed.gate_id, "--good", "good.csv").code == 0
    assert Path("good.csv").read_text().count("B,2") == 2
    put({"in/b.csv": BAD})
    with pytest.raises(dqgate.Blocked):
        gate.verify(**PARTITION, data=f"{url}/in")
    assert f"{url}/in/b.csv is gone, or is not" in cli("rows", passed.gate_id).err

    with pytest.raises(dqgate.UsageError, match="lies in the publish target"):
        gate.run(f"{url}/in", "own.yaml", **PARTITION, publish_to=url)
    failed = gate.run(f"{url}/bad.csv", "own.yaml", **PARTITION, publish_to=f"{url}/out")
    files.rm_file(f"{url}/bad.csv")
    assert (failed.state, files.find(f"{url}/out")) == ("quarantined", [])
    assert "C,-3" in cli("rows", failed.gate_id).out
    gate.approve(failed.gate_id, "real")
    assert files.cat_file(f"{url}/out/as_of_date={DAY}/bad.csv") == BAD


@slow
def test_a_backfill_tells_a_missing_day_from_a_missing_bucket(put):
    url = put({"2026-02-10.csv": GOOD, "2026-02-12.csv": BAD})
    days = {"dataset": "eod", "start": "2026-02-10", "end": DAY}
    runs = dqgate.Gate().backfill(url + "/{as_of}.csv", "own.yaml", **days)
    assert [getattr(run, "state", None) for run in runs.values()] == [
        "released",
        None,
        "quarantined",
    ]
    with pytest.raises(dqgate.RunError, match="NoSuchBucket"):
        dqgate.Gate().backfill("s3://no-such-bucket/{as_of}.csv", "own.yaml", **days)


@slow
def test_objects_that_change_during_the_download_get_no_verdict(put, monkeypatch):
    from dqgate.storage import objects

    url, download = put({"p/a.csv": GOOD}), objects.download
    monkeypatch.setattr(objects, "download", lambda *a: (download(*a), put({"p/a.csv": BAD}))[0])
    with pytest.raises(dqgate.RunError, match="changed while"):
        dqgate.check(f"{url}/p", "own.yaml")


@slow
def test_an_unreachable_bucket_is_no_verdict_and_shows_no_secret(cli, bucket, monkeypatch, caplog):
    files, url = bucket
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://me:s3cret@127.0.0.1:{free_port()}")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-s3cret")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(type(files), "retries", 1)
    files.clear_instance_cache()
    run = ("run", "--suite", "own.yaml", "--dataset", "eod", "--as-of", DAY)
    for given in ([f"{url}/a.csv"], [write("a.csv", GOOD), "--publish-to", f"{url}/out"]):
        finished = cli(*run, *given)
        assert (finished.code, finished.out) == (3, "")
        assert f"cannot read {url}" in finished.err
        assert "s3cret" not in finished.err + caplog.text
    with pytest.raises(dqgate.Blocked):
        dqgate.Gate().require("eod", DAY)


@pytest.mark.parametrize(
    "url",
    ["s3://id:s3cret@b/a.csv", "s3://id:s3cret/x@b/a", "s3://b/a?token=s3cret", "s3://b/../a"],
)
def test_a_url_with_a_secret_or_a_way_out_is_refused(cli, url):
    finished = cli("check", url, "--suite", "own.yaml")
    assert (finished.code, "s3cret" in finished.out + finished.err) == (2, False)


def commit(mode="append", options=None, **columns):
    from deltalake import write_deltalake

    write_deltalake("my table", pa.table(columns), mode=mode, **(options or {}))


def log(version, *actions):
    """A commit, written as the Delta protocol describes it."""
    write(f"my table/_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))


def definition(fields, features=(), **settings):
    columns = [{"type": "long", "nullable": True, "metadata": {}} | field for field in fields]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    metadata = {
        "id": str(uuid.UUID(int=1)),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": columns}),
        "partitionColumns": [],
        "configuration": {f"delta.{name}": value for name, value in settings.items()},
    }
    protocol |= dict.fromkeys(["readerFeatures", "writerFeatures"], features)
    return {"protocol": protocol}, {"metaData": metadata}


def added(columns, **facts):
    pq.write_table(table := pa.table(columns), file := write("my table/0.parquet", ""))
    add = {"path": file.name, "size": file.stat().st_size, "partitionValues": {}}
    add |= {"modificationTime": 0, "dataChange": True}
    return {"add": add | {"stats": json.dumps({"numRecords": len(table)})} | facts}


@pytest.fixture(params=["disk", "s3"])
def table(request):
    """Returns a function that gives the place of the table, as it has been written by then."""
    if request.param == "disk":
        return lambda: "my table"
    put = request.getfixturevalue("put")
    return lambda: (
        put({f"t/{key}": content for key, content in files_in("my table").items()}) + "/t"
    )


def rows_of(cli, data):
    write("all.yaml", json.dumps(suite(rule("row_count", min=0))))
    finished = cli("rows", data, "--suite", "all.yaml", "--good", "rows.parquet")
    assert finished.code == 0, finished.err
    return sorted(pq.read_table("rows.parquet").to_pylist(), key=lambda row: row["close"])


@slow
def test_a_table_is_its_newest_version_with_its_partitions_and_later_columns(cli, table):
    from deltalake import DeltaTable

    day, by = date(2026, 2, 12), {"partition_by": ["venue", "day"]}
    commit(options=by, close=[-1], venue=["gone"], day=[day])
    commit("overwrite", by, close=[1, 2, -2], venue=["a b/%c=", None, "007"], day=[day] * 3)
    DeltaTable("my table").create_checkpoint()
    commit(options={"schema_mode": "merge"}, close=[3], venue=["007"], day=[day], size=[0.5])
    DeltaTable("my table").delete("close = -2")
    place = table()
    assert rows_of(cli, place) == [
        {"close": 1, "venue": "a b/%c=", "day": day, "size": None},
        {"close": 2, "venue": None, "day": day, "size": None},
        {"close": 3, "venue": "007", "day": day, "size": 0.5},
    ]
    report = dqgate.check(place, "own.yaml")
    assert (report.status, report.dataset_version) == ("PASS", "3")
    assert json.loads(cli("profile", place, "--json").out)["row_count"] == 3
    assert cli("drift", place, place).code == 0
    DeltaTable("my table").delete()
    assert [check.name for check in dqgate.check(table(), "own.yaml").failures] == ["not_empty"]


@slow
def test_rows_in_a_deletion_vector_are_not_read(cli, table):
    # One 32-bit Roaring bitmap with one array container, which holds the rows 1 and 3.
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack(
        "<IIHHIHH", 12346, 1, 0, 1, 16, 1, 3
    )
    stored = b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    name = f"deletion_vector_{uuid.UUID(int=0)}.bin"
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "cardinality": 2}
    add = added({"close": [1, -1, 2, -2, 3]}, deletionVector=vector | {"sizeInBytes": len(bitmap)})
    log(0, *definition([{"name": "close"}], ["deletionVectors"]), add)
    assert cli("check", table(), "--suite", "own.yaml").code == 3  # its file is not there yet
    write(f"my table/{name}", stored)
    assert rows_of(cli, table()) == [{"close": 1}, {"close": 2}, {"close": 3}]


def mapped(name, number, physical):
    keys = "delta.columnMapping.id", "delta.columnMapping.physicalName"
    return {"name": name, "metadata": dict(zip(keys, (number, physical), strict=True))}


@slow
def test_mapped_columns_are_read_by_their_physical_names(cli):
    # `open` and `close` have swapped names, and `size` was dropped and added again.
    fields = [mapped("close", 1, "open"), mapped("open", 2, "close"), mapped("size", 4, "col-4")]
    settings = {"columnMapping.mode": "name", "columnMapping.maxColumnId": "4"}
    add = added({"open": [1], "close": [2], "size": [3]})
    log(0, *definition(fields, ["columnMapping"], **settings), add)
    assert rows_of(cli, "my table") == [{"close": 1, "open": 2, "size": None}]


@slow
@pytest.mark.parametrize(
    ("field", "features", "settings", "path", "named"),
    [
        ({}, ["typeWidening"], {}, "0.parquet", "typeWidening"),
        ({}, ["fromTheFuture"], {}, "0.parquet", "fromTheFuture"),
        ({"type": "variant"}, ["variantType"], {}, "0.parquet", "variant"),
        (
            mapped("close", 1, "c"),
            ["columnMapping"],
            {"columnMapping.mode": "id"},
            "0.parquet",
            "by id",
        ),
        ({"name": "Close"}, [], {}, "0.parquet", "'Close' spelt as 'close'"),
        ({}, [], {}, "../other/0.parquet", "outside its folder"),
        ({}, [], {}, "file:///other/0.parquet", "outside its folder"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(cli, field, features, settings, path, named):
    add = added({"close": [1]}, path=path)
    log(0, *definition([{"name": "close"} | field], features, **settings), add)
    finished = cli("check", "my table", "--suite", "own.yaml")
    assert (finished.code, named in finished.err) == (2, True), finished.err


@slow
@pytest.mark.parametrize("harm", ["lost file", "cut file", "cut log", "lost commit"])
def test_a_damaged_table_gets_no_verdict(cli, harm):
    for close in (-1, 1, 2):
        commit(close=[close])
    file = min(Path("my table").glob("*.parquet"))
    file = file if "file" in harm else Path(f"my table/_delta_log/{1:020}.json")
    file.unlink() if "lost" in harm else file.write_bytes(file.read_bytes()[:-20])
    finished = cli("check", "my table", "--suite", "own.yaml")
    assert (finished.code, "cannot read the Delta table" in finished.err) == (3, True)


@slow
def test_a_tables_files_are_never_read_as_plain_parquet(table):
    commit(options={"partition_by": ["venue"]}, close=[1], venue=["X"])
    place, [file] = table(), Path("my table").glob("*/*.parquet")
    above = place.rpartition("/")[0] or "."
    inside = [f"{place}/{name}" for name in ("venue=X", "*/*.parquet", f"venue=X/{file.name}")]
    for data in (*inside, above, f"{above}/**/*.parquet", [place, csv("close / 1")]):
        with pytest.raises(dqgate.UsageError, match="is a Delta table, whose files"):
            dqgate.check(data, "own.yaml")


@slow
def test_a_percent_escape_does_not_lead_to_another_table():
    commit(close=[1])
    shutil.copytree("my table", "my%20table")
    with pytest.raises(dqgate.UsageError, match="percent escape"):
        dqgate.check("my%20table", "own.yaml")


def test_without_the_extra_a_table_is_refused(monkeypatch):
    log(0, *definition([{"name": "close"}]), added({"close": [1]}))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(dqgate.UsageError, match=r"install dqgate\[delta\]"):
        dqgate.check("my table", "own.yaml")


@slow
def test_the_gate_on_a_table(cli, table):
    gate = dqgate.Gate()
    commit(options={"partition_by": ["symbol"]}, close=[1, 2], symbol=["A", "B"])
    first = gate.run(place := table(), "own.yaml", **PARTITION)
    assert first.contract["dataset_version"] == "0"
    assert gate.require("eod", DAY) in (place, Path(place).absolute().as_uri())
    assert gate.verify(**PARTITION, data=place).gate_id == first.gate_id

    commit(close=[-3], symbol=["C"])
    with pytest.raises(dqgate.Blocked):
        gate.verify(**PARTITION, data=table())
    assert gate.require("eod", DAY) is None
    known = rule("reference", column="symbol", to="known")
    assert counts(judge("symbol / A / C", known, ref={"known": "dataset:eod"})) == (1, 2)
    with pytest.raises(dqgate.UsageError, match="is at version 1"):
        gate.run(place, "own.yaml", **PARTITION, dataset_version="0")

    failed = gate.run(place, "own.yaml", **PARTITION, publish_to="out")
    assert (failed.state, failed.contract["dataset_version"]) == ("quarantined", "1")
    gate.approve(failed.gate_id, "real")
    again = gate.run(place, "own.yaml", **PARTITION)
    assert again.state == "approved"
    shutil.rmtree("my table")
    assert "-3,C" in cli("rows", again.gate_id).out
    published = pq.read_table(path_of(gate.require("eod", DAY)), partitioning=None)
    assert published.sort_by("close").to_pydict() == {"close": [-3, 1, 2], "symbol": list("CAB")}
    assert gate.verify(**PARTITION, data=f"out/as_of_date={DAY}").gate_id == again.gate_id


@slow
def test_nothing_is_written_over_or_into_a_table(cli):
    commit(close=[1])
    before, [file] = files_in("my table"), Path("my table").glob("*.parquet")
    assert cli("rows", "my table", "--suite", "own.yaml", "--output", file).code == 2
    with pytest.raises(dqgate.UsageError, match="lies in the Delta table"):
        dqgate.Gate().run("my table", "own.yaml", **PARTITION, publish_to="my table/out")
    assert files_in("my table") == before

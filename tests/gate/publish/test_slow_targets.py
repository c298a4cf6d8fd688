"""An upload holds its partition's lease, and not the ledger's lock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import fsspec
import pytest

import dqgate
from dqgate.gate.publish.publisher import Publisher
from gating import DAY, SUITE, batch, current, run

pytestmark = pytest.mark.long
NEVER = 50  # seconds; reached only where the test fails


@pytest.fixture
def upload(gate, bucket, monkeypatch):
    """A run that is in the middle of its upload, and stays there until `go_on` is set."""
    files, url = bucket
    started, go_on = threading.Event(), threading.Event()

    def hold_uploads():
        client = fsspec.filesystem("s3", use_listings_cache=False)  # each thread has its own
        put_file = client.put_file

        def held(*arguments, **keywords):
            if not started.is_set():
                started.set()
                assert go_on.wait(2 * NEVER)
            return put_file(*arguments, **keywords)

        monkeypatch.setattr(client, "put_file", held)

    with ThreadPoolExecutor(initializer=hold_uploads) as pool:
        keywords = {"dataset": "eod", "as_of": DAY, "publish_to": f"{url}/lake"}
        slow = pool.submit(dqgate.Gate().run, batch(1, name="slow/a.csv"), SUITE, **keywords)
        try:
            assert started.wait(NEVER)
            yield SimpleNamespace(pool=pool, run=slow, go_on=go_on, files=files, url=url)
        finally:
            go_on.set()


def test_a_slow_upload_stops_no_other_dataset_or_date(gate, upload):
    other = upload.pool.submit(run, gate, dataset="other", publish_to="pond")
    assert other.result(NEVER).may_flow
    assert run(gate, as_of="2026-02-13", publish_to=f"{upload.url}/lake").may_flow
    assert gate.require("eod", DAY) and current(gate) is None  # only the snapshot is ready
    assert not upload.run.done()
    upload.go_on.set()
    assert upload.run.result(NEVER).gate_id == current(gate)


@pytest.mark.parametrize("change", ["rerun", "revoke"])
def test_the_folder_follows_a_change_during_the_upload(gate, upload, monkeypatch, change):
    committed, sync = threading.Event(), Publisher.sync

    def noticed(*arguments, wait=True):
        if wait:  # only the command that changed the ledger waits for the lease
            committed.set()
        sync(*arguments, wait=wait)

    monkeypatch.setattr(Publisher, "sync", noticed)
    if change == "rerun":
        second = upload.pool.submit(run, gate, 2)
    else:
        second = upload.pool.submit(lambda: gate.revoke(gate.status()[0].gate_id, "wrong"))
    assert committed.wait(NEVER)
    assert not second.done()
    upload.go_on.set()
    second.result(NEVER), upload.run.result(NEVER)
    left = list(map(upload.files.cat_file, upload.files.find(upload.url)))
    assert left == ([batch(2).read_bytes()] if change == "rerun" else [])

"""A run that publishes reads and hashes its input once, and still notices every change."""

import errno
import hashlib
import io
import os
from collections import Counter
from pathlib import Path

import pytest

import dqgate
from dqgate.gate.evidence import content
from dqgate.gate.publish import staging
from dqgate.gate.runs import run as running
from gating import DAY, batch, files_in, path_of
from support import rule, suite

SUITE = suite(rule("close_positive"))
SYMBOLS = 100_000  # The file is then far larger than the evidence, which is hashed too.
PUBLISHED = Path(f"lake/as_of_date={DAY}/prices.csv")


def publish(data, **keywords):
    return dqgate.Gate().run(data, SUITE, dataset="eod", as_of=DAY, publish_to="lake", **keywords)


def overwrite(path):
    """Changes the last close, and keeps the file's size, inode and time of modification."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"S2,1", b"S2,0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def after(monkeypatch, owner, name, action):
    """Has each call of a function followed by the action."""
    function = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (function(*given), action())[0])


def kept_file():
    [kept] = Path(".dqgate").rglob("data/prices.csv")
    return kept


@pytest.fixture
def hashed(monkeypatch):
    """The length of each piece that goes into any SHA-256."""
    lengths, sha256, file_digest = [], hashlib.sha256, hashlib.file_digest

    class Counting:
        def __init__(self, start=b""):
            self._digest = sha256()
            self.digest, self.hexdigest = self._digest.digest, self._digest.hexdigest
            self.update(start)

        def update(self, piece):
            lengths.append(len(piece))
            self._digest.update(piece)

    monkeypatch.setattr(hashlib, "sha256", Counting)
    monkeypatch.setattr(hashlib, "file_digest", lambda stream, _: file_digest(stream, Counting))
    return lengths


@pytest.fixture
def opened(monkeypatch):
    """How often Python has opened each path."""
    counts = Counter()

    def counting(function):
        def wrapper(path, *others, **keywords):
            if isinstance(path, str | Path):
                counts[Path(path).absolute()] += 1
            return function(path, *others, **keywords)

        return wrapper

    monkeypatch.setattr("builtins.open", counting(open))
    monkeypatch.setattr(io, "open", counting(io.open))
    monkeypatch.setattr(os, "open", counting(os.open))
    return counts


def test_the_input_is_opened_once_and_its_bytes_are_hashed_once(hashed, opened):
    data = batch(symbols=SYMBOLS)
    written = data.read_bytes()
    opened.clear()
    made = publish(data)
    assert (opened[data.absolute()], sum(hashed) // len(written)) == (1, 1)
    assert PUBLISHED.read_bytes() == written
    assert made.contract["content_hash"] == f"sha256:{hashlib.new('sha256', written).hexdigest()}"
    assert not PUBLISHED.samefile(kept_file())


def test_a_remainder_is_hashed_once_too(hashed):
    data = batch(-1, SYMBOLS)
    assert publish(data, hold_rows=1).may_flow
    assert sum(hashed) // PUBLISHED.stat().st_size == 2  # the delivery, and the remainder
    assert PUBLISHED.read_bytes() == data.read_bytes().replace(b"S0,-1\n", b"")


@pytest.mark.parametrize("change", [overwrite, Path.unlink, lambda _: batch(symbols=4)])
def test_an_input_that_changes_while_it_is_copied_gets_no_verdict(monkeypatch, change):
    data = batch()
    after(monkeypatch, content, "_copy_and_hash", lambda: change(data))
    with pytest.raises(dqgate.RunError, match=r"prices\.csv changed while it was being read"):
        publish(data)
    assert (dqgate.Gate().status(), files_in("lake")) == ([], {})


def test_a_file_may_not_change_while_a_later_one_is_copied(monkeypatch):
    first, _ = batch(name="in/a.csv"), batch(name="in/b.csv")
    actions = iter([lambda: None, lambda: overwrite(first)])
    after(monkeypatch, content, "_copy_and_hash", lambda: next(actions)())
    with pytest.raises(dqgate.RunError, match=r"a\.csv changed while it was being read"):
        publish("in")


def test_files_that_are_only_touched_are_published(monkeypatch):
    data = batch()
    after(monkeypatch, content, "_copy_and_hash", data.touch)
    after(monkeypatch, running._StartedRun, "_check", lambda: kept_file().touch())
    assert publish(data).may_flow
    assert PUBLISHED.read_bytes() == data.read_bytes()


def test_a_snapshot_that_changes_after_the_check_is_not_published(monkeypatch):
    after(monkeypatch, running._StartedRun, "_check", lambda: overwrite(kept_file()))
    with pytest.raises(dqgate.Blocked, match="damaged"):
        publish(batch())
    assert (dqgate.Gate().status(), files_in("lake")) == ([], {})


def test_a_snapshot_that_changes_as_it_is_staged_is_not_published(monkeypatch):
    after(monkeypatch, staging, "files_of", lambda: overwrite(kept_file()))
    with pytest.raises(dqgate.RunError, match="changed while"):
        publish(batch())
    assert (dqgate.Gate().status(), files_in("lake")) == ([], {})


def test_a_later_call_of_the_same_gate_hashes_the_snapshot(hashed):
    gate, data = dqgate.Gate(), batch(symbols=SYMBOLS)
    gate.run(data, SUITE, dataset="eod", as_of=DAY, publish_to="lake")
    hashed.clear()
    assert path_of(gate.require("eod", DAY)).samefile(kept_file())
    assert sum(hashed) // data.stat().st_size == 2  # the snapshot, and the published file


def test_an_unreadable_input_is_not_blamed_on_the_store(monkeypatch):
    data, open_path = batch(), Path.open

    def refusing(path, *others, **keywords):
        if path == data:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return open_path(path, *others, **keywords)

    monkeypatch.setattr(Path, "open", refusing)
    with pytest.raises(dqgate.RunError, match=r"^cannot read .*prices\.csv: Permission denied"):
        publish(data)

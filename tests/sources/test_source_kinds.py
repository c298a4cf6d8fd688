"""The gate treats each kind of source alike, and a new kind is one class."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest

import dqgate
from dqgate.gate.evidence import files as evidence
from dqgate.sources import opening
from dqgate.sources.base import Source
from dqgate.sources.formats.reading import read_files
from dqgate.storage.location import Location
from gating import DAY
from support import counts, csv, judge, rule, suite, write

POSITIVE = rule("range", column="close", min=0)
KNOWN = rule("reference", column="close", to="known")
PARTITION = {"dataset": "eod", "as_of": DAY}


@dataclass(frozen=True, kw_only=True)
class Countdown(Source):
    """`countdown://3` is the rows 3, 2 and 1."""

    start: int

    can_reopen = True

    @classmethod
    def find(cls, data):
        if isinstance(data, str) and data.startswith("countdown://"):
            return cls(data, [Location.of("/rows.csv")], start=int(data.partition("//")[2]))
        return None

    @classmethod
    def restore(cls, label, files, details):
        return cls(label, files, start=details["countdown"]) if "countdown" in details else None

    def details(self):
        return {"countdown": self.start}

    @property
    def version(self):
        return str(self.start)

    def snapshot(self, folder, options, zone, pushdown=None):
        return self.reopen(folder, None)

    def reopen(self, scratch, relocate):
        rows = "".join(f"{close}\n" for close in range(self.start, 0, -1))
        return self.with_copies({self.files[0]: write(scratch / "rows.csv", f"close\n{rows}")})

    def scan(self, request):
        return request.engine, read_files(dict(self.copies), request.reader(), request.on_file)


def test_a_new_kind_is_gated_recorded_and_read_again(monkeypatch):
    monkeypatch.setattr(opening, "KINDS", (Countdown, *opening.KINDS))
    run = dqgate.Gate().run("countdown://2", suite(POSITIVE), **PARTITION)
    digest = hashlib.sha256(b"close\n2\n1\n").hexdigest()
    assert (run.state, run.contract["dataset_version"]) == ("released", "2")
    assert run.contract["content_hash"] == f"sha256:{digest}"
    assert counts(judge("close / 1 / 2 / 3", KNOWN, ref={"known": "dataset:eod"})) == (1, 3)


@pytest.mark.slow  # The environment of the oldest dependencies has no extras.
@pytest.mark.parametrize("kind", ["file", "frame", "delta"])
def test_inputs_json_has_the_same_keys_for_each_kind(kind):
    from deltalake import write_deltalake

    write_deltalake("table", pa.table({"close": [1]}))
    data = {"file": csv("close / 1"), "frame": [{"close": 1}], "delta": "table"}[kind]
    dqgate.Gate().run(data, suite(POSITIVE), **PARTITION)
    [path] = Path(".dqgate").rglob("inputs.json")
    recorded = json.loads(path.read_text())["inputs"][""]
    assert list(recorded) == ["label", "files", "untyped", "delta", "measures", "folders"]
    assert (recorded["untyped"] is not None) == (kind == "frame")
    assert list(recorded["delta"] or ()) == (
        ["table", "number", "sha256"] if kind == "delta" else []
    )


def test_an_input_that_moved_with_the_store_is_hashed_once_in_a_call(monkeypatch):
    for name in "ab":
        csv("close / 1", f"old/in/{name}.csv")
    dqgate.Gate("old/store").run("old/in", suite(POSITIVE), **PARTITION)
    shutil.move("old", "new")
    hashed, file_hash = [], evidence.file_hash
    monkeypatch.setattr(evidence, "file_hash", lambda p: hashed.append(p.name) or file_hash(p))
    assert dqgate.Gate("new/store").require("eod", DAY) == Path("new/in").resolve().as_uri()
    assert hashed == ["a.csv", "b.csv"]

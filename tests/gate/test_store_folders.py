"""No output is written among the store's own files."""

import json
from pathlib import Path

from chains import CHECKS, deliver, deliver_all, delivery, pipeline
from gating import DAY, files_in
from support import write


def test_every_folder_of_a_store_in_use_is_protected(cli):
    gate = pipeline()
    prices, *_ = deliver_all(gate)
    gate.approve(deliver(gate, "prices", -1, as_of="2026-02-13").gate_id, "known")
    gate.reject(deliver(gate, "prices", -2, as_of="2026-02-14").gate_id, "wrong")
    waiver = gate.waive("prices", "close_positive", until="2099-01-01", reason="known")
    gate.revoke(waiver.waiver_id, "over")
    gate.revoke(prices.gate_id, "wrong")
    folders = [path for path in Path(".dqgate").iterdir() if path.is_dir()]
    # The steps above must use each folder that the manual lists.
    assert {folder.name for folder in folders} >= {
        *("runs", "snapshots", "quarantine", "published", "journal", "revocations"),
        *("dependants", "waivers", "targets", "ledger-id", "work"),
    }

    checks = write("suite.json", json.dumps(CHECKS))
    [record] = Path(".dqgate/dependants/prices", DAY).glob("*.json")
    before = [files_in(folder) for folder in folders]
    for output in [record, *(folder / "rows.json" for folder in folders)]:
        done = cli("rows", delivery("bad", -1), "--suite", checks, "--output", output)
        assert (done.code, "among the store's own files" in done.err) == (2, True), output
    assert [files_in(folder) for folder in folders] == before

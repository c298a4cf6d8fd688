"""`dqgate init` adds a dataset to a project."""

import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from dqgate.authoring.new_dataset.data_setting import data_setting
from dqgate.authoring.new_dataset.editing import with_dataset
from dqgate.authoring.suggest import partitions
from dqgate.errors import UsageError
from gating import free_port
from support import csv, write

ROWS = "id,day / 1,a / 2,b"
PROJECT = Path("dqgate.yaml")
NEW = {"data": "in/{as_of}.csv", "suite": "dq/suites/new.yaml"}


@pytest.mark.slow
def test_two_datasets_are_added_and_then_run_together(cli):
    for day in ("2026-02-11", "2026-02-12"):
        csv(ROWS, f"in/orders/{day}.csv")
    csv(ROWS, "in/macro_20260212.csv")
    assert cli("init", "in/orders").out.startswith("wrote dqgate.yaml\n")
    before = PROJECT.read_text()
    PROJECT.chmod(0o600)

    added = cli("init", "in/macro_20260212.csv", "--where", "id > 1")
    assert added.out.startswith("added macro to dqgate.yaml\n")
    assert PROJECT.read_text().startswith(before) and PROJECT.stat().st_mode & 0o777 == 0o600
    # Under its own name, the suite would hide the built-in one from other datasets.
    assert "suite: dq/suites/macro_suggested.yaml" in PROJECT.read_text()
    assert cli("lint") == (0, "ok  2 datasets, 2 suites\n", "")

    command = added.out.splitlines()[-1].split()
    assert command == ["dqgate", "run", "--all", "--as-of", "2026-02-12"]
    runs = json.loads(cli(*command[1:], "--json").out)["runs"]
    found = [(run["dataset_id"], run["state"], run["row_count"]) for run in runs]
    assert found == [("orders", "released", 2), ("macro", "released", 1)]


@pytest.mark.parametrize(
    ("project", "words"),
    [
        ("datasets:\n  Orders:\n", "dqgate.yaml:2:3: the dataset Orders is already there"),
        ("datasets: [a]\n", "datasets must be a mapping"),
        ("datasets: {\n", "not valid YAML"),
        ("<<: {datasets: &a {b: null}}\nother: *a\n", "add this under `datasets`: orders: {"),
        ("store: here\n", "dq/suites/orders.yaml is already there"),
    ],
)
def test_nothing_is_written_where_something_would_be_lost(cli, project, words):
    write(PROJECT, project)
    write("dq/suites/orders.yaml", "mine")
    done = cli("init", csv(ROWS, "orders.csv"))
    assert done.code == 2 and words in done.err
    assert (PROJECT.read_text(), Path("dq/suites/orders.yaml").read_text()) == (project, "mine")


def test_the_suite_is_taken_back_if_the_project_cannot_be_written(cli, monkeypatch):
    write(PROJECT, "store: here\n")

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    Path("orders.csv").write_text("id\n1\n")
    assert cli("init", "orders.csv").code == 3
    files = sorted(str(path) for path in Path().rglob("*") if path.is_file())
    assert files == ["dqgate.yaml", "orders.csv"] and PROJECT.read_text() == "store: here\n"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "store: x # kept\n",
        "---\nstore: x\n...\n",
        "datasets:\n",
        "datasets:  # none yet\nstore: x\n",
        "datasets:\n    a:\n        suite: s  # why\n        # owner: me\n\n# Next:\nstore: x",
        "\ufeffdatasets:\r\n  a: {suite: s}\r\nstore: x\r\n",
        "  datasets:\n    a:\n      query: |\n        SELECT 1\n\n        # text\n  store: x\n",
        "datasets:\n  a: &base\n    suite: s\n  b:\n    <<: *base\n    tags:\n    - t\n",
        "datasets: {a: {suite: s}}  # flow\n",
        '{"store": "x",\n "datasets": {"a": null}}',
        "{store: x}",
    ],
)
def test_every_character_of_the_file_stays_and_one_piece_is_added(text):
    edited = with_dataset(text, "new", NEW)
    assert any(
        edited.startswith(text[:cut]) and edited.endswith(text[cut:])
        for cut in range(len(text) + 1)
    )
    before = YAML(typ="safe").load(text) or {}
    datasets = {**(before.get("datasets") or {}), "new": NEW}
    assert YAML(typ="safe").load(edited) == before | {"datasets": datasets}
    assert "\r" not in text or not re.search("[^\r]\n", edited)


def test_the_entry_has_the_files_indent_and_comes_before_the_next_section():
    edited = with_dataset("datasets:\n    a:\n\n# Next:\nstore: x\n", "no", {"suite": "s"})
    assert edited.startswith("datasets:\n    a:\n    'no':\n        suite: s\n        # publish_to")
    assert edited.endswith("arrived\n\n# Next:\nstore: x\n")
    for empty in ("null", "~", "{}"):
        edited = with_dataset(f"datasets: {empty} # none\n", "a", {"suite": "s"})
        assert edited.startswith("datasets: # none\n  a:\n    suite: s\n")
    with pytest.raises(UsageError, match="must be a mapping"):
        with_dataset("- a\n", "a", NEW)


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["a.csv"], "a.csv"),
        (["p_2026-02-11.csv", "p_2026-02-12.csv"], "p_{as_of}.csv"),
        (["p20260212.csv"], "p{as_of:%Y%m%d}.csv"),
        (["2026/02/12/p.csv"], "{as_of:%Y/%m/%d}/p.csv"),
        (["2026/02/2026_02_12.csv"], "{as_of:%Y/%m}/{as_of:%Y_%m_%d}.csv"),
        (["year=2026/month=02/day=12/p.csv"], "year={as_of:%Y/month=%m/day=%d}/p.csv"),
        (["v2020-01-01/d=2026-02-12/2026-02-12.csv"], "v2020-01-01/d={as_of}/{as_of}.csv"),
        (["20269999.csv"], "20269999.csv"),
        (["${HOME}.csv"], "$${HOME}.csv"),
        (["a.csv", "b.csv"], None),
        (["2026-02-11_x1.csv", "2026-02-12_y2.csv"], None),
    ],
)
def test_data_has_as_of_where_the_names_show_it(paths, expected):
    batches = partitions.given([str(csv(ROWS, path).absolute()) for path in paths])
    found = data_setting(batches)
    assert (found and found[0]) == expected


@pytest.mark.slow
def test_a_url_with_a_password_is_never_written(cli):
    [batch] = partitions.given([str(csv(ROWS))])
    labelled = replace(batch.data, label="s3://key:hunter2@bucket/data.csv")
    assert data_setting([partitions.Batch(labelled)]) is None
    done = cli("init", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db#t")
    assert done.code == 3 and "hunter2" not in done.err and not PROJECT.exists()


def test_a_sensitive_folder_reaches_neither_the_screen_nor_the_settings(cli):
    data = csv("id,v / 1,1", "ssn=SECRET77/x_2026-02-10.csv")
    done = cli("init", data, "--sensitive", "ssn")
    assert (done.code, "ssn=***" in done.out) == (0, True)
    assert "SECRET77" not in done.out + done.err + Path("dqgate.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "is_hinted"),
    [
        (["all.csv"], True),
        (["lake/all/2026-02-12.csv"], True),
        (["all.csv", "--partition-column", "date"], False),
        (["all.csv", "--where", "id > 1"], False),
        (["sqlite:///shop.db#orders"], False),
    ],
)
def test_the_dataset_still_runs_with_its_hints_taken(cli, arguments, is_hinted):
    rows = "id,date / 1,2026-02-11 / 2,2026-02-12 / 3,2026-02-12"
    csv(rows, "all.csv")
    csv(rows, "lake/all/2026-02-12.csv")
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.executescript("CREATE TABLE orders AS SELECT 1 AS id")
    assert cli("init", *arguments).code == 0
    write(PROJECT, re.sub(r"# (publish_to|cadence):", r"\1:", PROJECT.read_text()))
    done = cli("run", "--all", "--as-of", "2026-02-12")
    assert done.code == 0, done.out + done.err
    assert ("publish_to:" in PROJECT.read_text()) is is_hinted

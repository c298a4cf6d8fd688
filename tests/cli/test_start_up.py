"""Which modules a command leaves unimported, and the shortcuts that it takes as it starts."""

import json
import subprocess
import sys
from pathlib import Path
from zoneinfo import available_timezones

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dqgate
from dqgate.storage.disk import path_of_file_url
from dqgate.suite.time_zone import known_zone
from support import write

SUITE = """\
suite_version: "1"
checks:
  - {name: unique_key, params: {key: [symbol]}}
  - {name: close_present, type: not_null, params: {column: close}}
  - {name: close_in_range, type: range, params: {column: close, min: 0}}
"""
PROJECT = "datasets:\n  eod: {suite: s.yaml, timezone: Asia/Tokyo, publish_to: published}\n"
NEEDED_BY_NEITHER = {
    *("alembic", "fsspec", "holidays", "httpx", "jinja2", "numpy", "pandas", "pyarrow", "rich"),
    *("ruamel", "scipy", "sqlglot", "urllib.request"),
}
LISTS_ITS_MODULES = """
import atexit, json, pathlib, sys, typer
of_typer = set(sys.modules)  # An older Typer imports rich itself.
from dqgate.cli import main
own = lambda: json.dumps(list(sys.modules.keys() - of_typer))
atexit.register(lambda: pathlib.Path("modules.json").write_text(own()))
main()
"""


def imported_by(*arguments, exit_code=0):
    """Runs a command in a process of its own, and returns the names of its modules."""
    done = subprocess.run([sys.executable, "-c", LISTS_ITS_MODULES, *arguments], check=False)
    assert done.returncode == exit_code
    return set(json.loads(Path("modules.json").read_text()))


def prices(close):
    write("s.yaml", SUITE)
    pq.write_table(pa.table({"symbol": ["A", "B"], "close": [1.0, close]}), "prices.parquet")
    return "prices.parquet"


@pytest.mark.parametrize(("close", "exit_code"), [(2.0, 0), (-1.0, 1)])
def test_a_small_check_imports_only_its_format_and_its_check_types(close, exit_code):
    modules = imported_by("check", prices(close), "--suite", "s.yaml", exit_code=exit_code)
    unused = {
        "sqlalchemy",
        "dqgate.gate.service",
        "dqgate.checks.builtin.anomaly",
        "dqgate.checks.builtin.history",
        "dqgate.sources.formats.delimited.reading",
        "dqgate.sources.formats.excel.workbook",
        "dqgate.sources.formats.json.reading",
        "dqgate.sources.tables.delta.version",
    }
    assert not modules & (NEEDED_BY_NEITHER | unused)


@pytest.mark.parametrize("by_contract", [False, True])
def test_verify_imports_nothing_that_checks_data(by_contract):
    write("dqgate.yaml", PROJECT)
    run = dqgate.Gate().run(prices(2.0), dataset="eod", as_of="2026-02-12")
    which = [run.contract_uri] if by_contract else ["--dataset", "eod", "--as-of", "2026-02-12"]
    unused = {
        "duckdb",
        "dqgate.checks.base",
        "dqgate.evaluation.job",
        "dqgate.sources.base",
        "dqgate.suite.model",
    }
    assert not imported_by("verify", *which) & (NEEDED_BY_NEITHER | unused)


def test_alembic_is_not_imported_for_a_new_store_or_a_current_one():
    which = ["--suite", "s.yaml", "--dataset", "eod", "--as-of", "2026-02-12"]
    assert "alembic" not in imported_by("run", prices(2.0), *which)
    assert "alembic" not in imported_by("status")


DESCRIBES_DATACLASSES = """
import copy, inspect, pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

@dataclass(frozen=True, order=True)
class Point:
    '''With a docstring, the signature is not asked for.'''
    x: int
    tags: tuple = field(default_factory=tuple, repr=False)

class Heir(Point):
    def __init__(self):
        super().__init__(7)

@dataclass(slots=True, kw_only=True)
class Slotted:
    '''The decorator makes this class a second time.'''
    y: int = 1

print(Heir(), inspect.signature(Slotted), inspect.signature(Point), Point.__eq__.__qualname__)
print(Point(1) < Point(2), hash(Point(1)), Slotted() == Slotted(y=1), Slotted.__hash__, Slotted())
print(pickle.loads(pickle.dumps(Point(1))), copy.deepcopy(Slotted()), replace(Point(1), x=2))
for wrong in (Point, lambda: setattr(Point(1), "x", 2), lambda: delattr(Heir(), "x")):
    try:
        wrong()
    except (TypeError, FrozenInstanceError) as error:
        print(repr(error))
"""


def test_dataclasses_behave_alike_when_they_are_compiled_late():
    late = "from dqgate.cli.lazy_dataclasses import *; compile_on_first_use()"
    usual, lazy = (
        subprocess.check_output([sys.executable, "-c", start + DESCRIBES_DATACLASSES], text=True)
        for start in ("", late)
    )
    assert lazy == usual
    assert usual.count("Error") == 3


def test_a_zone_is_known_if_zoneinfo_lists_it():
    for name in available_timezones() - {"localtime", "Factory"}:
        assert known_zone(name) == name
    for name in ("localtime", "Factory", "utc", "posix/UTC", "Europe", ""):
        with pytest.raises(ValueError, match="unknown time zone"):
            known_zone(name)


@pytest.mark.parametrize("name", ["plain", "a b", "50%", "é#?"])
def test_a_file_url_leads_back_to_its_path(name, tmp_path):
    assert path_of_file_url((tmp_path / name).as_uri()) == str(tmp_path / name)

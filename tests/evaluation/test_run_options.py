"""Each public way to start a run takes every field of `RunOptions`, and hands it over."""

import ast
import inspect
import runpy
import sys
from dataclasses import fields
from unittest.mock import MagicMock

import pytest

import dqgate
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.service import GateService
from dqgate.testing import assert_proven
from support import ROOT

NAMES = [field.name for field in fields(RunOptions)]
VALUES = {name: f"the {name}" for name in NAMES}
INTEGRATIONS = ROOT / "src/dqgate/integrations"


class Reached(Exception):
    """Ends a call at the function that the options are handed to."""


def stop(*arguments):
    raise Reached(*arguments)


def handed_over(function, *arguments, **keywords):
    """The options with which a call reaches `stop`, alone or as part of a request."""
    with pytest.raises(Reached) as reached:
        function(*arguments, **keywords)
    received = [getattr(one, "options", one) for one in reached.value.args]
    [options] = [one for one in received if isinstance(one, RunOptions)]
    return options


def test_check(monkeypatch):
    monkeypatch.setattr("dqgate.api.run_check", stop)
    assert handed_over(dqgate.check, "data", **VALUES) == RunOptions(**VALUES)


def test_gate_run(monkeypatch):
    monkeypatch.setattr(GateService, "run", stop)
    assert handed_over(dqgate.Gate().run, "data", **VALUES) == RunOptions(**VALUES)


def test_gate_backfill(monkeypatch):
    monkeypatch.setattr("dqgate.gate.gate.runs_by_day", stop)
    days = {"dataset": "d", "start": "2026-02-10", "end": "2026-02-11", "part": "eu"}
    assert handed_over(dqgate.Gate().backfill, "data", **days, **VALUES) == RunOptions(**VALUES)


def test_assert_proven_takes_all_but_a_baseline(monkeypatch):
    monkeypatch.setattr("dqgate.testing.prove", stop)
    values = {name: value for name, value in VALUES.items() if name != "baseline"}
    assert handed_over(assert_proven, "data", **values) == RunOptions(**values)


@pytest.mark.parametrize("function", [dqgate.check, dqgate.Gate.run, assert_proven])
def test_the_keywords_have_the_fields_defaults(function):
    parameters = inspect.signature(function).parameters
    defaults = {name: parameters[name].default for name in NAMES if name in parameters}
    assert RunOptions(**defaults) == RunOptions()


def test_the_prefect_task(monkeypatch):
    # Prefect has an environment of its own, so here its `task` leaves the function as it is.
    prefect = MagicMock(task=lambda **settings: lambda function: function)
    for name in ("", ".cache_policies", ".logging", ".runtime"):
        monkeypatch.setitem(sys.modules, f"prefect{name}", prefect)
    for name in ("", ".announcing", ".review", ".timing"):
        monkeypatch.setitem(sys.modules, f"dqgate.integrations.prefect{name}", MagicMock())
    monkeypatch.setattr(GateService, "run", stop)
    task = runpy.run_path(INTEGRATIONS / "prefect/gate_task.py")["quality_gate"]
    assert handed_over(task, "data", **VALUES) == RunOptions(**VALUES)


def test_the_airflow_operator():
    # Airflow has an environment of its own, so this reads the operator's source.
    nodes = list(ast.walk(ast.parse((INTEGRATIONS / "airflow/operator.py").read_text())))
    [init] = [node for node in nodes if getattr(node, "name", None) == "__init__"]
    assert {argument.arg for argument in init.args.kwonlyargs} >= set(NAMES)
    assert set(map(ast.unparse, init.body)) >= {f"self.{name} = {name}" for name in NAMES}
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    [call] = [call for call in calls if ast.unparse(call.func) == "RunOptions"]
    passed = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    assert passed.keys() == set(NAMES)
    assert all(f".{name}" in value for name, value in passed.items())


def test_an_option_counts_as_given_even_if_it_is_zero_or_empty():
    assert RunOptions().given() == []
    assert RunOptions(where="", threads=0, explain=True).given() == ["where", "threads", "explain"]

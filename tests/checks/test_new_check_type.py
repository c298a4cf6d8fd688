"""A check type is one class in one file: nothing else needs an edit for it."""

import sys

import pytest

import dqgate
from dqgate.checks import builtin, registry
from dqgate.checks.hints import Alarms
from dqgate.checks.traits import TypeTraits
from dqgate.testing import assert_proven
from support import rule, suite, write

NEW_TYPES = """
from dqgate import expr
from dqgate.checks import Need, RowCheck
from dqgate.checks.hints import ProofHints
from dqgate.checks.mutations import SetValue


class WithoutHints(RowCheck):
    type = "without_hints"
    column: str

    def needs(self):
        return {self.column: Need.NUMBER}

    def holds(self, context):
        return expr.compare(expr.value(context[self.column]), "<>", -4242)


class NoSentinel(WithoutHints):
    type = "no_sentinel"

    def proof_hints(self, context):
        return ProofHints([SetValue("absent", 1), SetValue(self.column, -4242)])


class OrdinaryNames(RowCheck):
    type = "ordinary_names"
    faults: int = 1
    key: str = "n"
    mutations: list[str] = []
    traits: str = ""
    hints: str = ""
    sql: str = "not SQL at all"

    def parsed(self):
        raise AssertionError

    def needs(self):
        return {self.key: Need.NUMBER}

    def holds(self, context):
        return f"{context[self.key].sql} >= {self.faults}"
"""
ROWS = [{"n": n} for n in range(1, 6)]


@pytest.fixture
def add_module(monkeypatch, tmp_path):
    """Puts a file among the built-in checks, and has the registry look for types again."""

    def add(source):
        write(tmp_path / "added" / "added_types.py", source)
        monkeypatch.setattr(builtin, "__path__", [*builtin.__path__, str(tmp_path / "added")])
        monkeypatch.setattr(registry, "BUILT_IN", registry.built_in_types())

    yield add
    sys.modules.pop("dqgate.checks.builtin.added_types", None)
    vars(builtin).pop("added_types", None)


def test_prove_finds_a_fault_that_only_the_types_own_hint_names(add_module):
    add_module(NEW_TYPES)
    [proof] = assert_proven(ROWS, suite(rule("no_sentinel", column="n")))["checks"]
    assert (proof["result"], proof["reason"]) == ("proven", "n = -4242 in 1 row")
    with pytest.raises(AssertionError, match="no fault that was tried made it fail"):
        assert_proven(ROWS, suite(rule("without_hints", column="n")))


def test_fields_with_ordinary_names_are_the_types_own(add_module):
    add_module(NEW_TYPES)
    checks = suite(rule("ordinary_names", faults=1, key="n", mutations=["a"], traits="b"))
    assert dqgate.check([{"n": 0}, {"n": 1}], checks)["ordinary_names"].details["violations"] == 1
    assert [proof["result"] for proof in assert_proven(ROWS, checks)["checks"]] == ["proven"]


def test_a_new_file_leaves_the_order_of_the_listed_types(add_module):
    before = list(registry.BUILT_IN)
    add_module(NEW_TYPES)
    assert before[:3] == ["schema_required_columns", "unique_key", "not_null"]
    assert [name for name in registry.BUILT_IN if name in before] == before


def test_a_type_cannot_take_the_name_of_another(add_module):
    with pytest.raises(TypeError, match="both have the type 'not_null'"):
        add_module(NEW_TYPES.replace('"no_sentinel"', '"not_null"'))


@pytest.mark.parametrize(
    ("name", "details", "expected"),
    [
        ("range", {"violations": 2, "evaluated": 9}, [None, 2, 9, None, None, None, None]),
        ("freshness", {"value": 30.5, "newest": "2026-02-10"}, ["2026-02-10", *[None] * 6]),
        ("volume_change", {"value": 4, "baseline_value": 9}, [4, None, None, None, 9, None, None]),
        ("not_installed", {"missing": 1, "extra": 2, "other": 3}, [*[None] * 5, 1, 2]),
    ],
)
def test_what_stored_approvals_are_bound_to(name, details, expected):
    assert registry.traits_of(name).approval_facts(details) == expected


def test_a_type_can_bind_approvals_to_its_own_details():
    traits = TypeTraits(approval_details=("worst",))
    assert traits.approval_facts({"value": 1, "worst": "x", "violations": 3}) == [1, "x"]


@pytest.mark.parametrize(
    ("name", "params", "details", "expected"),
    [
        ("row_count", {"above": 10}, [{"value": 7}, {"value": 9}], {"min": "7", "above": None}),
        ("coverage_drop", {"column": "a"}, [{"drop": 1 / 3}], {"max_drop": "33.4%"}),
        ("volume_change", {}, [{"change": -0.5}, {"change": 0.4}], {"max_daily": "50%"}),
        ("freshness", {"max_age": "1 open day"}, [{"value": 3}], {"max_age": "3 open days"}),
        ("schema_drift", {}, [{"value": 1}], {}),
    ],
)
def test_a_type_loosens_its_own_parameters(name, params, details, expected):
    check = registry.check_type(name).model_validate(params)
    assert check.loosened_params(Alarms(details, tried={})) == expected

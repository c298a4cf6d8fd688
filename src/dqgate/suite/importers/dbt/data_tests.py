"""Reads the data tests of a dbt table or column, and adds a check for each."""

from dqgate.suite.importers import fragments
from dqgate.suite.importers.dbt.config import (
    RUNNING_KEYS,
    VERDICT_KEYS,
    read_config,
    severity_options,
)
from dqgate.suite.importers.dbt.generic_tests import GENERIC_TESTS
from dqgate.suite.importers.dbt.model import DbtTest
from dqgate.suite.importers.dbt.utils_tests import UTILS_TESTS
from dqgate.suite.importers.draft import Draft, Entry, Untranslatable, slug
from dqgate.suite.importers.nodes import Node

_TESTS = GENERIC_TESTS | UTILS_TESTS
# Any other key of a test is an argument, which its check must take.
_NOT_ARGUMENTS = (
    *("name", "description", "test_name", "config", "arguments", "column_name"),
    *VERDICT_KEYS,
    *RUNNING_KEYS,
)


def add_tests(draft: Draft, owner: Node, column: str) -> None:
    """Adds the tests of a column, or of a table if `column` is empty."""
    tests = [*owner["tests"], *owner["data_tests"]]
    never_null = any(test.value == "not_null" for test in tests)
    for test in tests:
        kind, body = _kind_and_body(test)
        tested = body["arguments"]["column_name"].text_or(column or body["column_name"].text_or())
        with draft.rule(f"{kind} of {tested}" if tested else kind, test):
            _add_test(draft, kind, body, tested, never_null)


def _kind_and_body(test: Node) -> tuple[str, Node]:
    """Returns a test's name, such as `unique`, and the mapping with its arguments."""
    if isinstance(test.value, str):
        return test.text, Node(None, test.text, test.place)
    if "test_name" in test:
        return test["test_name"].text, test
    if len(entries := test.entries()) != 1:
        raise test.fault("a test is a name, or one name with its arguments indented below it")
    return entries.popitem()


def _add_test(draft: Draft, kind: str, body: Node, column: str, never_null: bool) -> None:
    """Adds one test's check. `never_null` says that its column has a plain `not_null` test too."""
    given = body.entries() | body["arguments"].entries()
    config = read_config(draft, body, given, f"{kind} of {column}" if column else kind)
    for node in config.values():
        fragments.refuse_templates(node.text)
    arguments = {key: node for key, node in given.items() if key not in _NOT_ARGUMENTS}
    options = severity_options(config)
    counted = bool(options["tolerance"] or options.get("critical_above"))
    entry = _check_for(kind, DbtTest(body, arguments, column, counted, never_null))
    if counted and entry["type"] in ("metric", "freshness"):
        raise Untranslatable("warn_if and error_if other than 0 do not apply to this check type")
    if "enabled" in config and not config["enabled"].flag():
        options["enabled"] = False
    default_name = slug(column, kind.rpartition(".")[2])  # without the test's package
    name = given.get("name", body["name"]).text_or(default_name)
    own_where = config["where"].text if "where" in config else None
    where = fragments.conjunction(own_where, entry["where"])
    description = given.get("description", body["description"]).text_or().strip()
    draft.add(name, entry, where=where, **options, description=description or None)


def _check_for(kind: str, test: DbtTest) -> Entry:
    """Returns the test's check. Raises `Untranslatable` if that would ignore an argument."""
    if not (translate := _TESTS.get(kind.removeprefix("dbt."))):
        raise Untranslatable("dqgate does not know this test; write it as a `query` check")
    entry = translate(test)
    if others := sorted(test.arguments.keys() - test.used):
        raise Untranslatable(f"no check takes its argument {', '.join(others)}")
    return entry

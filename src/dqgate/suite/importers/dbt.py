"""A dbt properties file, such as schema.yml: its tables, their tests, and source freshness."""

import re
from typing import Any

from sqlglot import exp

from dqgate.sql import quote
from dqgate.suite.importers import fragments as sql
from dqgate.suite.importers.dbt_tests import GENERIC_TESTS, DbtTest, age
from dqgate.suite.importers.dbt_utils import UTILS_TESTS
from dqgate.suite.importers.draft import Draft, Entry, Untranslatable, check, slug
from dqgate.suite.importers.nodes import Node

_TESTS = GENERIC_TESTS | UTILS_TESTS
_TABLES = ("models", "seeds", "snapshots")
_CONFIG = ("severity", "warn_if", "error_if", "where", "enabled", "limit", "fail_calc")
# These say where and when dbt runs a test, and change no verdict.
_RUNNING = (
    *("tags", "meta", "store_failures", "store_failures_as", "database", "schema", "alias"),
    *("group", "snowflake_warehouse"),
)
_ABOUT = ("name", "description", "test_name", "config", "arguments", *_RUNNING)
_FILE_KEYS = (*_TABLES, "sources", "unit_tests")
_RULE_KEYS = ("tests", "data_tests", "constraints")
_TABLE_KEYS = (*_RULE_KEYS, "columns", "config", "freshness", "loaded_at_field")
_FRESHNESS_KEYS = ("warn_after", "error_after", "filter")
_REPLACED = "the key comes again further down, and as in dbt only the last counts"
_THRESHOLD = re.compile(r"(>=?)(\d{1,18})|(?:!=|<>)0")


def translate(file: Node) -> list[Draft]:
    drafts = [
        _table(table, table["name"].text, table["quote_columns"].flag())
        for kind in _TABLES
        for table in file[kind]
    ]
    for source in file["sources"]:
        for table in source["tables"]:
            quoted = table["quoting"]["column"].flag(source["quoting"]["column"].flag())
            drafts.append(_table(table, f"{source['name'].text}_{table['name'].text}", quoted))
            _freshness(drafts[-1], source, table)
            _unread_settings(drafts[-1], source, source["name"].text)
    for unit_test in file["unit_tests"]:
        model = unit_test["model"].text
        if not (draft := next((draft for draft in drafts if draft.name == model), None)):
            drafts.append(draft := Draft(model))
        reason = "a unit test is of the model's SQL, and not of its data"
        draft.leave_out(unit_test["name"].text, unit_test, reason)
    if not drafts:
        raise file.fault("it has no models, seeds, snapshots or sources; give dbt's schema.yml")
    _unread_in_file(file, drafts)
    return drafts


def _unread_in_file(file: Node, drafts: list[Draft]) -> None:
    """Lists, for every table, what is lost outside all of them."""
    listed = {rule.place for draft in drafts for rule in draft.left_out}
    replaced = [key for key in file.replaced() if key.place not in listed]
    for draft in drafts:
        for lost in replaced:
            draft.leave_out(lost.key, lost, _REPLACED)
        draft.leave_out_misspelt(file, _FILE_KEYS, "the file")
        for key in ("tests", "data_tests"):
            if file[key]:
                reason = "singular tests are SQL files; write each as a `query` check"
                draft.leave_out(key, file[key], reason)


def _unread_settings(draft: Draft, owner: Node, name: str) -> None:
    """Lists what looks like a rule of a source, table or column, but is not where one is read."""
    draft.leave_out_misspelt(owner, (*_TABLE_KEYS, "tables"), name)
    misplaced = [owner["config"][key] for key in _RULE_KEYS]
    if "tables" in owner:
        misplaced += [owner[key] for key in _RULE_KEYS]
    for node in filter(None, misplaced):
        draft.leave_out(f"{node.key} of {name}", node, "it belongs right under a table or column")
    for switch in (owner["enabled"], owner["config"]["enabled"]):
        if switch and switch.text.lower() != "true":
            reason = "dbt may skip these tests, but the suite has them all"
            draft.leave_out(f"enabled of {name}", switch, reason)


def _table(table: Node, name: str, quoted: bool) -> Draft:
    draft = Draft(name)
    for column in table["columns"]:
        own = column["name"].text
        _rules(draft, column, quote(own) if column["quote"].flag(quoted) else own)
        _unread_settings(draft, column, own)
    _rules(draft, table, "")
    _unread_settings(draft, table, name)
    for lost in table.replaced():
        draft.leave_out(lost.key, lost, _REPLACED)
    for level in (table, table["config"]):
        if level["contract"]["enforced"].text_or("false").lower() not in ("false", "no", "off"):
            draft.leave_out("contract", level, "declare the data types under `columns`")
    for version in table["versions"]:
        if any(key in version for key in ("columns", "tests", "data_tests", "constraints")):
            reason = "only the tests that the model states for all its versions are read"
            draft.leave_out(f"version {version['v'].text}", version, reason)
    return draft


def _rules(draft: Draft, owner: Node, column: str) -> None:
    tests = [*owner["tests"], *owner["data_tests"]]
    never_null = any(test.value == "not_null" for test in tests)
    for test in tests:
        kind, body = _kind_and_body(test)
        own = body["arguments"]["column_name"].text_or(column or body["column_name"].text_or())
        with draft.rule(f"{kind} of {own}" if own else kind, test):
            _test(draft, kind, body, own, never_null)
    for constraint in owner["constraints"]:
        kind = constraint["type"].text
        with draft.rule(f"{kind} constraint" + f" of {column}" * bool(column), constraint):
            written = [column] if column else constraint["columns"].texts
            _constraint(draft, constraint, [sql.column_name(c) or c for c in written])


def _kind_and_body(test: Node) -> tuple[str, Node]:
    if isinstance(test.value, str):
        return test.text, Node(None, test.text, test.place)
    if "test_name" in test:
        return test["test_name"].text, test
    if len(entries := test.entries()) != 1:
        raise test.fault("a test is a name, or one name with its arguments indented below it")
    return entries.popitem()


def _test(draft: Draft, kind: str, body: Node, column: str, never_null: bool) -> None:
    given = body.entries() | body["arguments"].entries()
    config = _config(draft, body, given, f"{kind} of {column}" if column else kind)
    for node in config.values():
        sql.refuse_templates(node.text)
    arguments = {k: v for k, v in given.items() if k not in (*_CONFIG, *_ABOUT, "column_name")}
    options = _severity(config)
    counted = bool(options["tolerance"] or options.get("critical_above"))
    entry = _check_for(kind, DbtTest(body, arguments, column, counted, never_null))
    if counted and entry["type"] in ("metric", "freshness"):
        raise Untranslatable("warn_if and error_if other than 0 do not apply to this check type")
    if "enabled" in config and not config["enabled"].flag():
        options["enabled"] = False
    draft.add(
        given.get("name", body["name"]).text_or(slug(column, kind.rpartition(".")[2])),
        entry,
        where=sql.both(config["where"].text if "where" in config else None, entry["where"]),
        **options,
        description=given.get("description", body["description"]).text_or().strip() or None,
    )


def _config(draft: Draft, body: Node, given: dict[str, Node], label: str) -> dict[str, Node]:
    """A test's settings. `given` is its body with its `arguments` merged in, as dbt reads it."""
    block = given.get("config", body["config"])
    if body["config"] and "config" in body["arguments"]:
        reason = "the config under `arguments` replaces it, in dbt too"
        draft.leave_out(f"config of {label}", body["config"], reason)
    draft.leave_out_others(block, (*_CONFIG, *_RUNNING), label)
    for key in _RUNNING:
        note = f"The tests' {key} changes no verdict, and is not used."
        if (key in block or key in given) and note not in draft.notes:
            draft.notes.append(note)
    for key in _CONFIG:
        if block[key] and given.get(key):
            draft.leave_out(f"{key} of {label}", given[key], "the one under `config` is used")
    return {key: node for key in _CONFIG if (node := block[key] or given.get(key))}


def _check_for(kind: str, test: DbtTest) -> Entry:
    if not (translate := _TESTS.get(kind.removeprefix("dbt."))):
        raise Untranslatable("dqgate does not know this test; write it as a `query` check")
    entry = translate(test)
    if others := sorted(test.arguments.keys() - test.used):
        raise Untranslatable(f"no check takes its argument {', '.join(others)}")
    return entry


def _severity(config: dict[str, Node]) -> dict[str, Any]:
    """dbt tries `error_if` first, unless the severity is warn, and then `warn_if`."""
    severity = config["severity"].text.lower() if "severity" in config else "error"
    if severity not in ("error", "warn"):
        raise config["severity"].fault(f"severity must be error or warn, not {severity!r}")
    if "fail_calc" in config and config["fail_calc"].text.lower() != "count(*)":
        raise Untranslatable("it has its own fail_calc; write it as a `metric` check")
    warn = _allowed(config.get("warn_if"))
    error = _allowed(config.get("error_if")) if severity == "error" else None
    if "limit" in config and config["limit"].number <= max(warn, error or 0):
        raise Untranslatable("its limit keeps the count from reaching warn_if or error_if")
    if error is not None and error <= warn:
        return {"severity": "CRITICAL", "tolerance": error}
    return {"severity": "WARNING", "tolerance": warn, "critical_above": error}


def _allowed(threshold: Node | None) -> int:
    if threshold is None:
        return 0
    found = _THRESHOLD.fullmatch(threshold.text.replace(" ", ""))
    if not found or (most := int(found[2] or 0) - (found[1] == ">=")) < 0:
        raise Untranslatable(f"{threshold.key} is {threshold.text!r}, and not a limit such as >10")
    return most


def _constraint(draft: Draft, constraint: Node, columns: list[str]) -> None:
    kind = constraint["type"].text
    if kind in ("not_null", "unique", "primary_key") and constraint["expression"]:
        reason = "it is the database's own SQL; the constraint is checked without it"
        draft.leave_out(f"expression of a {kind} constraint", constraint["expression"], reason)
    if kind == "check":
        condition = f"COALESCE({sql.fragment(constraint['expression'].text)}, TRUE)"
        draft.add(slug(*columns, kind), check("condition", sql=condition))
    elif kind not in ("not_null", "unique", "primary_key") or not columns:
        raise Untranslatable("write it as a check; for a foreign key, the type is `reference`")
    for column in columns if kind in ("not_null", "primary_key") else ():
        draft.add(slug(column, "not_null"), check("not_null", column=column))
    if kind in ("unique", "primary_key"):
        draft.add(slug(*columns, kind), check("unique_key", sql.present(*columns), key=columns))


def _freshness(draft: Draft, source: Node, table: Node) -> None:
    """A table's settings go before its source's, key by key. `null` takes back all but a filter."""
    settings: dict[str, Node] = {}
    for level in (source, source["config"], table, table["config"]):
        if "freshness" in level and not level["freshness"]:
            settings = {}
        draft.leave_out_others(level["freshness"], _FRESHNESS_KEYS, "freshness")
        for key, node in level["freshness"].entries().items():
            if _takes_effect(key, node):
                settings[key] = node
            elif node and (node["count"] or node["period"]):
                draft.warn(f"{node.place}: {key} needs a count and a period; dbt ignores it too")
    own = "loaded_at_field" in table or table["config"]["loaded_at_field"]
    own = own or table["loaded_at_query"] or table["config"]["loaded_at_query"]
    level = table if own else source
    loaded_at = level["loaded_at_field"] or level["config"]["loaded_at_field"]
    for key, severity in (("warn_after", "WARNING"), ("error_after", "CRITICAL")):
        if not (limit := settings.get(key)):
            continue
        with draft.rule(f"freshness {key}", limit):
            column = _loaded_at(loaded_at)
            where = sql.both(settings["filter"].text_or()) if "filter" in settings else None
            max_age = age(limit["count"], limit["period"])
            name = f"freshness_{key.removesuffix('_after')}"
            entry = check("freshness", where, column=column, max_age=max_age)
            draft.add(name, entry, severity=severity)
            if where:  # to dbt, no rows are stale rows
                draft.add(f"{name}_has_rows", check("row_count", where, min=1), severity=severity)


def _takes_effect(key: str, setting: Node) -> bool:
    """dbt passes over half a threshold, and keeps the one before it."""
    if key not in ("warn_after", "error_after"):
        return bool(setting)
    return not setting or bool(setting["count"] and setting["period"])


def _loaded_at(field: Node) -> str:
    if not field:
        raise Untranslatable("it has no loaded_at_field, so there is no column to read")
    if name := sql.column_name(field.text):
        return name
    tree = sql.parsed(field.text)
    if isinstance(tree, exp.Cast) and isinstance(tree.this, exp.Column):
        return str(tree.this.name)
    raise Untranslatable("loaded_at_field is an expression, and `freshness` takes a column")

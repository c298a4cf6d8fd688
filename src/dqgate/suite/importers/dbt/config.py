"""The `config` of a dbt test, and the severity and tolerance that follow from it."""

import re
from typing import Any

from dqgate.suite.importers.draft import Draft, Untranslatable
from dqgate.suite.importers.nodes import Node

VERDICT_KEYS = ("severity", "warn_if", "error_if", "where", "enabled", "limit", "fail_calc")
# These say where and when dbt runs a test, and change no verdict.
RUNNING_KEYS = (
    *("tags", "meta", "store_failures", "store_failures_as", "database", "schema", "alias"),
    *("group", "snowflake_warehouse"),
)
_THRESHOLD = re.compile(r"(?P<sign>>=?)(?P<limit>\d{1,18})|(?:!=|<>)0")


def read_config(draft: Draft, body: Node, given: dict[str, Node], label: str) -> dict[str, Node]:
    """Returns a test's settings that bear on its verdict, and lists those that are not read.

    `given` is the test's body with its `arguments` merged in, as dbt reads it.
    """
    block = given.get("config", body["config"])
    if body["config"] and "config" in body["arguments"]:
        reason = "the config under `arguments` replaces it, in dbt too"
        draft.leave_out(f"config of {label}", body["config"], reason)
    draft.leave_out_others(block, (*VERDICT_KEYS, *RUNNING_KEYS), label)
    for key in RUNNING_KEYS:
        note = f"The tests' {key} changes no verdict, and is not used."
        if (key in block or key in given) and note not in draft.notes:
            draft.notes.append(note)
    config = {}
    for key in VERDICT_KEYS:
        if block[key] and given.get(key):
            draft.leave_out(f"{key} of {label}", given[key], "the one under `config` is used")
        if node := block[key] or given.get(key):
            config[key] = node
    return config


def severity_options(config: dict[str, Node]) -> dict[str, Any]:
    """Returns a check's `severity`, `tolerance` and `critical_above` for these settings.

    dbt tries `error_if` first, unless the severity is warn, and then `warn_if`.
    """
    severity = config["severity"].text.lower() if "severity" in config else "error"
    if severity not in ("error", "warn"):
        raise config["severity"].fault(f"severity must be error or warn, not {severity!r}")
    if "fail_calc" in config and config["fail_calc"].text.lower() != "count(*)":
        raise Untranslatable("it has its own fail_calc; write it as a `metric` check")
    warn = _highest_passing(config.get("warn_if"))
    error = _highest_passing(config.get("error_if")) if severity == "error" else None
    if "limit" in config and config["limit"].number <= max(warn, error or 0):
        raise Untranslatable("its limit keeps the count from reaching warn_if or error_if")
    if error is not None and error <= warn:
        return {"severity": "CRITICAL", "tolerance": error}
    return {"severity": "WARNING", "tolerance": warn, "critical_above": error}


def _highest_passing(threshold: Node | None) -> int:
    """Returns the highest number of failures that does not trigger `warn_if` or `error_if`."""
    if threshold is None:
        return 0
    found = _THRESHOLD.fullmatch(threshold.text.replace(" ", ""))
    if found:
        limit = int(found["limit"] or 0)
        highest = limit - 1 if found["sign"] == ">=" else limit
        if highest >= 0:
            return highest
    raise Untranslatable(f"{threshold.key} is {threshold.text!r}, and not a limit such as >10")

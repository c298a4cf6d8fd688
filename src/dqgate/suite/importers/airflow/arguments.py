"""Sorts an operator's arguments into rules, other settings and mistakes."""

import hashlib
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from dqgate.suite.faults import listed
from dqgate.suite.importers.airflow.operators import OperatorRules
from dqgate.suite.importers.draft import Draft
from dqgate.suite.importers.nodes import Node

_ARGUMENTS = ("column_mapping", "checks", "partition_clause", "accept_none", "table")
# The arguments that any task has, and those that say how to reach the database.
_NOT_RULES = re.compile(
    r"conn_id|database|hook_params|retry_on_failure|requires_result_fetch|task_\w+|dag|owner"
    r"|email\w*|retries|retry_\w+|max_\w+(_delay|_dag|_dagrun)|(start|end)_date|\w*depends_\w+"
    r"|wait_for_downstream|params|default_args|priority_weight|weight_rule|queue|pool\w*|sla"
    r"|execution_timeout|on_\w+_callback|(pre|post)_execute|trigger_rule|resources|run_as_user"
    r"|map_index_template|executor\w*|do_xcom_push|multiple_outputs|(in|out)lets|doc\w*"
    r"|logger_name|allow_nested_operators|render_template_as_native_obj|operator"
)
# The rules of Airflow's other check operators.
_OF_OTHER_CHECKS = (
    *("sql", "where", "pass_value", "tolerance", "min_threshold", "max_threshold"),
    *("metrics_thresholds", "date_filter_column", "days_back", "ratio_formula", "ignore_zero"),
)


def translate(arguments: Node) -> list[Draft]:
    """Returns one draft, with the rules of both operators."""
    if not (arguments["column_mapping"].entries() or arguments["checks"].entries()):
        raise arguments.fault(
            "give column_mapping, as for SQLColumnCheckOperator, or checks, as for "
            "SQLTableCheckOperator"
        )
    file = Path(arguments.place.file).stem if arguments.place else "airflow"
    draft = Draft(arguments["table"].text_or(file))
    if others := [key for key in arguments.entries() if key not in _ARGUMENTS]:
        _refuse_misspelt(arguments, others)
        _report_unused(arguments, others, draft)
    # Arguments from code have no place, and their caller hands the data in separately.
    if arguments.place and re.search(r"(?i)\b(select|where|join)\s", arguments["table"].text_or()):
        reason = "it is a query, and a suite names no table; give it to --query"
        draft.leave_out("table", arguments["table"], reason)
    OperatorRules(arguments, draft).translate()
    return [draft]


def suite_content(arguments: Mapping[str, Any], version: str | None) -> dict[str, Any]:
    """Returns a suite as plain data, for arguments given in code.

    Nobody would read a list of the rules that were left out, so any such rule is an error.
    """
    (draft,) = translate(Node(arguments, "the arguments"))
    if draft.left_out:
        raise listed([(f"cannot translate {rule}", None) for rule in draft.left_out])
    digest = hashlib.sha256(repr(draft.checks).encode()).hexdigest()
    draft.version = version or f"airflow-{digest[:8]}"
    return draft.content()


def _report_unused(arguments: Node, keys: list[str], draft: Draft) -> None:
    """Notes the arguments that are no rules, and lists those that are rules but are not read."""
    if harmless := [key for key in keys if _NOT_RULES.fullmatch(key)]:
        draft.notes.append(
            f"These arguments are not rules, and are not used: {', '.join(harmless)}"
        )
    for key in keys:
        # In code, a rule that is left out is an error, so only a known rule counts as one there.
        is_rule = key in _OF_OTHER_CHECKS or (arguments.place and key not in harmless)
        if is_rule and arguments[key]:
            reason = "SQLColumnCheckOperator and SQLTableCheckOperator have no such argument"
            draft.leave_out(key, arguments[key], reason)
    for key in ("column_mapping", "checks", "partition_clause", "accept_none"):
        if key in arguments["default_args"] and not arguments[key]:
            reason = "it is under default_args; move it up, beside the rules"
            draft.leave_out(key, arguments["default_args"][key], reason)


def _refuse_misspelt(arguments: Node, keys: list[str]) -> None:
    """Raises `SuiteError` for a near miss of our arguments. Others, such as `task_id`, pass."""
    for key in keys:
        if near := get_close_matches(key, _ARGUMENTS, n=1, cutoff=0.8):
            raise arguments[key].fault(f"unknown argument {key!r}. Did you mean {near[0]!r}?")

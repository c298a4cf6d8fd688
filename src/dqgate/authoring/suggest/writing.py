"""A suggestion as a suite file: a line for each rule, with its evidence."""

from typing import Any

from dqgate.authoring.flow_style import flow
from dqgate.authoring.suggest.model import FEWEST_FOR_BANDS, Rule, Suggestion
from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.registry import check_type
from dqgate.suite.importers.draft import slug, unused
from dqgate.wording import counted, printable


def entries(suggestion: Suggestion) -> list[tuple[Rule, dict[str, Any]]]:
    """Returns each rule as a suite spells it: the batch's first, then column by column."""
    order = {name: at for at, name in enumerate(["", *suggestion.settings["columns"]])}
    taken = [guard.type for guard in GUARDS]
    made = []
    for rule in sorted(suggestion.rules, key=lambda rule: order[rule.column]):
        name = unused(slug(rule.name).lower(), taken)
        taken.append(name)
        entry: dict[str, Any] = {"name": name, "type": rule.type}
        if rule.name == rule.type:
            entry = {"name": rule.name}
        severity = "CRITICAL" if rule.critical else "WARNING"
        if severity != check_type(rule.type).severity:
            entry["severity"] = severity
        options = {
            "params": rule.params,
            "tolerance": rule.tolerance,
            "if_present": rule.if_present,
        }
        made.append((rule, entry | {key: value for key, value in options.items() if value}))
    return made


def suite_text(suggestion: Suggestion) -> str:
    lines = [f"# {printable(line)}" for line in _heading(suggestion)]
    lines.append('suite_version: "1"')
    settings = dict(suggestion.settings)
    columns = settings.pop("columns")
    lines += [f"{key}: {flow(value)}" for key, value in settings.items()]
    lines += ["", "columns:", *(f"  {flow(name)}: {flow(spec)}" for name, spec in columns.items())]
    lines += ["", "checks:"]
    column = ""
    for rule, entry in entries(suggestion):
        if rule.column != column:
            lines.append("")
        lines.append(f"  - {flow(entry)}  # {printable(rule.evidence)}")
        column = rule.column
    return "\n".join(lines) + "\n"


def _heading(suggestion: Suggestion) -> list[str]:
    labels = suggestion.partitions
    source = labels[0] if len(labels) == 1 else f"{labels[0]} to {labels[-1]}"
    size = f"{counted(suggestion.rows, 'row')} in {counted(len(labels), 'partition')}"
    if suggestion.budget is None or suggestion.risk is None:
        alarms = (
            f"With {FEWEST_FOR_BANDS} or more partitions, it would have bands on statistics too."
        )
    else:
        alarms = (
            f"Estimated false alarms: {100 * suggestion.risk:.2g}% of partitions, within a budget "
            f"of {100 * suggestion.budget:g}%. Bands age: suggest again after as many partitions."
        )
    return [
        f"Suggested from {size}: {source}",
        "Beside each rule is its evidence. Make a WARNING CRITICAL where you know it to be a law.",
        alarms,
        *suggestion.notes,
    ]

"""A suggestion as a suite file: an entry for each rule, with its evidence in a comment."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from dqgate.authoring.flow_style import flow
from dqgate.authoring.suggest.model import Rule, Suggestion
from dqgate.checks.builtin.guards import GUARDS
from dqgate.checks.registry import check_type
from dqgate.suite.importers.draft import slug, unused
from dqgate.wording import counted, printable

WIDTH = 100
_FEW_COLUMNS = 8  # up to which each has a line of its own


def suite_text(suggestion: Suggestion) -> str:
    lines = [f"# {printable(line)}" for line in _heading(suggestion)]
    lines.append('suite_version: "1"')
    settings = dict(suggestion.settings)
    columns = settings.pop("columns")
    lines += [f"{key}: {flow(value)}" for key, value in settings.items()]
    lines += ["", "columns:", *_column_lines(columns), "", "checks:"]
    for rule, entry in zip(suggestion.rules, entries(suggestion.rules), strict=True):
        lines += entry_lines(entry, rule.evidence, "  ")
    return "\n".join(lines) + "\n"


def entries(rules: Sequence[Rule], names_in_use: Iterable[str] = ()) -> Iterator[dict[str, Any]]:
    """Yields each rule as a suite spells it, under a name that no other check has."""
    taken = [*names_in_use, *(guard.type for guard in GUARDS)]
    for rule in rules:
        name, params, each_column = rule.name, rule.params, rule.each_column
        if len(each_column) == 1:
            name, params = f"{each_column[0]}_{name}", {"column": each_column[0], **params}
            each_column = []
        name = unused(slug(name).lower(), taken)
        while any(f"{name}_{column}" in taken for column in each_column):
            taken.append(name)
            name = unused(name, taken)
        taken += [name, *(f"{name}_{column}" for column in each_column)]
        entry: dict[str, Any] = {"name": name, "type": rule.type}
        if rule.name == rule.type and (name == rule.type or rule.type == "valid_values"):
            entry = {"name": rule.type}
        severity = "CRITICAL" if rule.critical else "WARNING"
        if severity != check_type(rule.type).severity:
            entry["severity"] = severity
        options = {
            "tolerance": rule.tolerance,
            "if_present": rule.if_present,
            "params": params,
            "each_column": each_column,
        }
        yield entry | {key: value for key, value in options.items() if value}


def entry_lines(entry: Mapping[str, Any], evidence: str, margin: str) -> list[str]:
    """Returns an entry of `checks` with its comment: on one line if it fits, else key by key."""
    comment = f"  # {printable(evidence)}"
    if len(line := f"{margin}- {flow(entry)}{comment}") <= WIDTH:
        return [line]
    settings = dict(entry)
    long: dict[str, Any] = {
        key: settings.pop(key) for key in ("params", "each_column") if key in settings
    }
    lines = [f"{margin}{comment.lstrip()}"]
    if len(line := f"{margin}- {flow(entry)}") <= WIDTH or not long:
        return [*lines, line]
    lines.append(f"{margin}- {flow(settings)[:-1]},")
    return lines + _wrapped(_pieces(long, closing="}"), f"{margin}   ", f"{margin}     ")


def _column_lines(columns: Mapping[str, Any]) -> list[str]:
    pairs = [f"{flow(name)}: {flow(spec)}" for name, spec in columns.items()]
    if len(pairs) <= _FEW_COLUMNS:
        return [f"  {pair}" for pair in pairs]
    pieces = [f"{pair}," for pair in pairs[:-1]] + [pairs[-1] + "}"]
    return _wrapped(pieces, "  {", "   ")


def _pieces(settings: Mapping[str, Any], closing: str) -> list[str]:
    """Returns `key: value, ...` in flow style, cut at the places where a line may end."""
    pieces = []
    for key, value in settings.items():
        if isinstance(value, dict):
            own = _pieces(value, closing="}")
            own[0] = "{" + own[0]
        elif isinstance(value, list):
            own = [f"{flow(item)}," for item in value[:-1]] + [f"{flow(value[-1])}]"]
            own[0] = f"[{own[0]}"
        else:
            own = [flow(value)]
        own[0] = f"{flow(key)}: {own[0]}"
        own[-1] += ","
        pieces += own
    pieces[-1] = pieces[-1].removesuffix(",") + closing
    return pieces


def _wrapped(pieces: Sequence[str], first_margin: str, margin: str) -> list[str]:
    lines = [first_margin + pieces[0]]
    for piece in pieces[1:]:
        if len(lines[-1]) + 1 + len(piece) <= WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(margin + piece)
    return lines


def _heading(suggestion: Suggestion) -> list[str]:
    labels = suggestion.partitions
    source = labels[0] if len(labels) == 1 else f"{labels[0]} to {labels[-1]}"
    size = f"{counted(suggestion.rows, 'row')} in {counted(len(labels), 'partition')}"
    return [
        f"Suggested from {size}: {source}",
        "Comments give the evidence. Rules are CRITICAL unless they say otherwise; monitor warns.",
        *suggestion.notes,
    ]

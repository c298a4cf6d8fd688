"""A rule for each missed fault: one that passes on the healthy data, and catches the fault."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from duckdb import tokenize

from dqgate.authoring.flow_style import flow
from dqgate.authoring.prove.copies import Copy
from dqgate.authoring.prove.harness import Bench, found_fault, with_checks
from dqgate.authoring.prove.realistic import MOST_CATEGORIES, Realistic, Traits
from dqgate.checks.base import HistoryCheck
from dqgate.columns import NUMERIC, TEMPORAL, Column
from dqgate.evaluation.evaluate import evaluate
from dqgate.suite.document import read_yaml
from dqgate.suite.model import CheckSpec

Rule = dict[str, Any]
_MOST_KEY_COLUMNS = 8


def remedies(
    missed: Sequence[Realistic], bench: Bench, traits: dict[str, Traits]
) -> list[str | None]:
    """For each fault, a line of YAML to paste under `checks`, if any rule passed both tests."""
    names: dict[str, str] = {check.name: "" for check in bench.job.suite.checks}
    waiting: dict[int, list[str]] = {}
    for index, one in enumerate(missed):
        waiting[index] = [_line(rule, names) for rule in _candidates(one, bench, traits)]
    # What is tried is the text that will be pasted, as a suite's reader takes it.
    every = list(dict.fromkeys(line for lines in waiting.values() for line in lines))
    (file := bench.whole.path.with_name("rules.yaml")).write_text("\n".join(every), "utf-8")
    entries = read_yaml(file, "the rules") or []
    specs = dict(zip(every, map(CheckSpec.model_validate, entries), strict=True))
    on_copy: dict[str, bool] = {}
    on_data: dict[str, bool] = {}

    # A rule that all the rows pass, and that these faults fail on a sample, they fail at any size.
    sizeless = ("unit change", "constant column")
    bound = {n for i, one in enumerate(missed) if one.kind not in sizeless for n in waiting[i]}
    free = {spec.name for line, spec in specs.items() if line not in bound}

    def copy_for(spec: CheckSpec) -> Copy:
        return bench.sample if spec.name in free else bench.copy_for(spec)

    def control(lines: list[str]) -> None:
        for copy in dict.fromkeys([bench.sample, bench.whole]):
            new = {n: specs[n] for n in lines if n not in on_copy}
            new = {n: spec for n, spec in new.items() if copy_for(spec) is copy}
            results = bench.control(list(new.values()), copy)
            on_copy.update({n: results[spec.name].outcome == "passed" for n, spec in new.items()})

    def catches(line: str, one: Realistic) -> bool:
        control([line])
        spec = specs[line]
        return (on_copy[line] and on_data.get(line, True)) and found_fault(
            bench.run([spec], one.fault, copy_for(spec))[spec.name]
        )

    cheap = (n for n, spec in specs.items() if not isinstance(spec.params, HistoryCheck))
    control([line for line in cheap if copy_for(specs[line]) is bench.sample])
    untried = {index: iter(lines) for index, lines in waiting.items()}
    found: list[str | None] = [None] * len(missed)
    while untried:
        for done, (index, lines) in enumerate(untried.items()):
            bench.job.progress("finding rules for the misses", done, len(untried))
            found[index] = next((line for line in lines if catches(line, missed[index])), None)
        bench.job.progress("trying the rules on the healthy data", 0, 1)
        on_data |= _passing({n: specs[n] for n in found if n and n not in on_data}, bench)
        untried = {i: rest for i, rest in untried.items() if (n := found[i]) and not on_data[n]}
    return found


def _passing(specs: dict[str, CheckSpec], bench: Bench) -> dict[str, bool]:
    """On the input itself, all of it, as `dqgate check` reads it."""
    if not specs:
        return {}
    job = with_checks(bench.job, specs.values())
    if any(isinstance(spec.params, HistoryCheck) for spec in specs.values()):
        job = replace(job, baseline=job.data)
    with evaluate(job) as evaluation:
        outcomes = {result.name: result.outcome for result in evaluation.report.checks}
    return {line: outcomes[spec.name] == "passed" for line, spec in specs.items()}


def _line(rule: Rule, names: dict[str, str]) -> str:
    """Equal rules share a name, and no two others do."""
    content, base = repr(rule), re.sub(r"\W+", "_", rule["name"]).strip("_").lower()
    name, copies = base, 1
    while names.setdefault(name, content) != content:
        name = f"{base}_{(copies := copies + 1)}"
    return f"- {flow(rule | {'name': name})}"


def _rule(name: str, kind: str, **params: Any) -> Rule:
    return {"name": name, "type": kind, "params": params}


def _sql(column: Column) -> str:
    plain = re.fullmatch(r"[A-Za-z_]\w*", column.name, re.ASCII)
    usual = column.name.lower() in ("close", "open", "date", "value", "name", "year")
    is_word = plain and (usual or tokenize(column.name)[0][1].name == "identifier")
    return column.name if is_word else column.sql


def _candidates(one: Realistic, bench: Bench, traits: dict[str, Traits]) -> Iterator[Rule]:
    """The rules that could catch it, with those that would last longest first."""
    if one.kind == "duplicates":
        yield from (_rule("no_duplicates", "unique_key", key=key) for key in _keys(bench))
    if one.kind == "swapped columns" and one.columns[0].type != "text":
        for low, high in (one.columns, one.columns[::-1]):
            name = f"{low.name}_at_most_{high.name}"
            yield _rule(name, "condition", sql=f"{_sql(low)} <= {_sql(high)}")
    for column in one.columns:
        yield from _of_column(one.kind, column, bench, traits[column.name])
    if one.kind == "lost rows":
        yield _rule("enough_rows", "row_count", min=math.ceil(bench.whole.rows * 0.7))
    if one.kind in ("duplicates", "lost segment"):
        yield _rule("steady_volume", "volume_change", max_daily="5%")


def _of_column(kind: str, column: Column, bench: Bench, traits: Traits) -> Iterator[Rule]:
    name, sql = column.name, _sql(column)
    few = traits.distinct <= min(MOST_CATEGORIES, traits.present / 3)
    if kind == "nulls":
        yield (present := _rule(f"{name}_present", "not_null", column=name))
        missing = 100 - 100 * traits.present / bench.sample.rows
        yield present | {"tolerance": f"{min(math.ceil(missing + (100 - missing) / 30), 99)}%"}
    elif kind == "dropped column":
        yield _rule(f"{name}_required", "schema_required_columns", required=[name])
    elif kind == "constant column" and column.type in NUMERIC:
        yield _rule(f"{name}_varies", "metric", sql=f"max({sql}) - min({sql})", above=0)
    elif kind == "constant column":
        yield _rule(f"{name}_varies", "metric", sql=f"count(DISTINCT {sql})", min=2)
    elif kind == "lost segment":
        least = traits.distinct if few else math.ceil(traits.distinct * 0.9)
        yield _rule(f"{name}_covered", "metric", sql=f"count(DISTINCT {sql})", min=least)
        yield _rule(f"{name}_coverage", "coverage_drop", column=name, max_drop="0%")
    elif kind == "future date":
        yield _rule(f"{name}_not_in_future", "not_in_future", column=name)
    elif kind == "stale date" and bench.job.as_of:
        current = _rule(f"{name}_current", "partition_matches", column=name, rows="newest")
        yield current
        for lag in (5, 45, 200):
            yield current | {"params": current["params"] | {"max_lag": lag}}
    elif kind == "stale date":
        for age in ("7d", "45d", "300d"):
            yield _rule(f"{name}_fresh", "freshness", column=name, max_age=age)
    elif column.type == "text":
        yield from _of_text(kind, column, bench, few)
    elif kind == "swapped columns" and bench.whole is not bench.sample:
        return  # each rule below would cost two scans of all the rows
    elif column.type not in TEMPORAL:
        yield from _of_number(column, bench)


def _of_text(kind: str, column: Column, bench: Bench, few: bool) -> Iterator[Rule]:
    name, sql = column.name, _sql(column)
    if few and not column.sensitive:
        [values] = bench.one(f"list_sort(list_distinct(list({column.sql})))")
        yield _rule(f"{name}_known", "allowed_values", column=name, values=values)
    if kind == "padding":
        yield _rule(f"{name}_trimmed", "condition", sql=f"{sql} = trim({sql})")
    if kind == "garbled text":
        yield _rule(f"{name}_decoded", "pattern", column=name, regex=r"[^\x{FFFD}]*")
    for case in ("upper", "lower"):
        yield _rule(f"{name}_{case}_case", "condition", sql=f"{sql} = {case}({sql})")
    yield _rule(f"{name}_mixed_case", "condition", sql=f"{sql} <> upper({sql})")
    if not column.sensitive:
        low, high = bench.one(f"min(length({column.sql})), max(length({column.sql}))")
        yield _rule(f"{name}_length", "condition", sql=f"length({sql}) BETWEEN {low} AND {high}")


def _of_number(column: Column, bench: Bench) -> Iterator[Rule]:
    name = column.name
    if not column.sensitive:  # its bounds would tell of its values
        [size] = bench.one(f"avg(abs({column.sql}::DOUBLE))")
        for room in (5, 1.5) if size and math.isfinite(size * 5) else ():
            low, high = (f"{bound:.2g}" for bound in (size / room, size * room))
            bounds = {"min": _number(low), "max": _number(high)}
            yield _rule(f"{name}_scale", "metric", sql=f"avg(abs({_sql(column)}))", **bounds)
    if bench.whole is bench.sample:  # on large data it would take most of the time
        yield _rule(f"{name}_steady", "distribution_drift", column=name)


def _number(text: str) -> float:
    return int(float(text)) if float(text).is_integer() and float(text) < 1e15 else float(text)


def _keys(bench: Bench) -> Iterator[list[str]]:
    """The shortest keys of the sample, and then all the columns."""
    labels = [c for c in bench.columns.values() if c.type not in ("number", "other", "boolean")]
    labels = sorted(labels, key=lambda column: column.type == "integer")[:_MOST_KEY_COLUMNS]
    keys = [key for size in (1, 2, 3) for key in combinations(labels, size)]
    keys.sort(key=lambda key: len(key) + 2 * sum(c.type == "integer" for c in key[-1:]))
    counts = [f"count(DISTINCT row({', '.join(c.sql for c in key)}))" for key in keys]
    distinct = bench.one(", ".join(counts)) if keys else ()
    unique = [key for key, count in zip(keys, distinct, strict=True) if count == bench.sample.rows]
    yield from ([column.name for column in key] for key in unique[:3])
    yield list(bench.columns)

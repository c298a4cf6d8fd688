"""Each peer on a list of rules from rules.py. Usage: by_rules.py DATA uuid|wide TOOL VARIANT.

The variants, and how each tool counts a repeated key, are those of its script for the ten checks.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import workload as w
from rules import RULES, by_column


def pointblank(path, variant, rules):
    import pointblank as pb

    from pointblank_plan import load

    plan = pb.Validate(load(path, variant))
    for _, kind, column, argument in rules:
        match kind:
            case "unique_key":
                plan = plan.rows_distinct(columns_subset=[column])
            case "not_null":
                plan = plan.col_vals_not_null(column)
            case "range":
                plan = plan.col_vals_between(column, *argument, na_pass=True)
            case "allowed_values":
                plan = plan.col_vals_in_set(column, [*argument, None])
            case "pattern":
                plan = plan.col_vals_regex(column, argument, na_pass=True)
    failed = plan.interrogate(collect_extracts=False, collect_tbl_checked=False).n_failed()
    return {rule.name: n for rule, n in zip(rules, failed.values(), strict=True)}


def dataframely(path, variant, rules):
    import dataframely as dy
    import polars as pl

    frame = w.polars_as(path, variant)
    types = {pl.Float64: dy.Float64, pl.Int64: dy.Int64, pl.String: dy.String, pl.Date: dy.Date}
    schema, columns = frame.collect_schema(), {}
    for column, its in by_column(rules).items():
        options = {"nullable": False, "primary_key": "unique_key" in its}
        if schema[column] == pl.Float64:
            options |= {"allow_inf": True, "allow_nan": True}  # two rules fewer
        if rule := its.get("range"):
            options["min"], options["max"] = rule.argument
        if rule := its.get("allowed_values"):
            options["check"] = lambda c, values=rule.argument: c.is_in(values)
        if rule := its.get("pattern"):
            options["regex"] = rule.argument
        columns[column] = types[schema[column].base_type()](**options)
    _, failure = type("Rules", (dy.Schema,), columns).filter(frame)
    kinds = {"nullability": "not_null", "min": "range", "max": "range", "regex": "pattern"}
    kinds["check"] = "allowed_values"
    counts = Counter()
    for name, n in failure.counts().items():
        column, _, kind = name.partition("|")
        counts[f"{column}_{kinds[kind]}" if kind else "unique_key"] += n
    return counts


def pandera(path, variant, rules):
    from pandera_polars import import_pandera

    pa = import_pandera(variant)
    makers = {
        "range": lambda rule: pa.Check.in_range(*rule.argument, error=rule.name),
        "allowed_values": lambda rule: pa.Check.isin(rule.argument, error=rule.name),
        "pattern": lambda rule: pa.Check.str_matches(rule.argument, error=rule.name),
    }
    columns = {
        column: pa.Column(
            checks=[makers[kind](rule) for kind, rule in its.items() if kind in makers],
            nullable="not_null" not in its,
            unique="unique_key" in its,
        )
        for column, its in by_column(rules).items()
    }
    counts = Counter()
    try:
        pa.DataFrameSchema(columns).validate(w.polars_as(path, variant), lazy=True)
    except pa.errors.SchemaErrors as errors:
        for column, check, n in errors.failure_cases.group_by("column", "check").len().rows():
            names = {"field_uniqueness": "unique_key", "not_nullable": f"{column}_not_null"}
            counts[names.get(check, check)] += n
    return counts


def cuallee(path, _variant, rules):
    from cuallee import Check

    check = Check()
    for _, kind, column, argument in rules:
        match kind:
            case "unique_key":
                check.is_unique(column)
            case "not_null":
                check.is_complete(column)
            case "range":
                check.is_between(column, argument)
            case "allowed_values":
                check.is_contained_in(column, tuple(argument))
            case "pattern":
                check.has_pattern(column, argument)
    violations = check.validate(w.polars_as(path, "eager"))["violations"]
    counts = {rule.name: n for rule, n in zip(rules, violations, strict=True)}
    for name, kind, column, _ in rules:  # it counts a null against each rule of its column
        if kind not in ("not_null", "unique_key"):
            counts[name] -= counts[f"{column}_not_null"]
    return counts


def soda_check(rule):
    name, kind, _, argument = rule
    named = {"name": name, "qualifier": kind}
    match kind:
        case "unique_key":
            return {"duplicate": named}
        case "not_null":
            return {"missing": named}
        case "range" if rule.column.startswith("date"):  # valid_min takes only numbers
            outside = f"{rule.column} NOT BETWEEN DATE '{argument[0]}' AND DATE '{argument[1]}'"
            return {"failed_rows": named | {"expression": outside}}
        case "range":
            return {"invalid": named | {"valid_min": argument[0], "valid_max": argument[1]}}
        case "allowed_values":
            return {"invalid": named | {"valid_values": argument}}
        case "pattern":
            return {"invalid": named | {"valid_format": {"name": name, "regex": argument}}}


def soda(path, variant, rules):
    from soda_duck import count

    columns = [
        {"name": column, "checks": [soda_check(rule) for rule in its.values()]}
        for column, its in by_column(rules).items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        contract = Path(folder, "contract.yml")
        contract.write_text(json.dumps({"dataset": "duckdb/main/eod", "columns": columns}))
        return count(path, variant, contract)


TOOLS = {tool.__name__: tool for tool in (pointblank, dataframely, pandera, cuallee, soda)}


def main():
    path, work, tool, variant = sys.argv[1:]
    counts = TOOLS[tool](path, variant, RULES[work])
    print(json.dumps({rule.name: int(counts[rule.name]) for rule in RULES[work]}))


if __name__ == "__main__":
    main()

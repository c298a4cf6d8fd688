"""A case for each published file that `expected.json` describes."""

import json
from pathlib import Path
from typing import Any

from differential.case import Case

BUILT_IN_SUITES = {
    "eod": ["eod_history", "eod_prices"],
    "macro": ["macro"],
    "filings": ["filings"],
    "fundamentals": ["fundamentals"],
}
SERIES_NAMES = ("symbol", "series_id")  # a file of one series may lack these


def real_cases(real: Path, inputs: Path) -> list[Case]:
    """Returns the cases, and writes the suites that are not built in to `inputs`."""
    tables = json.loads((real / "expected.json").read_text())["tables"]
    cases = []
    for name, table in tables.items():
        if table["kind"] in BUILT_IN_SUITES:
            cases += _with_built_in_suites(real, name, table)
        else:
            suite = _write_suite(inputs, name, _checks_for_any_table(table["columns"]))
            cases.append(Case(f"real {name}", str(real / name), suite))
    return cases + _daily_reports(real, inputs)


def _with_built_in_suites(real: Path, name: str, table: dict[str, Any]) -> list[Case]:
    keywords = {
        "as_of": table.get("as_of", table["max_date"]),
        "constant": {column: "X" for column in SERIES_NAMES if column in table["required_absent"]},
    }
    # The suites find the columns of the other files by their usual names.
    if "ariva" in name or "fredgraph" in name:
        keywords["column"] = table["mapping"]
    return [
        Case(f"real {name} with {suite}", str(real / name), suite, keywords)
        for suite in BUILT_IN_SUITES[table["kind"]]
    ]


def _checks_for_any_table(columns: list[str]) -> list[dict[str, Any]]:
    checks: list[dict[str, Any]] = [{"name": "unique_key", "params": {"key": columns[0]}}]
    for column in columns:
        checks.append({"name": f"has {column}", "type": "not_null", "params": {"column": column}})
    return checks


def _daily_reports(real: Path, inputs: Path) -> list[Case]:
    """Returns a case for each day of a series whose columns change, against the day before."""
    checks = [
        {"name": "volume_change"},
        {"name": "null_rate_change"},
        {"name": "schema_drift"},
        {"name": "coverage_drop", "params": {"column": "Country/Region"}},
        {"name": "distribution_drift", "params": {"column": "Confirmed"}},
        {"name": "condition", "params": {"sql": "Deaths + Recovered <= Confirmed"}},
    ]
    suite = _write_suite(inputs, "daily_reports", checks)
    days = sorted((real / "history" / "jhu").glob("*.csv"))
    cases = []
    for place, day in enumerate(days):
        keywords = {"baseline": str(days[place - 1])} if place > 0 else {}
        cases.append(Case(f"real history/jhu/{day.name}", str(day), suite, keywords))
    return cases


def _write_suite(inputs: Path, name: str, checks: list[dict[str, Any]]) -> str:
    """Writes a suite, and returns its path from `inputs`."""
    path = Path("real", f"{name}.yaml")
    (inputs / path).parent.mkdir(parents=True, exist_ok=True)
    (inputs / path).write_text(json.dumps({"suite_version": "1", "checks": checks}))
    return str(path)

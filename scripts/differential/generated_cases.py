"""Seeded cases: a batch, a suite, refs, a baseline and the keywords of the call.

A case depends only on the seed and its number. Check types and forms of data take turns by that
number, so that a few cases in a row cover all of them.
"""

import json
from datetime import timedelta
from pathlib import Path
from random import Random
from typing import Any

from differential import data_forms
from differential.case import Case
from differential.generated_checks import CHOICES, FILTERS, random_check
from differential.generated_rows import AS_OF, COLUMN_TYPES, SYMBOLS, Row, clean_rows, with_faults

# A plain word is a file's suffix. "files" is a folder of several, and "frame" is data in memory.
FORMS = [
    "csv",
    "parquet",
    "sqlite",
    "json",
    "duckdb",
    "csv files",
    "frame",
    "parquet files",
    "jsonl",
    "sqlite",
    "delta",
]
FRAMES = ["pandas", "polars", "arrow", "dicts"]
TYPES_IN_TURN = 4  # per case; as many again are chosen by chance
# The rare cases, each by its number in a cycle that is a whole number of turns of `FORMS`.
_CYCLE = 9 * len(FORMS)
_RAGGED = 11  # a CSV file
_EMPTY = 12
_MISTYPED_SUITE = 13
_WITH_HISTORY = (22, 67)  # a CSV file and a Parquet file
_LARGE = 45
_LARGE_ROWS = 45_000  # DuckDB judges text rules once per value from 40,000 rows on
_HISTORY_DAYS = 11  # `anomaly` needs ten earlier partitions
_HISTORY_TYPES = ["anomaly", "volume_change", "coverage_drop", "null_rate_change", "schema_drift"]


def generated_case(seed: int, number: int, inputs: Path) -> Case:
    """Returns a case, and writes its files to a folder of its own in `inputs`."""
    random = Random(f"{seed} {number}")
    folder = inputs / f"case{number}"
    form = FORMS[number % len(FORMS)]
    variant = number % _CYCLE

    symbols = SYMBOLS[: random.randint(3, len(SYMBOLS))]
    days = random.choice([1, 4, 8, 20])
    if variant == _LARGE:
        days = _LARGE_ROWS // len(symbols)
    truth = clean_rows(random, symbols, days)
    rows = truth
    if variant == _EMPTY:
        rows = []
    elif random.random() < 0.9:
        rows = with_faults(random, truth, unreadable=random.random() < 0.4)

    data = _write_batch(random, folder, form, rows)
    if variant == _RAGGED:
        data.write_text(data.read_text(encoding="utf-8") + "1,AAA\n", encoding="utf-8")

    has_history = variant in _WITH_HISTORY
    suite = _history_suite(random) if has_history else _suite(random, number)
    if variant == _MISTYPED_SUITE:
        suite["checks"].append({"name": "typo", "type": "not_nul", "params": {"column": "id"}})

    def relative(path: Path) -> str:
        return str(path.relative_to(inputs))

    case = Case(f"generated {number} ({form})", relative(data), relative(folder / "suite.yaml"))
    case.keywords = _keywords(random, form)
    # Of these tables only the filtered rows are copied. A join on a smaller copy may give its rows
    # in another order, and `reconcile` would then show other missing rows as its samples.
    if form in ("duckdb", "delta") and "reconcile" in json.dumps(suite):
        case.keywords.pop("where", None)
    refs = _write_refs(random, folder, truth, json.dumps(suite))
    case.keywords["ref"] = {name: relative(path) for name, path in refs.items()}
    if form == "frame":
        case.frame = FRAMES[number // len(FORMS) % len(FRAMES)]
    if has_history:
        earlier = _write_history(random, folder, form)
        case.earlier = {day: relative(path) for day, path in earlier.items()}
        case.keywords["as_of"] = str(AS_OF)
        case.keywords.pop("where", None)  # it could leave an earlier batch empty
    elif random.random() < 0.85:
        case.keywords["baseline"] = relative(_write_baseline(random, folder))
    (folder / "suite.yaml").write_text(json.dumps(suite, indent=1))
    return case


def _history_suite(random: Random) -> dict[str, Any]:
    """Returns checks against history. They only warn, so that each earlier batch is released."""
    checks = [random_check(random, kind) | {"severity": "WARNING"} for kind in _HISTORY_TYPES]
    checks.append({"name": "rows_as_usual", "type": "anomaly"})
    return {"suite_version": "1", "checks": checks}


def _suite(random: Random, number: int) -> dict[str, Any]:
    all_types = list(CHOICES)
    first = number * TYPES_IN_TURN
    types = [all_types[(first + step) % len(all_types)] for step in range(TYPES_IN_TURN)]
    types += random.sample(all_types, TYPES_IN_TURN)
    checks = [random_check(random, kind) for kind in dict.fromkeys(types)]
    # Suites of SQL are the most varied, so each case has one more such check.
    kind = random.choice(["condition", "condition", "query"])
    checks.append(random_check(random, kind) | {"name": "own_sql", "type": kind})

    declared = random.sample(list(COLUMN_TYPES), random.choice([0, 4, len(COLUMN_TYPES)]))
    columns: dict[str, dict[str, Any]] = {name: {"type": COLUMN_TYPES[name]} for name in declared}
    if random.random() < 0.3:
        sensitive = random.choice(["email", "email", "symbol", "close"])
        columns.setdefault(sensitive, {})["sensitive"] = True
    suite = {"suite_version": "1", "columns": columns, "checks": checks}
    if random.random() < 0.3:
        suite["calendar"] = "weekdays"
    if random.random() < 0.2:
        suite["timezone"] = "America/New_York"
    return suite


def _keywords(random: Random, form: str) -> dict[str, Any]:
    keywords = {"now": f"{AS_OF}T18:00:00Z"}
    if random.random() < 0.3:
        keywords["where"] = random.choice(FILTERS)
    if random.random() < 0.85 or "$as_of" in keywords.get("where", ""):
        keywords["as_of"] = str(AS_OF)
    if form in ("duckdb", "sqlite"):
        keywords["table"] = data_forms.TABLE
    return keywords


def _some_columns(random: Random, chance_of_a_loss: float) -> list[str]:
    columns = list(COLUMN_TYPES)
    if random.random() < chance_of_a_loss:
        columns.remove(random.choice(["volume", "period", "active", "high"]))
    return columns


def _write_batch(random: Random, folder: Path, form: str, rows: list[Row]) -> Path:
    """Returns the path of the batch. A frame is saved as Parquet, for the runner to load."""
    if form.endswith(" files"):
        suffix = form.removesuffix(" files")
        size = len(rows) // 3 + 1
        for part in range(3):
            own_rows = rows[part * size : (part + 1) * size]
            path = folder / "batch" / f"part{part}.{suffix}"
            data_forms.write(path, _some_columns(random, 0.1), own_rows)
        return folder / "batch"
    path = folder / ("batch.parquet" if form == "frame" else f"batch.{form}")
    data_forms.write(path, _some_columns(random, 0.1), rows)
    return path


def _write_refs(random: Random, folder: Path, truth: list[Row], suite: str) -> dict[str, Path]:
    """Writes the refs that the suite's text names, and returns their paths."""
    refs = {}
    suffix = random.choice(["csv", "parquet"])
    if "listing" in suite:
        refs["listing"] = folder / f"listing.{suffix}"
        listed = clean_rows(random, SYMBOLS[:5], days=1)
        data_forms.write(refs["listing"], ["symbol", "exchange", "email"], listed)
    if "truth" in suite:
        refs["truth"] = folder / f"truth.{suffix}"
        data_forms.write(refs["truth"], list(COLUMN_TYPES), truth)
    return refs


def _write_baseline(random: Random, folder: Path) -> Path:
    path = folder / random.choice(["baseline.csv", "baseline.parquet"])
    rows = clean_rows(random, SYMBOLS, random.choice([4, 20]), AS_OF - timedelta(days=1))
    data_forms.write(path, _some_columns(random, 0.3), rows)
    return path


def _write_history(random: Random, folder: Path, suffix: str) -> dict[str, Path]:
    """Writes a batch for each of the days before the as-of date, and returns them by day."""
    earlier = {}
    for days_back in range(_HISTORY_DAYS, 0, -1):
        day = AS_OF - timedelta(days=days_back)
        path = folder / f"{day}.{suffix}"
        data_forms.write(path, list(COLUMN_TYPES), clean_rows(random, SYMBOLS, 3, day))
        earlier[str(day)] = path
    return earlier

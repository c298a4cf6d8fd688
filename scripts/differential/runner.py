"""Runs cases on one version of dqgate, and saves all that a user would see as JSON.

    python -m differential.runner SOURCE CASES RESULTS

It works in a copy of the folder of inputs, and uses only what every version has: the public
API, the command line and `write_report`.
"""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import dqgate
import dqgate.cli
from differential.case import NOW, Case
from differential.intended_changes import (
    drop_true_values_from_samples,
    report_without_advice,
    round_bands,
    without_advice,
    without_redrawn_parts,
    without_true_values,
)
from dqgate.reports.files import write_report

# These fields say when and by what a report was made, and nothing about the data.
VARYING_FIELDS = ("created_at", "gate_id", "run_id", "dqgate_version")
RENDERINGS = (".md", ".xml", ".html")


def run_case(case: Case, folder: Path) -> dict[str, Any]:
    """Returns the results of a case. `folder` is for the files that it writes."""
    keywords = {"now": NOW} | case.keywords
    try:
        if case.earlier:
            results = _run_in_the_gate(case, keywords, folder)
        else:
            results = _check(case, keywords, folder)
    except Exception as error:  # a crash is a result to compare too
        results = {"error": f"{type(error).__name__}: {error}"}
    if case.frame is None:  # the command line takes no frame
        results["rows"] = _export_rows(case, keywords, folder)
    return results


def _check(case: Case, keywords: dict[str, Any], folder: Path) -> dict[str, Any]:
    data = _load_frame(case.data, case.frame) if case.frame else case.data
    paths = [folder / f"report{suffix}" for suffix in RENDERINGS]
    report = dqgate.check(data, case.suite, report=paths, **keywords)
    drop_true_values_from_samples(report)
    report = report_without_advice(report)
    for path in paths:
        write_report(report, path)
    results = {"report": _steady_fields(report), "terminal": str(report)}
    for path in paths:
        results[path.name] = _steady_text(path.read_text(encoding="utf-8"), report)
    return results


def _run_in_the_gate(case: Case, keywords: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Runs the earlier batches and then the case's own, as partitions of one dataset."""
    gate = dqgate.Gate(folder / "store")
    reports = []
    days_by_id = {}
    for as_of, data in (case.earlier | {keywords["as_of"]: case.data}).items():
        run = gate.run(data, case.suite, dataset="prices", **keywords | {"as_of": as_of})
        days_by_id[run.report.gate_id] = as_of
        drop_true_values_from_samples(run.report)
        reports.append(_steady_fields(report_without_advice(run.report)))
    # A check names its baseline by that run's random id.
    text = json.dumps(reports)
    for gate_id, as_of in days_by_id.items():
        text = text.replace(f'"{gate_id}"', f'"<the run of {as_of}>"')
    reports = json.loads(text)
    return {"report": reports[-1], "earlier reports": reports[:-1]}


def _load_frame(path: str, kind: str) -> Any:
    import pyarrow.parquet as pq

    table = pq.read_table(path)
    if kind == "pandas":
        return table.to_pandas()
    if kind == "polars":
        import polars

        return polars.from_arrow(table)
    return table.to_pylist() if kind == "dicts" else table


def _steady_fields(report: Any) -> dict[str, Any]:
    fields = json.loads(report.to_json())
    round_bands(fields)
    return {name: value for name, value in fields.items() if name not in VARYING_FIELDS}


def _steady_text(text: str, report: Any) -> str:
    """Returns a rendering of the report without the values of its varying fields."""
    text = without_redrawn_parts(text).replace(report.created_at, "<created_at>")
    return text.replace(f"dqgate {report.dqgate_version}", "dqgate <version>")


def _export_rows(case: Case, keywords: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Returns what `dqgate rows` prints and writes."""
    outputs = {"--output": folder / "bad.csv"}
    if not case.data.endswith(".sqlite") and not case.data.endswith(".duckdb"):
        outputs["--good"] = folder / "good.jsonl"  # only the bad rows may leave a database
    arguments = ["rows", case.data, "--suite", case.suite, *_flags(keywords)]
    for flag, path in outputs.items():
        arguments += [flag, str(path)]

    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = dqgate.cli.run(arguments)
    results = {
        "exit code": code,
        "stdout": out.getvalue(),
        "stderr": without_advice(err.getvalue()),
    }
    for path in outputs.values():
        if path.exists():
            results[path.name] = path.read_bytes().decode()
    if "bad.csv" in results:
        results["bad.csv"] = without_true_values(results["bad.csv"])
    return results


def _flags(keywords: dict[str, Any]) -> list[str]:
    """Returns the flags that mirror these keywords of `dqgate.check`."""
    flags = []
    for keyword, value in keywords.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, dict):
            for name, item in value.items():
                flags += [flag, f"{name}={item}"]
        else:
            flags += [flag, value]
    return flags


def main(source: str, cases_file: str, results_file: str) -> None:
    # An installed dqgate in place of the source would make the two sides equal.
    if not Path(dqgate.__file__).is_relative_to(source):
        sys.exit(f"dqgate was imported from {dqgate.__file__}, and not from {source}")
    cases = [Case(**fields) for fields in json.loads(Path(cases_file).read_text())]
    results = {}
    for number, case in enumerate(cases):
        results[case.name] = run_case(case, Path("outputs", str(number)))
    # Each side has a working folder of its own.
    Path(results_file).write_text(json.dumps(results, indent=1).replace(str(Path.cwd()), "<cwd>"))


if __name__ == "__main__":
    main(*sys.argv[1:])

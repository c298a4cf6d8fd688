"""`dqgate lint-dag`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

import typer

from dqgate.cli import options, screen
from dqgate.wording import counted, printable, some


def lint_dag(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A DAG file, or a folder of them.")],
    strict: Annotated[bool, typer.Option("--strict", help="Warnings exit 1.")] = False,
    json: options.Json = False,
) -> None:
    """Find gates in Airflow DAGs that would not stop bad data. Imports the files; runs no task.

    Example: dqgate lint-dag dags/
    """
    from dqgate.integrations.airflow import require_airflow

    with _output_to_stderr():
        os.environ.setdefault("AIRFLOW__LOGGING__LOGGING_LEVEL", "CRITICAL")
        require_airflow()
        from dqgate.integrations.airflow.lint.loading import review

        graphs, findings = review(path)
    errors = sum(finding.severity == "error" for finding in findings)
    passed = not findings if strict else errors == 0
    if json:
        gates = {graph.id: [gate.id for gate in graph.gates] for graph in graphs}
        screen.show_json({"ok": passed, "gates": gates, "findings": list(map(asdict, findings))})
    else:
        for finding in findings:
            screen.show(f"{finding}\n  in    {printable(os.path.relpath(finding.file))}\n")
        count = sum(len(graph.gates) for graph in graphs)
        screen.show(
            f"{counted(len(graphs), 'DAG')}, {counted(count, 'gate')}: "
            f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}"
        )
        if ungated := [graph.id for graph in graphs if not graph.gates]:
            screen.show(printable(f"No gate in {some(ungated, 10)}"))
    raise typer.Exit(0 if passed else 1)


@contextmanager
def _output_to_stderr() -> Iterator[None]:
    """Redirects standard output, to which Airflow logs and DAG files print."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)

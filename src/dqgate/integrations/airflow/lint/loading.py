"""`lint_dag`. DAG files are imported as Airflow would, with no database and no task run."""

import inspect
import os
import sys
from pathlib import Path
from typing import Any

from dqgate.errors import RunError, UsageError
from dqgate.integrations.airflow.lint.finding import Finding
from dqgate.integrations.airflow.lint.graph import Graph
from dqgate.integrations.airflow.lint.rules import findings_in


def lint_dag(dag: Any) -> list[Finding]:
    """Returns the findings in a DAG, or in the DAGs of a file or folder. Errors come first."""
    _, findings = review(dag)
    return findings


def review(source: Any) -> tuple[list[Graph], list[Finding]]:
    """Returns the graph of each DAG, and the findings in all of them."""
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "task_dict"):
        raise UsageError("lint_dag takes a DAG or a path. Call a @dag function to get its DAG")
    dags = [source] if hasattr(source, "task_dict") else _dags_at(Path(source))
    for dag in dags:
        dag.resolve_template_files()
    graphs = [Graph(dag) for dag in dags]
    findings = [
        finding
        for dag, graph in zip(dags, graphs, strict=True)
        for finding in findings_in(graph, str(dag.fileloc), graphs)
    ]
    return graphs, sorted(findings, key=lambda finding: finding.severity)


def _dags_at(path: Path) -> list[Any]:
    try:
        from airflow.dag_processing.dagbag import DagBag
    except ImportError:  # before Airflow 3.2
        from airflow.models.dagbag import DagBag

    if not path.exists():
        raise RunError(f"no such file or folder: {path}")
    has_examples = "include_examples" in inspect.signature(DagBag).parameters
    options = {"include_examples": False} if has_examples else {}
    folder = os.path.abspath(path if path.is_dir() else path.parent)
    sys.path.append(folder)  # Airflow does so too, for the modules beside a DAG file.
    try:
        bag = DagBag(os.path.abspath(path), safe_mode=path.is_dir(), **options)
    finally:
        sys.path.remove(folder)
    if bag.import_errors:
        raise UsageError(
            "\n".join(
                f"{file} cannot be imported: {error.strip().splitlines()[-1]}"
                for file, error in sorted(bag.import_errors.items())
            )
        )
    if not bag.dags:
        raise UsageError(f"{path} holds no DAG")
    return [bag.dags[name] for name in sorted(bag.dags)]

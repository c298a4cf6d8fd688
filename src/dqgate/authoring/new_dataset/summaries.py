"""Measures the partitions that a suite was learned from, for its checks that learn from history."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from dqgate.authoring.suggest.partitions import Batch
from dqgate.errors import RunError
from dqgate.evaluation.evaluate import evaluate
from dqgate.evaluation.preparing import prepare_job
from dqgate.evaluation.progress import Progress
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.ledger.queries.summaries import Summary
from dqgate.reports.files import write_text
from dqgate.suite.model import Suite


def summaries_of(
    batches: Sequence[Batch], suite_text: str, options: RunOptions, progress: Progress
) -> list[Summary]:
    """Returns a summary of each batch that has rows, in order. Raises `DqgateError`.

    Of several batches of one date only the last counts, as it would if each had been run.
    """
    suite = _learning_part(suite_text)
    if suite is None:
        return []
    # Each batch names its own table, and the suite already says how to read the data.
    options = replace(options, table=None, query=None, read=None, column=None, constant=None)
    last_of_day = {batch.day: batch for batch in batches}
    batches = [batch for batch in batches if not batch.day or last_of_day[batch.day] is batch]
    summaries = []
    for done, batch in enumerate(batches):
        progress("taking summaries", done, len(batches))
        job = prepare_job(batch.data, suite, options, as_of=batch.day)
        with evaluate(job) as evaluation:
            report = evaluation.report
        if report.summary.row_count == 0:  # The suite was not learned from it either.
            continue
        if not evaluation.memories:
            errors = [check for check in report.failures if check.outcome == "error"]
            cause = next((one.message for one in errors or report.failures), "nothing was measured")
            raise RunError(f"cannot summarise {report.source}: {cause}")
        summaries.append(Summary(batch.day, evaluation.memories))
    return summaries


def _learning_part(suite_text: str) -> Suite | None:
    """Returns the suite with just the checks that learn from history, or None if it has none."""
    with TemporaryDirectory(prefix="dqgate-") as scratch:
        path = Path(scratch, "suite.yaml")
        write_text(path, suite_text)
        suite = Suite.load(path)
    names = {check.name for check in suite.checks if check.params.type_traits.learns_from_history}
    if not names:
        return None
    settings = suite.to_dict()
    checks = [check for check in settings["checks"] if check["name"] in names]
    return Suite.load(settings | {"checks": checks, "causes": False})

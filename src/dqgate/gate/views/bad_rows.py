"""Keeps the bad rows of the runs that were looked at last, for the review site."""

from contextlib import suppress
from dataclasses import replace

from dqgate.engines.base import QueryError
from dqgate.errors import Blocked, DqgateError, RunError
from dqgate.evaluation.errors import cause_of
from dqgate.evaluation.evaluate import Evaluation, evaluate
from dqgate.evaluation.job import Job
from dqgate.evaluation.masking.errors import mask_message
from dqgate.evaluation.parsing import parse_row_filter
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.files import SUITE, Evidence
from dqgate.gate.ledger.records import Record
from dqgate.gate.ledger.waiver import WaiverRecord
from dqgate.gate.recorded_job import job_of
from dqgate.gate.views.bad_row_pages import BadRows, store_bad_rows
from dqgate.gate.views.folder_cache import FolderCache
from dqgate.gate.views.kept_rows import masked_kept_rows
from dqgate.gate.views.recorded import held_rows_of
from dqgate.gate.views.run_waivers import waivers_used_by
from dqgate.gate.views.sensitive_columns import UNKNOWN_MARKS, Marks, current_marks
from dqgate.suite_sql import SuiteSql

_RUNS_KEPT = 8
_Conditions = dict[str, list[SuiteSql]]  # of waivers, by the name of their check


class BadRowCache:
    """The bad rows of the runs that were looked at last."""

    def __init__(self, context: GateContext) -> None:
        self._context = context
        self._cache: FolderCache[BadRows] = FolderCache(_RUNS_KEPT)

    def rows_of(self, run: Record) -> BadRows:
        """Returns the run's bad rows, masked for the dataset's current suite. Raises `Blocked`."""
        current = current_marks(self._context, run.dataset)
        if current is None:
            # A store that cannot be reached raises its own error here, which names the real cause.
            with suppress(Blocked):
                Evidence(self._context.store, run).json(SUITE)
            raise Blocked(f"no row is shown: {UNKNOWN_MARKS}")
        # What `prune` has deleted, or the suite has marked since, is not shown from here either.
        marks = repr(current) if current else ""
        gate_id, held = held_rows_of(self._context, run)
        run = self._context.ledger.run(gate_id)
        key = (run.gate_id, run.snapshot, marks)
        return self._cache.get(key, lambda: self._find(run, current, held))

    def clear(self) -> None:
        """Deletes the files of all cached rows."""
        self._cache.clear()

    def _find(self, run: Record, current: Marks, held: list[int] | None) -> BadRows:
        waivers = waivers_used_by(self._context, run)
        whole = {waiver.check_name for waiver in waivers if waiver.condition is None}
        conditions = _conditions_of([one for one in waivers if one.check_name not in whole])
        if not run.has_kept_rows:
            return self._evaluate(run, current, held, conditions).counted(whole)
        # The table is no longer at hand, so no condition can be tested on its rows.
        rows = masked_kept_rows(Evidence(self._context.store, run), current)
        return replace(rows, undecided=[*rows.undecided, *conditions]).counted(whole)

    def _evaluate(
        self, run: Record, current: Marks, held: list[int] | None, waived: _Conditions
    ) -> BadRows:
        """Evaluates the run again. An error's message is masked for the current suite too."""
        also_read = tuple(condition for own in waived.values() for condition in own)
        try:
            with job_of(self._context, run.gate_id) as recorded:
                job = replace(recorded, also_read=also_read)
                with evaluate(job) as evaluation:
                    return _found_in(evaluation, job, current, held, waived)
        except DqgateError as error:
            if current:
                mask_message(error, current.path_mask(Evidence(self._context.store, run)))
            raise


def _conditions_of(waivers: list[WaiverRecord]) -> _Conditions:
    conditions: _Conditions = {}
    for waiver in waivers:
        conditions.setdefault(waiver.check_name, []).append(parse_row_filter(str(waiver.condition)))
    return conditions


def _found_in(
    evaluation: Evaluation, job: Job, current: Marks, held: list[int] | None, waived: _Conditions
) -> BadRows:
    """Stores an evaluation's bad rows. Raises `RunError`, without any sensitive value."""
    try:
        return store_bad_rows(evaluation, job, current, held, waived=waived)
    except QueryError as error:
        cause = "the cause is withheld" if current else cause_of(error, job)
        raise RunError(f"cannot find the bad rows: {cause}") from None
    except OSError as error:
        raise RunError(f"cannot set the bad rows aside: {error.strerror}") from None

"""`QualityGateOperator`. The rest of dqgate is imported only when a task runs."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from datetime import date
from typing import TYPE_CHECKING, Any, NamedTuple

from airflow.sdk import Asset, BaseOperator

import dqgate
from dqgate.errors import Blocked, UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.integrations.airflow.defaults import KnowsDefaults
from dqgate.integrations.airflow.events import extra_of_parts, extra_of_run
from dqgate.integrations.airflow.running import (
    CONTRACT_KEY,
    DATA_URI_KEY,
    PathLike,
    query_text,
    working_in,
)

if TYPE_CHECKING:
    from dqgate.gate.pipeline.results import Runs
    from dqgate.gate.runs.request import RunArguments
    from dqgate.gate.service import GateService
    from dqgate.gate.settings.dataset import Dataset
    from dqgate.gate.views.recorded import Run

_RUN_DATE = re.compile(r"'\{\{\s*ds\s*\}\}'")
_ARGUMENTS = (
    *("data", "conn_id", "database", "hook_params"),
    *("suite", "column_mapping", "checks", "partition_clause", "accept_none"),
    *("dataset", "as_of", "part", "contract", "project", "store", "ledger"),
    *("publish_to", "partition_column", "adopt", "hold_rows", "dataset_version", "report"),
    *(field.name for field in fields(RunOptions)),
)


class _Batch(NamedTuple):
    data: Any
    table: str | None
    query: str | None


class QualityGateOperator(KnowsDefaults, BaseOperator):
    """Checks one partition, records the run, and fails without a retry if it is blocked.

    The batch is `data`, or `table` or `query` at `conn_id`. The rules are `suite`, or the
    `column_mapping` and `checks` of Airflow's own check operators. Both default to the dataset's
    settings in `dqgate.yaml`. `project` is the folder that holds that file, and where relative
    paths start. The rest mirrors `Gate` and `Gate.run`.

    The contract is the return value, and is also under the XCom key `contract`, blocked or not.
    Where the gate takes all of a dataset's `parts`, their contracts are under `runs` in its place.
    The XCom key `data_uri` names the data that was published, which lacks any held rows.
    """

    is_quality_gate = True
    ui_color = "#d7ecd9"
    # Not `ledger`: Airflow stores and shows rendered fields, and its URL may hold a password.
    template_fields: Sequence[str] = (
        *("data", "conn_id", "database", "hook_params", "table", "query", "where", "suite"),
        *("dataset", "as_of", "part", "project", "store", "publish_to", "dataset_version"),
        *("contract", "ref", "baseline", "column", "constant", "var", "now", "report", "hold_rows"),
        "read",
    )
    template_fields_renderers = {"query": "sql", "where": "sql"}  # noqa: RUF012

    def __init__(
        self,
        *,
        data: Any = None,
        conn_id: str | None = None,
        database: str | None = None,
        hook_params: Mapping[str, Any] | None = None,
        table: str | None = None,
        query: str | None = None,
        where: str | None = None,
        suite: Any = None,
        column_mapping: Mapping[str, Any] | None = None,
        checks: Mapping[str, Any] | None = None,
        partition_clause: str | None = None,
        accept_none: bool | None = None,
        retry_on_failure: bool = False,  # taken for the sake of old calls; no verdict is retried
        dataset: str | None = None,
        as_of: date | str | None = None,
        part: str | None = None,
        project: PathLike | None = None,
        store: PathLike | None = None,
        ledger: str | None = None,
        publish_to: PathLike | None = None,
        partition_column: str | Sequence[str] | None = None,
        adopt: bool = False,
        hold_rows: int | str | None = None,
        dataset_version: str | None = None,
        contract: Any = None,
        ref: Mapping[str, Any] | None = None,
        baseline: Any = None,
        read: Mapping[str, Any] | None = None,
        column: Mapping[str, str] | None = None,
        constant: Mapping[str, Any] | None = None,
        var: Mapping[str, Any] | None = None,
        now: Any = None,
        timeout: float | None = None,
        max_bytes: str | int | None = None,
        memory_limit: str | None = None,
        threads: int | None = None,
        explain: bool | None = None,
        report: PathLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.data = data
        self.table = table
        self.query = query
        self.where = where
        self.conn_id = conn_id
        self.database = database
        self.hook_params = hook_params
        self.suite = suite
        self.column_mapping = column_mapping
        self.checks = checks
        self.partition_clause = partition_clause
        self.accept_none = accept_none
        self.dataset = dataset
        self.as_of = as_of
        self.part = part
        self.project = project
        self.store = store
        self.ledger = ledger
        self.publish_to = publish_to
        self.partition_column = partition_column
        self.adopt = adopt
        self.hold_rows = hold_rows
        self.dataset_version = dataset_version
        self.contract = contract
        self.ref = ref
        self.baseline = baseline
        self.read = read
        self.column = column
        self.constant = constant
        self.var = var
        self.now = now
        self.timeout = timeout
        self.max_bytes = max_bytes
        self.memory_limit = memory_limit
        self.threads = threads
        self.explain = explain
        self.report = report
        self._sort_out_defaults(kwargs.get("default_args") or {}, _ARGUMENTS)
        self._has_own_data = data is not None and "data" in self._written
        self._is_given_data = self.data is not None
        self._require_one_kind_of_rules()

    def _require_one_kind_of_rules(self) -> None:
        has_rules = self.column_mapping is not None or self.checks is not None
        if self.suite is not None and has_rules:
            raise UsageError(f"{self.task_id}: give suite, or column_mapping and checks; not both")
        if not has_rules and (self.partition_clause is not None or self.accept_none is not None):
            raise UsageError(
                f"{self.task_id}: partition_clause and accept_none go with column_mapping or "
                "checks. With a suite, use where"
            )
        if self.suite is None and not has_rules and self.dataset is None:
            raise UsageError(
                f"{self.task_id}: give suite, column_mapping, checks, or a dataset in dqgate.yaml"
            )

    def execute(self, context: Any) -> Any:
        return self._gate(self.data, context)

    def _gate(self, data: Any, context: Any, returns_data: bool = False) -> dict[str, Any]:
        """Runs the gate on the data, and returns the contract. Fails the task if it is blocked.

        `returns_data` says that the task's output will be this data.
        """
        from dqgate.gate.layout import present_layout
        from dqgate.gate.pipeline.running import run_selected
        from dqgate.gate.pipeline.selection import Selection
        from dqgate.gate.service import GateService
        from dqgate.integrations.airflow.collisions import refuse_rival_in_dag
        from dqgate.integrations.airflow.holding import published_uris, refuse_to_pass_held_rows
        from dqgate.integrations.airflow.partition import partition_of

        if self.inherited:
            self.log.info("From default_args: %s", ", ".join(sorted(self.inherited)))
        with working_in(self._project_folder(self.project)), ExitStack() as stack:
            refuse_rival_in_dag(self)
            gate = GateService(self.store, self.ledger)
            arguments = replace(
                partition_of(self, context, gate.context),
                run_id=context["run_id"],
                dataset_version=self.dataset_version,
                contract=self.contract,
                publish_to=self.publish_to,
                partition_column=self.partition_column,
                adopt=bool(self.adopt),
                hold_rows=self.hold_rows,
                report=self.report,
            )
            dataset = str(arguments.dataset)
            refuse_to_pass_held_rows(self, gate.context, dataset, returns_data)
            day = present_layout(gate.context, dataset).day_of(str(arguments.as_of))
            suite = self._suite(day, context)
            arguments = self._naming_the_dag(gate, arguments)
            batch = self._batch(data, gate.context.project.dataset(dataset), context, stack)
            options = self._run_options(batch)
            made = run_selected(gate, Selection.of(dataset), batch.data, suite, arguments, options)
            contract = made.to_dict()
            context["ti"].xcom_push(key=CONTRACT_KEY, value=contract)
            extra = self._released(made)
            if uris := published_uris(gate.context, made):
                context["ti"].xcom_push(key=DATA_URI_KEY, value=uris)
        for asset in (outlet for outlet in self.outlets if isinstance(outlet, Asset)):
            context["outlet_events"][asset].extra.update(extra)
        return contract

    def _released(self, made: "Run | Runs") -> dict[str, Any]:
        """Logs each verdict, and returns the `extra` for asset events. Raises unless all flows."""
        from dqgate.gate.pipeline.results import Runs
        from dqgate.integrations.holding import note_on_held_rows

        log = {"PASS": self.log.info, "WARN": self.log.warning, "FAIL": self.log.error}
        for run in made.runs if isinstance(made, Runs) else [made]:
            is_waived = run.may_flow and run.waiver_ids
            log["WARN" if is_waived else run.report.status]("%s", run.text(width=10_000))
            if note := note_on_held_rows(run):
                self.log.warning("%s", note)
        if isinstance(made, Runs):
            made.raise_if_blocked()
            return extra_of_parts(made.runs)
        if not made.may_flow:
            failed = "; ".join(f"{c.name}: {c.message}" for c in made.report.failures[:3])
            raise Blocked(f"{made.report.subject}: run {made.gate_id} is {made.state}. {failed}")
        return extra_of_run(made)

    def _run_options(self, batch: _Batch) -> RunOptions:
        return RunOptions(
            ref=self.ref,
            baseline=self.baseline,
            read=self.read,
            column=self.column,
            constant=self.constant,
            var=self.var,
            now=self.now,
            where=self.where,
            table=batch.table,
            query=batch.query,
            timeout=self.timeout,
            max_bytes=self.max_bytes,
            memory_limit=self.memory_limit,
            threads=self.threads,
            explain=self.explain or False,
        )

    def _naming_the_dag(self, gate: "GateService", arguments: "RunArguments") -> "RunArguments":
        """Returns the arguments with the DAG in the contract, if others may share the dataset."""
        rules = (self.suite, self.column_mapping, self.checks)
        # A gate without rules has those of its dataset in dqgate.yaml, so it does mean that one.
        if "dataset" not in self.inherited or all(rule is None for rule in rules):
            return arguments
        from dqgate.gate.layout import expected_partitions
        from dqgate.integrations.airflow.collisions import DAG_FIELD, refuse_rival_dag
        from dqgate.integrations.run_time import stated_in

        named = (arguments.dataset, arguments.as_of, arguments.part)
        for partition in expected_partitions(gate.context, *named):
            refuse_rival_dag(gate, partition, self.dag_id)
        stated = stated_in(arguments.with_contract_path(gate.context).contract)
        return replace(arguments, contract={**stated, DAG_FIELD: self.dag_id})

    def _suite(self, day: date, context: Any) -> Any:
        if self.column_mapping is None and self.checks is None:
            return self.suite
        # A run without a logical date has no `ds`, so there it can only mean the as-of date.
        ds_is_as_of = context.get("ds") in (None, day.isoformat())
        rules = {
            name: self._rendered(getattr(self, name), context, keep_ds=ds_is_as_of)
            for name in ("column_mapping", "checks", "partition_clause")
        }
        return dqgate.Suite.from_airflow(accept_none=self.accept_none, **rules)

    def _rendered(self, rule: Any, context: Any, keep_ds: bool) -> Any:
        """Renders a rule's templates. A kept '{{ ds }}' becomes $as_of, the same every day."""
        if isinstance(rule, Mapping):
            return {key: self._rendered(value, context, keep_ds) for key, value in rule.items()}
        if not isinstance(rule, str):
            return rule
        if not re.search(r"\{[{%]", _RUN_DATE.sub("", rule) if keep_ds else rule):
            return rule
        if keep_ds:
            rule = _RUN_DATE.sub(r"{% raw %}\g<0>{% endraw %}", rule)
        return self.render_template(rule, context)

    def _batch(self, data: Any, settings: "Dataset", context: Any, stack: ExitStack) -> _Batch:
        """Returns the `data`, `table` and `query` to check. `stack` closes any connection.

        Where one of them is None, the gate takes it from the dataset's `settings`.
        """
        from dqgate.integrations.airflow.connections import database_at
        from dqgate.sources.table import kind_of

        table = self.table
        query = self.query
        if data is None and self._uses_connection(settings):
            data = database_at(str(self.conn_id), self.database, self.hook_params or {}, stack)
        if data is None and (not settings.data or self._lost_its_data(context)):
            raise UsageError(
                "there is no data to check: give data, or conn_id with table or query, or a "
                "dataset that has `data` in dqgate.yaml. If data comes from a task, that task "
                "returned nothing"
            )
        data = _plain(data)
        source = data[0] if isinstance(data, list) and len(data) == 1 else data
        is_database = kind_of(os.fspath(source) if isinstance(source, os.PathLike) else source)
        if not is_database or settings.table or settings.query:
            table = None if "table" in self.inherited else table
            query = None if "query" in self.inherited else query
        text = query_text(query, self.dag)
        if text is not query:  # It came from a file, whose templates Airflow has not rendered.
            query = self.render_template(text, context)
        return _Batch(data, table, query)

    def _uses_connection(self, settings: "Dataset") -> bool:
        """Returns whether a gate without data checks a table at `conn_id`."""
        # A conn_id alone says nothing, since default_args may hand one to every task.
        if not self.conn_id or self._expects_data():
            return False
        own = {name for name in ("conn_id", "table", "query") if getattr(self, name)}
        if settings.data and own <= self.inherited:
            return False
        return bool(self.table or self.query or settings.table or settings.query)

    def _lost_its_data(self, context: Any) -> bool:
        """Returns whether `data` was given and came to None. Nothing is checked in its place."""
        index = context["ti"].map_index
        # A mapped task is made only when it runs, from values that are already resolved.
        is_mapped = index is not None and index >= 0
        return self._is_given_data or (is_mapped and "data" in self._written)

    def _expects_data(self) -> bool:
        """Returns whether the gate was given data, and has a table only from `default_args`.

        If that data turns out to be None, the table must not be checked in its place.
        """
        own = {name for name in ("table", "query") if getattr(self, name)} - self.inherited
        return not own and self._has_own_data


def _plain(data: Any) -> Any:
    """Returns Airflow's own kinds of value as plain paths and lists."""
    if type(data).__name__ == "ObjectStoragePath":
        return str(data)
    if isinstance(data, str | bytes) or not isinstance(data, Sequence):
        return data
    items = list(data)  # A mapped task's results are fetched lazily, and each may be a batch.
    if all(isinstance(item, list) for item in items):
        return [row for batch in items for row in batch]
    return items

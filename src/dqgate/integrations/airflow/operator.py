"""`QualityGateOperator`. The rest of dqgate is imported only when a task runs."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import date
from typing import Any

from airflow.sdk import Asset, BaseOperator

import dqgate
from dqgate.errors import Blocked, UsageError
from dqgate.integrations.airflow.running import CONTRACT_KEY, PathLike, date_of, working_in

_RUN_DATE = re.compile(r"'\{\{\s*ds\s*\}\}'")
_ON_EVENTS = ("gate_id", "dataset_id", "as_of_date", "quality_status", "state", "contract_uri")
_PASSED_ON = (
    *("publish_to", "dataset_version", "contract", "ref", "baseline"),
    *("column", "constant", "now", "where", "timeout", "report"),
)


class QualityGateOperator(BaseOperator):
    """Checks one partition, records the run, and fails without a retry if it is blocked.

    The batch is `data`, or `table` or `query` at `conn_id`. The rules are `suite`, or the
    `column_mapping` and `checks` of Airflow's own check operators. `project` is the folder that
    holds `dqgate.yaml`, and where relative paths start. The rest mirrors `Gate` and `Gate.run`.

    The contract is the return value, and is also under the XCom key `contract`, blocked or not.
    """

    is_quality_gate = True
    ui_color = "#d7ecd9"
    # Not `ledger`: Airflow stores and shows rendered fields, and its URL may hold a password.
    template_fields: Sequence[str] = (
        *("data", "conn_id", "database", "hook_params", "table", "query", "where", "suite"),
        *("dataset", "as_of", "part", "project", "store", "publish_to", "dataset_version"),
        *("contract", "ref", "baseline", "column", "constant", "now", "report"),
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
        dataset_version: str | None = None,
        contract: Any = None,
        ref: Mapping[str, Any] | None = None,
        baseline: Any = None,
        column: Mapping[str, str] | None = None,
        constant: Mapping[str, Any] | None = None,
        now: Any = None,
        timeout: float | None = None,
        report: PathLike | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.data, self.table, self.query, self.where = data, table, query, where
        self.conn_id, self.database, self.hook_params = conn_id, database, hook_params
        self.suite, self.column_mapping, self.checks = suite, column_mapping, checks
        self.partition_clause, self.accept_none = partition_clause, accept_none
        self.dataset, self.as_of, self.part = dataset, as_of, part
        self.project, self.store, self.ledger = project, store, ledger
        self.publish_to, self.dataset_version, self.contract = publish_to, dataset_version, contract
        self.ref, self.baseline, self.column, self.constant = ref, baseline, column, constant
        self.now, self.timeout, self.report = now, timeout, report
        has_rules = column_mapping is not None or checks is not None
        if suite is not None and has_rules:
            raise UsageError(f"{self.task_id}: give suite, or column_mapping and checks; not both")
        if not has_rules and (partition_clause is not None or accept_none is not None):
            raise UsageError(
                f"{self.task_id}: partition_clause and accept_none go with column_mapping or "
                "checks. With a suite, use where"
            )
        if suite is None and not has_rules and dataset is None:
            raise UsageError(
                f"{self.task_id}: give suite, column_mapping, checks, or a dataset in dqgate.yaml"
            )

    def execute(self, context: Any) -> Any:
        return self._gate(self.data, context)

    def _gate(self, data: Any, context: Any) -> dict[str, Any]:
        with working_in(self.project), ExitStack() as stack:
            run = dqgate.Gate(self.store, self.ledger).run(
                suite=self._suite(context),
                run_id=context["run_id"],
                **self._batch(data, stack),
                **self._partition(context),
                **{name: getattr(self, name) for name in _PASSED_ON},
            )
            contract = run.to_dict()
            context["ti"].xcom_push(key=CONTRACT_KEY, value=contract)
            log = {"PASS": self.log.info, "WARN": self.log.warning, "FAIL": self.log.error}
            log[run.report.status]("%s", run.text(width=10_000))
            if not run.may_flow:
                failed = "; ".join(f"{c.name}: {c.message}" for c in run.report.failures[:3])
                raise Blocked(f"{run.report.subject}: run {run.gate_id} is {run.state}. {failed}")
        for asset in (outlet for outlet in self.outlets if isinstance(outlet, Asset)):
            context["outlet_events"][asset].extra.update({k: contract[k] for k in _ON_EVENTS})
        return contract

    def _partition(self, context: Any) -> dict[str, Any]:
        """The defaults keep gates apart, or one that passes would release another's failure."""
        stated: Mapping[str, Any] = {}
        if self.contract is not None:
            from dqgate.gate.contract import read_contract

            stated = read_contract(self.contract)
        dataset, as_of, part = (
            stated.get(field) if own is None else own
            for field, own in [
                ("dataset_id", self.dataset),
                ("as_of_date", self.as_of),
                ("part", self.part),
            ]
        )
        index = context["ti"].map_index
        if part is None and index is not None and index >= 0:
            part = index
        return {
            "dataset": f"{self.dag_id}.{self.task_id}" if dataset is None else dataset,
            "as_of": date_of(as_of, context),
            "part": None if part in (None, "") else str(part),
        }

    def _suite(self, context: Any) -> Any:
        if self.column_mapping is None and self.checks is None:
            return self.suite
        rules = ("column_mapping", "checks", "partition_clause")
        return dqgate.Suite.from_airflow(
            accept_none=self.accept_none,
            **{name: self._rendered(getattr(self, name), context) for name in rules},
        )

    def _rendered(self, rule: Any, context: Any) -> Any:
        """'{{ ds }}' is left to become $as_of, so that the suite is the same from day to day."""
        if isinstance(rule, Mapping):
            return {key: self._rendered(value, context) for key, value in rule.items()}
        if isinstance(rule, str) and re.search(r"\{[{%]", _RUN_DATE.sub("", rule)):
            kept = _RUN_DATE.sub(r"{% raw %}\g<0>{% endraw %}", rule)
            return self.render_template(kept, context)
        return rule

    def _batch(self, data: Any, stack: ExitStack) -> dict[str, Any]:
        # A conn_id alone says nothing, since default_args may hand one to every task.
        if data is None and self.conn_id and (self.table or self.query):
            data = stack.enter_context(closing(self._connection()))
        if data is None:
            raise UsageError(
                "there is no data to check: give data, or conn_id with table or query. "
                "If data comes from a task, that task returned nothing"
            )
        return {"data": _plain(data), "table": self.table, "query": self.query}

    def _connection(self) -> Any:
        from airflow.sdk import Connection

        from dqgate.sources.table import kind_of

        settings = Connection.get(self.conn_id)
        hook = settings.get_hook(hook_params=dict(self.hook_params or {}))
        if self.database:
            setattr(
                hook, "database" if settings.conn_type == "postgres" else "schema", self.database
            )
        connection = hook.get_conn() if hasattr(hook, "get_conn") else None
        if not kind_of(connection):
            getattr(connection, "close", lambda: None)()
            raise UsageError(
                f"{self.conn_id} is a {settings.conn_type} connection; dqgate checks tables in "
                "PostgreSQL, SQLite and DuckDB. Export the rows, and give them as data"
            )
        return connection


def _plain(data: Any) -> Any:
    """Airflow's own kinds of value, as dqgate takes them."""
    if type(data).__name__ == "ObjectStoragePath":
        return str(data)
    if isinstance(data, str | bytes) or not isinstance(data, Sequence):
        return data
    items = list(data)  # a mapped task's results are fetched lazily, and each may be a batch
    if all(isinstance(item, list) for item in items):
        return [row for batch in items for row in batch]
    return items

"""`@quality_gate`, which the provider also offers as `@task.quality_gate`."""

from collections.abc import Callable, Sequence
from typing import Any

from airflow.sdk.bases.decorator import DecoratedOperator, task_decorator_factory

from dqgate.errors import UsageError
from dqgate.integrations.airflow.operator import QualityGateOperator
from dqgate.integrations.airflow.running import AirflowFailException, AirflowSkipException


class _QualityGateDecoratedOperator(DecoratedOperator, QualityGateOperator):
    custom_operator_name = "@task.quality_gate"
    template_fields: Sequence[str] = ("op_args", "op_kwargs", *QualityGateOperator.template_fields)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._has_own_data = True
        self._is_given_data = False  # A function that only writes the dataset's file returns None.
        if "data" in self.inherited:
            self.data = None
            self.inherited = self.inherited - {"data"}
        if self.data is not None:
            raise UsageError(f"{self.task_id}: the function returns the data, so leave out data=")

    def execute(self, context: Any) -> Any:
        try:
            from airflow.sdk.bases.decorator import determine_kwargs
        except ImportError:  # Older versions of Airflow keep it elsewhere.
            from airflow.utils.operator_helpers import determine_kwargs

        keywords = determine_kwargs(
            self.python_callable, self.op_args, {**context, **self.op_kwargs}
        )
        try:
            data = self.python_callable(*self.op_args, **keywords)
        except AirflowSkipException:
            raise AirflowFailException(
                "a gate cannot skip itself, since consumers with none_failed would run unchecked"
            ) from None
        self._gate(data, context, returns_data=data is not None)
        return data


def quality_gate(python_callable: Callable[..., Any] | None = None, **kwargs: Any) -> Any:
    """Makes a task that gates what its function returns, and hands it on only if it may flow.

    If the function returns None, the gate checks the dataset's `data` in `dqgate.yaml`. Only then
    may the gate have `hold_rows`, since the returned data would still have the held rows.
    It takes the arguments of `QualityGateOperator`. The contract is under the XCom key `contract`.
    """
    kwargs["multiple_outputs"] = False  # A dict of columns is one batch.
    return task_decorator_factory(
        python_callable, decorated_operator_class=_QualityGateDecoratedOperator, **kwargs
    )

"""What the API takes and gives. The OpenAPI document is made from these."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from dqgate.errors import UsageError
from dqgate.gate.ledger.records import Decision, State, recordable
from dqgate.gate.views.waivers import Waiver
from dqgate.reports.model import Report, Status


def _recordable(reason: str) -> str:
    try:
        return recordable(reason, "it")
    except UsageError as error:
        raise ValueError(error) from None


class Reason(BaseModel):
    """Who decides is known from the token, and cannot be given."""

    model_config = ConfigDict(extra="forbid", strict=True)

    reason: Annotated[str, AfterValidator(_recordable)] = Field(
        description="Why. It goes on the record, and cannot be blank."
    )


class Approval(Reason):
    new_baseline: bool = Field(default=False, description="Judge later days against this one.")


class NewWaiver(Reason):
    dataset: str
    check: str = Field(description="Its name in the dataset's suite.")
    until: str = Field(description="The last as-of date that it covers.")
    start: str | None = Field(default=None, description="The first; by default the newest run's.")
    where: str | None = Field(default=None, description="SQL: cover only these rows' violations.")


class Waivers(BaseModel):
    waivers: list[Waiver]


class RunLine(BaseModel):
    gate_id: str
    dataset_id: str
    as_of_date: str
    as_of_time: str | None = Field(default=None, description="Only for a period: its start in UTC.")
    part: str | None
    state: State
    quality_status: Status
    row_count: int | None
    failed_checks: list[str]
    finished_at: str
    stale: bool = Field(description="Whether data that it is built on has been replaced.")
    waiver_ids: list[str] = Field(description="The waivers that released it.")
    rows_held: int = Field(description="Of a held delivery, and of its remainder.")


class Runs(BaseModel):
    runs: list[RunLine]
    next: str | None = Field(description="The `before` of the next page, if there is one.")


class Standing(BaseModel):
    """The run's contract and its state, as `dqgate run --json` prints them."""

    model_config = ConfigDict(extra="allow")

    gate_id: str
    state: State
    may_flow: bool = Field(description="By its state alone. Consumers ask `verify`.")
    quality_status: Status
    dqPassed: bool
    dq_report_uri: str
    contract_uri: str


class Standings(BaseModel):
    """The released run of each period and part that a date stands for."""

    runs: list[Standing]


class Run(Standing):
    """As `dqgate show --json` prints it."""

    report: Report
    decisions: list[Decision]


class Health(BaseModel):
    status: Literal["ok"]


class Error(BaseModel):
    error: str


_MEANINGS = {
    400: "The call is wrong, or the server does not go by the name in `Host`.",
    401: "No token, or a wrong one.",
    403: "A viewer, or not one of the dataset's approvers.",
    404: "No such run, waiver or dataset.",
    409: "The gate refuses: the data is blocked, or the run cannot be decided so.",
    413: "The body is too large.",
    422: "A parameter or the body does not fit this document.",
    503: "The store or the ledger is in trouble. Try again.",
}


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {"application/json": {"schema": Error.model_json_schema()}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}

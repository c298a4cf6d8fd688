"""Checks of a batch's size and shape against earlier batches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from fractions import Fraction
from typing import Any

from pydantic import Field

from dqgate import expr
from dqgate.checks.base import Context, EarlierSummary, HistoryCheck, Skip, Verdict
from dqgate.checks.by_period import BatchPeriod, chart_date
from dqgate.checks.hints import Alarms, ProofContext, ProofHints
from dqgate.checks.measures import Measure, Rows
from dqgate.checks.mutations import (
    LoseRows,
    RepeatRows,
    SetValue,
)
from dqgate.checks.params import Names, Points, Share, fraction
from dqgate.checks.traits import TypeTraits
from dqgate.columns import EVERY_COLUMN, Column, Need, enclosing_paths, loose
from dqgate.expr import Expr
from dqgate.wording import counted, percent, some

_WEEK = 7


class VolumeChange(HistoryCheck):
    """The number of rows has not risen or fallen too far.

    `max_daily` is held against the baseline, and `max_weekly` against the newest partition that
    is 7 to 13 days old. A baseline of a week or more, as in weekly data, is held to `max_weekly`.
    A period shorter than a day also meets `max_daily` if it is that near to the same time the day
    before, and `max_weekly` is held against that time of day.
    """

    type = "volume_change"
    dimension = "completeness"
    depth = 28
    type_traits = TypeTraits(
        further_periods=lambda period: period.same_time_on_days_before(2 * _WEEK - 1)
    )

    max_daily: Share | None = Field(None, description="By default 30%, or from `drift_config`.")
    max_weekly: Share | None = Field(None, description="By default 50%, or from `drift_config`.")

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        return context.rows

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        defaults = context.drift.volume_thresholds
        daily = self.max_daily or f"{defaults.max_daily_change_pct:f}%"
        weekly = self.max_weekly or f"{defaults.max_weekly_change_pct:f}%"
        baseline, *older = earlier
        if not baseline.memory:
            raise Skip(f"no rows {baseline.label}")
        period = BatchPeriod.of(context.periods, context.as_of_time)
        if period:
            older = _at_the_same_time(older, period)

        def change_from(past: EarlierSummary) -> Fraction:
            return Fraction(current) / _comparable_rows(past, period) - 1

        baseline_limit = daily if baseline.age < _WEEK else weekly
        limits = {"change": (baseline, baseline_limit)}
        # A step that the data takes every day at this time is no change.
        yesterday = next((past for past in older if period and past.age == 1 and past.memory), None)
        is_beyond_limit = abs(change_from(baseline)) > fraction(daily)
        if yesterday and is_beyond_limit and abs(change_from(yesterday)) <= fraction(daily):
            limits["change"] = (yesterday, daily)
        week_ago = next((past for past in older if _WEEK <= past.age < 2 * _WEEK), None)
        if baseline.age < _WEEK and week_ago and week_ago.memory:
            limits["weekly_change"] = (week_ago, weekly)
        details = {"value": current, "baseline_value": baseline.memory}
        faults = []
        for name, (past, limit) in limits.items():
            change = change_from(past)
            details[name] = float(change)
            if abs(change) > fraction(limit):
                direction = "up" if change > 0 else "down"
                faults.append(
                    f"{direction} {percent(abs(change))}: {counted(current, 'row')}, "
                    f"{past.memory:,} {past.label}; the limit is {limit}"
                )
        if context.as_of and len(earlier) > 1:
            past, limit = limits["change"]
            usual = _comparable_rows(past, period)
            details["trend"] = _trend(earlier[: self.depth], current, usual, limit, context)
        return Verdict(not faults, faults[0] if faults else "", details)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints([LoseRows(), RepeatRows()])

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        daily = alarms.limit_for("max_daily", "change", "%", factor=100)
        weekly = alarms.limit_for("max_weekly", "weekly_change", "%", factor=100)
        return daily | weekly


class NullRateChange(HistoryCheck):
    """In no column has the share of missing values risen by more than `max_increase`.

    A column that the baseline lacks is left to `schema_drift`.
    """

    type = "null_rate_change"
    dimension = "completeness"
    type_traits = TypeTraits(row_measure=None, names_headers=True)

    columns: Names | None = Field(None, description="By default, every column.")
    max_increase: Points | None = Field(
        None, description="In percentage points: by default 5, or from `drift_config`."
    )

    def needs(self) -> Mapping[str, Need]:
        return dict.fromkeys(self.columns or (), Need.ANY)

    def mentions(self) -> Mapping[str, Need]:
        return {} if self.columns else {EVERY_COLUMN: Need.ANY}

    def subject(self) -> object:
        return sorted(self.columns) if self.columns else None

    def measures(self, context: Context) -> Mapping[str, Measure]:
        every = [column for column in context.batch.layout if not column.stand_in]
        columns = [context[name] for name in self.columns] if self.columns else every
        return {column.name: Rows(_has_a_value(column)) for column in columns}

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        return {"rows": context.rows, "missing": {n: c.violations for n, c in values.items()}}

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        baseline = earlier[0]
        limit = self.max_increase or f"{context.drift.null_rate_thresholds.max_increase_pct:f}%"
        if not (current["rows"] and baseline.memory["rows"]):
            raise Skip("no rows to compare")
        before = {loose(name): count for name, count in baseline.memory["missing"].items()}
        rates = {
            name: (
                Fraction(before[loose(name)], baseline.memory["rows"]),
                Fraction(count, current["rows"]),
            )
            for name, count in current["missing"].items()
            if loose(name) in before
        }
        if not rates:
            raise Skip(f"none of its columns {baseline.label}")
        increases = {name: now - was for name, (was, now) in rates.items()}
        worst_first = sorted(rates, key=lambda name: -increases[name])
        risen = {name: rates[name] for name in worst_first if increases[name] > fraction(limit)}
        changes = [f"{name} {percent(was)} to {percent(now)}" for name, (was, now) in risen.items()]
        message = f"more is missing than {baseline.label}: {some(changes)}; "
        message += f"the limit is {limit.removesuffix('%')} points"
        details = {
            "value": float(100 * max(increases.values())),
            "columns": {
                name: {"baseline": float(was), "current": float(now)}
                for name, (was, now) in risen.items()
            },
        }
        return Verdict(not risen, message, details)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        any_rise_passes = fraction(self.max_increase or "0%") == 1
        return ProofHints(
            [SetValue(column.name, None) for column in context.read],
            why_it_cannot_fail="its max_increase is 100 points" if any_rise_passes else None,
        )

    def loosened_params(self, alarms: Alarms) -> Mapping[str, Any]:
        return alarms.limit_for("max_increase", "value", "%")


class SchemaDrift(HistoryCheck):
    """The batch has the baseline's columns, types and constraints.

    Their order does not count, nor the case, spaces and underscores of their names. In text,
    types are told from all the values, whole numbers and others are one type, and a column without
    values has none. The one constraint that files state is Parquet's and Arrow's `required`.
    A column that one file of the batch lacks counts as removed, unless the baseline had such a
    file too. The fields of a record are compared as columns.
    """

    type = "schema_drift"
    dimension = "consistency"
    options = frozenset({"baseline"})
    depth = 7
    type_traits = TypeTraits(names_headers=True)

    allow_added: bool = Field(False, description="Whether a new column passes.")

    def mentions(self) -> Mapping[str, Need]:
        return {EVERY_COLUMN: Need.ANY}

    def remember(self, values: Mapping[str, Any], context: Context) -> Any:
        columns = {column.name: column for column in context.batch.layout}
        named = {header: columns[name] for header, name in context.batch.headers.items()}
        for column in context.batch.layout:
            if column.parent and "." in column.name:
                named.setdefault(column.name, column)
        return {name: _described(column) for name, column in named.items()}

    def compare(self, current: Any, earlier: Sequence[EarlierSummary], context: Context) -> Verdict:
        if not (current and earlier[0].memory):
            raise Skip("no columns to compare")
        # A column without values on one day must not let a new type through on the next.
        typed = {n: c for past in reversed(earlier) for n, c in past.memory.items() if c["type"]}
        baseline = {name: typed.get(name, column) for name, column in earlier[0].memory.items()}
        found = schema_changes(baseline, current)
        removed = list(found["removed_columns"])
        for name, files in _lost_in_some_files(earlier[0].memory, context).items():
            found["removed_columns"].append(name)
            removed.append(f"{name} (from {some(files, 2)})")
        faults = {
            "removed": removed,
            "added": [] if self.allow_added else found["added_columns"],
            "retyped": [
                f"{c['column']} from {c['baseline_type']} to {c['current_type']}"
                for c in found["type_changes"]
            ],
            "now": [f"{c['current']}: {c['column']}" for c in found["constraint_changes"]],
        }
        message = "; ".join(f"{word} {some(names, 5)}" for word, names in faults.items() if names)
        details = {**found, "value": sum(map(len, faults.values()))}
        return Verdict(not message, f"{message} (against the columns {earlier[0].label})", details)

    def proof_hints(self, context: ProofContext) -> ProofHints:
        return ProofHints(context.each_column_dropped(), suits_a_sample=True)


def _at_the_same_time(
    earlier: Sequence[EarlierSummary], period: BatchPeriod
) -> list[EarlierSummary]:
    """Returns the periods at the batch's time of day, with their age in days of the calendar."""
    return [
        replace(past, age=(period.own.day - past.as_of).days)
        for past in earlier
        if past.as_of and past.as_of_time and period.has_same_clock_time(past.as_of_time)
    ]


def _comparable_rows(past: EarlierSummary, period: BatchPeriod | None) -> Fraction:
    """Returns an earlier batch's rows, scaled where a change of the clock altered a period."""
    if not (period and past.as_of_time):
        return Fraction(past.memory)
    minute = timedelta(minutes=1)
    now, then = (period.length_of(start) // minute for start in (period.own.start, past.as_of_time))
    return Fraction(past.memory * now, then)


def _trend(
    earlier: Sequence[EarlierSummary], rows: int, usual: Fraction, limit: str, context: Context
) -> list[dict[str, Any]]:
    """Returns the chart's points. The last is the batch's, with the range that passes."""
    room = usual * fraction(limit)
    own = {
        "date": chart_date(context.as_of, context.as_of_time),
        "value": rows,
        "low": max(float(usual - room), 0.0),
        "high": float(usual + room),
    }
    before = [
        {"date": chart_date(past.as_of, past.as_of_time), "value": past.memory}
        for past in reversed(earlier)
    ]
    return [*before, own]


def _has_a_value(column: Column) -> Expr:
    """Returns whether the value is not missing. An unreadable value is not."""
    return expr.any_of([expr.all_present([column]), expr.is_unreadable(column)])


def _lost_in_some_files(
    baseline: Mapping[str, Any], context: Context
) -> dict[str, tuple[str, ...]]:
    """Returns the columns that every file of the baseline had, with the files that lack them."""
    everywhere = {loose(name) for name, column in baseline.items() if not column.get("partial")}
    lacking = {column.name: column.absent_from for column in context.batch.layout}
    return {
        header: lacking[name]
        for header, name in context.batch.headers.items()
        if lacking[name] and loose(header) in everywhere
    }


def _described(column: Column) -> dict[str, Any]:
    """Returns what `schema_drift` remembers of a column."""
    kind = "number" if column.type == "integer" and not column.native else column.type
    described = {
        "type": None if column.void else kind,
        "native": column.native,
        "required": column.required,
    }
    if column.absent_from:
        described["partial"] = True
    if column.nested_type:
        described["nested"] = column.nested_type
    if column.parent:
        described["field"] = True
    return described


def _with_comparable_fields(own: Mapping[str, Any], other: Mapping[str, Any]) -> dict[str, Any]:
    """Returns a schema without the fields of those records that the other does not look into.

    The other may lack the record, have no value in it, or be from before fields were remembered.
    """
    records = {loose(name) for name, column in other.items() if column.get("nested") == "record"}
    names = set(map(loose, own))
    return {
        name: column
        for name, column in own.items()
        if not column.get("field") or _record_around(name, names) in records
    }


def _record_around(field: str, names: set[str]) -> str:
    """Returns the loose name of the innermost record among `names` that holds this field."""
    return max(enclosing_paths([loose(field)]) & names, key=len, default="")


def schema_changes(baseline: Mapping[str, Any], current: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Returns how two remembered schemas differ, as the details of `schema_drift`."""
    baseline, current = (
        _with_comparable_fields(baseline, current),
        _with_comparable_fields(current, baseline),
    )
    # A column that is still there under its own name cannot also have been respelled.
    gone = {loose(name): name for name in baseline if name not in current}
    pairs = {name: name if name in baseline else gone.pop(loose(name), None) for name in current}
    types = []
    constraints = []
    for name, old in pairs.items():
        if old is None:
            continue
        before, now = baseline[old], current[name]
        old_type, new_type = _comparable_types(before, now)
        if old_type and new_type and old_type != new_type:
            types.append({"column": name, "baseline_type": old_type, "current_type": new_type})
        if {before["required"], now["required"]} == {True, False}:
            words = ["required" if side["required"] else "nullable" for side in (before, now)]
            constraints.append({"column": name, "baseline": words[0], "current": words[1]})
    return {
        "added_columns": [name for name, old in pairs.items() if old is None],
        "removed_columns": [name for name in baseline if name not in pairs.values()],
        "type_changes": types,
        "constraint_changes": constraints,
    }


def _comparable_types(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str | None]:
    """Returns the stored types where both columns have one, and else the inferred types."""
    kinds = [before.get("nested"), now.get("nested")]
    are_stored = before["native"] and now["native"]
    # The fields of a record are compared one by one.
    if all(kinds) and (not are_stored or "record" in kinds):
        return kinds
    if are_stored:
        return [before["native"], now["native"]]
    # Text has no widths, and cannot tell 5 from 5.0.
    return ["number" if side["type"] == "integer" else side["type"] for side in (before, now)]

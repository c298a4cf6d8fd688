"""Where the bad rows of a failed check gather, if anywhere."""

import os
from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from dqgate.checks.builtin.completeness import NotNull
from dqgate.checks.builtin.guards import ValidValues
from dqgate.checks.measures import Counts, Repeats, Rows
from dqgate.columns import Column, Relation, all_readable
from dqgate.evaluation.job import Job
from dqgate.evaluation.measuring import Measurer, Request
from dqgate.evaluation.planning import Plan
from dqgate.evaluation.rows.failed_row_cache import LARGE, Suspects
from dqgate.evaluation.scanning import Scope
from dqgate.reports.model import plain
from dqgate.reports.phrases import value_text
from dqgate.sources.inference.definition import FILE
from dqgate.sources.inference.value_formats import MISSING_TOKENS
from dqgate.sql import INTERNAL, literal, only_if, same
from dqgate.statistics.concentration import LEAST_SHARE, Segment, could_stand_out, likeliest
from dqgate.wording import clipped, percent

IN_FILE = "(file)"
_MOST_COLUMNS = 40
_STRIDE = 127  # between the rows that show what is usual: neighbours are alike
_LOOK, _GLANCE = 2_000, 10  # bad rows, from which come the segments to count


def traits(columns: list[Column], job: Job, most: int = _MOST_COLUMNS) -> dict[str, str]:
    """SQL for what rows can have in common, by name. A path may hold a sensitive value."""
    usable = (c for c in columns if not (c.sensitive or c.stand_in))
    found = {c.name: c.day for c in usable if c.type not in ("number", "other")}
    files = {IN_FILE: FILE} if len(job.data.files) > 1 and not job.has_secrets else {}
    return dict(list(found.items())[:most]) | files


def every_trait(plans: list[Plan], batch: Relation, job: Job) -> list[str]:
    """The traits of any of these checks, each of which leaves its own columns out."""
    own = max((len(plan.columns) for plan in plans), default=0)
    return list(traits(list(batch.layout), job, _MOST_COLUMNS + own + 1).values())


def described(segment: Segment, job: Job, what: str = "", whole: str = "the rows") -> Any:
    """What a check's details hold under `concentration`."""
    value = plain(segment.value)
    value = clipped(value, 200) if isinstance(value, str) else value
    trait = f"have no {segment.column}"
    if segment.column == IN_FILE:
        value = os.path.relpath(
            str(segment.value), os.path.commonpath(list(map(str, job.data.files)))
        )
        trait = f"are in the file {value}"
    elif value is not None:
        trait = f"have {segment.column} = {value_text(value)}"
    count = "all" if segment.bad == segment.all_bad else f"{segment.bad:,} of"
    share = percent(Fraction(segment.size, segment.all_size))
    return {
        "column": segment.column,
        "value": value,
        "violations": segment.bad,
        "evaluated": segment.size,
        "message": f"{count} {segment.all_bad:,} {what}{trait} ({share} of {whole})",
    }


@dataclass(frozen=True)
class Leads:
    """The segments that the first bad rows of a rule propose. Each is to be counted exactly."""

    requests: dict[tuple[str, Any], Request]
    counts: Counts  # of the whole batch
    traits: int  # how many were looked at

    def likeliest(self, measurer: Measurer, job: Job) -> Any:
        counted = {key: measurer[asked][()] for key, asked in self.requests.items()}
        bad, size = self.counts
        segments = (
            Segment(*key, c.violations, c.evaluated, bad, size) for key, c in counted.items()
        )
        best = likeliest((segment for segment in segments if segment.size), self.traits)
        return best and described(best, job)


@dataclass
class Search:
    measurer: Measurer
    suspects: Suspects
    job: Job
    _first_values: dict[str, Counter[Any]] = field(default_factory=dict)

    def leads(self, plan: Plan) -> Leads | None:
        if plan.scope.by:  # its groups already say where
            return None
        found = _rule_and_traits(plan, self.measurer, self.job)
        if not found:
            return None
        rule, candidates = found
        if (rule, plan.scope) not in self.measurer.found:
            self.measurer.measure([(rule, plan.scope)])
        counts = self.measurer[rule, plan.scope][()]
        if not candidates or not could_stand_out(*counts):
            return None
        proposed = self._proposed(rule, plan.scope, candidates, counts.evaluated)
        if isinstance(plan.spec.params, NotNull):  # that other values went with it says not where
            proposed = [(name, value) for name, value in proposed if not _is_blank(value, self.job)]
        within = {(name, value): same(candidates[name], literal(value)) for name, value in proposed}
        requests: dict[tuple[str, Any], Request] = {
            key: (replace(rule, holds=only_if(inside, rule.holds), only=None), plan.scope)
            for key, inside in within.items()
        }
        return Leads(requests, counts, len(candidates))

    def _proposed(
        self, rule: Rows, scope: Scope, candidates: dict[str, str], size: int
    ) -> list[tuple[str, Any]]:
        broken, scanner = f"NOT ({rule.holds})", self.suspects.holding((rule, scope))
        rows = (
            f"{scanner.rows(scope.where, rule)} WHERE {broken}"
            if rule.helpers
            else scanner.rows(only_if(scope.where, broken))
        )
        most = _GLANCE if size > LARGE else _LOOK
        seen = scanner.fetch(f"SELECT {', '.join(candidates.values())} {rows} LIMIT {most}")
        proposed = []
        for name, values in zip(candidates, zip(*seen.rows, strict=True), strict=False):
            [(value, count)] = Counter(values).most_common(1)
            if count >= LEAST_SHARE * len(values) and not (
                size > LARGE and self._is_usual(candidates[name], value, count, len(values))
            ):
                proposed.append((name, value))
        return proposed

    def _is_usual(self, sql: str, value: Any, count: int, seen: int) -> bool:
        """Spares a scan for a value that the first rows mostly have, bad or not."""
        if sql not in self._first_values:
            head = f"SELECT {sql} AS trait {self.measurer.rows('TRUE')} LIMIT {_LOOK * _STRIDE}"
            numbered = f"SELECT trait, row_number() OVER () AS place FROM ({head}) AS head"
            first = self.measurer.fetch(
                f"SELECT trait FROM ({numbered}) AS numbered WHERE place % {_STRIDE} = 0"
            )
            self._first_values[sql] = Counter(value for (value,) in first.rows)
        common = self._first_values[sql][value]
        # Where they all have it, the batch may just be in its order.
        return 0 < common < _LOOK and Segment("", value, count, common, seen, _LOOK).surprise < 7


def _is_blank(value: Any, job: Job) -> bool:
    """A column that no check reads stays text, and so keeps its words for a missing value."""
    text = "" if value is None else str(value).strip()
    return text.lower() in ("", *MISSING_TOKENS) or text in job.reading.read.missing


def _rule_and_traits(
    plan: Plan, measurer: Measurer, job: Job
) -> tuple[Rows, dict[str, str]] | None:
    layout, main = list(measurer.table.layout), plan.measures.get("rows")
    if isinstance(plan.spec.params, ValidValues):
        counts = {name: measurer[m, plan.scope][()].violations for name, m in plan.measures.items()}
        broken = [column for column in layout if counts.get(column.name)]
        if len(broken) > 1:  # it counts values, and a row may have several
            return None
        return Rows(broken[0].readable), traits([c for c in layout if c not in broken], job)
    if isinstance(main, Repeats) and plan.groups(measurer)[()] <= LARGE:
        # Copies of a key may differ in other columns, and nothing says which copy is the extra one.
        copy, key = f"{INTERNAL}copy", ", ".join(column.sql for column in main.key)
        helpers = ((copy, f"row_number() OVER (PARTITION BY {key} ORDER BY {FILE})"),)
        parts = list(main.key) if len(main.key) > 1 else []
        return Rows(only_if(all_readable(main.key), f"{copy} = 1"), helpers), traits(parts, job)
    if isinstance(main, Rows):  # that a bad value is in the checked column is no news
        return main, traits([column for column in layout if column not in plan.columns], job)
    return None

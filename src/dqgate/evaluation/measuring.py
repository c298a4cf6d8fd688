"""Takes every measure that the checks ask for, in as few scans as it can."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from dqgate.capabilities import PerValue
from dqgate.checks.measures import (
    Aggregate,
    Counts,
    Measure,
    Query,
    Ranges,
    Repeats,
    Rows,
    TopValues,
    Values,
)
from dqgate.columns import Shortcut, all_readable
from dqgate.engines.base import QueryError
from dqgate.evaluation import summarising
from dqgate.evaluation.groups import Group as Group
from dqgate.evaluation.groups import GroupsOnDisk, converted
from dqgate.evaluation.job import Progress, quiet
from dqgate.evaluation.repeats import Repeated, find_repeats
from dqgate.evaluation.scanning import Scanner, Scope
from dqgate.sql import INTERNAL, only_if

MOST_GROUPS = 1_000_000
_DISTINCT = re.compile(r"\(\s*DISTINCT\b", re.IGNORECASE)
_NAME = re.compile(rf'"[^"]*"|{INTERNAL}\w+')
# What Python holds for a group while a check is judged, and more for each value that is fetched.
_BYTES_A_GROUP, _BYTES_A_VALUE = 600, 100
_LEAST_PAGE = 10_000  # groups

Request = tuple[Measure, Scope]
Found = Mapping[Group, Any]


class ScanSize(NamedTuple):
    """How many rows the scan that took a measure saw, summed over the groups that it returned."""

    rows: int
    only_in_scope: bool  # whether the scan left out the rows that are out of scope


class _TooManyGroups(QueryError):
    """It is the same for every measure of the scan, so halving would only repeat it."""


@dataclass(eq=False)
class Measurer(Scanner):
    found: dict[Request, Found | QueryError] = field(default_factory=dict)
    repeated: dict[Request, Repeated] = field(default_factory=dict)
    scans: dict[Request, ScanSize] = field(default_factory=dict)
    memory: int | None = None  # the bytes that groups may still take; the rest go to disk

    def measure(self, requests: Iterable[Request], progress: Progress = quiet) -> None:
        wanted = dict.fromkeys(
            r for request in requests for r in (*_prerequisites(request), request)
        )
        progress("checking", 0, 1)
        scans = defaultdict(list)
        new = [request for request in wanted if request not in self.found]
        if self.engine.capabilities.per_value is not PerValue.NEVER:
            self.few_valued(filter(None, map(_only_column, new)))  # in one look
        for request in new:
            scans[self._scan_of(request)].append(request)
        shortcut, shared = self.table.shortcut, scans.get((self._shared, ()))
        if shortcut and shared and not self.found and self._try_shortcut(shortcut, shared):
            del scans[self._shared, ()]
        ordered = sorted(scans.items(), key=lambda scan: scan[0][0] == self._repeats)
        for done, ((run, *_), together) in enumerate(ordered, 1):
            progress("checking", done, len(ordered) + 1)
            for part in self._narrow(together):
                self._attempt(run, part)

    def _try_shortcut(self, shortcut: Shortcut, requests: list[Request]) -> bool:
        """Takes the shared scan on the hopeful relation, and keeps both only if the proof holds."""
        self._hope(shortcut, True)
        proofs = [(Aggregate(proof), Scope()) for proof in shortcut.proofs]
        taken: dict[Request, Found] = {}
        with suppress(QueryError):
            for together in self._narrow([*requests, *proofs]):
                taken.update(zip(together, self._shared(together), strict=True))
            if all(taken[proof][()] for proof in proofs):
                self.found.update((request, taken[request]) for request in requests)
                return True
        self._hope(shortcut, False)
        return False

    def _narrow(self, requests: list[Request]) -> list[list[Request]]:
        """Scans of bounded width, each of neighbouring columns."""
        most = self.engine.capabilities.max_measures_per_scan
        if len(requests) <= most:
            return [requests]
        places = {
            sql: place
            for place, c in enumerate(self.table.layout)
            for sql in (c.sql, c.text, c.day, c.written, c.unreadable)
        }

        def first_column(request: Request) -> int:
            sql = getattr(request[0], "holds", None) or getattr(request[0], "sql", "")
            return min((places.get(name, 0) for name in _NAME.findall(str(sql))), default=0)

        ordered = sorted(requests, key=first_column)
        return [ordered[start : start + most] for start in range(0, len(ordered), most)]

    def _hope(self, shortcut: Shortcut, hopeful: bool) -> None:
        self.hopeful = hopeful
        if not self.table.slim:
            self.engine.define(self.table.name, shortcut.hopeful if hopeful else shortcut.exact)

    def __getitem__(self, request: Request) -> Found:
        if isinstance(found := self.found[request], QueryError):
            raise found
        return found

    def scoped_query(self, query: Query, scope: Scope) -> str:
        select = f"SELECT * FROM ({query.sql}) AS bad"
        if scope.where == "TRUE":
            return select
        return f"WITH data AS (SELECT {self.table.public} {self.rows(scope.where)}) {select}"

    def _scan_of(self, request: Request) -> tuple[Any, ...]:
        """The method that takes this measure, and what its companions have in common."""
        measure, scope = request
        match measure:
            case Rows(helpers=()) if self._is_per_value(request, PerValue.OWN_SCAN):
                return self._in_groups, measure.only
            case Rows(helpers=()):
                return self._shared, scope.by
            case Aggregate(sql=sql) if (
                _DISTINCT.search(str(sql))
                and not self.engine.capabilities.shares_distinct_aggregates
            ):
                return self._shared, request  # with two in a scan, DuckDB's memory grows by row
            case Aggregate():
                return self._shared, scope.by if scope.where == "TRUE" else scope
            case Rows(helpers=helpers, lookup=lookup):
                return self._shared, scope, helpers, lookup
        alone = {
            Repeats: self._repeats,
            Values: self._values,
            Query: self._query,
            Ranges: self._summary,
            TopValues: self._summary,
        }
        return alone[type(measure)], request

    def _is_per_value(self, request: Request, place: PerValue) -> bool:
        column = _only_column(request)
        return bool(
            column and self.engine.capabilities.per_value == place and self.few_valued([column])
        )

    def _attempt(self, run: Callable[[list[Any]], list[Found]], together: list[Request]) -> None:
        """One broken expression fails a whole scan, so halve it until the culprit is alone."""
        try:
            self.found.update(zip(together, run(together), strict=True))
        except QueryError as error:
            if len(together) == 1 or isinstance(error, _TooManyGroups):
                self.found.update(dict.fromkeys(together, error))
            else:
                self._attempt(run, together[: len(together) // 2])
                self._attempt(run, together[len(together) // 2 :])

    def _grouped(self, scope: Scope, aggregates: list[str], rows: str) -> Found:
        """Returns the values of the aggregates for each group."""
        select, width = f"SELECT {', '.join([*scope.keys, *aggregates])}", len(scope.by)
        if not scope.by:
            return {(): self.fetch(f"{select} {rows}").rows[0]}
        rows += f" GROUP BY {', '.join(scope.grouping)}"
        size = _BYTES_A_GROUP + _BYTES_A_VALUE * (width + len(aggregates))
        fitting = MOST_GROUPS
        if self.memory is not None:
            fitting = min(max(self.memory // size, _LEAST_PAGE), MOST_GROUPS)
        found = self.fetch(f"{select} {rows} LIMIT {fitting + 1}").rows
        if len(found) <= fitting:
            if self.memory is not None:
                self.memory -= len(found) * size
            return {row[:width]: row[width:] for row in found}
        del found
        [(count,)] = self.fetch(f"SELECT count(*) FROM (SELECT 1 AS one {rows}) AS counted").rows
        if count > MOST_GROUPS:
            raise _TooManyGroups(f"`by` makes more than {MOST_GROUPS:,} groups")
        pages = self._in_pages(f"{select} {rows}", scope, count, fitting)
        return GroupsOnDisk((row[:width], row[width:]) for row in pages)

    def _in_pages(self, select: str, scope: Scope, count: int, page: int) -> Iterator[Group]:
        """Yields the `count` rows of a grouped query in order, fetching `page` at a time."""
        order = ", ".join(scope.grouping)
        for start in range(0, count, page):
            yield from self.fetch(f"{select} ORDER BY {order} LIMIT {page} OFFSET {start}").rows

    def _unpacked(self, rows: Found, requests: list[Request], only_in_scope: bool) -> list[Found]:
        """Divides a scan's result among its measures. The last column counts the group's rows."""
        size = ScanSize(sum(int(row[-1] or 0) for row in rows.values()), only_in_scope)
        self.scans.update(dict.fromkeys(requests, size))
        found, column = [], 0
        for measure, _ in requests:
            is_rule = isinstance(measure, Rows)
            found.append(converted(rows, partial(_counts_at if is_rule else _value_at, column)))
            column += 2 if is_rule else 1
        return found

    def _shared(self, requests: list[Request]) -> list[Found]:
        """Row rules and aggregates in one scan. Rules apply their own `where`, and so can mix."""
        if self._suits_groups(requests):
            return self._in_groups(requests)
        judged, wanted, rows = ["*"], [], self.rows("TRUE")
        for index, (measure, scope) in enumerate(requests):
            if isinstance(measure, Rows):
                name = f"{INTERNAL}rule{index}"
                judged.append(f"{only_if(scope.where, measure.holds)} AS {name}")
                wanted += [f"count({name}) - count_if({name})", f"count({name})"]
                rows = self.rows(scope.where, measure) if measure.helpers else rows
            elif isinstance(measure, Aggregate):
                wanted.append(str(measure.sql))
                rows = self.rows(scope.where)
        # With count(*) beside it, an expression that is no aggregate is an error.
        inner = f"FROM (SELECT {', '.join(judged)} {rows}) AS data"
        grouped = self._grouped(scope, [*wanted, "count(*)"], inner)
        only_in_scope = any(
            own.where != "TRUE" and (not isinstance(measure, Rows) or measure.helpers)
            for measure, own in requests
        )
        return self._unpacked(grouped, requests, only_in_scope)

    def _suits_groups(self, requests: list[Request]) -> bool:
        """Counts add up over groups, and so do the shortcut's proofs. Other aggregates do not."""
        proofs = set(map(Aggregate, self.table.shortcut.proofs if self.table.shortcut else ()))
        return all(
            measure in proofs or (isinstance(measure, Rows) and not (measure.helpers or scope.by))
            for measure, scope in requests
        ) and any(self._is_per_value(request, PerValue.SHARED_SCAN) for request in requests)

    def _in_groups(self, requests: list[Request]) -> list[Found]:
        """One scan, grouped by the columns with few values, whose rules are judged once a group."""
        weight, keys, totals = f"{INTERNAL}rows", set[str](), []
        parts = [f"count(*) AS {weight}"]
        for index, (measure, scope) in enumerate(requests):
            name = f"{INTERNAL}part{index}"
            if isinstance(measure, Aggregate):
                parts.append(f"{measure.sql} AS {name}")
                totals.append(f"bool_and({name})")
            elif not isinstance(measure, Rows):
                raise TypeError(measure)
            elif self._is_per_value((measure, scope), self.engine.capabilities.per_value):
                keys.add(str(measure.only))
                tests = f"NOT ({measure.holds})", f"({measure.holds}) IS NOT NULL"
                totals += (f"sum({only_if(test, weight)})" for test in tests)
            else:
                rule = only_if(scope.where, measure.holds)
                parts += f"count_if(NOT ({rule})) AS {name}", f"count({rule}) AS {name}_of"
                totals += f"sum({name})", f"sum({name}_of)"
        by = ", ".join(sorted(keys))
        groups = f"SELECT {by}, {', '.join(parts)} {self.rows('TRUE')} GROUP BY {by}"
        with self.engine.hashing():
            summed = self._grouped(Scope(), [*totals, f"sum({weight})"], f"FROM ({groups}) AS data")
        return self._unpacked(summed, requests, only_in_scope=False)

    def _values(self, requests: list[tuple[Values, Scope]]) -> list[Found]:
        [(values, scope)] = requests
        name = f"{INTERNAL}value"
        chosen = ", ".join([*scope.keys, f"{values.sql} AS {name}"])
        rows = self.fetch(
            f"SELECT * FROM (SELECT DISTINCT {chosen} {self.rows(scope.where)}) AS data"
            f" WHERE {name} IS NOT NULL ORDER BY {name} LIMIT {values.most + 1}"
        ).rows
        if len(rows) > values.most:
            sizes = self._grouped(scope, ["count(*)"], self.rows(scope.where))
            return [converted(sizes, lambda group, size: None)]
        found = defaultdict(list)
        for *group, value in rows:
            found[tuple(group)].append(value)
        return [dict(found)]

    def _summary(self, requests: list[tuple[Ranges | TopValues, Scope]]) -> list[Found]:
        [(measure, scope)] = requests
        take = summarising.ranges if isinstance(measure, Ranges) else summarising.top_values
        return [take(self, str(measure.sql), scope.keys, self.rows(scope.where))]

    def _query(self, requests: list[tuple[Query, Scope]]) -> list[Found]:
        select = f"SELECT count(*) FROM ({self.scoped_query(*requests[0])}) AS counted"
        return [{(): Counts(self.engine.fetch(select).rows[0][0], 0)}]

    def _repeats(self, requests: list[tuple[Repeats, Scope]]) -> list[Found]:
        [request] = requests
        evaluated = self[_prerequisites(request)[0]]
        rows = sum(counts.evaluated for counts in evaluated.values())
        extra, *_ = self.repeated[request] = find_repeats(self, *request, rows)
        if any(group not in evaluated for group in extra):
            raise QueryError("a repeated key lies in none of the groups that were counted", False)
        self.scans[request] = self.scans[_prerequisites(request)[0]]
        return [converted(evaluated, lambda g, counts: Counts(extra.get(g, 0), counts.evaluated))]


def _only_column(request: Request) -> str | None:
    """The column by whose values alone the rule can be judged, if there is one."""
    rule, scope = request
    return rule.only if isinstance(rule, Rows) and not rule.helpers and scope == Scope() else None


def _prerequisites(request: Request) -> list[Request]:
    measure, scope = request
    if isinstance(measure, Repeats):
        return [(Rows(only_if(all_readable(measure.key), "TRUE")), scope)]
    return []


def _counts_at(column: int, group: Group, row: Group) -> Counts:
    return Counts(int(row[column] or 0), int(row[column + 1] or 0))


def _value_at(column: int, group: Group, row: Group) -> Any:
    return row[column]

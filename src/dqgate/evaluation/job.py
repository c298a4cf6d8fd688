"""Everything that a verdict depends on, checked before any data is read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from pathlib import Path
from typing import Any, Self

from dqgate.checks.builtin.guards import GUARDS
from dqgate.columns import Need, loose
from dqgate.engines.resources import Resources
from dqgate.errors import UsageError
from dqgate.evaluation.masking import masked_job, masked_while_finding
from dqgate.sources.base import Source
from dqgate.sources.opening import find_source
from dqgate.sources.table import as_table
from dqgate.suite.model import CheckSpec, Suite, SuiteLike, strongest
from dqgate.suite.reading import ColumnSpec, Reading, ReadOptions
from dqgate.suite_sql import SuiteSql, parse
from dqgate.wording import printable

Progress = Callable[[str, int, int], None]  # what is being done, steps done, steps in all
DATABASE_TIMEOUT = 3600


def _print_query(sql: str) -> None:
    print(*map(printable, f"{sql};\n".split("\n")), sep="\n")


def quiet(step: str, done: int, total: int) -> None:
    """Shows no progress."""


def parse_date(value: date | str, flag: str = "--as-of") -> date:
    try:
        moment = value if isinstance(value, date) else datetime.fromisoformat(str(value))
    except ValueError:
        raise UsageError(f"{flag} takes a date such as 2026-02-12, not {value!r}") from None
    return moment.date() if isinstance(moment, datetime) else moment


def _unused_time(as_of: date | str | None) -> tuple[str, ...]:
    """Returns a note if the as-of date came with a time of day."""
    moment = datetime.fromisoformat(str(as_of or date.min))
    if moment.time() == time():
        return ()
    return (f"--as-of is a date, so its time ({moment.time()}) is not used",)


@dataclass(frozen=True)
class Job:
    suite: Suite
    data: Source
    reading: Reading  # the suite's, with the call's columns and constants
    as_of: date | None
    now: datetime
    refs: Mapping[str, Source]
    baseline: Source | None
    where: SuiteSql | None
    options: dict[str, Any]  # what the call changed, for the report
    progress: Progress = field(default=quiet, compare=False)
    timeout: float | None = None  # seconds, for all queries together
    explain: Callable[[str], None] | None = None
    resources: Resources = field(default_factory=Resources)
    notes: tuple[str, ...] = ()  # on what the call gave and the run does not use

    @classmethod
    def of(
        cls,
        data: Any,
        suite: SuiteLike,
        *,
        as_of: date | str | None = None,
        ref: Mapping[str, Any] | None = None,
        baseline: Any = None,
        column: Mapping[str, str] | None = None,
        constant: Mapping[str, Any] | None = None,
        now: datetime | str | None = None,
        where: str | None = None,
        table: str | None = None,
        query: str | None = None,
        timeout: float | None = None,
        memory_limit: str | None = None,
        threads: int | None = None,
        explain: bool | Callable[[str], None] = False,
        progress: Progress = quiet,
    ) -> Self:
        suite = Suite.load(suite)
        # In this order, so that a wrong call is reported as such even where a file is missing.
        day = None if as_of is None else parse_date(as_of)
        clock, only = parse_clock(now, suite.zone), row_filter(where)
        reading = _with_overrides(suite, column or {}, constant or {})
        refs = _named_refs(suite, ref or {})
        if timeout is not None and not 0 < timeout < 1e9:
            raise UsageError("--timeout takes a number of seconds above 0")
        resources = Resources.of(memory_limit, threads)
        readings = [reading, *suite.refs.values()]
        with masked_while_finding(readings, [data, baseline, *refs.values()]):
            found = find_source(as_table(data, table, query) or data)
            references = {name: find_source(found.neighbour(ref)) for name, ref in refs.items()}
            earlier = None if baseline is None else find_source(found.neighbour(baseline))
        sources = [one for one in (found, earlier, *references.values()) if one]
        for one in sources:
            row_filter(one.own_filter)
        if not timeout and any(one.needs_timeout for one in sources):
            timeout = DATABASE_TIMEOUT
        if found.own_filter:
            where = f"({found.own_filter}) AND ({where})" if where else found.own_filter
        secret = {loose(name) for name, spec in reading.columns.items() if spec.sensitive}
        options = {
            "column": dict(column or {}),
            "constant": {k: str(v) for k, v in (constant or {}).items() if loose(k) not in secret},
            "ref": {name: given.label for name, given in references.items()},
            "baseline": earlier and earlier.label,
            "where": where,
            "now": now and clock.isoformat(),
        }
        given = {name: value for name, value in options.items() if value}
        show = explain if callable(explain) else _print_query if explain else None
        job = cls(
            suite,
            found,
            reading,
            day,
            clock,
            references,
            earlier,
            only,
            given,
            progress,
            timeout,
            show,
            resources,
            _unused_time(as_of),
        )
        return masked_job(job)

    @property
    def explain_withheld(self) -> Callable[[str], None] | None:
        """Stands in for `explain` where a query's text may hold a sensitive value."""
        explain = self.explain
        return explain and (lambda _: explain("-- a query that may hold sensitive values"))

    @property
    def checks(self) -> list[CheckSpec]:
        """The suite's enabled checks, after the guards that it does not list."""
        listed = {check.type for check in self.suite.checks}
        guards = [
            CheckSpec.model_construct(
                name=guard.type, type=guard.type, params=guard.model_construct()
            )
            for guard in GUARDS
            if guard.type not in listed
        ]
        return guards + [check for check in self.suite.checks if check.enabled]

    @property
    def files(self) -> list[Path]:
        """Returns every file that the job reads: its data and its suite."""
        inputs = [self.data, *self.refs.values(), *filter(None, [self.baseline])]
        suite_files = [file for file in self.suite._files if file.exists()]
        return [*suite_files, *(file for data in inputs for file in data.on_disk())]

    @property
    def has_secrets(self) -> bool:
        readings = (self.reading, *self.suite.refs.values())
        return any(spec.sensitive for reading in readings for spec in reading.columns.values())

    def needs(self, checks: list[CheckSpec]) -> dict[str, Need]:
        own = (needs for check in checks for needs in (check.needs(), check.mentions()))
        filters = (*self.filters(self.data), *self.filters(self.baseline))
        return strongest(*own, *(condition.needs for condition in filters))

    def filters(self, data: Source | None, is_ref: bool = False) -> list[SuiteSql]:
        """A table's own `where`, and for all but refs the call's."""
        own = row_filter(data.own_filter) if data else None
        return list(filter(None, [own, None if is_ref else self.where]))

    def ref_needs(self, name: str) -> dict[str, Need]:
        own = (condition.needs for condition in self.filters(self.refs[name], is_ref=True))
        return strongest(*(check.refs().get(name, {}) for check in self.checks), *own)

    def ref_reading(self, name: str) -> Reading:
        """A ref is another file, so it shares the meaning of the suite's columns and no more."""
        wanted = set(map(loose, self.ref_needs(name)))
        columns = {
            column: ColumnSpec.model_construct(
                type=spec.type if loose(column) in wanted else None,
                sources=(column, *(spec.sources or ())),
                sensitive=spec.sensitive,
            ).replacing(spec)
            for column, spec in self.reading.columns.items()
            if loose(column) in wanted or spec.sensitive
        }
        own = {key.lower(): value for key, value in self.suite.refs.items()}.get(name)
        options = (
            own.read if own else ReadOptions.model_construct(missing=self.reading.read.missing)
        )
        for column, spec in own.columns.items() if own else ():
            if column in columns and columns[column].sensitive:  # a ref cannot take a mark away
                spec = spec.model_copy(update={"sensitive": True}).replacing(columns[column])
            columns[column] = spec
        return Reading.model_construct(read=options, columns=columns)


def parse_clock(now: datetime | str | None, zone: tzinfo) -> datetime:
    if now is None:
        return datetime.now(zone)
    try:
        moment = datetime.fromisoformat(str(now))
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    except (ValueError, OverflowError):
        raise UsageError(f"--now takes a time such as 2026-02-12T21:00Z, not {now!r}") from None


def row_filter(where: str | None) -> SuiteSql | None:
    try:
        parsed = None if where is None else parse(where, "condition")
    except ValueError as error:
        raise UsageError(f"--where: {error}") from None
    if parsed and (parsed.windowed or parsed.has_subquery):
        raise UsageError("--where is a condition on one row, without a subquery or a window")
    return parsed


def _with_overrides(
    suite: Suite, column: Mapping[str, str], constant: Mapping[str, Any]
) -> Reading:
    if both := column.keys() & constant.keys():
        raise UsageError(f"{min(both)} is given both as a column and as a constant")
    changes: dict[str, dict[str, Any]] = {
        name: {"sources": (source,), "value": None, "from_path": None, "optional": False}
        for name, source in column.items()
    }
    changes |= {
        name: {"value": "" if value is None else str(value)} for name, value in constant.items()
    }
    columns = dict(suite.columns)
    for name, change in changes.items():
        alike = (declared for declared in columns if loose(declared) == loose(name))
        name = name if name in columns else next(alike, name)
        before = columns.get(name, ColumnSpec.model_construct())
        columns[name] = before.model_copy(update=change).replacing(before)
    return Reading.model_construct(read=suite.read, columns=columns)


def _named_refs(suite: Suite, ref: Mapping[str, Any]) -> dict[str, Any]:
    refs = {name.lower(): data for name, data in ref.items()}
    if len(refs) < len(ref):
        raise UsageError("two names of --ref differ only in letter case, which SQL does not see")
    for name in refs:
        if name == "data" or not re.fullmatch(r"[^\W_][\w-]{0,99}", name):
            raise UsageError(f"--ref cannot be named {name!r}; use a word other than data")
    for check in suite.checks:
        for name in check.refs() if check.enabled else ():
            if name not in refs:
                raise UsageError(f"check {check.name!r} reads {name}: give --ref {name}=DATA")
    return refs

"""A private, typed copy of healthy data, and the faults that are laid over it."""

import math
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random

from dqgate.columns import Column, Relation, all_readable, loose
from dqgate.engines.base import QueryError
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.errors import RunError, UsageError
from dqgate.evaluation.job import Job
from dqgate.evaluation.loading.connections import MOST_ROWS_CARRIED, Engines
from dqgate.evaluation.loading.tables import cause_of, load
from dqgate.sources.base import Scanned, ScanRequest, Source
from dqgate.sources.files import FileSource
from dqgate.sources.formats.duckdb_types import by_position, native_fields
from dqgate.sources.model import Part, RawTable
from dqgate.sql import INTERNAL, literal, quote
from dqgate.storage.location import Location
from dqgate.suite.model import CheckSpec
from dqgate.suite.reading import ColumnSpec, Reading, ReadOptions

ROW = f"{INTERNAL}row"
View = tuple[str, list[Path]]  # a subquery, and the files that it reads


@dataclass(frozen=True)
class Fault:
    """One way to break the data. It holds for a copy of any size."""

    text: str
    values: Mapping[str, str] = field(default_factory=dict)  # per column, SQL for its new value
    share: float = 1  # of the rows, which get those values or are repeated
    repeats: int = 0  # how many more times each of those rows comes
    lost: float = 0  # the share of the rows that go
    kept: str = "TRUE"  # SQL: the rows that stay
    dropped: tuple[str, ...] = ()
    retyped: bool = False  # whether the new values make their columns text
    cut_short: bool = False  # whether the file itself ends too early

    def reaches(self, columns: set[str]) -> bool:
        of_rows = self.repeats or self.lost or self.kept != "TRUE"
        return bool(of_rows or columns & {*self.values, *self.dropped})


NO_FAULT = Fault("nothing")


@dataclass(frozen=True)
class _Selected(Source):
    """A SELECT on a copy, which a run reads as it reads any Parquet file."""

    select: str = ""
    names: tuple[str, ...] = ()

    def scan(self, request: ScanRequest) -> Scanned:
        scan = f"({self.select})"
        fields = native_fields(request.engine, scan, list(self.names), {})
        part = Part(by_position(scan, len(self.names)), fields)
        return request.engine, RawTable([part], scanned=[str(file) for file in self.files])


@dataclass(eq=False)
class Copy:
    path: Path
    rows: int
    types: dict[str, str]  # each column's type in DuckDB
    seed: int
    scan: str  # what follows FROM
    files: list[Path]  # those that it reads

    @classmethod
    def at(cls, path: Path, engine: DuckEngine, seed: int, view: "View | None" = None) -> "Copy":
        scan, files = view or (_scan(path), [path])
        types = {name: kind for name, kind, *_ in engine.fetch(f"DESCRIBE FROM {scan}").rows}
        del types[ROW]
        [(rows,)] = engine.fetch(f"SELECT count(*) FROM {scan}").rows
        return cls(path, rows, types, seed, scan, files)

    def chosen(self, share: float) -> str:
        """SQL that is true of just this share of the rows, rounded up, and spread over all."""
        if share >= 1:
            return "TRUE"
        random = Random(self.seed)
        step = int(self.rows * random.uniform(0.55, 0.7))
        while math.gcd(step, self.rows) != 1:  # so that the positions are a permutation
            step += 1
        position = f"({ROW} * {step} + {random.randrange(self.rows)}) % {self.rows}"
        return f"{position} < {math.ceil(share * self.rows)}"

    def sampled(self, rows: int, engine: DuckEngine) -> "Copy":
        path = self.path.with_name("sample.parquet")
        some = f"hash(hash({ROW}), {self.seed}) % {self.rows} < {rows}"
        numbered = f"* REPLACE (row_number() OVER () AS {ROW})"
        engine.execute(
            f"COPY (SELECT {numbered} FROM {self.scan} WHERE {some}) TO {literal(str(path))}"
        )
        return Copy.at(path, engine, self.seed)

    def select(self, fault: Fault) -> str:
        hit, columns = self.chosen(fault.share), []
        for name, kind in self.types.items():
            sql = quote(name)
            if name in fault.values:
                kind = "VARCHAR" if fault.retyped else kind
                new = f"TRY_CAST({fault.values[name]} AS {kind})"
                sql = f"CASE WHEN {hit} THEN {new} ELSE CAST({sql} AS {kind}) END"
            if name not in fault.dropped:
                columns.append(f"{sql} AS {quote(name)}")
        rows = f"SELECT {', '.join(columns)} FROM {self.scan}"
        stays = f"NOT ({self.chosen(fault.lost)})" if fault.lost else fault.kept
        again = f" UNION ALL {rows}, range({fault.repeats}) AS {INTERNAL}n({INTERNAL}i) WHERE {hit}"
        return f"{rows} WHERE {stays}{again if fault.repeats else ''}"

    def broken(self, fault: Fault) -> Source:
        if fault.cut_short:
            with self.files[0].open("rb") as whole:
                (cut := self.path.with_name("cut.parquet")).write_bytes(whole.read(64))
            return FileSource.of_paths("the copy", [cut])
        names = tuple(name for name in self.types if name not in fault.dropped)
        files = [Location(file) for file in self.files]
        return _Selected("the copy", files, select=self.select(fault), names=names)


def _scan(path: Path) -> str:
    return f"read_parquet({literal(str(path))}, hive_partitioning = false)"


def write_copy(job: Job, path: Path) -> tuple[Relation, View | None]:
    """The rows that the job checks, with every column typed and under the suite's name.

    They are written to `path`, unless they are Parquet already: then a view stands for the copy.
    """
    every_column = CheckSpec.model_validate({"name": "schema_drift"})
    suite = job.suite.model_copy(update={"checks": (*job.suite.checks, every_column)})
    with Engines(job) as engines:
        tables = load(replace(job, suite=suite), engines)
        batch, local = tables.batch, engines.local
        columns = [column for column in batch.layout if not column.stand_in]
        typed = ", ".join(f"{column.sql} AS {quote(column.name)}" for column in columns)
        readable = all_readable(column for column in columns if column.named)
        try:
            name = f"{INTERNAL}healthy"
            tables.engine.define(name, f"SELECT {typed} FROM {batch.name} WHERE {readable}")
            if tables.engine is local and (view := _view_in_place(job, local, name)):
                unreadable = f"SELECT 1 FROM {batch.name} WHERE ({readable}) IS NOT TRUE LIMIT 1"
                if local.fetch(unreadable).rows:
                    return _as_copied(batch), view
                # Without the filter, a scan reads only the columns that its checks do.
                local.define(name, f"SELECT {typed} FROM {batch.name}")
                return _as_copied(batch), _view_in_place(job, local, name)
            if tables.engine is not local:
                first = f"SELECT 1 AS one FROM {name} LIMIT {MOST_ROWS_CARRIED + 1}"
                [(rows,)] = tables.engine.fetch(f"SELECT count(*) FROM ({first}) AS head").rows
                if rows > MOST_ROWS_CARRIED:
                    raise UsageError(
                        f"prove copies at most {MOST_ROWS_CARRIED:,} rows out of a database. "
                        "Narrow it with --where, or export it to Parquet"
                    )
                name = local.borrow(name, tables.engine)
            numbered = f"SELECT row_number() OVER () AS {ROW}, * FROM {name}"
            file = local.new_file()
            local.execute(f"COPY ({numbered}) TO {literal(str(file))} (FORMAT parquet)")
        except QueryError as error:
            raise RunError(f"cannot copy {job.data.label}: {cause_of(error, job)}") from None
        shutil.move(file, path)
    return _as_copied(batch), None


def _as_copied(batch: Relation) -> Relation:
    """A column whose header is hidden is in the copy under the name that is shown for it."""
    if not batch.hidden_headers:
        return batch
    layout = []
    for column in batch.layout:
        sql = quote(column.name)
        is_hidden = column.name in batch.hidden_headers
        layout.append(replace(column, sql=sql, text=sql, day=sql) if is_hidden else column)
    return replace(batch, layout=tuple(layout))


def _view_in_place(job: Job, engine: DuckEngine, name: str) -> View | None:
    """The view `name` as SQL that any engine can run, if it reads nothing but the input's files."""
    files = [job.data.at(file).resolve() for file in job.data.files]
    [(scanned,)] = engine.fetch("SELECT current_setting('allowed_paths')").rows
    if not files or job.refs or set(scanned) != set(map(str, files)):
        return None
    if engine.fetch("FROM duckdb_tables()").rows or any(f.suffix != ".parquet" for f in files):
        return None
    own = f"starts_with(view_name, '{INTERNAL}batch') OR view_name = '{name}'"
    views = engine.fetch(f"SELECT view_name, sql FROM duckdb_views() WHERE {own} ORDER BY view_oid")
    steps = (
        f"{view} AS NOT MATERIALIZED ({sql.partition(' AS ')[2].rstrip().removesuffix(';')})"
        for view, sql in views.rows
    )
    return f"(WITH {', '.join(steps)} SELECT row_number() OVER () AS {ROW}, * FROM {name})", files


def reading_of_copy(job: Job, batch: Relation) -> Reading:
    """The copy has the suite's names, and what came from a file's path is a column of it."""
    columns = {
        name: spec.model_copy(update={"sources": (name, *(spec.sources or ())), "from_path": None})
        for name, spec in job.reading.columns.items()
    }
    # A listed `valid_values` is tried alone, without the checks that gave columns their types.
    keep_types = any(check.type == "valid_values" for check in job.suite.checks)
    for name, column in batch.columns.items():
        is_alias = loose(name) != loose(column.name) and column.name not in batch.hidden_headers
        if name not in columns and (is_alias or (keep_types and name == column.name)):
            columns[name] = _spec_of(column)
    for column in batch.layout:
        if column.sensitive and column.name not in columns:
            columns[column.name] = _spec_of(column)
    read = ReadOptions.model_construct(missing=job.reading.read.missing)
    return Reading.model_construct(read=read, columns=columns)


def _spec_of(column: Column) -> ColumnSpec:
    kind = column.type if column.named and column.type != "other" else None
    return ColumnSpec.model_construct(type=kind, sources=(column.name,), sensitive=column.sensitive)

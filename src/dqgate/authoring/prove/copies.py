"""A private, typed copy of healthy data, and the faults that are laid over it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from dqgate.authoring.prove.faults import ROW, Fault
from dqgate.engines.duckdb.engine import DuckEngine
from dqgate.sources.base import Scanned, ScanRequest, Source
from dqgate.sources.files import FileSource
from dqgate.sources.formats.duckdb_types import by_position, native_fields
from dqgate.sources.model import Part, RawTable
from dqgate.sql import INTERNAL, literal, quote
from dqgate.storage.location import Location

View = tuple[str, list[Path]]  # a subquery, and the files that it reads


@dataclass(frozen=True)
class _Selected(Source):
    """A SELECT on a copy, which a run reads as it reads any Parquet file."""

    select: str = ""
    names: tuple[str, ...] = ()
    in_json: frozenset[str] = frozenset()

    def scan(self, request: ScanRequest) -> Scanned:
        scan = f"({self.select})"
        fields = native_fields(request.engine, scan, list(self.names), {})
        fields = [replace(one, is_json=True) if one.name in self.in_json else one for one in fields]
        part = Part(by_position(scan, len(self.names)), fields, is_flat=True)
        return request.engine, RawTable([part], scanned=[str(file) for file in self.files])


@dataclass(eq=False)
class Copy:
    """Healthy rows in Parquet, numbered by the column `ROW`."""

    path: Path
    rows: int
    types: dict[str, str]  # each column's type in DuckDB
    seed: int
    scan: str  # what follows FROM
    files: list[Path]  # those that it reads
    in_json: frozenset[str] = frozenset()  # the columns whose text is that of lists or records

    @classmethod
    def at(cls, path: Path, engine: DuckEngine, seed: int, view: "View | None" = None) -> "Copy":
        """Returns the copy in a file, or the one that a view of the input stands for."""
        scan, files = view or (_scan(path), [path])
        types = {name: kind for name, kind, *_ in engine.fetch(f"DESCRIBE FROM {scan}").rows}
        del types[ROW]
        [(rows,)] = engine.fetch(f"SELECT count(*) FROM {scan}").rows
        return cls(path, rows, types, seed, scan, files)

    def chosen(self, share: float) -> str:
        """Returns SQL that is true of just this share of the rows, rounded up and spread out."""
        if share >= 1:
            return "TRUE"
        random = Random(self.seed)
        step = int(self.rows * random.uniform(0.55, 0.7))
        while math.gcd(step, self.rows) != 1:  # The positions are then a permutation.
            step += 1
        position = f"({ROW} * {step} + {random.randrange(self.rows)}) % {self.rows}"
        return f"{position} < {math.ceil(share * self.rows)}"

    def sampled(self, rows: int, engine: DuckEngine) -> "Copy":
        """Writes a copy of about this many of the rows, and returns it."""
        path = self.path.with_name("sample.parquet")
        in_sample = f"hash(hash({ROW}), {self.seed}) % {self.rows} < {rows}"
        numbered = f"* REPLACE (row_number() OVER () AS {ROW})"
        engine.execute(
            f"COPY (SELECT {numbered} FROM {self.scan} WHERE {in_sample}) TO {literal(str(path))}"
        )
        return replace(Copy.at(path, engine, self.seed), in_json=self.in_json)

    def select(self, fault: Fault) -> str:
        """Returns a SELECT of the rows with the fault in them."""
        hit = self.chosen(fault.share)
        columns = []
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
        select = f"{rows} WHERE {stays}"
        if fault.repeats:
            times = f"range({fault.repeats}) AS {INTERNAL}n({INTERNAL}i)"
            select += f" UNION ALL {rows}, {times} WHERE {hit}"
        return select

    def broken(self, fault: Fault) -> Source:
        """Returns the copy with the fault in it, as data that a job can read."""
        if fault.cut_short:
            cut = self.path.with_name("cut.parquet")
            with self.files[0].open("rb") as whole:
                cut.write_bytes(whole.read(64))
            return FileSource.of_paths("the copy", [cut])
        names = tuple(name for name in self.types if name not in fault.dropped)
        files = [Location(file) for file in self.files]
        return _Selected(
            "the copy", files, select=self.select(fault), names=names, in_json=self.in_json
        )


def _scan(path: Path) -> str:
    return f"read_parquet({literal(str(path))}, hive_partitioning = false)"

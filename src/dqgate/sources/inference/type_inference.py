"""Gives each column its type, and the SQL that casts its stored values to that type."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from dqgate.checks.exact import Operand
from dqgate.columns import NESTED, NUMERIC, TEMPORAL, ColumnType, Need
from dqgate.engines.type_mapping import OWN_TYPE
from dqgate.errors import Unreadable, UsageError
from dqgate.sources.inference import precision
from dqgate.sources.inference.advice import advice_on
from dqgate.sources.inference.casting import casts, epoch_casts, number_casts
from dqgate.sources.inference.casting.casts import ColumnCast
from dqgate.sources.inference.casting.target import CastTarget
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.column_types import TypedColumn
from dqgate.sources.inference.definition import in_files
from dqgate.sources.inference.format_inference import FormatByFile, FormatInference
from dqgate.sources.inference.nested_casts import nested_cast
from dqgate.sources.inference.precision import NumberColumn
from dqgate.sources.inference.stats.type_stats import Feature, StatsByFile, TypeStats, combined
from dqgate.sources.inference.text_columns import TextColumns
from dqgate.sources.inference.text_types import infer_type
from dqgate.sources.model import ROUNDED_DECIMAL, TEXTUAL
from dqgate.sql import MOST_DIGITS, any_of


class _Inferred(NamedTuple):
    """What the statistics say of a text column."""

    column: TypedColumn
    type: ColumnType
    formats: FormatByFile
    stats: TypeStats  # of all its files


class TypeInference:
    """Infers the types of the columns of one source."""

    def __init__(self, texts: TextColumns, zone_is_set: bool) -> None:
        self._texts = texts
        self._engine = texts.engine
        self._formats = FormatInference(texts)
        self._zone_is_set = zone_is_set  # whether the suite states its time zone

    def infer(
        self, columns: Sequence[TypedColumn], filtered_rows: Callable[[], str] | None = None
    ) -> None:
        """Sets the type and the cast of each column. All the text columns share one scan.

        `filtered_rows` returns what follows FROM for the rows that decide. It is called only if
        there is something to scan. Without it, all rows decide.
        """
        text_columns = []
        floats = []
        for column in columns:
            self._require_decimals(column)
            if _needs_stats(column):
                text_columns.append(column)
            elif column.bound.spec.type == "decimal" and column.merged.stored == "float":
                floats.append(column)
            else:
                self._cast_without_stats(column)
        if text_columns or floats:
            self._infer_from_text(text_columns, floats, filtered_rows() if filtered_rows else None)

    def _require_decimals(self, column: TypedColumn) -> None:
        """Refuses a declared `decimal` whose values would be doubles."""
        if column.bound.spec.type != "decimal":
            return
        name = column.bound.name
        if not self._engine.capabilities.has_decimals and column.merged.stored != "integer":
            raise UsageError(
                f"the column {name} is declared decimal, but this database keeps fractions as "
                "doubles. Declare it number, or export the table to a file"
            )
        if any(field and field.sql_type == ROUNDED_DECIMAL for field in column.bound.fields):
            raise Unreadable(
                f"the column {name} has over {MOST_DIGITS} digits, too many to be exact"
            )

    def _cast_without_stats(self, column: TypedColumn) -> None:
        to = column.bound.spec.column_type or _needed_type(column)
        if column.bound.spec.type in NESTED:
            column.type, column.sql_type = "other", ""
            column.cast = nested_cast(column.stored, self._engine, self._texts.options.missing)
        if to == "other" or not column.is_read:
            return
        if _counts_time(column):
            target = self._epoch_target(column, {}, False)
        else:
            target = precision.stored_target(self._engine, column.merged, to)
        self._set_cast(column, target, {})
        column.advice = advice_on(column, None)

    def _infer_from_text(
        self, columns: list[TypedColumn], floats: list[TypedColumn], rows: str | None
    ) -> None:
        """Types text, and the `floats` that are to be decimals, whose digits are measured alike."""
        all_stats = self._texts.stats([column.stored for column in columns], rows)
        results = [self._decide(*pair) for pair in zip(columns, all_stats, strict=True)]
        results += [_Inferred(column, "number", {}, TypeStats()) for column in floats]
        numbers = [self._as_numbers(result) for result in results if result.type in NUMERIC]
        number_targets = precision.number_targets(
            self._engine, numbers, lambda names: rows or self._texts.all_rows(names)
        )
        for column, to, formats, stats in results:
            if _counts_time(column):
                target = self._epoch_target(column, formats, Feature.NANOSECONDS in stats.features)
            elif to in NUMERIC:
                target = number_targets[column.stored.written]
            elif to == "timestamp":
                target = precision.timestamp_target(self._engine, stats)
            else:
                target = CastTarget(to)
            column.is_all_null = not column.bound.spec.type and not stats.kinds
            self._set_cast(column, target, formats)
            column.advice = advice_on(column, stats)

    def _epoch_target(
        self, column: TypedColumn, formats: FormatByFile, has_nanoseconds: bool
    ) -> CastTarget:
        """Returns the target of numbers that stand for times, in nanoseconds if one needs them."""
        spec, written, stored = column.bound.spec, column.stored.written, column.merged.stored
        assert spec.epoch
        if self._engine.capabilities.has_nanoseconds and not has_nanoseconds:
            text = casts.as_written(written, stored)
            is_finer = any_of(
                epoch_casts.has_nanoseconds(written, stored, text, spec.epoch, text_format)
                for text_format in self._files_by_format(formats)
            )
            finer = f"SELECT 1 FROM {self._texts.all_rows([written])} WHERE {is_finer} LIMIT 1"
            has_nanoseconds = bool(self._engine.fetch(finer).rows)
        return precision.epoch_target(self._engine, spec, has_nanoseconds)

    def _decide(self, column: TypedColumn, by_file: StatsByFile) -> _Inferred:
        """Returns the column's type and formats. Raises `Unreadable` where they are ambiguous."""
        declared = column.bound.spec.column_type
        assert declared != "other"
        stats = combined(by_file.values())
        to = declared or infer_type(self._texts, column.stored, by_file)
        try:
            formats = self._formats.formats(column.stored, by_file, to)
        except Unreadable:
            if declared or column.bound.need is not Need.ANY:
                raise
            # The column's checks can as well compare its values as they are written.
            return _Inferred(column, "text", {}, stats)
        return _Inferred(column, to, formats, stats)

    def _as_numbers(self, inferred: _Inferred) -> NumberColumn:
        bound = inferred.column.bound
        written = inferred.column.stored.written
        text = casts.as_written(written, inferred.column.merged.stored)
        plain_numbers = [
            (files, number_casts.plain_number(text, text_format))
            for text_format, files in self._files_by_format(inferred.formats).items()
        ]
        return NumberColumn(
            name=written,
            plain_sql=_choose_by_file(plain_numbers),
            type=inferred.type,
            is_declared=bool(bound.spec.type),
            has_long_decimals=any(map(precision.is_long_decimal, filter(None, bound.fields))),
            stats=inferred.stats,
            is_decimal=bound.spec.type == "decimal",
            is_reconciled=bound.is_reconciled,
        )

    def _files_by_format(self, formats: FormatByFile) -> dict[TextFormat, list[int]]:
        """Returns the files of each format, with the most common format last."""
        files = defaultdict(list)
        for file, text_format in sorted(formats.items()):
            files[text_format].append(file)
        by_size = sorted(files.items(), key=lambda item: len(item[1]))
        return dict(by_size) or {self._texts.default_format: []}

    def _set_cast(self, column: TypedColumn, target: CastTarget, formats: FormatByFile) -> None:
        source = Operand.of_sql(column.stored.written, column.merged.sql_type)
        stored = column.merged.stored
        has_infinite_dates = self._engine.capabilities.has_infinite_dates
        choices = [
            (files, casts.cast(source, stored, target, text_format, has_infinite_dates))
            for text_format, files in self._files_by_format(formats).items()
        ]
        _, cast = choices[-1]
        if len(choices) > 1:
            column.differs_by_file = True
            days = [(files, own.day) for files, own in choices if own.day]
            cast = ColumnCast(
                value=_choose_by_file([(files, own.value) for files, own in choices]),
                missing=_choose_by_file([(files, own.missing) for files, own in choices]),
                day=_choose_by_file(days) if days else None,
            )
        if self._zone_is_set and column.bound.spec.type == "timestamp":
            # The value is an instant, whose date is that in the suite's zone.
            cast = cast._replace(day=None)
        column.has_decimal_point = all(one.decimal == "." for one in formats.values())
        column.type = target.type
        column.is_trimmed = target.type == "text" and self._texts.options.trim
        column.sql_type = target.sql_type
        column.cast = casts.for_engine(cast, source.sql, stored, self._engine.capabilities)


def _choose_by_file(choices: list[tuple[list[int], str]]) -> str:
    """Returns SQL that picks the choice for a row's file. The last is also for unlisted files."""
    *others, (_, usual) = choices
    arms = " ".join(f"WHEN {in_files(files)} THEN {sql}" for files, sql in others if sql != usual)
    return f"CASE {arms} ELSE {usual} END" if arms else usual


def _counts_time(column: TypedColumn) -> bool:
    """Returns whether the column has an `epoch`, which does not apply to a stored time."""
    return bool(column.bound.spec.epoch) and OWN_TYPE[column.merged.stored] not in TEMPORAL


def _needs_stats(column: TypedColumn) -> bool:
    """Returns whether the column is stored as text, and may be read as a number or a date."""
    bound = column.bound
    merged = column.merged
    if merged.stored not in TEXTUAL:
        return False
    if bound.spec.type:
        return bound.spec.column_type not in ("text", "boolean", "other")
    if bound.need in (Need.NAME, Need.BOOLEAN):
        return False
    if merged.holds or bound.need > Need.TEXT:
        return True
    return bound.need is Need.ANY and merged.stored == "untyped"


def _needed_type(column: TypedColumn) -> ColumnType | Literal["other"]:
    """Returns the type that the checks need of an undeclared column, or else its stored type."""
    own = OWN_TYPE[column.merged.stored]
    need = column.bound.need
    if need is Need.BOOLEAN or (need is Need.ANY and column.merged.holds == "boolean"):
        return "boolean"
    if need is Need.NUMBER and own != "integer":
        return "number"
    if need is Need.TEMPORAL and own not in TEMPORAL:
        return "date"
    return own

"""Deals with the loaded rows of delimited files that are not data: blank rows and headers."""

from collections.abc import Sequence

from dqgate.errors import Unreadable
from dqgate.sources.formats.headers.finding import MOST_TITLE_ROWS
from dqgate.sources.model import Part, Reader
from dqgate.sql import literals, matches, only_if
from dqgate.wording import counted, read_flag, read_setting, rows_have

_BYTE_ORDER_MARK = "\ufeff"


class LoadedRows:
    """The table of one part. Its columns are c0, c1, ... and `file`, the index of a row's file."""

    def __init__(self, part: Part, readers: Sequence[Reader]) -> None:
        """`readers` has a reader for each file of the part, which takes the notes on that file."""
        self._part = part
        self._table = part.relation
        self._readers = readers
        self._engine = readers[0].engine
        self._options = readers[0].options

    def tidy(self) -> None:
        """Deletes blank rows, and raises `Unreadable` where the header seems to be elsewhere."""
        if len(self._part.fields) == 1:
            self._drop_trailing_empty_lines()
            self._refuse_table_far_down()
        else:
            self._drop_blank_rows()
            self._look_for_more_headers()

    def _drop_trailing_empty_lines(self) -> None:
        """Keeps the other empty lines: in a single column, that is how a missing value is saved."""
        last_value = (
            f"SELECT max(rowid) FROM {self._table} AS other"
            f" WHERE other.file = {self._table}.file AND other.c0 IS NOT NULL"
        )
        self._delete_as_blank(f"rowid > coalesce(({last_value}), -1)")
        with_empty_lines = f"SELECT DISTINCT file FROM {self._table} WHERE c0 IS NULL"
        for (index,) in self._engine.execute(with_empty_lines).rows:
            self._readers[index].note(
                "an empty line in a file of one column counts as a missing value"
            )

    def _refuse_table_far_down(self) -> None:
        """Refuses a single column whose later rows are delimited: a table under many titles."""
        if self._options.skip is not None or self._options.delimiter:
            return
        delimited = "regexp_matches(c0, '[;|\\t]')"
        found = self._engine.execute(
            f"SELECT file, min(rowid) FILTER ({delimited}) - min(rowid) + 1"
            f" FROM {self._table} GROUP BY file"
            f" HAVING min(rowid) FILTER ({delimited}) - min(rowid) >= {MOST_TITLE_ROWS}"
            f" AND min(rowid) FILTER ({delimited}) > max(rowid) FILTER (NOT {delimited})"
            f" AND count(*) FILTER ({delimited}) > 1 ORDER BY file LIMIT 1"
        )
        for index, above in found.rows:
            raise Unreadable(
                f"{self._part.files[index]}: it seems to have over {MOST_TITLE_ROWS} lines above "
                f"its header; set read.skip to their number ({read_flag('skip', above)}), or to 0 "
                "if it is a single column"
            )

    def _drop_blank_rows(self) -> None:
        # This test of the first cell is cheap, and spares most files a look at the other cells.
        starts_blank = "c0 IS NULL OR c0 < '!'"
        if self._engine.execute(f"SELECT 1 FROM {self._table} WHERE {starts_blank} LIMIT 1").rows:
            is_blank = matches(f"concat({self._cells()})", r"\s*")
            self._delete_as_blank(only_if(starts_blank, is_blank))

    def _look_for_more_headers(self) -> None:
        """Notes a header that joined files repeat, and refuses one whose columns are reordered."""
        names = [field.name for field in self._part.fields]
        first_cells = literals([*names, *(_BYTE_ORDER_MARK + name for name in names)])
        row = f"list_transform([{self._cells()}], lambda cell: trim(cell, '{_BYTE_ORDER_MARK} '))"
        found = self._engine.execute(
            f"SELECT file, count(*), bool_and(cells = [{literals(names)}]) FROM"
            f" (SELECT file, {row} AS cells FROM {self._table} WHERE c0 IN ({first_cells}))"
            f" WHERE list_sort(cells) = list_sort([{literals(names)}]) GROUP BY file ORDER BY file"
        )
        for index, count, in_order in found.rows:
            if not in_order and self._options.skip is None:
                raise Unreadable(
                    f"{self._part.files[index]}: a second header has the columns in another order. "
                    f"Split the file there, or if that line is a row, set {read_setting('skip', 0)}"
                )
            self._readers[index].note(f"{rows_have(count)} the header's names as values")

    def _delete_as_blank(self, condition: str) -> None:
        rows = f"{self._table} WHERE {condition}"
        select = f"SELECT file, count(*) FROM {rows} GROUP BY file ORDER BY file"
        counts = self._engine.execute(select).rows
        for index, count in counts:
            self._readers[index].note(f"{counted(count, 'blank row')} left out")
        if counts:
            self._engine.execute(f"DELETE FROM {rows}")

    def _cells(self) -> str:
        return ", ".join(field.sql for field in self._part.fields)

"""A column of a source, with the type and the cast that inference gives it."""

from dqgate.columns import Need
from dqgate.engines.type_mapping import OWN_TYPE
from dqgate.sources.inference.binding import BoundColumn
from dqgate.sources.inference.casting.casts import ColumnCast
from dqgate.sources.inference.merging import Merged
from dqgate.sources.inference.text_columns import StoredColumn
from dqgate.sql import INTERNAL


class TypedColumn:
    """One column of a source. Until its type is inferred, its value is the stored one."""

    def __init__(self, bound: BoundColumn, index: int, merged: Merged) -> None:
        self.bound = bound
        self.index = index
        self.merged = merged
        self.stored = StoredColumn(bound, self.hidden("written"), merged)
        self.name = ""  # in SQL; it is given when the relation is defined
        self.type = OWN_TYPE[merged.stored]
        self.sql_type = merged.sql_type
        self.cast = ColumnCast(self.hidden("written"), "TRUE", may_fail=False)
        self.is_all_null = False  # whether it is undeclared, and has no value to show a type
        self.advice = ""  # a setting under which its unreadable values may be read
        self.is_trimmed = False  # whether its text differs from the stored one
        self.differs_by_file = False  # whether its cast reads the number of a row's file
        self.has_decimal_point = True  # whether no file's 1.234 is read as a thousand and more

    def hidden(self, role: str) -> str:
        """Returns the internal name in SQL of one view of the column, such as its "text"."""
        return f"{INTERNAL}{role}{self.index}"

    @property
    def is_read(self) -> bool:
        """Whether the suite declares its type or a check reads its values."""
        return bool(self.bound.spec.type) or self.bound.need > Need.NAME

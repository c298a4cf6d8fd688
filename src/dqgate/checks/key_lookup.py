"""Pairs the rows of the batch with the rows of another table that have the same key."""

from collections.abc import Callable, Sequence

from dqgate import expr
from dqgate.checks.base import Context
from dqgate.checks.exact import Operand
from dqgate.checks.pairs import Pair, parts
from dqgate.columns import NUMERIC, TEMPORAL, Column, Relation
from dqgate.expr import Expr
from dqgate.sql import INTERNAL
from dqgate.wording import some

OURS = "data"  # the batch's alias in SQL
THEIRS = f"{INTERNAL}other"  # the other table's alias
ENDS = ("min", "max")


def paired(context: Context, ours: Sequence[str], to: str, theirs: Sequence[str]) -> list[Pair]:
    """Returns pairs that are all equal where each of the batch's columns equals the ref's."""
    other = context.refs[to.lower()]
    if absent := [name for name in theirs if name not in other.columns]:
        message = f"{to} has no column {some(absent)}; it has {some([*other.headers], 10)}"
        raise LookupError(other.with_advice(message))
    pairs = []
    for our_name, their_name in zip(ours, theirs, strict=True):
        pairs += _comparable(context[our_name], other.columns[their_name], context)
    return pairs


def _comparable(ours: Column, theirs: Column, context: Context) -> list[Pair]:
    """Returns the views in which two columns are compared: by value, by day or as written."""
    types = {ours.type, theirs.type}
    if types == {"timestamp"} or types <= set(NUMERIC):
        capabilities = context.batch.capabilities
        return parts(Operand.of(ours, OURS), Operand.of(theirs, THEIRS), capabilities)
    view = view_of(ours, theirs)
    return [(view(ours, OURS), view(theirs, THEIRS))]


def view_of(ours: Column, theirs: Column) -> Callable[[Column, str], Expr]:
    types = {ours.type, theirs.type}
    if len(types) == 1 or types <= set(NUMERIC):
        return expr.value
    return expr.day if types <= set(TEMPORAL) else expr.text


class KeyLookup:
    """A LEFT JOIN of a table that is grouped by its key. It adds `copies` and other aggregates.

    The first of each pair in `keys` is of the outer query, and the second is of the table. Where
    one query has several lookups, each needs its own `suffix` for the names that it adds.
    """

    def __init__(self, table: Relation, alias: str, keys: Sequence[Pair], suffix: str = "") -> None:
        # The number of the table's rows with a key. It is NULL where there is none.
        self.copies = expr.Name(f"{INTERNAL}true_copies{suffix}", "integer")
        self.outer_keys = [outer for outer, _ in keys]
        self._suffix = suffix
        self._source = f"{table.name} AS {alias}"
        self._keys = keys
        self._names: dict[Expr, Expr] = {}  # of each aggregate's column

    def aggregate(self, function: str, value: Expr) -> Expr:
        """Adds an aggregate over the rows of each key, and returns its column."""
        result_type = "integer" if function == "count" else value.type
        name = expr.Name(f"{INTERNAL}fact{len(self._names)}{self._suffix}", result_type)
        return self._names.setdefault(expr.aggregate(function, value, type=result_type), name)

    def sql(self) -> str:
        keys = {}
        matches = []
        for index, (outer, inner) in enumerate(self._keys):
            name = expr.Name(f"{INTERNAL}key{index}{self._suffix}", inner.type)
            keys[name] = inner
            matches.append(expr.same(outer, name))
        aggregates = [(name, aggregate) for aggregate, name in self._names.items()]
        columns = [*keys.items(), (self.copies, "count(*)"), *aggregates]
        selected = ", ".join(f"{value} AS {name}" for name, value in columns)
        grouped = f"SELECT {selected} FROM {self._source} GROUP BY {', '.join(map(str, keys))}"
        return f"LEFT JOIN ({grouped}) AS {INTERNAL}keys{self._suffix} ON {expr.all_of(matches)}"

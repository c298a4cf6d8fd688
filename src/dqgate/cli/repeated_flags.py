"""Reports a flag that takes one value and was given several, of which a parser keeps the last."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from dqgate.cli import screen
from dqgate.errors import UsageError

# These say what is checked, or where it goes. With one value dropped, a PASS would seem to cover
# data or rules that were never looked at, so a warning is not enough.
_NEVER_DROPPED = frozenset(
    {"--suite", "--dataset", "--as-of", "--part", "--table", "--query", "--where"}
    | {"--baseline", "--contract", "--publish-to", "--from", "--to", "--until"}
)


class Command(TyperCommand):
    """A command that refuses, or warns of, a repeated flag whose values differ."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:  # which is set while a shell completes a word
            _, _, occurrences = self.make_parser(ctx).parse_args(list(args))
            for option, times in Counter(occurrences).items():
                if times > 1 and isinstance(option, TyperOption):
                    self._report_dropped_values(option, ctx, args)
        return super().parse_args(ctx, args)

    def _report_dropped_values(self, option: TyperOption, ctx: Any, args: list[str]) -> None:
        if option.multiple or option.is_flag:
            return
        option.multiple = True
        try:
            values, _, _ = self.make_parser(ctx).parse_args(list(args))
        finally:
            option.multiple = False
        if len(set(values[str(option.name)])) == 1:
            return
        # The values are not shown, since one may hold a password.
        flag = option.opts[0]
        if flag in _NEVER_DROPPED:
            fix = "join the conditions with AND" if flag == "--where" else "run it once for each"
            raise UsageError(f"{flag} is given more than once, and {self.name} takes one: {fix}")
        screen.warn(f"{flag} is given more than once; only the last is used")

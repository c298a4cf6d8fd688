"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # what is being done, steps done, steps in all


def quiet(step: str, done: int, total: int) -> None:
    """Shows no progress."""

"""Has the generated methods of dataclasses compiled when they are first used.

Up to Python 3.12, `@dataclass` compiles each of up to seven methods on its own as the class is
defined. That is a fifth of a small run, which calls few of them. Later versions compile them
together, and are left alone. Only the command line does this, since the process is its own.
"""

import dataclasses
import sys
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

_COMPILER = "_create_fn"  # the private function in `dataclasses` that compiles one method


class _LazyMethod:
    """Stands in a class for a generated method, and puts that in its place at the first look-up."""

    def __init__(self, compiler: Callable[..., Any], name: str, *source: Any, **scope: Any) -> None:
        self.__name__ = name
        self._compile = partial(compiler, name, *source, **scope)

    @cached_property
    def _function(self) -> Any:
        return self._compile()

    def __get__(self, instance: object, owner: type) -> Any:
        for base in owner.__mro__:
            if vars(base).get(self.__name__) is self:
                self._function.__qualname__ = f"{base.__qualname__}.{self.__name__}"
                setattr(base, self.__name__, self._function)
        return self._function.__get__(instance, owner)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        """Calls the method where it is not looked up on a class: `__repr__` is in a wrapper."""
        return self._function(*arguments, **keywords)


def compile_on_first_use() -> None:
    """Applies to each dataclass that this process defines from here on."""
    if sys.version_info < (3, 13) and hasattr(dataclasses, _COMPILER):
        setattr(dataclasses, _COMPILER, partial(_LazyMethod, getattr(dataclasses, _COMPILER)))

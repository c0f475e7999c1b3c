"""Puts off the import of a module that a library asks for as it loads, but seldom uses."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class _StandIn(ModuleType):
    """importlib's LazyLoader would not do: the import statement itself wakes it."""

    def __init__(self, name: str, functions: tuple[str, ...]) -> None:
        super().__init__(name)
        self._functions = functions

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__path__":  # asked by every `from ... import`
            raise AttributeError(attribute)
        if attribute in self._functions:
            return lambda *args, **kwargs: self._real(attribute)(*args, **kwargs)
        return self._real(attribute)

    def _real(self, attribute: str) -> Any:
        self.step_aside()
        return getattr(import_module(self.__name__), attribute)

    def step_aside(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


@contextmanager
def put_off(name: str, *functions: str) -> Iterator[None]:
    """An importer gets a stand-in meanwhile, which loads it once one of `functions` is called or more is read."""
    stand_in = _StandIn(name, functions)
    sys.modules.setdefault(name, stand_in)
    try:
        yield
    finally:
        stand_in.step_aside()

"""Nodehour, a GPU run desk. The names below are its whole Python interface; submodules are internal."""

from importlib import import_module
from typing import TYPE_CHECKING

from nodehour.errors import InputError
from nodehour.version import __version__

__all__ = ["Architecture", "InputError", "Scenario", "Summary", "__version__", "read_catalog", "read_model", "size"]

# Each name loads on first use, so that the command controls how the rest is imported.
_HOMES = {
    "Architecture": "model",
    "Scenario": "scenario",
    "Summary": "result.summary",
    "read_catalog": "catalog.folder",
    "read_model": "model",
    "size": "sizing",
}

if TYPE_CHECKING:
    from nodehour.catalog.folder import read_catalog
    from nodehour.model import Architecture, read_model
    from nodehour.result.summary import Summary
    from nodehour.scenario import Scenario
    from nodehour.sizing import size
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

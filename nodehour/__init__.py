"""Nodehour, a GPU run desk. The names below are its whole Python interface; submodules are internal."""

from nodehour.catalog.overlay import read_catalog
from nodehour.errors import InputError
from nodehour.model import Architecture, read_model
from nodehour.scenario import Scenario
from nodehour.sizing import size
from nodehour.summary import Summary
from nodehour.version import __version__

__all__ = ["Architecture", "InputError", "Scenario", "Summary", "__version__", "read_catalog", "read_model", "size"]

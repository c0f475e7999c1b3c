"""Typed readers of data/."""

from nodehour.catalog.chips import Chip
from nodehour.catalog.whole import Catalog, builtin_catalog

__all__ = ["Catalog", "Chip", "builtin_catalog"]

"""Typed readers of data/."""

from nodehour.catalog.chips import Chip
from nodehour.catalog.root import Catalog, builtin_catalog

__all__ = ["Catalog", "Chip", "builtin_catalog"]

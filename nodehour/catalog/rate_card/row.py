"""One row of a price list, whose cells are reached by their roles and whose faults name their place."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from nodehour.catalog.cells import column_name, is_known
from nodehour.catalog.grid import Grid
from nodehour.catalog.rate_card.roles import ColumnRoles
from nodehour.catalog.rate_card.wording import Meaning
from nodehour.errors import InputError, quoted

ColumnKey = str | int  # a role, or the place of a price


class PriceRow(NamedTuple):
    number: int
    cells: Sequence[str]
    section: Meaning  # what the titles between the rows above it say
    header: Sequence[str]
    table: ColumnRoles
    grid: Grid

    def written(self, column: ColumnKey) -> str:
        place = self._place(column)
        return self.cells[place] if place is not None and place < len(self.cells) else ""

    def cell(self, *roles: str) -> str:
        """Returns the first of these roles' cells that holds something, and not a blank such as n/a."""
        for role in roles:
            if role in self.table.places and is_known(cell := self.written(role)):
                return cell
        return ""

    def heading(self, column: ColumnKey) -> str:
        """Returns the heading as it is read, followed by the file's own, since either may hold a unit."""
        place = self._place(column)
        return "" if place is None else f"{self.table.headings[place]} {self.header[place]}"

    @property
    def instance(self) -> str:
        return self.cell("instance", "description")

    def gpu_count(self, *, is_needed: bool) -> float | None:
        """Returns the number in the column of GPUs. Other text is a fault only if the price depends on it."""
        cell = self.cell("gpus")
        found = re.fullmatch(r"(?i)[x×]? ?(\d{1,6}(?:[.,]\d{1,9})?) ?(?:[x×]|gpus?)?", cell)
        if cell and not found and is_needed:
            raise self.refusal("gpus", "accepted: how many GPUs the price is for")
        return float(found[1].replace(",", ".")) if found else None

    def error(self, column: ColumnKey, problem: str) -> InputError:
        place = self._place(column)
        heading = "" if place is None else self.header[place]
        return self.grid.error(self.number, str(column) if column_name(heading) == column else heading, problem)

    def refusal(self, column: ColumnKey, reason: str) -> InputError:
        return self.error(column, f"got {quoted(self.written(column))}; {reason}")

    @contextmanager
    def reading(self, column: ColumnKey) -> Iterator[None]:
        """Turns a ValueError in the block into the refusal of this column's cell."""
        try:
            yield
        except InputError:
            raise
        except ValueError as error:
            raise self.refusal(column, str(error)) from None

    def _place(self, column: ColumnKey) -> int | None:
        return self.table.places.get(column) if isinstance(column, str) else column

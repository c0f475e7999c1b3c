"""Reads a CSV file of data/ into typed rows."""

import csv
from typing import TypeVar

from pydantic import BaseModel

from nodehour.paths import DATA

Row = TypeVar("Row", bound=BaseModel)


def read_table(file_name: str, row_type: type[Row]) -> tuple[Row, ...]:
    """A blank cell means "not known", never zero."""
    with (DATA / file_name).open(encoding="utf-8-sig", newline="") as file:
        return tuple(
            row_type.model_validate({column: cell for column, cell in row.items() if cell})
            for row in csv.DictReader(file)
        )

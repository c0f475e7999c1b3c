"""The bill of materials as a table for purchasing."""

from collections.abc import Sequence

from nodehour.result.bill import Bom, BomRow
from nodehour.result.summary import Summary, notice
from nodehour.text.spreadsheet import Cell, Code, csv_bytes

COLUMNS = (
    "Group",
    "Description",
    "Quantity",
    "Already included",
    "Code",
    "Kind of code",
    "Feature code",
    "Code status",
    "Unit price",
    "Discount",
    "Total",
    "Currency",
    "Reason",
    "Link",
    "Kind of link",
    "Row id",
)


def columns_of(bom: Bom) -> tuple[str, ...]:
    """Returns the columns, with a last one for the site where there are several."""
    return (*COLUMNS, "Site") if bom.by_site else COLUMNS


def cells(row: BomRow, currency: str) -> Sequence[Cell]:
    priced = row.unit_price is not None
    return (
        row.group,
        row.description,
        row.quantity,
        row.included or None,
        row.code and Code(row.code),
        row.code_kind,
        row.feature_code and Code(row.feature_code),
        row.code_status,
        row.unit_price,
        row.discount if priced or row.discount else None,
        row.total,
        currency if priced else None,
        row.reason,
        row.link,
        row.link_kind,
        row.id,
        *[row.site] * bool(row.site),
    )


def bom_csv(summary: Summary) -> bytes:
    """Returns the bill as CSV. Its notes stand in the description's column, so that a sum counts nothing twice."""
    bom, host = summary.bom, summary.sheets["host"]
    notes = (
        *(("Site", text) for text in bom.site_totals),
        ("Total", bom.total_text),
        *[("In the total", bom.coverage)] * bool(bom.coverage),
        ("Customer", summary.scenario.get("customer", "not stated")),
        ("State", f"{host.state.capitalize()}. {host.answer}"),
        ("Not covered", host.left_out),
        ("Notice", notice(summary.catalogue_date)),
    )
    return csv_bytes(columns_of(bom), [*(cells(row, bom.currency) for row in bom.rows), *notes])

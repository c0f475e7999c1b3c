"""The bill of materials as a workbook whose totals follow the prices typed into it."""

import io
from collections.abc import Sequence
from typing import Any

from nodehour.export.bom_csv import COLUMNS, cells, columns_of
from nodehour.export.csv_summary import COLUMNS as SUMMARY_COLUMNS
from nodehour.export.csv_summary import summary_rows
from nodehour.result.bill import Bom
from nodehour.result.summary import Summary, notice
from nodehour.text.spreadsheet import Cell

_WIDTHS = (20, 44, 10, 10, 24, 13, 10, 20, 14, 10, 17, 10, 62, 40, 13, 34, 20)
_SUMMARY_WIDTHS = (24, 34, 60, 14, 12, 12, 12, 12, 50, 50, 40, 34)
_HEADER_ROW = 6
_QUANTITY, _PRICE, _DISCOUNT, _TOTAL, _LINK = map(
    COLUMNS.index, ("Quantity", "Unit price", "Discount", "Total", "Link")
)
_CODES = (COLUMNS.index("Code"), COLUMNS.index("Feature code"))
_SITE = len(COLUMNS)
_MONEY = "#,##0.00"
_FIGURE_FORMATS = {"whole": "#,##0", "share": "0%", "cents": _MONEY}


def bom_xlsx(summary: Summary) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        _bill(book, summary)
        _years(book, summary)
        sheet = book.add_worksheet("Answer and working")
        _header(book, sheet, 0, SUMMARY_COLUMNS, _SUMMARY_WIDTHS)
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        for number, row in enumerate(summary_rows(summary), 1):
            for column, cell in enumerate(row):
                _write(sheet, number, column, cell, wrapped)
    return content.getvalue()


def _bill(book: Any, summary: Summary) -> None:
    from xlsxwriter.utility import xl_rowcol_to_cell

    sheet, bom, host = book.add_worksheet("Bill of materials"), summary.bom, summary.sheets["host"]
    bold = book.add_format({"bold": True})
    for number, (name, text) in enumerate(
        (
            ("Customer", summary.scenario.get("customer", "not stated")),
            ("Reference", summary.scenario.get("proposal", {}).get("reference", "not stated")),
            (host.state.capitalize(), host.answer),
            ("Not covered", host.left_out),
            ("Notice", notice(summary.catalogue_date)),
        )
    ):
        sheet.write_string(number, 0, name, bold)
        sheet.write_string(number, 1, text)
    columns = columns_of(bom)
    _header(book, sheet, _HEADER_ROW, columns, _WIDTHS[: len(columns)])
    numbers = {_QUANTITY: "#,##0", _PRICE: f"{_MONEY}####", _DISCOUNT: "0.0#%;;", _TOTAL: _MONEY}
    numbers |= dict.fromkeys(_CODES, "@")  # the text format, so that a code stays text when it is edited too
    formats = [
        book.add_format({"text_wrap": column != _LINK, "valign": "top", "num_format": numbers.get(column, "General")})
        for column in range(len(columns))
    ]
    first, last = _HEADER_ROW + 1, _HEADER_ROW + len(bom.rows)
    for number, row in enumerate(bom.rows, first):
        for column, cell in enumerate(cells(row, bom.currency)):
            _write(sheet, number, column, cell, formats[column])
        quantity, price, discount = (xl_rowcol_to_cell(number, column) for column in (_QUANTITY, _PRICE, _DISCOUNT))
        formula = f'=IF(AND(ISNUMBER({price}),{quantity}>0),ROUND({quantity}*{price}*(1-{discount}),2),"")'
        sheet.write_formula(number, _TOTAL, formula, formats[_TOTAL], "" if row.total is None else row.total)
        if row.link:
            sheet.write_url(number, _LINK, row.link, formats[_LINK], row.link)
    _totals(book, sheet, bom, first, last)
    sheet.autofilter(_HEADER_ROW, 0, last, len(columns) - 1)


def _totals(book: Any, sheet: Any, bom: Bom, first: int, last: int) -> None:
    """Writes the total beneath the rows, and beneath that each site's part of it."""
    from xlsxwriter.utility import xl_range, xl_rowcol_to_cell

    bold, money = book.add_format({"bold": True}), book.add_format({"bold": True, "num_format": _MONEY, "top": 1})
    quantities, prices, totals, sites = (
        xl_range(first, column, last, column) for column in (_QUANTITY, _PRICE, _TOTAL, _SITE)
    )
    for number, (site, part) in enumerate([("", bom), *bom.by_site.items()], last + 2):
        # SUMIF would read a name such as "A*" as a pattern.
        is_here = f"EXACT({sites},{xl_rowcol_to_cell(number, 0)})"
        unpriced = f"SUMPRODUCT({f'{is_here}*' * bool(site)}({quantities}>0)*NOT(ISNUMBER({prices})))"
        name = "Subtotal" if site else "Total"
        incomplete = f"Incomplete {name.lower()}; rows with no price: "
        label = f"{incomplete}{part.unpriced_rows}" if part.unpriced_rows else name
        summed = f"SUMPRODUCT(--{is_here},{totals})" if site else f"SUM({totals})"
        _write(sheet, number, 0, site or None, bold)
        sheet.write_formula(number, 1, f'=IF({unpriced}>0,"{incomplete}"&{unpriced},"{name}")', bold, label)
        amount = "" if bom.total is None else part.total or 0
        sheet.write_formula(number, _TOTAL, f'=IF(COUNT({totals}),{summed},"")', money, amount)
        sheet.write_string(number, _TOTAL + 1, bom.currency, bold)
    sheet.write_string(last + 2, _TOTAL + 2, "It covers every row above that has a price, before tax and freight.")


def _years(book: Any, summary: Summary) -> None:
    """Writes the total cost's table, where the deal has one. It does not follow prices typed into the bill."""
    order = summary.sheets.get("deal")
    if not (order and "cost_by_year" in order.tables):
        return
    sheet, (heading, *rows) = book.add_worksheet("Cost by year"), order.tables["cost_by_year"]()
    _header(book, sheet, 0, [heading["label"], *heading["cells"]], [28, *[14] * len(heading["cells"])])
    for number, row in enumerate(rows, 1):
        style = book.add_format({"bold": row["is_total"], "num_format": _FIGURE_FORMATS[row["kind"]]})
        for column, cell in enumerate([row["label"], *row["figures"]]):
            _write(sheet, number, column, cell, style)
    sheet.write_string(len(rows) + 2, 0, f"These do not follow prices typed into the bill. {order.left_out}")


def _header(book: Any, sheet: Any, number: int, names: Sequence[str], widths: Sequence[int]) -> None:
    style = book.add_format({"bold": True, "bg_color": "#1F6AC2", "font_color": "white", "text_wrap": True})
    for column, (name, width) in enumerate(zip(names, widths, strict=True)):
        sheet.set_column(column, column, width)
        sheet.write_string(number, column, name, style)
    sheet.freeze_panes(number + 1, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)


def _write(sheet: Any, row: int, column: int, cell: Cell, style: Any) -> None:
    """Writes a cell, and text always as a string, so that it never becomes a formula, a number or a link."""
    if isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
        sheet.write_rich_string(
            row, column, cell[0], style, cell[1:], style
        )  # the library would take it for its own XML
    elif isinstance(cell, str):
        sheet.write_string(row, column, cell, style)
    elif cell is None:
        sheet.write_blank(row, column, None, style)
    else:
        sheet.write_number(row, column, cell, style)

"""The dialog in which a reseller checks catalogue files or a rate card, before any of them is used."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.catalog import Catalog
from nodehour.catalog.own_files import TABLES, OwnRows, read_rows, survey_file, table_named, with_files
from nodehour.scenario.pricing import RATE_KINDS, Rate
from nodehour.text import units
from nodehour.text.money import is_currency, money
from nodehour.text.numerals import CURRENCY_SIGNS
from nodehour.ui.kit import markup
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.review import reviewed

_ROWS_SHOWN = 50


def review_own_files(uploads: Sequence[UploadedFile], close: Callable[[], None], table: str | None = None) -> None:
    """Draws each file's review and one button that uses them all. `table` says what they hold, whatever their names."""
    draft = current_draft()
    tables = [table or table_named(upload.name) or _ask_what_it_holds(upload) for upload in uploads]
    catalog, files, is_ready = draft.base_catalog, dict[str, bytes](), all(tables)
    for kind in TABLES:  # servers name chips, and prices name both
        for upload in (upload for upload, holds in zip(uploads, tables, strict=True) if holds == kind):
            st.html(tag("h3", upload.name, css="heading"))
            depends_on = (kind, id(draft.base_catalog), hash(tuple(files.values())))
            own = reviewed(upload, partial(survey_file, catalog, kind), partial(read_rows, catalog, kind), depends_on)
            if own is None:
                is_ready = False
                continue
            file = _shown(own, catalog, upload.file_id).as_file(f"{len(files):03} {upload.name}")
            catalog, files = with_files(catalog, file), files | file
    if st.button("Use these rows", type="primary", disabled=not is_ready, key="use own files"):
        with closing_dialog():
            draft.add_uploads(files)
            close()


def _ask_what_it_holds(upload: UploadedFile) -> str | None:
    note(f"The name {upload.name} does not say what the file holds.")
    return st.selectbox("It holds", list(TABLES), None, key=f"review/{upload.file_id}/holds")


def _shown(own: OwnRows, catalog: Catalog, key: str) -> OwnRows:
    """Returns the rows that are to be used, which it draws as they were read."""
    rows: Sequence[Any] = own.rows
    regions = sorted({row.region for row in rows if row.region}) if own.table == "rates" else []
    if len(regions) > 1:
        hint = "All of them; the lowest price counts"
        region = st.selectbox("Region", regions, None, key=f"review/{key}/region", placeholder=hint)
        rows = [row for row in rows if not region or row.region in (region, None)]
    if own.table == "rates" and not all(row.currency for row in rows):
        codes = list(dict.fromkeys([current_draft().shown.currency, *filter(is_currency, CURRENCY_SIGNS)]))
        currency = st.selectbox("Currency, where the card names none", codes, key=f"review/{key}/currency")
        rows = [row if row.currency else row.model_copy(update={"currency": currency}) for row in rows]
    note(" ".join([f"{units.count(len(rows), own.table[:-1])} read.", *own.notes]))
    if own.table == "rates":
        columns: Sequence[str] = ("Chip", "Per GPU-hour", "Sold", "Where")
        cells = [_rate_cells(rate, catalog) for rate in rows[:_ROWS_SHOWN]]
    else:
        stated = [row.model_dump(mode="json", exclude_unset=True) for row in rows[:_ROWS_SHOWN]]
        columns = [name for name in TABLES[own.table].model_fields if any(name in row for row in stated)]
        cells = [[_figure(name, row.get(name, "")) for name in columns] for row in stated]
    markup.show_table(columns, cells, "tall")
    return own._replace(rows=tuple(rows))


def _rate_cells(rate: Rate, catalog: Catalog) -> Sequence[str]:
    sold = RATE_KINDS[rate.kind] + (f" for {rate.term}" if rate.term else "")
    where = ", ".join(filter(None, (rate.provider, rate.region, rate.instance)))
    return catalog.chips[rate.chip].name, money(rate.per_gpu_hour, rate.currency or "").strip(), sold, where


def _figure(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else units.percent(value, 4) if name == "discount" else f"{value:,.12g}"

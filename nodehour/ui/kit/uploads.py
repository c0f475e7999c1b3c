"""A reseller's files, uploaded for one browser tab."""

from collections.abc import Callable

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.catalog import builtin_catalog
from nodehour.catalog.letterhead import MAX_LOGO_BYTES
from nodehour.catalog.own_files import MAX_RATE_CARD_BYTES, TABLES
from nodehour.catalog.table import MAX_BYTES
from nodehour.errors import InputError
from nodehour.text import units
from nodehour.text.spreadsheet import csv_bytes
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.own_files_review import review_own_files
from nodehour.ui.kit.review import TABLE_TYPES, upload_box

_IMAGES = ("png", "jpg", "jpeg", "svg")


def catalogue_files() -> None:
    draft = current_draft()
    note("Chips, servers, parts, prices or rates, as CSV files or workbooks. A row replaces the one with its id.")
    upload_box("Your catalogue files", TABLE_TYPES, MAX_BYTES, review_own_files, many=True)
    builtin = builtin_catalog()
    counts = {
        kind: sum(row is not getattr(builtin, kind).get(id) for id, row in getattr(draft.base_catalog, kind).items())
        for kind in TABLES
    }
    if any(counts.values()):
        listed = ", ".join(units.count(number, kind[:-1]) for kind, number in counts.items() if number)
        note(f"Added to the catalogue: {listed}.")
    with st.container(horizontal=True, gap="xsmall"):
        for kind, shape in TABLES.items():
            columns = sorted(shape.model_fields, key=lambda name: not shape.model_fields[name].is_required())
            name = f"{kind}.csv"
            st.download_button(
                name,
                csv_bytes(columns, ()),
                name,
                on_click="ignore",
                type="tertiary",
                icon=":material/download:",
                help="An empty file with the columns.",
            )
    if draft.has_uploads:
        st.button("Forget the uploads", icon=":material/delete:", on_click=draft.forget_uploads)


def rate_card() -> None:
    draft = current_draft()
    upload_box("Your rate card", TABLE_TYPES, MAX_RATE_CARD_BYTES, _review_rate_card)
    note("Your own sheet or a cloud's price list. You see how it is read before it is used.")
    if rates := draft.base_catalog.rates:
        held = units.count(len(rates), "rate")
        note(f"Your card has {held}. A new one replaces it. Links and files take only those in use.")
    if draft.has_card:
        st.button("Drop the card", icon=":material/delete:", on_click=draft.drop_card, size="small")


def _review_rate_card(upload: UploadedFile, close: Callable[[], None]) -> None:
    review_own_files([upload], close, "rates")


def logo_file() -> None:
    _logo_box()
    if logo := current_draft().catalog.letterhead.logo_png:
        st.image(logo, width=120, alt="Your logo")
    note("A logo stays in this browser. It never enters a link or a saved scenario.")


def _logo_box() -> None:
    serial = st.session_state.setdefault("uploads/Logo", 0)
    if file := st.file_uploader("Logo", _IMAGES, key=f"upload/Logo/{serial}", max_upload_size=MAX_LOGO_BYTES // 10**6):
        try:
            current_draft().add_uploads({file.name: file.getvalue()})
        except InputError as error:
            st.session_state[f"refused/Logo/{serial + 1}"] = f"Nothing was taken. {error}."
        # The box is emptied either way, or a refused file would stand in the way of its mended copy.
        st.session_state["uploads/Logo"] += 1
        st.rerun()
    if refusal := st.session_state.get(f"refused/Logo/{serial}"):
        note(refusal, "error")

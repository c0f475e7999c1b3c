"""A reseller's files, uploaded for one browser tab."""

from collections.abc import Sequence

import streamlit as st

from nodehour.catalog import builtin_catalog
from nodehour.catalog.letterhead import MAX_LOGO_BYTES
from nodehour.catalog.overlay import TABLES, named
from nodehour.catalog.table import MAX_BYTES
from nodehour.errors import InputError
from nodehour.text import units
from nodehour.text.spreadsheet import csv_bytes
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note

_IMAGES = ("png", "jpg", "jpeg", "svg")


def catalogue_files() -> None:
    draft = current_draft()
    note("Files named chips.csv, servers.csv, parts.csv, prices.csv or rates.csv. A row replaces the one with its id.")
    _uploader("Your CSV files", ("csv", "tsv"), MAX_BYTES)
    builtin = builtin_catalog()
    counts = {
        kind: sum(row is not getattr(builtin, kind).get(id) for id, row in getattr(draft.base_catalog, kind).items())
        for kind in TABLES
    }
    if any(counts.values()):
        listed = ", ".join(units.count(number, kind[:-1]) for kind, number in counts.items() if number)
        note(f"Laid over the catalogue: {listed}. After a reload, only the uploaded rows that the deal uses remain.")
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
    _uploader("Your rate card, CSV", ("csv", "tsv"), MAX_BYTES, holding="rates")
    note("Columns: chip and per_gpu_hour; also term, kind, currency, provider and as_of.")
    if rates := draft.base_catalog.rates:
        held = units.count(len(rates), "rate")
        note(f"Your card has {held}. Links and files take only those that the deal uses, and so does a reload.")


def logo_file() -> None:
    _uploader("Logo", _IMAGES, MAX_LOGO_BYTES)
    if logo := current_draft().catalog.letterhead.logo_png:
        st.image(logo, width=120, alt="Your logo")
    note("A logo stays in this tab until a reload. It never enters a link or a saved scenario.")


def _uploader(label: str, suffixes: Sequence[str], most_bytes: int, holding: str = "") -> None:
    """`holding` says what the files hold, whatever they are named."""
    draft, serial = current_draft(), st.session_state.setdefault(f"uploads/{label}", 0)
    files = st.file_uploader(
        label, suffixes, accept_multiple_files=True, key=f"upload/{label}/{serial}", max_upload_size=most_bytes // 10**6
    )
    if files:
        names = {named(file.name, holding): file for file in files}
        try:
            draft.add_uploads({name: file.getvalue() for name, file in names.items()})
        except InputError as error:
            problem = str(error)
            for name, file in names.items():
                problem = problem.replace(name, file.name)
            st.session_state[f"refused/{label}/{serial + 1}"] = f"Nothing was taken. {problem}."
        # The box is emptied either way, or a refused file would stand in the way of its mended copy.
        st.session_state[f"uploads/{label}"] += 1
        st.rerun()
    if refusal := st.session_state.get(f"refused/{label}/{serial}"):
        note(refusal, "error")

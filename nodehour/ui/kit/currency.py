"""The deal's one currency, and the prices that wait in another."""

import streamlit as st

from nodehour.draft.currency import CURRENCY_PATHS, prices_waiting
from nodehour.errors import InputError
from nodehour.text import units
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note


def currency_box(usual_path: str) -> None:
    """Draws the deal's one currency, which a file may state under `pricing`, under `host` or under both."""
    draft = current_draft()
    path, *others = [each for each in CURRENCY_PATHS if draft.is_stated(each)] or [usual_path]
    also = dict.fromkeys(others)
    widgets.box(path, edit=lambda draft, code: draft.edit(path, code, also), placeholder="USD · not stated")


def other_currencies() -> None:
    """Draws a line and a way to convert for each currency in which prices wait."""
    draft = current_draft()
    currency = draft.shown.currency
    for other, count in prices_waiting(draft.stated, currency).items():
        note(f"Kept in {other}, and not used while the deal is in {currency}: {units.count(count, 'price')}.")
        if st.button(f"Convert from {other}", icon=":material/currency_exchange:", size="small"):
            _convert(other, currency)


@st.dialog("Convert at your rate")
def _convert(other: str, currency: str) -> None:
    with st.form("exchange rate", border=False):
        given = st.text_input(f"{currency} for one {other}", autocomplete="off")
        note(f"Type 1 if the prices were meant as {currency}. Those in {other} are kept too.")
        if st.form_submit_button("Convert", type="primary"):
            with closing_dialog():
                try:
                    exchange_rate = units.read_money(given)
                except ValueError as error:
                    raise InputError("exchange rate", str(error)) from None
                current_draft().convert_prices(other, exchange_rate)

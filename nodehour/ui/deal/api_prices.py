"""An API's prices per token: typed, or picked from an uploaded price list."""

from collections.abc import Callable

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from nodehour.imports.api_prices import CURRENCY, MAX_API_PRICE_BYTES, ApiPrice, read_api_prices
from nodehour.text import units
from nodehour.text.money import money
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note
from nodehour.ui.kit.review import reviewed, upload_box


def api_prices() -> None:
    note("Used where no bill per month is given. The tokens are those of all the serving workloads.")
    widgets.inputs("pricing", "api_per_million_in", "api_per_million_out")
    upload_box("A price list of LiteLLM or OpenRouter", ("json",), MAX_API_PRICE_BYTES, _pick)


def _pick(upload: UploadedFile, close: Callable[[], None]) -> None:
    draft = current_draft()
    listed = reviewed(upload, lambda *_: None, lambda content, name, _: read_api_prices(content, name))
    if listed is None:
        return
    note(" ".join([f"{units.count(len(listed.prices), 'chat model')} read.", *listed.notes]))
    price = st.selectbox("Model", listed.prices, None, _named, placeholder="Type a part of its name")
    if is_foreign := draft.shown.currency != CURRENCY:
        note(
            f"These prices are in {CURRENCY}, the deal is in {draft.shown.currency}, and nothing is converted.", "error"
        )
    if st.button("Use these prices", type="primary", disabled=price is None or is_foreign) and price:
        prices = {"api_per_million_in": price.input_per_million, "api_per_million_out": price.output_per_million}
        # A bill per month would win over these prices.
        changes = {f"pricing.{name}": value for name, value in {**prices, "api_per_month": None}.items()}
        with closing_dialog():
            draft.change(changes, f"The API is now priced as {price.model[:200]}.")
            close()


def _named(price: ApiPrice) -> str:
    each_way = (money(amount, CURRENCY) for amount in (price.input_per_million, price.output_per_million))
    return "{} · {} in · {} out".format(price.model[:200], *each_way)

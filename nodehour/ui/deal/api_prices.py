"""An API's prices per token: typed, or picked from the built-in list or an uploaded one."""

from collections.abc import Callable
from functools import partial

import streamlit as st
from streamlit.typing import UploadedFile

from nodehour.catalog.api_prices import listed_apis
from nodehour.cost.prices import Prices
from nodehour.draft.editing import Draft
from nodehour.imports.api_prices import CURRENCY, MAX_API_PRICE_BYTES, ApiPrice, read_api_prices
from nodehour.text import units
from nodehour.text.money import money
from nodehour.ui.kit import binding, markup, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.forms import closing_dialog
from nodehour.ui.kit.markup import note, tag
from nodehour.ui.kit.review import reviewed, upload_box


def api_prices(prices: Prices) -> None:
    note("Used where no bill per month is given. The tokens are those of all the serving workloads.")
    if prices.from_usd(1):
        _built_in(prices)
    else:
        note(f"The built-in list is in {CURRENCY}. State an exchange rate to pick from it.")
    widgets.inputs("pricing", "api_per_million_in", "api_per_million_out", "api_per_million_cached")
    upload_box("A price list of LiteLLM or OpenRouter", ("json",), MAX_API_PRICE_BYTES, partial(_pick, prices))


def _changes(prices: Prices, name: str | None, **in_dollars: float | None) -> dict[str, object]:
    converted = {f"api_per_million_{way}": prices.from_usd(in_dollars.get(way)) for way in ("in", "cached", "out")}
    # A bill per month would win over these prices.
    return {
        f"pricing.{field}": value for field, value in (converted | {"api_name": name, "api_per_month": None}).items()
    }


def _built_in(prices: Prices) -> None:
    listed = listed_apis()
    labels = {name: _named(ApiPrice(name, each.usd_in, each.usd_out)) for name, each in listed.items()}

    def picked() -> str | None:
        in_use = current_draft().exploration.prices
        return in_use.inputs.api_name if in_use.api_picked else None

    def pick(draft: Draft, name: str | None) -> None:
        in_dollars = listed[name].by_way if name else {}
        draft.change(_changes(prices, name, **in_dollars), f"The API is now priced as {name}." if name else "")

    bound = binding.bind_with_preview("listed api", picked, pick, partial(widgets.by_label, labels), clearable=True)
    help = "A third party's capture of providers' lists, per million tokens. They date quickly, and none is an offer."
    st.selectbox(
        "A public list price", list(listed), None, labels.__getitem__, help=help, placeholder="None picked", **bound
    )
    if api := prices.api_picked:
        confirm = markup.with_links(f"Confirm at {api.confirm_url}") if api.confirm_url else ""
        st.html(tag("p", f"From {api.source}, read on {units.day(api.as_of)}. {api.note} ", confirm, css="quiet"))


def _pick(prices: Prices, upload: UploadedFile, close: Callable[[], None]) -> None:
    draft = current_draft()
    listed = reviewed(upload, lambda *_: None, lambda content, name, _: read_api_prices(content, name))
    if listed is None:
        return
    note(" ".join([f"{units.count(len(listed.prices), 'chat model')} read.", *listed.notes]))
    price = st.selectbox("Model", listed.prices, None, _named, placeholder="Type a part of its name")
    if is_foreign := not prices.from_usd(1):
        note(f"These prices are in {CURRENCY}, and the deal is in {prices.currency} with no exchange rate.", "error")
    if st.button("Use these prices", type="primary", disabled=price is None or is_foreign) and price:
        changes = _changes(prices, None, **{"in": price.input_per_million, "out": price.output_per_million})
        with closing_dialog():
            draft.change(changes, f"The API is now priced as {price.model[:200]}.")
            close()


def _named(price: ApiPrice) -> str:
    each_way = (money(amount, CURRENCY) for amount in (price.input_per_million, price.output_per_million))
    return "{} · {} in · {} out".format(price.model[:200], *each_way)

"""The inputs of buying and of running what is bought."""

from collections.abc import Mapping

import streamlit as st

from nodehour.catalog import Chip
from nodehour.cost.prices import Prices
from nodehour.cost.running import Input, lacking_prices, price_in_use
from nodehour.explore.exploration import Exploration
from nodehour.text import units
from nodehour.text.money import money
from nodehour.ui.deal.own_prices import as_figure, own_prices, price_box, put_prices, show_refusal
from nodehour.ui.kit import widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import as_typed
from nodehour.ui.kit.markup import note

_PURCHASES = "pricing.purchases"


def buying_inputs(explored: Exploration) -> None:
    purchase_inputs(explored)
    prices = explored.prices
    names = ("life_years", "maintenance", "per_kwh", "per_kw_month", "rack_per_month")
    boxes({name: price_in_use(prices, name) for name in names})
    if lacking_prices(prices):
        note(f"The defaults for power and space are in USD. State an exchange rate, or both in {prices.currency}.")


def boxes(in_use: Mapping[str, Input]) -> None:
    """Draws a box for each of these inputs of `pricing`, which shows the default that the deal would use."""
    grid = st.grid(3, min_column_width=160, gap=("xsmall", "small"))
    for name, used in in_use.items():
        path = f"pricing.{name}"
        assumed = "None" if used.value is None else as_typed(units.significant(used.value, 6), widgets.field_of(path))
        with grid.cell():
            widgets.box(path, assumed=assumed)


def purchase_inputs(explored: Exploration) -> None:
    chips = {pool.chip.id: pool.chip for pool in explored.sized.order.estate.pools}
    for place, chip in enumerate(chips.values(), 1):
        if len(chips) > 1:
            note(chip.name)  # a label is read as Markdown, and a user may have given this name
        _purchase_box(chip, "Purchase price per GPU" + f", chip {place}" * (len(chips) > 1), explored.prices)
        _reference_prices(chip, explored.prices)
    show_refusal(_PURCHASES)
    note("A fully priced bill of materials is used instead, where there is one.")


def _purchase_box(chip: Chip, label: str, prices: Prices) -> None:
    in_use = prices.purchase(chip)
    placeholder = as_figure(in_use.per_gpu) if in_use else "With its share of the server and the network"
    price_box(_PURCHASES, "per_gpu", chip, label, placeholder)
    if in_use and in_use.source:
        note(f"From {in_use.source}.")


def _reference_prices(chip: Chip, prices: Prices) -> None:
    draft = current_draft()
    known = [each for each in draft.catalog.reference_prices if each.chip == chip.id]
    if known and not prices.from_usd(1):
        note("The catalogue's server prices are in USD. State an exchange rate to use one.")
        return
    for place, price in enumerate(known):
        purchase = prices.share_of_server(price)
        if purchase not in own_prices(_PURCHASES, chip):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
                note(f"{money(price.usd, 'USD')}: {purchase.source}.")
                arguments = draft, _PURCHASES, {chip.id: purchase}
                st.button("Use", key=f"use/{chip.id}/{place}", on_click=put_prices, args=arguments, size="small")

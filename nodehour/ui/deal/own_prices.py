"""The deal's own prices for a chip, as the Deal page reads and writes them."""

from typing import Any

import streamlit as st

from nodehour.catalog import Chip
from nodehour.catalog.list_prices import list_prices
from nodehour.draft.editing import Draft
from nodehour.scenario.pricing import Rate
from nodehour.text import units
from nodehour.text.money import money
from nodehour.ui.kit import binding, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note


def show_refusal(path: str) -> None:
    if rejected := current_draft().rejected.get(path):
        note(f"{widgets.field_of(path).label}: {rejected.error.problem}.", "error")


def own_prices(path: str, chip: Chip) -> list[Any]:
    """The chip's prices in the deal's currency."""
    draft = current_draft()
    rows = (each for each in draft.value(path) or () if each.currency in (None, draft.shown.currency))
    return [each for each in rows if draft.catalog.find_chip(each.chip) is draft.catalog.chips[chip.id]]


def put_prices(draft: Draft, path: str, rows: dict[str, Any]) -> None:
    """Gives each of these chips, by id, this one price in place of any in its currency. None takes it away."""
    currency = draft.shown.currency
    # A refused "€2,50" is tried again with the next currency, and must not take the other prices along into that.
    before = [each.model_copy(update={"currency": each.currency or currency}) for each in draft.value(path) or ()]
    kept = [each for each in before if each.currency != currency or draft.catalog.chip(each.chip, path).id not in rows]
    draft.edit(path, [*kept, *filter(None, rows.values())] or None)


def price_box(path: str, field: str, chip: Chip, label: str, placeholder: str) -> None:
    """Draws a box for the chip's price in the list at `path`. A public price, or one for a term, is not typed there."""

    def typed() -> str:
        own = own_prices(path, chip)
        plain = (each for each in own if not (isinstance(each, Rate) and (each.term or each in list_prices())))
        return next((as_figure(getattr(each, field)) for each in plain), "")

    def edit(draft: Draft, text: str) -> None:
        put_prices(draft, path, {chip.id: {"chip": chip.id, field: text} if text.strip() else None})

    bound = binding.bind_with_preview(f"{field}/{chip.id}", typed, edit)
    st.text_input(label, typed(), placeholder=placeholder, autocomplete="off", **bound)


def as_figure(price: float) -> str:
    return money(price, "").strip() if price < 1_000 else units.figure(price, 12)

"""The Deal page's inputs: what each chip costs to rent, the budget, and an API's bill."""

from functools import partial

import streamlit as st

from nodehour.catalog import Chip
from nodehour.catalog.list_prices import ListPrice, list_prices
from nodehour.cost.prices import origin
from nodehour.explore.exploration import Exploration
from nodehour.scenario.pricing import RATE_KINDS, Rate
from nodehour.text import units
from nodehour.text.money import money
from nodehour.ui.deal.api_prices import api_prices
from nodehour.ui.deal.buying import buying_inputs
from nodehour.ui.deal.own_prices import as_figure, own_prices, price_box, put_prices, show_refusal
from nodehour.ui.kit import binding, folds, markup, uploads, widgets
from nodehour.ui.kit.currency import currency_box, other_currencies
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.field_text import as_typed, from_box
from nodehour.ui.kit.markup import note, tag
from nodehour.workload import WorkloadId

_RATES, _CARRIED = "pricing.rates", "pricing.card_rates"


def price_inputs(explored: Exploration, workload: WorkloadId) -> None:
    chip, serving = explored.chip_of(workload), explored.deployments.get(workload)
    st.html(tag("h3", f"Prices for {chip.name}", css="heading"))
    grid = st.grid(2, min_column_width=130, gap=("xsmall", "small"))
    with grid.cell():
        _rate_box(chip, "Price per GPU-hour", explored.rate_of(workload))
    with grid.cell():
        currency_box("pricing.currency")
    show_refusal(_RATES)
    if explored.prices.currency != "USD":
        widgets.box("pricing.per_usd", placeholder=f"{explored.prices.currency} for one USD")
    other_currencies()
    _public_price(chip)
    if serving:
        widgets.box("pricing.api_per_month")
    folds.section("Budget and power limit", _budget, expanded=explored.sized.budget is not None)
    folds.section("Other chips and your rate card", partial(_other_chips, chip))
    if serving and not serving.service.inputs.token_fields:
        folds.section("How busy it is", partial(_duty_cycle, explored, workload))
    if explored.prices.inputs.adoption_by_year:
        return  # the Total cost tab then has the rest
    if explored.deployments:
        folds.section("Buying instead", partial(buying_inputs, explored))
    if serving:
        folds.section("An API's price per token", partial(api_prices, explored.prices))


def _budget() -> None:
    widgets.inputs("pricing", "budget", "limit_kw")
    widgets.segments("pricing.budget_for", blank_until_stated=True)


def _duty_cycle(explored: Exploration, workload: WorkloadId) -> None:
    # Staff have a default of their own, which a slider resting on the field's would misstate.
    if explored.deployments[workload].service.inputs.has_working_day:
        field = widgets.field_of("serving.duty_cycle")
        stated = partial(_stated_share, "serving.duty_cycle")
        st.text_input(
            "Duty cycle",
            stated(),
            placeholder="Office hours · not stated",
            help=field.help,
            **binding.bind_with_preview(
                "duty cycle",
                stated,
                lambda draft, text: draft.edit("serving.duty_cycle", from_box(text, field)),
            ),
        )
        widgets.show_problem("serving.duty_cycle")
    else:
        widgets.slider("serving.duty_cycle")


def _stated_share(path: str) -> str:
    draft = current_draft()
    return as_typed(draft.value(path), widgets.field_of(path)) if draft.is_stated(path) else ""


def _rate_box(chip: Chip, label: str, in_use: Rate | None = None) -> None:
    others = [in_use] if in_use else own_prices(_RATES, chip)
    on_card = own_prices(_CARRIED, chip) or any(rate.chip == chip.id for rate in current_draft().catalog.rates.values())
    placeholder = as_figure(others[0].per_gpu_hour) if others else "On your card" if on_card else "No price"
    price_box(_RATES, "per_gpu_hour", chip, label, placeholder)


def _public_price(chip: Chip) -> None:
    prices = [price for price in list_prices().values() if price.chip == chip.id]
    if not prices or current_draft().shown.currency != "USD":
        return

    def picked() -> int | None:
        own = own_prices(_RATES, chip)
        return next((place for place, price in enumerate(prices) if price.rate in own), None)

    bound = binding.bind_with_preview(
        f"list price/{chip.id}",
        picked,
        lambda draft, place: put_prices(draft, _RATES, {chip.id: None if place is None else prices[place].rate}),
        lambda: {_named(price): place for place, price in enumerate(prices)},
        clearable=True,
    )
    st.selectbox(
        "Or a public list price",
        range(len(prices)),
        None,
        lambda place: _named(prices[place]),
        help="Third parties' captures of providers' lists, in US dollars. They date quickly, and none is an offer.",
        placeholder="None picked",
        **bound,
    )
    if (place := picked()) is not None:
        _about(prices[place])


def _named(price: ListPrice) -> str:
    kind = RATE_KINDS[price.kind] + (f" {price.term}" if price.term else "")
    return f"{money(price.usd_per_gpu_hour, 'USD')} · {price.provider} · {kind} · {units.day(price.as_of)}"


def _about(price: ListPrice) -> None:
    draft = current_draft()
    where = ", ".join(filter(None, (price.instance, price.region)))
    st.html(tag("p", f"{where}. Source: ".removeprefix(". "), markup.with_links(price.source), css="quiet"))
    alike = {
        other.chip: other.rate
        for other in list_prices().values()
        if (other.provider, other.kind, other.term) == (price.provider, price.kind, price.term)
        and not own_prices(_RATES, draft.catalog.chips[other.chip])
    }
    if alike:
        label = f"Use this list for {units.count(len(alike), 'other chip')} too"
        st.button(
            label,
            on_click=put_prices,
            args=(draft, _RATES, alike),
            size="small",
            help="So that chips can be ranked by cost.",
        )


def _other_chips(in_view: Chip) -> None:
    draft = current_draft()
    priced = (draft.catalog.chip(rate.chip, _RATES) for rate in draft.value(_RATES) or ())
    offered = {chip.id: chip for chip in (*draft.catalog.leading_chips(in_view), *priced)}
    chips = [chip for chip in offered.values() if chip.id != in_view.id]
    note("A price per GPU-hour for each. Only chips with a price are ranked against each other.")
    grid = st.grid(2, min_column_width=130, gap=("xsmall", "small"))
    for place, chip in enumerate(chips, 1):
        with grid.cell():
            # A label is read as Markdown, so a name that the user gave stands above the box instead.
            if chip.checked == "user":
                note(chip.name)
            _rate_box(chip, f"Your chip {place}" if chip.checked == "user" else chip.name)
    if dated := [rate for rate in draft.value(_RATES) or () if rate.as_of or rate.term]:
        rows = (
            (
                draft.catalog.chip(each.chip, _RATES).name,
                money(each.per_gpu_hour, each.currency or draft.shown.currency),
                origin(each),
            )
            for each in dated
        )
        markup.show_table(("Chip", "Price", "Kind and date"), rows)
    if draft.is_stated(_RATES):
        forget = partial(draft.change, {_RATES: None}, "The deal's rates were removed.")
        st.button("Remove these rates", icon=":material/delete:", on_click=forget, size="small")
    uploads.rate_card()

"""The tab that says what the budget rents and buys, with a row for each server."""

from functools import partial

import streamlit as st

from nodehour.draft.editing import Draft
from nodehour.explore.exploration import TRAINING, Exploration
from nodehour.explore.spending import words
from nodehour.explore.spending.prices import Build, typed_price
from nodehour.explore.spending.table import Row, Spending, obstacle, spending
from nodehour.text import units
from nodehour.ui.deal.panels import answers
from nodehour.ui.kit import binding, markup, preview
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import Html, note, tag
from nodehour.workload import WorkloadId

_PRICES = "pricing.server_prices"
_SHOWN_AT_FIRST = 12


def spending_panel(explored: Exploration, workload: WorkloadId) -> None:
    sized = explored.sized
    if workload == TRAINING and explored.run:
        preview.html("budget rents", explored, lambda explored: answers(explored.budget_rents))
        st.html(tag("h3", "What does it buy?", css="heading"))
    if why := obstacle(sized, workload):
        note(why)
        return
    with st.spinner("Sizing the deal on each server"):
        found = sized.cache.result(("spending", workload), partial(spending, sized, workload), same=[sized])
    note(words.introduction(found, workload), "run")
    bought = [row for row in found.rows if row.order]
    is_long = len(bought) > _SHOWN_AT_FIRST and not st.toggle(f"All {len(bought)} servers", key="every server")
    for row in bought[: _SHOWN_AT_FIRST if is_long else None]:
        _row(found, row)
    if beyond := [words.beyond_reach(row, found.limits) for row in found.rows if not row.order]:
        note(f"Even the smallest order does not fit: {'; '.join(beyond)}.")
    for title, problem in found.refused.items():
        note(f"{title} cannot take this deal: {problem}.")
    _price_another(found)
    note(words.method(found))


def _row(found: Spending, row: Row) -> None:
    draft, name = current_draft(), f"{row.build.key}/{row.quote.words}"
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(_title(row))
            _price_box(row.build, name, units.figure(row.quote.per_server, 12) if row.quote.per_server else "")
            if not found.is_by_demand:
                adopt = partial(draft.adopt, "deal", row.adoption)
                label = "In use" if row.is_in_use else "Adopt"
                st.button(label, f"buy/{name}", on_click=adopt, disabled=row.is_in_use, size="small")
        _show_problem(row.build)
        cells = words.cells(row, found.limits)
        figures = (tag("div", tag("dt", label), tag("dd", value)) for label, value in cells.items())
        caveat = words.caveat(row, found)
        st.html(tag("div", tag("dl", *figures, css="buys"), tag("p", caveat, css="option-caveat") if caveat else ""))


def _title(row: Row) -> Html:
    assert row.order, "something is bought"
    source = Html(f" Source: {markup.with_links(row.quote.source)}") if row.quote.source else ""
    return tag(
        "div",
        tag("p", f"{row.order.quantity:,} × {row.build.title}", css="option-title"),
        tag("p", f"At {row.order.priced_by}.", source, css="quiet"),
    )


def _price_another(found: Spending) -> None:
    builds = {each.key: each for each in (*found.unpriced, *(row.build for row in found.rows if not row.order))}
    if not builds:
        return
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        picked = st.selectbox(
            "Price another server",
            list(builds),
            None,
            lambda key: builds[key].title,
            placeholder=f"{len(found.unpriced)} have no price",
            key="server to price",
        )
        if picked:
            _price_box(builds[picked], f"{picked}/new", "Price of one")
    if picked:
        _show_problem(builds[picked])
    if names := list(dict.fromkeys(each.server.name for each in found.unpriced)):
        st.html(tag("details", tag("summary", "Servers with no price"), tag("p", f"{', '.join(names)}.", css="quiet")))


def _price_box(build: Build, name: str, placeholder: str) -> None:
    draft = current_draft()

    def typed() -> str:
        price = typed_price(build, draft.exploration.sized)
        return units.figure(price.price, 12) if price else ""

    st.text_input(
        "Price of one server",
        typed(),
        placeholder=placeholder,
        label_visibility="collapsed",
        autocomplete="off",
        width=130,
        **binding.bind(f"server price/{name}", typed, partial(_put, draft, build)),
    )


def _show_problem(build: Build) -> None:
    rejected = current_draft().rejected.get(_PRICES)
    if (
        rejected
        and rejected.given
        and (typed := rejected.given[-1])
        and f"{typed['server']}/{typed['chip']}" == build.key
    ):
        note(f"Server price: {rejected.error.problem}.", "error")


def _put(draft: Draft, build: Build, text: str) -> None:
    replaced, currency = typed_price(build, draft.exploration.sized), draft.shown.currency
    kept = [each.model_dump(exclude_unset=True) for each in draft.value(_PRICES) or () if each != replaced]
    new = {"server": build.server.id, "chip": build.chip.id, "price": text, "currency": currency}
    draft.edit(_PRICES, [*kept, *[new] * bool(text.strip())] or None)

"""The Serving page's inputs in a buyer's units: staff, tokens a month, and the models that RAG runs beside its own."""

from functools import partial

import streamlit as st

from nodehour import units
from nodehour.scenario.demand import BUSY_FIELDS, LIGHT_FIELDS, MONTHLY_FIELDS
from nodehour.scenario.presets import RETRIEVAL_MODEL_GB
from nodehour.scenario.serving import RETRIEVAL_FIELDS, Serving
from nodehour.summary import Sheet
from nodehour.ui import widgets
from nodehour.ui.markup import note
from nodehour.ui.session import current_deal

_RETRIEVAL = tuple(f"serving.{name}" for name in RETRIEVAL_FIELDS)


def staff(sheet: Sheet) -> None:
    inputs: Serving = current_deal().value("serving")
    is_busy = inputs.staff_rule == "busy"
    widgets.slider("serving.staff")
    widgets.segments("serving.staff_rule")
    if inputs.staff:
        steps = _busy_steps(inputs) if is_busy else _light_steps(inputs)
        users = _value(sheet, f"{inputs.staff_rule}_users")
        note(f"{inputs.staff:,} staff × {' × '.join(steps)} = {units.count(users, 'user')} at once.")
    names = (*BUSY_FIELDS, "request_s") if is_busy else LIGHT_FIELDS
    widgets.section("Change these steps", partial(widgets.inputs, "serving", *names))


def _value(sheet: Sheet, name: str) -> float:
    return float(sheet.lines[f"serving_demand.{name}"].value)


def _busy_steps(inputs: Serving) -> list[str]:
    return [
        f"{units.percent(inputs.busy_active_share, 4)} active",
        f"{units.count(inputs.busy_requests_per_minute, 'request')} every 60 s",
        f"{units.figure(inputs.busy_peak_factor)} at peak",
        f"{units.figure(inputs.request_s or 0)} s a request",
    ]


def _light_steps(inputs: Serving) -> list[str]:
    active, waiting = (units.percent(getattr(inputs, name), 4) for name in LIGHT_FIELDS)
    return [f"{active} active", f"{waiting} of those waiting"]


def tokens_a_month(sheet: Sheet) -> None:
    inputs: Serving = current_deal().value("serving")
    widgets.two_to_a_row([f"serving.{name}" for name in (*MONTHLY_FIELDS, "peak_factor", "request_s")])
    if "serving_demand.users" in sheet.lines and inputs.is_monthly:
        requests, rate, users = (_value(sheet, name) for name in ("requests_per_month", "peak_requests_per_s", "users"))
        note(
            f"{units.compact(requests)} requests a month → {units.figure(rate, 3)} a second at peak "
            f"× {units.figure(inputs.request_s or 0)} s = {units.count(users, 'user')} at once."
        )


def retrieval() -> None:
    deal = current_deal()

    def is_on() -> bool:
        return any(map(deal.is_stated, _RETRIEVAL))

    def turn(on: bool) -> None:
        if on:
            kept = {path: deal.parked.pop(path) for path in _RETRIEVAL if path in deal.parked}
            deal.change(kept or dict.fromkeys(_RETRIEVAL, RETRIEVAL_MODEL_GB))
        else:
            deal.parked |= {path: deal.value(path) for path in _RETRIEVAL if deal.is_stated(path)}
            deal.change(dict.fromkeys(_RETRIEVAL))

    if deal.value("serving.preset") == "rag" or is_on():
        help = (
            f"Keeps GPU memory for them beside each replica. {RETRIEVAL_MODEL_GB} GB each is a planning figure for a "
            "model of 0.6B parameters in a process of its own."
        )
        st.toggle("Reserve an embedder and a reranker", is_on(), help=help, **widgets.bind("retrieval", is_on, turn))
    if is_on():
        widgets.two_to_a_row(_RETRIEVAL)

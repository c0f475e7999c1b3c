"""The Serving page's inputs in a buyer's units: staff, and totals of tokens."""

from collections.abc import Sequence

from nodehour.draft.editing import Draft
from nodehour.result.summary import Sheet
from nodehour.scenario.demand import BUSY_FIELDS, DAILY_FIELDS, LIGHT_FIELDS
from nodehour.scenario.presets import Usage
from nodehour.scenario.serving import Serving
from nodehour.text import units
from nodehour.ui.kit import folds, widgets
from nodehour.ui.kit.current import current_draft
from nodehour.ui.kit.markup import note

_STEPS = {"daily": (*DAILY_FIELDS, "request_s"), "busy": (*BUSY_FIELDS, "request_s"), "light": LIGHT_FIELDS}


def staff() -> None:
    inputs: Serving = current_draft().value("serving")
    widgets.slider("serving.staff")
    if inputs.staff:
        note(f"{inputs.staff:,} staff × {_steps_in_words(inputs)}.")
    folds.section("Light or heavy use, and these steps", _steps)


def _usage_picker() -> None:
    draft = current_draft()
    own = [path for name in Usage._fields if draft.is_stated(path := f"serving.{name}")]

    def adopt(draft: Draft, usage: str | None) -> None:
        if own and usage:
            draft.change({"serving.usage": usage, **dict.fromkeys(own)}, "That usage replaced your figures.")
        else:
            draft.edit("serving.usage", usage)

    widgets.segments("serving.usage", edit=adopt, blank_until_stated=True)


def _steps() -> None:
    if current_draft().value("serving.staff_rule") == "daily":
        _usage_picker()
    widgets.segments("serving.staff_rule")
    widgets.inputs("serving", *_STEPS[current_draft().value("serving.staff_rule")])


def _steps_in_words(inputs: Serving) -> str:
    if inputs.staff_rule == "light":
        active, waiting = (units.percent(getattr(inputs, name), 4) for name in LIGHT_FIELDS)
        return f"{active} active × {waiting} of those waiting = {units.count(inputs.light_users, 'user')} at once"
    if inputs.staff_rule == "busy":
        rate = inputs.busy_requests_per_s
        steps = [
            f"{units.percent(inputs.busy_active_share, 4)} active",
            f"{units.count(inputs.busy_requests_per_minute, 'request')} every 60 s",
            f"{units.figure(inputs.busy_peak_factor)} at peak",
        ]
    else:
        rate = inputs.daily_requests_per_s(inputs.daily_usage)
        steps = [
            f"{units.percent(inputs.daily_active_share, 4)} active",
            f"{units.count(inputs.requests_per_person_per_day, 'request')} per day",
            f"{units.percent(inputs.busy_hour_share, 4)} in the busiest hour",
            f"{units.figure(inputs.burst_factor)} for bursts",
        ]
    return f"{' × '.join(steps)} = {units.figure(rate, 3)} requests per second"


def token_totals(sheet: Sheet, names: Sequence[str]) -> None:
    widgets.two_to_a_row([f"serving.{name}" for name in (*names, "peak_factor", "request_s")])
    if rate := sheet.lines.get("serving_demand.peak_requests_per_s"):
        requests = float(sheet.lines["serving_demand.requests_per_month"].value)
        whose = " The first site is sized for that." * ("serving_sites.gpus" in sheet.results)
        peak = units.figure(float(rate.value), 3)
        note(f"{units.compact(requests)} requests per month; {peak} per second at peak.{whose}")

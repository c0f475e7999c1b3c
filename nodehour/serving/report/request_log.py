"""The lines and the chart's rows that come from a log of real requests."""

from nodehour.result.summary import Rows
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.request_log import RequestLog
from nodehour.scenario.serving import Serving


def add_request_log(sheet: Worksheet, inputs: Serving) -> None:
    if (log := inputs.request_log) is None:
        return
    for name in ("requests", "mean_requests_per_s", "peak_requests_per_s"):
        field = field_spec(RequestLog, name)
        sheet.assume(f"serving.request_log.{name}", field.label, getattr(log, name), field.unit, "measured")
    sheet.tables["day"] = lambda: _day(log, inputs.peak_requests_per_s)


def _day(log: RequestLog, sized_for: float | None) -> Rows:
    """Returns a row for each step of the day, and one more at which the last step ends."""
    steps = enumerate([*log.day, *log.day[-1:]])
    return [
        {
            "minute": log.first_minute + place * log.step_minutes,
            "mean": step.mean,
            "peak": step.peak,
            "sized_for": sized_for,
        }
        for place, step in steps
    ]

"""The predicted speed set beside the buyer's assumption, the window and the term."""

from collections.abc import Iterator

from nodehour import units
from nodehour.catalog.terms import spoken
from nodehour.catalog.training_runs import training_runs
from nodehour.dates import day_after
from nodehour.model import Attention, LatentAttention
from nodehour.rounding import within
from nodehour.training import desk
from nodehour.training.forecast import Forecast, desk_utilisation, gpus_that_cover
from nodehour.training.run import Run
from nodehour.training.speed_lines import limits_of, span_of
from nodehour.worksheet import Worksheet

_PLAUSIBLE_SCALES = (0.25, 2.5)


def check_forecast(sheet: Worksheet, forecast: Forecast) -> None:
    sheet.comparisons.insert(0, f"{_beside_assumption(forecast)} {_finish(forecast)}")
    _check_limits(sheet, forecast)
    _check_term(sheet, forecast)
    measurement = forecast.measurement
    if measurement and (
        measurement.share_of_peak > 1 or not _PLAUSIBLE_SCALES[0] < measurement.scale < _PLAUSIBLE_SCALES[1]
    ):
        sheet.find(
            "measurement_to_confirm",
            "conditional",
            f"The measurement is {units.percent(measurement.share_of_peak)} of the chip's peak, "
            f"and {units.figure(measurement.scale, 2)} times what was predicted for its run.",
            "Check that it is for one GPU, and for this model.",
        )
    if not forecast.is_measured and (beyond := list(_beyond_evidence(forecast.run))):
        sheet.remark(
            "outside_evidence", f"The prediction is outside its evidence: no fitted run is {', or '.join(beyond)}."
        )


def _beside_assumption(forecast: Forecast) -> str:
    run = forecast.run
    assumed = f"{'You assumed' if run.job.inputs.stated('utilisation') else 'The desk assumes'}"
    assumed += f" {units.percent(run.job.inputs.utilisation)} utilisation"
    speeds = (forecast.speed, forecast.slow, forecast.fast)
    likely, low, high = (units.percent(desk_utilisation(run, speed)) for speed in speeds)
    if forecast.is_measured:
        return f"{assumed}; you measured {likely}."
    reach = "your measurement points to" if forecast.measurement else "runs like this reach"
    return f"{assumed}; {reach} {likely} ({low.removesuffix('%')} to {high})."


def _finish(forecast: Forecast) -> str:
    start, hours = (
        forecast.run.job.window.latest_start,
        (forecast.hours_at(forecast.fast), forecast.hours_at(forecast.slow)),
    )
    first, last = (start and day_after(start, each) for each in hours)
    if forecast.is_measured:
        return f"That finishes on {units.day(last)}." if last else f"That takes {units.duration(hours[0])}."
    if first and last and first != last:
        when = f"That finishes between {units.day(first)} and {units.day(last)}"
    else:
        when = f"That takes {span_of(*hours)}"
    limits = {name: hours for name, hours in zip(("window", "term"), limits_of(forecast), strict=True) if hours}
    chances = {name: units.chance(forecast.chance_within(hours)) for name, hours in limits.items()}
    if len(chances) == 2 and chances["window"] == chances["term"]:
        chances = {"window and the term": chances["term"]}
    inside = " and ".join(f"the {name} is {chance}" for name, chance in chances.items())
    return f"{when}; at benchmark speeds, the chance of fitting {inside}." if inside else f"{when}."


def _check_term(sheet: Worksheet, forecast: Forecast) -> None:
    term, hours = forecast.run.term, forecast.hours_at(forecast.speed)
    longer = desk.shortest_term(forecast.run.job.terms, forecast.hours_at(forecast.slow))
    if term and longer and not within(hours, term.hours):
        speed = "measured" if forecast.is_measured else "predicted"
        text = f"At the {speed} speed the run outlasts its {spoken(term)} term by {units.duration(hours - term.hours)}."
        sheet.find("term_at_risk", "conditional", text, f"Adopt that utilisation, or take a {spoken(longer)} term.")


def _check_limits(sheet: Worksheet, forecast: Forecast) -> None:
    """The range against the window, or the longest requested term. What the desk misses is not said twice."""
    run, (window, _) = forecast.run, limits_of(forecast)
    longest = run.job.terms[-1].hours
    name, allowed = ("window", window) if window and window <= longest else ("longest requested term", longest)
    quickest, slowest = forecast.hours_at(forecast.fast), forecast.hours_at(forecast.slow)
    if within(slowest, allowed) or not within(run.wall_clock_hours, allowed) or run.job.window.closes_before_start:
        return
    gpus = gpus_that_cover(forecast, allowed)
    fix = f"{units.count(gpus, 'GPU')} would cover it" if gpus else "More GPUs gain little here: allow more time"
    if within(quickest, allowed):
        text = f"At the cautious end of the range the run misses the {name} by {units.duration(slowest - allowed)}."
        sheet.find("speed_at_risk", "conditional", text, f"{fix}; or measure a trial run.")
    else:
        speed = "the measured speed" if forecast.is_measured else "even the quick end of the predicted range"
        text = f"At {speed} the run misses the {name} by {units.duration(quickest - allowed)}."
        sheet.find("speed_short", "insufficient", text, f"{fix}.")


def _beyond_evidence(run: Run) -> Iterator[str]:
    inputs, runs, model = run.job.inputs, training_runs(), run.job.architecture
    if run.chip.checked == "user" or all(each.chip != run.chip.id for each in runs):
        yield f"on {run.chip.name}"
    if inputs.method != "full":
        yield "with adapters"
    if not all(isinstance(layer.mixer, Attention | LatentAttention | None) for layer, _ in model.layer_kinds):
        yield "with this model's kind of attention"
    alike = [each for each in runs if each.stack == inputs.stack]
    if all(each.precision != inputs.precision for each in alike):
        yield f"in {inputs.precision.upper()} on {inputs.stack} software"
    if run.gpus > (most := max(each.gpus for each in alike)):
        yield f"on more than {units.count(most, 'GPU')} with {inputs.stack} software"
    for value, known, noun in (
        (run.job.active_parameters, [each.active_parameters for each in runs], "active parameters"),
        (inputs.sequence_length, [each.sequence_length for each in runs], "tokens a sequence"),
    ):
        if not min(known) <= value <= max(known):
            side, edge = ("below", min(known)) if value < min(known) else ("above", max(known))
            yield f"{side} {units.compact(edge)} {noun}"

"""The predicted speed set beside the buyer's assumption, the window and the term."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from nodehour.catalog.terms import spoken, term_in_words
from nodehour.catalog.training_runs import training_runs
from nodehour.model import Attention, LatentAttention
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.training_software import Stack
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.rounding import within
from nodehour.training import desk
from nodehour.training.count import gpus_for_slow_end
from nodehour.training.report import remedies
from nodehour.training.report.speed_lines import limit_hours
from nodehour.training.run import Forecast, TrainingRun, desk_utilisation, speed_in_words

ON_PREDICTION = {"training.speed": "predicted"}
_PLAUSIBLE_SCALES = (0.25, 2.5)


def check_forecast(sheet: Worksheet, forecast: Forecast) -> None:
    sheet.comparisons.insert(0, f"{_beside_assumption(forecast)} {_finish_sentence(forecast)}")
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
    run, inputs = forecast.run, forecast.run.job.inputs
    speeds = (forecast.speed, forecast.slow, forecast.fast)
    likely, low, high = (units.percent(desk_utilisation(run, speed)) for speed in speeds)
    reach = "your measurement points to" if forecast.measurement else "runs like this reach"
    reached = (
        f"you measured {likely}" if forecast.is_measured else f"{reach} {likely} ({low.removesuffix('%')} to {high})"
    )
    assumed = f"{units.percent(inputs.utilisation)} utilisation"
    if not run.sized_on:
        return f"{'You assumed' if inputs.stated('utilisation') else 'The desk assumes'} {assumed}; {reached}."
    why = "" if inputs.speed else f", since the desk's {assumed} is out of reach"
    return f"Sized on {speed_in_words(forecast)}{why}: {reached}."


def _finish_sentence(forecast: Forecast) -> str:
    start, hours = forecast.run.job.window.latest_start, (forecast.fast_hours, forecast.slow_hours)
    first, last = (start and day_after(start, each) for each in hours)
    if forecast.is_measured:
        return f"That finishes on {units.day(last)}." if last else f"That takes {units.duration(hours[0])}."
    if first and last and first != last:
        when = f"That finishes between {units.day(first)} and {units.day(last)}"
    else:
        when = f"That takes {units.duration_span(*hours)}"
    chances = {name: units.chance(forecast.chance_within(hours)) for name, hours in limit_hours(forecast).items()}
    if len(chances) == 2 and chances["window"] == chances["term"]:
        chances = {"window and the term": chances["term"]}
    inside = ", and of fitting ".join(f"the {name} is {chance}" for name, chance in chances.items())
    return f"{when}; the chance of fitting {inside}." if inside else f"{when}."


def _check_term(sheet: Worksheet, forecast: Forecast) -> None:
    term, hours = forecast.run.term, forecast.hours
    terms = forecast.run.job.terms
    longer = desk.shortest_term(terms, forecast.slow_hours) or desk.shortest_term(terms, hours)
    if term and longer and not within(hours, term.hours):
        speed = "measured" if forecast.is_measured else "predicted"
        text = f"At the {speed} speed the run outlasts its {spoken(term)} term by {units.duration(hours - term.hours)}."
        fixes = [Fix(f"Take {term_in_words(longer)}.", {"training.term": longer.name})]
        if forecast.is_below_assumption:
            fixes.insert(0, Fix(f"Size on {speed_in_words(forecast)}.", ON_PREDICTION))
        sheet.find("term_at_risk", "conditional", text, "Take a longer term, or more GPUs.", *fixes)


def _check_limits(sheet: Worksheet, forecast: Forecast) -> None:
    """Reports a range that misses the window or the longest term, unless the sized time misses it already."""
    run, window = forecast.run, forecast.run.job.window.open_hours
    allowed = run.job.hours_allowed(window)
    name = "window" if allowed == window else "longest requested term"
    quickest, slowest = forecast.fast_hours, forecast.slow_hours
    if within(slowest, allowed) or not within(run.wall_clock_hours, allowed) or run.job.window.closes_before_start:
        return
    if within(quickest, allowed):
        text = f"At the cautious end of the range the run misses the {name} by {units.duration(slowest - allowed)}."
        sheet.find(
            "speed_at_risk", "conditional", text, "Measure a trial run.", *_fixes_for_slow_end(forecast, allowed)
        )
    else:
        speed = "the measured speed" if forecast.is_measured else "even the quick end of the predicted range"
        text = f"At {speed} the run misses the {name} by {units.duration(quickest - allowed)}."
        advice = "Allow more time, train on fewer tokens, or take a quicker chip."
        sheet.find("speed_short", "insufficient", text, advice, *_fixes_for_missed_limit(forecast))


def _fixes_for_slow_end(forecast: Forecast, allowed_hours: float) -> Iterator[Fix]:
    if gpus := gpus_for_slow_end(forecast.run, allowed_hours):
        text = f"Use {units.count(gpus, 'GPU')} to cover it, unless a trial run shows the speed."
        yield Fix(text, {"training.gpus": gpus})
    yield from remedies.more_time(forecast.run, forecast.slow_hours)


def _fixes_for_missed_limit(forecast: Forecast) -> Iterator[Fix]:
    """Yields fixes for a run whose whole range is late, which only the user's own assumption can cause."""
    if forecast.run.job.inputs.gpus is None:
        yield Fix(f"Size on {speed_in_words(forecast)}.", ON_PREDICTION)
    yield from remedies.to_finish_in_time(forecast.run, forecast.hours)


class _Coverage(NamedTuple):
    """This is what the measured runs cover. Its precisions and GPUs are those of the runs on one stack."""

    chips: set[str]
    precisions: set[str]
    most_gpus: int
    active_parameters: tuple[float, float]
    sequence_lengths: tuple[float, float]


@cache
def _coverage(stack: Stack) -> _Coverage:
    runs = training_runs()
    alike = [each for each in runs if each.stack == stack]
    sizes, lengths = [each.active_parameters for each in runs], [each.sequence_length for each in runs]
    return _Coverage(
        chips={each.chip for each in runs},
        precisions={each.precision for each in alike},
        most_gpus=max(each.gpus for each in alike),
        active_parameters=(min(sizes), max(sizes)),
        sequence_lengths=(min(lengths), max(lengths)),
    )


def _beyond_evidence(run: TrainingRun) -> Iterator[str]:
    inputs, model = run.job.inputs, run.job.architecture
    evidence = _coverage(stack := run.job.framework.stack)
    if run.chip.checked == "user" or run.chip.id not in evidence.chips:
        yield f"on {run.chip.name}"
    if inputs.method != "full":
        yield "with adapters"
    if not all(isinstance(layer.mixer, Attention | LatentAttention | None) for layer, _ in model.layer_kinds):
        yield "with this model's kind of attention"
    if inputs.precision not in evidence.precisions:
        yield f"in {inputs.precision.upper()} on {stack} software"
    if run.gpus > evidence.most_gpus:
        yield f"on more than {units.count(evidence.most_gpus, 'GPU')} with {stack} software"
    for value, (least, most), noun in (
        (run.job.active_parameters, evidence.active_parameters, "active parameters"),
        (inputs.sequence_length, evidence.sequence_lengths, "tokens per sequence"),
    ):
        if not least <= value <= most:
            side, edge = ("below", least) if value < least else ("above", most)
            yield f"{side} {units.compact(edge)} {noun}"

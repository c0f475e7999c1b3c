"""The sentence that heads a training run."""

from nodehour.catalog.terms import term_in_words
from nodehour.scenario.workload import MAX_GPUS
from nodehour.text import units
from nodehour.text.rounding import within
from nodehour.training.run import Forecast, TrainingRun, speed_in_words


def headline(run: TrainingRun, *, over_budget: bool = False) -> str:
    """Returns the sentence, which opens with the model and its tokens. A tender with no model has its FLOPs."""
    job = run.job
    work = f"{job.model.title} on {units.compact(job.tokens)} tokens" if job.has_model else ""
    if job.inputs.text_gb:
        work = f"{job.model.title} on {units.show(job.inputs.text_gb, 'GB')} of text"
    return for_work(work or units.flops(job.inputs.flops or job.flops), _outcome(run, over_budget))


def for_work(work: str, sentence: str) -> str:
    return f"For {work}, {sentence[0].lower()}{sentence[1:]}"


def _outcome(run: TrainingRun, over_budget: bool) -> str:
    """Returns a sentence that says the run finishes only where nothing is insufficient."""
    gpus, s = units.count(run.gpus, f"{run.chip.name} GPU"), "s" if run.gpus == 1 else ""
    if run.layout and not run.layout.fits:
        needs = f"; it needs {run.gpus_for_memory:,}" if run.gpus < run.gpus_for_memory else " as it is set up"
        return f"{gpus} cannot hold this run{needs}."
    if run.job.has_model and not run.layout and run.gpus <= MAX_GPUS:
        return f"The stated layout does not work on {gpus}."
    time, window, forecast = _time_in_words(run), run.job.window, _contradicting_forecast(run)
    if window.closes_before_start:
        return f"The window closes before the latest start. Counted from the actual start, {gpus} take{s} {time}."
    if window.hours and not within(run.wall_clock_hours, window.hours):
        late = units.duration(run.wall_clock_hours - window.hours)
        return f"{gpus} take{s} {time}, which misses the window by {late}."
    if run.term is None:
        return f"{gpus} take{s} {time}, longer than any requested term."
    if forecast and not within(forecast.fast_hours, run.job.hours_allowed(window.hours)):
        limit = "the window" if window.hours == run.job.hours_allowed(window.hours) else "every requested term"
        return f"{gpus} take{s} {time}. The {'measured' if forecast.is_measured else 'predicted'} time misses {limit}."
    if over_budget:
        return f"{gpus} take{s} {time}, on {term_in_words(run.term)} that is over the budget."
    share = f"{units.percent(run.share_used(run.term))} of {term_in_words(run.term)}"
    if forecast:
        return f"{gpus} take{s} {time}, which uses {share}."
    return f"{gpus} finish{s and 'es'} in {time} and use{s} {share}."


def _contradicting_forecast(run: TrainingRun) -> Forecast | None:
    """Returns the forecast if the user's own assumption lies outside its range."""
    forecast = run.forecast if run.job.inputs.assumes_speed else None
    return forecast if forecast and (forecast.is_below_assumption or forecast.is_above_assumption) else None


def _time_in_words(run: TrainingRun) -> str:
    sized = units.duration(run.wall_clock_hours)
    if forecast := run.sized_on:
        return f"{sized} at {speed_in_words(forecast)}"
    if forecast := _contradicting_forecast(run):
        predicted = f"{units.duration(forecast.hours)} at {speed_in_words(forecast)}"
        return f"{predicted}, or {sized} at the {units.percent(run.utilisation)} that you assumed"
    return sized

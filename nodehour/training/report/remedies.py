"""Changes of inputs that may mend a training finding, nearest first. Sizing tries each before it is offered."""

from collections.abc import Iterator
from datetime import timedelta

from nodehour.result.summary import Fix
from nodehour.text import units
from nodehour.text.rounding import round_up
from nodehour.training.count import gpus_to_advise
from nodehour.training.run import TrainingRun

_MOST_WEEKS, _MOST_MONTHS, _MOST_DAYS = 520, 120, 3_650


def use_gpus(gpus: int) -> Fix:
    return Fix(f"Use {units.count(gpus, 'GPU')}.", {"training.gpus": gpus})


def enough_gpus(run: TrainingRun) -> Iterator[Fix]:
    """Yields the fewest GPUs that finish inside the window and a term."""
    gpus = gpus_to_advise(run, run.job.hours_allowed(run.job.window.hours_to_size))
    if gpus and gpus != run.gpus:
        yield use_gpus(gpus)


def more_time(run: TrainingRun, hours: float) -> Iterator[Fix]:
    """Yields a longer window, in which these same GPUs have so many hours."""
    inputs, window = run.job.inputs, run.job.window
    changes: dict[str, object] = {}
    phrases = []
    if inputs.allowed_hours:
        needed = hours + (window.slip_hours if inputs.weeks_from == "earliest_start" else 0)
        noun, each, most = (
            ("month", units.HOURS_PER_MONTH, _MOST_MONTHS)
            if inputs.months
            else ("week", units.HOURS_PER_WEEK, _MOST_WEEKS)
        )
        if needed > most * each:
            return
        if needed > inputs.allowed_hours:
            changes[f"training.{noun}s"] = round_up(needed / each)
            phrases.append(f"allow {units.count(round_up(needed / each), noun)}")
    if inputs.deadline and window.latest_start:
        days = round_up(hours / units.HOURS_PER_DAY)
        if days > _MOST_DAYS:
            return
        if (deadline := window.latest_start + timedelta(days)) > inputs.deadline:
            changes["training.deadline"] = deadline.isoformat()
            phrases.append(f"move the deadline to {units.day(deadline)}")
    if changes:
        text = f"Keep {units.count(run.gpus, 'GPU')} and {' and '.join(phrases)}."
        yield Fix(text, changes if inputs.gpus else changes | {"training.gpus": run.gpus})


def searched_layout(run: TrainingRun) -> Iterator[Fix]:
    if run.job.inputs.layout.model_fields_set:
        yield Fix("Leave the layout to the search.", {"training.layout": None})


def fewer_tokens(run: TrainingRun, share: float) -> Iterator[Fix]:
    """Yields a cut to this share of the work, on the same GPUs. A tender's FLOPs are not the buyer's to cut."""
    inputs = run.job.inputs
    if inputs.flops or not 0 < share < 1:
        return
    name, amount = ("text_gb", inputs.text_gb) if inputs.text_gb else ("tokens", run.job.tokens)
    less = _two_digits_under(amount * share)
    shown = f"{units.show(less, 'GB')} of text" if inputs.text_gb else units.show(less, "tokens")
    text = f"Train on {shown}, with {units.count(run.gpus, 'GPU')}."
    yield Fix(text, {f"training.{name}": less, "training.gpus": run.gpus})


def to_finish_in_time(run: TrainingRun, hours_taken: float) -> Iterator[Fix]:
    """Yields the fixes for a run that outlasts its window or its longest term."""
    yield from enough_gpus(run)
    yield from more_time(run, hours_taken)
    yield from searched_layout(run)
    yield from fewer_tokens(run, run.job.hours_allowed(run.job.window.hours_to_size) / hours_taken)


def _two_digits_under(amount: float) -> float:
    digits, _, power = f"{amount:.6e}".partition("e")
    return float(f"{digits[:3]}e{power}")

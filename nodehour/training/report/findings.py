"""What stands in a training run's way, and what to ask the buyer next."""

from nodehour.catalog.terms import with_hours
from nodehour.result.summary import Fix
from nodehour.result.worksheet import Worksheet
from nodehour.text import units
from nodehour.text.rounding import round_up, within
from nodehour.training import desk
from nodehour.training.count import gpus_that_fit, gpus_within
from nodehour.training.job import Job
from nodehour.training.report import remedies
from nodehour.training.run import TrainingRun

ADAPTER_TOKENS_QUESTION = "How many tokens will the fine-tune see? Count the data set once for each pass over it."


def check_job(sheet: Worksheet, job: Job) -> None:
    inputs = job.inputs
    if not job.has_model:
        text = "No model is named, so memory, layout and speed are not checked."
        sheet.remark("no_model", text, "Pick one to check them.")
        if inputs.speed == "predicted" and not inputs.at_peak:
            text = (
                f"A prediction needs a model, so the run is sized on {units.percent(inputs.utilisation)} utilisation."
            )
            assume = Fix("Size on that utilisation.", {"training.speed": None})
            sheet.find("no_prediction", "conditional", text, "Pick a model.", assume)
    elif inputs.epochs != 1 and not inputs.text_gb:
        sheet.remark("epochs_unused", "The passes are not used, as no text is stated.", "State the GB of text.")
    if inputs.text_gb and not inputs.stated("bytes_per_token"):
        sheet.ask("training.bytes_per_token", "How many bytes make a token in a sample of the text? 4 suits English.")
    if not (inputs.given_tokens or inputs.flops):
        assumed = f"The tokens are not stated, so {units.compact(job.tokens)} stands in: 20 for each parameter"
        if inputs.method == "full":
            sheet.find("tokens_assumed", "conditional", f"{assumed}.", "State the tokens.")
            sheet.ask("training.tokens", "How many tokens will the run see? GPU-hours grow in step with them.")
        else:
            text = f"{assumed}. That is a pre-training figure, far beyond most fine-tunes."
            sheet.find("tokens_assumed", "conditional", text, "State the tokens before reading any figure here.")
            sheet.ask("training.tokens", ADAPTER_TOKENS_QUESTION)
    check_window_is_known(sheet, job)


def check_window_is_known(sheet: Worksheet, job: Job) -> None:
    inputs, window = job.inputs, job.window
    if inputs.deadline and not window.latest_start:
        text = f"The deadline of {units.day(inputs.deadline)} has no start to count from, so it is not used."
        sheet.find("no_start", "conditional", text, "State a start date.")
        sheet.ask("training.earliest_start", "When could the run start?")
    elif window.hours is None and inputs.gpus is None:
        text = f"There is no window, so this is the fewest nodes that {'fit and ' * job.has_model}end inside a term."
        sheet.find("no_window", "conditional", text, "State weeks, a deadline or GPUs.")
        sheet.ask("training.deadline", "By when must the run finish?")


def check_run(sheet: Worksheet, run: TrainingRun) -> None:
    _check_reading_of_weeks(sheet, run)
    _check_window(sheet, run)
    _check_term(sheet, run)
    _check_window_beyond_terms(sheet, run)
    per_node = run.chip.gpus_per_node
    if run.gpus % per_node:
        sheet.remark(
            "partial_node",
            f"{units.count(run.gpus, 'GPU')} is not a whole number of {per_node}-GPU nodes.",
            f"Check that part of a node can be rented, or take {round_up(run.gpus, per_node):,}.",
        )
    inputs = run.job.inputs
    if not (inputs.stated("utilisation") or inputs.at_peak or inputs.speed == "predicted"):
        sheet.ask("training.utilisation", f"What utilisation has the team reached on {run.chip.name} or a like chip?")


def _gpus_for(run: TrainingRun, window_hours: float) -> str:
    hours = run.job.hours_to_meet(window_hours)
    return units.count(gpus_within(run, hours) or gpus_that_fit(run, run.desk_gpus_within(hours)), "GPU")


def _check_reading_of_weeks(sheet: Worksheet, run: TrainingRun) -> None:
    inputs, window = run.job.inputs, run.job.window
    fixed, actual = window.hours_if_fixed_date, window.hours_if_actual_start
    if fixed is None or actual is None or fixed == actual:
        return
    unit = "month" if inputs.months else "week"
    weeks = units.count(inputs.months or inputs.weeks or 0, unit)
    by_actual = _gpus_for(run, actual)
    takes = f", which takes {by_actual}" if inputs.gpus is None else ""
    from_actual = Fix(f"Count from the actual start{takes}.", {"training.weeks_from": "actual_start"})
    if window.closes_before_start:
        sheet.find(
            "start_range_too_long",
            "insufficient",
            f"Counted from the earliest start, the {weeks} allowed would be over by the latest start.",
            "Narrow the start range, or count from the actual start.",
            from_actual,
        )
    if not inputs.stated("weeks_from"):
        by_fixed = _gpus_for(run, fixed) if fixed > 0 else "impossible"
        sheet.ask(
            "training.weeks_from",
            f"Should the {weeks} count from the earliest start ({by_fixed}), "
            f"or from the day the run really starts ({by_actual})?",
        )
        if fixed > 0 and by_fixed != by_actual:
            sheet.find(
                "weeks_ambiguous",
                "conditional",
                f"The {unit}s are read as a fixed date, which takes {by_fixed}. "
                f"From the actual start it is {by_actual}.",
                f"Choose what the {unit}s count from.",
            )


def _check_window(sheet: Worksheet, run: TrainingRun) -> None:
    hours = run.job.window.open_hours
    if hours and not within(run.wall_clock_hours, hours):
        sheet.find(
            "misses_window",
            "insufficient",
            f"The run takes {units.duration(run.wall_clock_hours)} and the window is {units.duration(hours)}: "
            f"{units.duration(run.wall_clock_hours - hours)} late.",
            "Allow more time, train on fewer tokens, or take a quicker chip.",
            *remedies.to_finish_in_time(run, run.wall_clock_hours),
        )


def _check_window_beyond_terms(sheet: Worksheet, run: TrainingRun) -> None:
    job, window = run.job, run.job.window.hours_to_size
    if window and not job.inputs.gpus and job.hours_to_meet(window) < window:
        text = (
            f"The window outlasts the longest term, {with_hours(job.terms[-1])}, so the GPUs are sized for that term."
        )
        sheet.remark("term_sets_gpus", text, "Add a longer term of your own to use the whole window.")


def _check_term(sheet: Worksheet, run: TrainingRun) -> None:
    if run.term is None:
        longest, any_term = run.job.terms[-1], Fix("Allow a longer term.", {"training.terms": None})
        sheet.find(
            "no_term_covers",
            "insufficient",
            f"The run outlasts the longest requested term, {with_hours(longest)}, "
            f"by {units.duration(run.wall_clock_hours - longest.hours)}.",
            "Request a longer term, train on fewer tokens, or take a quicker chip.",
            *remedies.to_finish_in_time(run, run.wall_clock_hours),
            *([any_term] if run.job.inputs.terms else []),
        )
    elif run.share_used(run.term) < desk.ON_DEMAND_BELOW_SHARE:
        if run.job.has_model and not (run.least_memory_split or (run.layout and run.layout.fits)):
            return  # no count holds the run, so it has no hours to speak of
        hours, allowed = run.on_demand.wall_clock_hours, run.job.window.hours
        late = ", which misses the window" if allowed and not within(hours, allowed) else ""
        fewest = f"the fewest GPUs that fit ({run.on_demand.gpus:,})"
        on_demand = f"On demand, {fewest} would take {units.duration(hours)}{late}."
        sheet.remark(
            "term_mostly_idle",
            f"The run uses {units.percent(run.share_used(run.term))} of its term.",
            on_demand if run.job.has_model else "Rent on demand, or request a shorter term.",
        )

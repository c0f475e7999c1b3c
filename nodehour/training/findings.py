"""What stands in a training run's way, and what to ask the buyer next."""

from nodehour import units
from nodehour.catalog.terms import with_hours
from nodehour.rounding import round_up, within
from nodehour.training import desk
from nodehour.training.run import Job, Run
from nodehour.worksheet import Worksheet

ADAPTER_TOKENS_QUESTION = "How many tokens will the fine-tune see? Count the data set once for each pass over it."


def check_job(sheet: Worksheet, job: Job) -> None:
    inputs, window = job.inputs, job.window
    if not job.has_model:
        text = "No model is named, so memory, layout and speed are not checked."
        sheet.remark("no_model", text, "Pick one to check them.")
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
    if inputs.deadline and not window.latest_start:
        text = f"The deadline of {units.day(inputs.deadline)} has no start to count from, so it is not used."
        sheet.find("no_start", "conditional", text, "State a start date.")
        sheet.ask("training.earliest_start", "When could the run start?")
    elif window.hours is None and inputs.gpus is None:
        text = f"There is no window, so this is {'the fewest nodes that fit' if job.has_model else 'one node'}."
        sheet.find("no_window", "conditional", text, "State weeks, a deadline or GPUs.")
        sheet.ask("training.deadline", "By when must the run finish?")


def check_run(sheet: Worksheet, run: Run) -> None:
    _check_reading_of_weeks(sheet, run)
    _check_window(sheet, run)
    _check_term(sheet, run)
    per_node = run.chip.gpus_per_node
    if run.gpus % per_node:
        sheet.remark(
            "partial_node",
            f"{units.count(run.gpus, 'GPU')} is not a whole number of {per_node}-GPU nodes.",
            f"Check that part of a node can be rented, or take {round_up(run.gpus, per_node):,}.",
        )
    if not (run.job.inputs.stated("utilisation") or run.job.inputs.at_peak):
        sheet.ask("training.utilisation", f"What utilisation has the team reached on {run.chip.name} or a like chip?")


def _check_reading_of_weeks(sheet: Worksheet, run: Run) -> None:
    inputs, window = run.job.inputs, run.job.window
    fixed, actual = window.hours_if_fixed_date, window.hours_if_actual_start
    if fixed is None or actual is None or fixed == actual:
        return
    unit = "month" if inputs.months else "week"
    weeks = units.count(inputs.months or inputs.weeks or 0, unit)
    by_actual = units.count(run.gpus_within(actual), "GPU")
    if window.closes_before_start:
        sheet.find(
            "start_range_too_long",
            "insufficient",
            f"Counted from the earliest start, the {weeks} allowed would be over by the latest start.",
            f"Narrow the start range, or count from the actual start, which takes {by_actual}.",
        )
    if not inputs.stated("weeks_from"):
        by_fixed = units.count(run.gpus_within(fixed), "GPU") if fixed > 0 else "impossible"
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


def _check_window(sheet: Worksheet, run: Run) -> None:
    hours = run.job.window.open_hours
    if hours and not within(run.wall_clock_hours, hours):
        gpus = run.gpus_that_fit(run.gpus_within(hours))
        sheet.find(
            "misses_window",
            "insufficient",
            f"The run takes {units.duration(run.wall_clock_hours)} and the window is {units.duration(hours)}: "
            f"{units.duration(run.wall_clock_hours - hours)} late.",
            f"{units.count(gpus, 'GPU')} would finish in time.",
        )


def _check_term(sheet: Worksheet, run: Run) -> None:
    if run.term is None:
        longest = run.job.terms[-1]
        sheet.find(
            "no_term_covers",
            "insufficient",
            f"The run outlasts the longest requested term, {with_hours(longest)}, "
            f"by {units.duration(run.wall_clock_hours - longest.hours)}.",
            f"{units.count(run.gpus_that_fit(run.gpus_within(longest.hours)), 'GPU')} would finish inside it; "
            "or request a longer term.",
        )
    elif run.share_used(run.term) < desk.ON_DEMAND_BELOW_SHARE:
        hours, allowed = run.on_demand_hours, run.job.window.hours
        late = ", which misses the window" if allowed and not within(hours, allowed) else ""
        fewest = f"the fewest GPUs that fit ({run.gpus_for_memory:,})"
        on_demand = f"On demand, {fewest} would take {units.show(hours, 'h')}{late}."
        sheet.remark(
            "term_mostly_idle",
            f"The run uses only {units.percent(run.share_used(run.term))} of its term.",
            on_demand if run.job.has_model else "Rent on demand, or request a shorter term.",
        )

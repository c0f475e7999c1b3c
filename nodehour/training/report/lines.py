"""Writes a worked training run down as lines."""

from statistics import median

from nodehour.catalog.adapter_timings import adapter_timings
from nodehour.result.rules import OWN_METHOD, Operand, Rule
from nodehour.result.worksheet import Worksheet
from nodehour.scenario.fields import field_spec
from nodehour.scenario.training import Training
from nodehour.text import units
from nodehour.text.dates import day_after
from nodehour.text.rounding import round_up, within
from nodehour.training import desk
from nodehour.training.count import gpus_within
from nodehour.training.job import Job
from nodehour.training.report import rules
from nodehour.training.report.speed_lines import add_at_speed
from nodehour.training.run import TrainingRun


def add_job(sheet: Worksheet, job: Job, *, on_prediction: bool) -> None:
    inputs = job.inputs
    if job.has_model:
        _add_tokens(sheet, job)
        sheet.echo(inputs, "method")
    _add_speed(sheet, job, on_prediction)
    sheet.echo(inputs, "margin")
    _echo_time_allowed(sheet, job, "gpus")
    if inputs.flops:
        sheet.echo(inputs, "flops", "flops_basis")
        sheet.add(rules.TENDER_COMPUTE, inputs.flops, flops=inputs.flops)
    else:
        sheet.add(
            rules.COMPUTE if inputs.method == "full" else rules.ADAPTER_COMPUTE,
            job.flops,
            active_parameters=job.active_parameters,
            tokens=job.tokens,
            fraction=inputs.lora_fraction,
        )
    if job.has_model and inputs.method != "full":
        sheet.echo(inputs, "lora_fraction")
        _add_measured_fraction(sheet, job)
    _add_window(sheet, job)


def add_time_allowed(sheet: Worksheet, job: Job) -> None:
    _echo_time_allowed(sheet, job)
    _add_window(sheet, job)


def _echo_time_allowed(sheet: Worksheet, job: Job, *others: str) -> None:
    inputs = job.inputs
    sheet.echo(inputs, "weeks", "months", "shortest_months", "earliest_start", "latest_start", "deadline", *others)
    if inputs.allowed_hours and job.window.has_start_range:
        sheet.echo(inputs, "weeks_from")
    sheet.assume("training.terms", "Requested terms", ", ".join(t.name for t in job.terms), "", inputs.basis("terms"))


def _add_speed(sheet: Worksheet, job: Job, on_prediction: bool) -> None:
    inputs, field = job.inputs, field_spec(Training, "speed")
    if job.has_model and not inputs.at_peak:
        used = field.choices["predicted" if on_prediction else "assumed"]
        sheet.assume("training.speed", field.label, used, "", inputs.basis("speed"))
    if on_prediction:
        label = "The desk's utilisation, for comparison"
        sheet.assume("training.desk_utilisation", label, inputs.utilisation, units.SHARE, inputs.basis("utilisation"))
    else:
        sheet.echo(inputs, "utilisation")


def _add_tokens(sheet: Worksheet, job: Job) -> None:
    inputs = job.inputs
    if inputs.active_parameters is None and job.active_parameters != job.model.parameters:
        key, source = "training.active_parameters", job.model.source
        sheet.look_up(key, "Active parameters", job.active_parameters, "parameters", source, "calculated")
    sheet.echo(inputs, "active_parameters")
    if inputs.text_gb:
        sheet.echo(inputs, "text_gb", "epochs", "bytes_per_token")
        text = {"text": inputs.text_gb, "width": inputs.bytes_per_token, "passes": inputs.epochs}
        sheet.add(rules.TOKENS_OF_TEXT, job.tokens, "calculated", OWN_METHOD, **text)
    elif inputs.flops:
        sheet.add(
            rules.TOKENS_OF_PEAK if inputs.at_peak else rules.TOKENS_OF_TENDER,
            job.tokens,
            source=rules.COMPUTE.source,
            flops=inputs.flops,
            utilisation=inputs.utilisation,
            margin=inputs.margin,
            active_parameters=job.active_parameters,
            fraction=inputs.compute_fraction,
        )
        sheet.comparisons.append(f"That trains {job.model.name} on {units.compact(job.tokens)} tokens.")
    elif inputs.tokens:
        sheet.echo(inputs, "tokens")
    else:
        sheet.add(rules.TOKENS, job.tokens, "default", active_parameters=job.active_parameters)


def _add_measured_fraction(sheet: Worksheet, job: Job) -> None:
    pairs = adapter_timings(job.inputs.method)
    fraction = median(pair.full_tokens_per_s / pair.adapter_tokens_per_s for pair in pairs)
    sheet.add(
        rules.MEASURED_FRACTION,
        fraction,
        "measured",
        source=" ".join(dict.fromkeys(pair.source_url for pair in pairs)),
        pairs=", ".join(f"{pair.full_tokens_per_s:g} ÷ {pair.adapter_tokens_per_s:g}" for pair in pairs),
    )
    sheet.comparisons.append(
        f"Adapters are taken to need {units.percent(job.inputs.lora_fraction)} of full training's time; "
        f"in {len(pairs)} published pairs of runs, the median was {units.percent(fraction)}."
    )


def _add_window(sheet: Worksheet, job: Job) -> None:
    inputs, window = job.inputs, job.window
    if window.hours is None or window.closes_before_start:
        return
    if window.set_by_deadline:
        rule = rules.WINDOW_TO_DEADLINE
    elif window.has_start_range and inputs.weeks_from == "earliest_start":
        rule = rules.MONTHS_FROM_EARLIEST if inputs.months else rules.WINDOW_FROM_EARLIEST
    else:
        rule = rules.WINDOW_IN_MONTHS if inputs.months else rules.WINDOW
    sheet.add(
        rule,
        window.hours,
        weeks=inputs.weeks,
        months=inputs.months,
        deadline=inputs.deadline,
        earliest_start=window.earliest_start,
        latest_start=window.latest_start,
    )


def add_run(sheet: Worksheet, run: TrainingRun) -> None:
    job, inputs, peak = run.job, run.job.inputs, run.peak_tflops * units.TERA
    if forecast := run.sized_on:
        per_token = job.flops_per_token
        _add_scaled(sheet, run, rules.UTILISATION, run.utilisation, 1, flops=per_token, speed=forecast.speed, peak=peak)
    if not inputs.at_peak:
        rate = {"peak": run.peak_tflops, "utilisation": run.utilisation}
        _add_scaled(sheet, run, rules.EFFECTIVE_RATE, run.effective_tflops, 1, **rate)
    _add_scaled(
        sheet,
        run,
        rules.GPU_HOURS_AT_PEAK if inputs.at_peak else rules.GPU_HOURS,
        run.gpu_hours,
        -1,
        compute=inputs.flops or job.flops,
        peak=peak,
        effective_rate=run.effective_tflops * units.TERA,
        margin=inputs.margin,
    )
    _add_gpus(sheet, run)
    _add_scaled(sheet, run, rules.WALL_CLOCK, run.wall_clock_hours, -1, gpu_hours=run.gpu_hours, gpus=run.gpus)
    _add_term(sheet, run)
    _add_dates(sheet, run)


def _add_scaled(
    sheet: Worksheet, run: TrainingRun, rule: Rule, value: float, power: int, /, **operands: Operand
) -> None:
    """Adds a figure that goes as the speed to this power. It has a range if the run is sized on the prediction."""
    if forecast := run.sized_on:
        add_at_speed(sheet, forecast, rule, lambda speed: value * (speed / forecast.speed) ** power, **operands)
    else:
        sheet.add(rule, value, "calculated", "", **operands)


def _add_gpus(sheet: Worksheet, run: TrainingRun) -> None:
    job, window = run.job, run.job.window
    windows = [(rules.GPUS_FOR_WINDOW, window.hours)]
    if window.has_start_range:
        windows += [
            (rules.GPUS_IF_FIXED_DATE, window.hours_if_fixed_date),
            (rules.GPUS_IF_ACTUAL_START, window.hours_if_actual_start),
        ]
    for rule, hours in windows:
        if hours is not None and hours > 0:
            _add_gpus_within(sheet, run, rule, hours)
    if run.least_memory_split:
        sheet.add(rules.GPUS_FOR_MEMORY, run.gpus_for_memory, **run.least_memory_split.ways)
    elif job.has_model:
        sheet.add(rules.GPUS_FOR_STATE, run.gpus_for_memory, state=job.state_bytes, memory=run.chip.visible_bytes)
    if job.inputs.gpus is None:
        _add_chosen_gpus(sheet, run)
    sheet.add(rules.NODES, run.nodes, gpus=run.gpus, per_node=run.chip.gpus_per_machine)


def _add_gpus_within(sheet: Worksheet, run: TrainingRun, rule: Rule, hours: float) -> None:
    is_own = run.job.inputs.gpus is None and hours == run.job.hours_to_meet(run.job.window.hours_to_size)
    gpus = run.gpus if is_own else gpus_within(run, hours)
    if gpus and (forecast := run.on(gpus).sized_on) and within(forecast.run.wall_clock_hours, hours):
        sheet.add(rules.SEARCHED[rule], gpus, **forecast.layout.split.ways)
    else:
        desks = {"gpu_hours": run.desk_gpu_hours, "window": hours, "per_node": run.chip.gpus_per_node}
        sheet.add(rule, run.desk_gpus_within(hours), "calculated", "", **desks)


def _add_chosen_gpus(sheet: Worksheet, run: TrainingRun) -> None:
    job, per_node, hours = run.job, run.chip.gpus_per_node, run.job.window.hours_to_size
    for_window = run.desk_gpus_within(hours) if hours else 0
    is_raised = run.gpus > max(for_window, round_up(run.gpus_for_memory, per_node))
    if run.layout and (is_raised or run.sized_on):
        sheet.add(rules.GPUS_SEARCHED, run.gpus, **run.layout.split.ways)
    elif is_raised:
        sheet.add(rules.GPUS_FOR_TERM, run.gpus, gpu_hours=run.gpu_hours, window=job.terms[-1].hours, per_node=per_node)
    elif job.has_model:
        rule = rules.GPUS if for_window else rules.GPUS_WITHOUT_WINDOW
        sheet.add(rule, run.gpus, for_window=for_window, for_memory=run.gpus_for_memory, per_node=per_node)
    else:
        sheet.add(rules.GPUS_WITHOUT_MODEL, run.gpus, for_window=for_window, per_node=per_node)


def _add_term(sheet: Worksheet, run: TrainingRun) -> None:
    term = run.term
    if term is None:
        return
    lengths = ", ".join(f"{each.hours:.11g}" for each in run.job.open_terms)
    reserved = run.gpus * term.hours
    sheet.add(rules.TERM_HOURS, term.hours, terms=lengths, wall_clock=run.wall_clock_hours)
    sheet.add(rules.TERM, term.name, hours=term.hours)
    sheet.add(rules.RESERVED, reserved, gpus=run.gpus, term_hours=term.hours)
    sheet.add(rules.SHARE_USED, run.share_used(term), gpu_hours=run.gpu_hours, reserved=reserved)
    if run.job.has_model and run.share_used(term) < desk.ON_DEMAND_BELOW_SHARE:
        fewest = run.on_demand
        sheet.add(rules.ON_DEMAND, fewest.wall_clock_hours, gpu_hours=fewest.gpu_hours, for_memory=fewest.gpus)


def _add_dates(sheet: Worksheet, run: TrainingRun) -> None:
    window, term_hours = run.job.window, run.term.hours if run.term else None
    spans = [
        (rules.FINISH, window.latest_start, run.wall_clock_hours),
        (rules.TERM_END, window.latest_start, term_hours),
    ]
    if window.has_start_range:
        spans += [
            (rules.EARLIEST_FINISH, window.earliest_start, run.wall_clock_hours),
            (rules.EARLIEST_TERM_END, window.earliest_start, term_hours),
        ]
    for rule, start, hours in spans:
        if start and hours and (end := day_after(start, hours)):
            sheet.add(rule, end, start=start, hours=hours)

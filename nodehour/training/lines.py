"""Writes a worked training run down as lines."""

from statistics import median

from nodehour import units
from nodehour.catalog.adapter_timings import adapter_timings
from nodehour.dates import day_after
from nodehour.rounding import round_up
from nodehour.rules import OWN_METHOD
from nodehour.training import desk, rules
from nodehour.training.run import Job, Run
from nodehour.worksheet import Worksheet


def add_job(sheet: Worksheet, job: Job) -> None:
    inputs = job.inputs
    if job.has_model:
        _add_tokens(sheet, job)
        sheet.echo(inputs, "method")
    sheet.echo(inputs, "utilisation", "margin", "weeks", "months", "shortest_months")
    sheet.echo(inputs, "earliest_start", "latest_start", "deadline", "gpus")
    if inputs.allowed_hours and job.window.has_start_range:
        sheet.echo(inputs, "weeks_from")
    sheet.assume("training.terms", "Requested terms", ", ".join(t.name for t in job.terms), "", inputs.basis("terms"))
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
            fraction=1 if inputs.method == "full" else inputs.lora_fraction,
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
        f"The sizing takes {units.percent(job.inputs.lora_fraction)} of full training's time. "
        f"{len(pairs)} published pairs of runs took {units.percent(fraction)} at the median."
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


def add_run(sheet: Worksheet, run: Run) -> None:
    inputs = run.job.inputs
    if not inputs.at_peak:
        sheet.add(rules.EFFECTIVE_RATE, run.effective_tflops, peak=run.peak_tflops, utilisation=inputs.utilisation)
    sheet.add(
        rules.GPU_HOURS_AT_PEAK if inputs.at_peak else rules.GPU_HOURS,
        run.gpu_hours,
        compute=inputs.flops or run.job.flops,
        peak=run.peak_tflops * units.TERA,
        effective_rate=run.effective_tflops * units.TERA,
        margin=inputs.margin,
    )
    _add_gpus(sheet, run)
    sheet.add(rules.WALL_CLOCK, run.wall_clock_hours, gpu_hours=run.gpu_hours, gpus=run.gpus)
    _add_term(sheet, run)
    _add_dates(sheet, run)


def _add_gpus(sheet: Worksheet, run: Run) -> None:
    job, window, per_node = run.job, run.job.window, run.chip.gpus_per_node
    readings = [(rules.GPUS_FOR_WINDOW, window.hours)]
    if window.has_start_range:
        readings += [
            (rules.GPUS_IF_FIXED_DATE, window.hours_if_fixed_date),
            (rules.GPUS_IF_ACTUAL_START, window.hours_if_actual_start),
        ]
    for rule, hours in readings:
        if hours is not None and hours > 0:
            sheet.add(rule, run.gpus_within(hours), gpu_hours=run.gpu_hours, window=hours, per_node=per_node)
    if job.has_model:
        _add_gpus_that_fit(sheet, run)
    elif job.inputs.gpus is None:
        sheet.add(rules.GPUS_WITHOUT_MODEL, run.gpus, for_window=run.gpus_for_window or 0, per_node=per_node)
    sheet.add(rules.NODES, run.nodes, gpus=run.gpus, per_node=per_node)


def _add_gpus_that_fit(sheet: Worksheet, run: Run) -> None:
    job, per_node = run.job, run.chip.gpus_per_node
    if run.leanest:
        sheet.add(rules.GPUS_FOR_MEMORY, run.gpus_for_memory, **run.leanest.ways)
    else:
        sheet.add(rules.GPUS_FOR_STATE, run.gpus_for_memory, state=job.state_bytes, memory=run.chip.visible_bytes)
    if job.inputs.gpus is None:
        if run.plan and run.gpus > max(run.gpus_for_window or 0, round_up(run.gpus_for_memory, per_node)):
            sheet.add(rules.GPUS_FOR_LAYOUT, run.gpus, **run.plan.split.ways)
        else:
            rule = rules.GPUS if run.gpus_for_window else rules.GPUS_WITHOUT_WINDOW
            sheet.add(rule, run.gpus, for_window=run.gpus_for_window, for_memory=run.gpus_for_memory, per_node=per_node)


def _add_term(sheet: Worksheet, run: Run) -> None:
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
        sheet.add(rules.ON_DEMAND, run.on_demand_hours, gpu_hours=run.gpu_hours, for_memory=run.gpus_for_memory)


def _add_dates(sheet: Worksheet, run: Run) -> None:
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
